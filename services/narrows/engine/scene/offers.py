"""The regions that a player could examine next, and what each is expected to tell."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.scene import candidates, lattice, measure
from narrows.engine.scene.novelty import region_areas
from narrows.engine.scene.region import Box, Point, Region

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief

_MOST_TILES = 2**16
_NEGLECT = 1e-4
"""Of the belief, when regions are only being compared."""


class Offers:
    """Single boxes near half the belief, and sheets of the likeliest tiles or candidates.

    Args:
        vary: Whether some questions are barred, so that others must stand in for them.
    """

    def __init__(
        self,
        belief: "SceneBelief",
        player: Player,
        pending: Sequence[Question],
        confidence: float | None,
        vary: bool,
    ) -> None:
        self._belief, self._player, self._vary = belief, player, vary
        scene = belief.space
        self._view, self._limits = _lattice(
            scene.bounds,
            scene.tolerance,
            player.coverage,
            player.smallest,
            player.largest,
            confidence is None,
        )
        probabilities, honest = belief.weights.trusting(player)
        self._parts, chances, self._futures = belief.futures(probabilities, pending)
        likeliest = self._futures[np.argsort(-chances)[:2]] if pending else self._futures
        singles, sheets = self._propose([chances @ self._futures, *likeliest] if pending else likeliest)
        self._boxes = np.concatenate([singles, *sheets]) if sheets else singles
        self._starts = np.arange(len(singles) + 1)
        if sheets:
            self._starts = np.append(self._starts, len(singles) + np.cumsum([len(sheet) for sheet in sheets]))
        self.settled = not len(self._boxes)
        """Whether the player's part is so clear that no answer from them could change the outcome."""
        if self.settled:
            self._gains = np.empty(0)
            return
        masses = measure.masses_in(self._parts, self._futures, self._boxes, _NEGLECT)
        self._gains, held = self._expected_bits(masses, chances)
        self._gains *= honest
        if confidence is not None:
            doubt = (1 - confidence) / 10
            in_view = (
                1 - probabilities[-1] if player.coverage is None else self._mass(probabilities, self._view)
            )
            self.settled = in_view < doubt or (held.max() > 1 - doubt and not _splits(held, doubt))

    def ranked(self, per_second: bool, barred: Collection[object]) -> Iterator[tuple[Region, float]]:
        """The regions that are not barred, best first, in bits or in bits a second."""
        player, starts, scores = self._player, self._starts, self._gains
        if per_second:
            scores = scores / (
                player.cost_seconds + (player.tile_seconds and player.tile_seconds * np.diff(starts))
            )
        given = set()
        for offer in np.argsort(-scores, kind="stable"):
            region = self._belief.space.region(self._boxes[starts[offer] : starts[offer + 1]].copy())
            if region not in barred and region not in given:
                given.add(region)
                yield region, float(scores[offer])

    def _mass(self, probabilities: Floats, box: Floats) -> float:
        return float(measure.masses_in(self._belief.partition, probabilities[None], box[None], 0.0)[0, 0])

    # Proposing.

    def _propose(self, beliefs: Sequence[Floats] | Floats) -> tuple[Floats, list[Floats]]:
        belief, player, limits = self._belief, self._player, self._limits
        singles, sheets = [], []
        for probabilities in beliefs:
            frame, cells = self._view, limits
            if (limits[2] < limits[0]).any():
                tiles, masses = self._tiles(probabilities)
                sheets += self._sheets(tiles, masses)
                frame, cells = tiles[0], self._within_tile(tiles[0])
            ladder = player.clear_area is not None or player.response.uses_distance
            singles.append(
                lattice.boxes_near_half(self._parts, probabilities, frame, cells, ladder, self._vary)
            )
        if len(beliefs) > 1:
            singles.append(self._middles(singles[0][-1], beliefs[0]))
        singles += [
            belief.space.window(click.point)[None] for click in belief.clicks if self._sees(click.point)
        ]
        boxes = singles[0] if len(singles) == 1 else np.concatenate(singles)
        if len(belief.specks):
            things = belief.candidates.boxes
            boxes = candidates.respect(boxes, things)
            sheets = [
                np.array([candidates.respect(tile[None], things)[0] for tile in sheet]) for sheet in sheets
            ]
            seen = self._sees(belief.candidates.specks[..., 0])
            masses = self._candidate_masses(beliefs[min(1, len(beliefs) - 1)]) * seen
            order = np.argsort(-masses, kind="stable")[: min(seen.sum(), player.max_tiles + 1)]
            sheets += self._sheets(things[order], masses[order])
        return boxes, sheets

    def _sees(self, points: Point | Floats) -> np.ndarray:
        return np.asarray(((self._view[:, 0] <= points) & (points <= self._view[:, 1])).all(axis=-1))

    def _candidate_masses(self, probabilities: Floats) -> Floats:
        if self._parts is self._belief.partition:
            return probabilities[self._belief.specks]
        return measure.masses_in(self._parts, probabilities[None], self._belief.candidates.specks, _NEGLECT)[
            0
        ]

    def _tiles(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """The likeliest tiles of the player's largest size, best first, and their masses."""
        assert self._player.largest is not None
        view, sides = self._view, np.diff(self._view)[:, 0]
        shape = np.ceil(sides / self._player.largest - 1e-9)
        if shape.prod() > _MOST_TILES:  # Too many to weigh: tile only the likeliest block of them.
            blocks = np.ceil(shape / _MOST_TILES ** (1 / len(shape)))
            view = _likeliest(self._parts, probabilities, view, blocks.astype(np.int64), 1)[0][0]
            shape = np.ceil(shape / blocks)
        return _likeliest(
            self._parts, probabilities, view, shape.astype(np.int64), self._player.max_tiles + 1
        )

    def _within_tile(self, tile: Floats) -> Ints:
        scene, player = self._belief.space, self._player
        cells = np.ceil(np.diff(tile)[:, 0] / (2 * np.array(scene.tolerance)) - 1e-9)
        fewest = np.ceil(np.multiply(player.smallest or 0, cells / np.diff(tile)[:, 0]) - 1e-9).clip(1, cells)
        return np.array([cells, fewest, cells], dtype=np.int64)

    def _sheets(self, boxes: Floats, masses: Floats) -> list[Floats]:
        """Runs of the likeliest boxes: the best few by their own masses, with and without the first."""
        player, sheets = self._player, []
        for first in range(min(2, len(boxes))):
            run = boxes[first : first + player.max_tiles]
            counts = np.arange(1, len(run) + 1)
            areas = np.diff(run).prod(axis=1).cumsum()
            gains = _gains_bits(
                masses[first:][: len(run)].cumsum()[None],
                np.ones(1),
                self._channels(run[:1]),
                self._clear(areas),
            )
            rates = gains / (player.cost_seconds + player.tile_seconds * counts)
            best = {*np.argsort(-rates)[: 6 if self._vary else 1].tolist(), int(gains.argmax())}
            sheets += [run[: index + 1] for index in sorted(best)]
        if self._vary:
            sheets += [boxes[[0, other]] for other in range(2, len(boxes)) if player.max_tiles > 1]
        return sheets

    def _middles(self, box: Floats, probabilities: Floats) -> Floats:
        """The box cut to its middle half on each axis, which crosses a pending cut through its middle."""
        among = measure.touching(self._parts, np.arange(len(self._parts.base)), box)
        middles, cell = np.repeat(box[None], len(box), axis=0), np.diff(self._view)[:, 0] / self._limits[0]
        for axis in range(len(box)):
            edges = [measure.quantile(self._parts, probabilities, among, box, axis, q) for q in (0.25, 0.75)]
            steps = np.rint((edges - box[axis, 0]) / cell[axis])
            if steps[1] - steps[0] >= self._limits[1, axis]:
                middles[axis, axis] = np.minimum(box[axis, 0] + steps * cell[axis], box[axis, 1])
        return middles

    # Scoring.

    def _expected_bits(self, masses: Floats, chances: Floats) -> tuple[Floats, Floats]:
        """Each region's gain, and its probability."""
        boxes, starts, player = self._boxes, self._starts, self._player
        if len(starts) <= len(boxes):
            masses = np.add.reduceat(masses, starts[:-1], axis=1)
        areas = region_areas(boxes, starts)
        channels = self._channels(boxes[starts[:-1]] if player.response.uses_distance else boxes)
        gains = _gains_bits(masses, chances, channels, self._clear(areas))
        if seen := self._belief.seen.get(player.name):
            gains *= seen.novelty(boxes, starts)
        return gains, chances @ masses

    def _clear(self, areas: Floats) -> Floats:
        """The chance that the player can take in so much."""
        clear_area = self._player.clear_area
        return np.ones(len(areas)) if clear_area is None else np.minimum(1, clear_area / areas)

    def _channels(self, boxes: Floats) -> Floats:
        """[box, (outside, inside), answer], or one for all. A typical distance is a quarter of the box."""
        belief, player = self._belief, self._player
        table = belief.channel(player)[None]
        if player.response.uses_distance:
            distances = np.diff(boxes).min(axis=1).repeat(2) / 4
            table = player.response.graded(np.tile([0.0, 1.0], len(boxes)), distances)
            table = table.reshape(len(boxes), 2, *table.shape[1:])
        result: Floats = belief.weights.regimes(player) @ table
        return result


@lru_cache(maxsize=1024)
def _lattice(
    bounds: Box,
    tolerance: Point,
    coverage: Box | None,
    smallest: float | Point | None,
    largest: float | Point | None,
    endless: bool,
) -> tuple[Floats, Ints]:
    """What a player can see, and the limits of `boxes_near_half` for it.

    One cell more than is needed keeps a target on a cell's edge within the tolerance after rounding. A
    search that never stops gets a far finer lattice.
    """
    extent = np.array(bounds)
    view = extent if coverage is None else np.clip(coverage, extent[:, :1], extent[:, 1:])
    sides = np.diff(view)[:, 0]
    cells = np.floor(sides / (2 * np.array(tolerance)) + 1e-9) + 1
    if endless:
        cells = np.maximum(cells, np.floor(sides / (1e-12 * np.abs(extent).max(axis=1))))
    fewest = np.ceil(np.multiply(smallest or 0, cells / sides) - 1e-9).clip(1, cells)
    most = cells if largest is None else np.floor(np.multiply(largest, cells / sides) + 1e-9).clip(0, cells)
    return view, np.array([cells, fewest, most], dtype=np.int64)


def _likeliest(
    parts: measure.Partition, probabilities: Floats, frame: Floats, shape: Ints, count: int
) -> tuple[Floats, Floats]:
    masses = measure.grid_masses(parts, probabilities, frame, shape)
    order = np.argsort(-masses, kind="stable")[:count]
    places = np.array(np.unravel_index(order, tuple(shape))).T[..., None] + (0, 1)
    boxes = frame[:, :1] + places * (np.diff(frame) / shape[:, None])
    return np.where(places == shape[:, None], frame[:, 1:], boxes), masses[order]


@kernel
def _splits(held: Floats, doubt: float) -> bool:
    """Whether any region leaves real doubt about which side of it the target is on."""
    return bool(((held > doubt) & (held < 1 - doubt)).any())


@kernel
def _gains_bits(masses: Floats, chances: Floats, channels: Floats, clear: Floats) -> Floats:
    """The information in each region's answer, averaged over [future, region] masses."""
    gains = np.zeros(masses.shape[1])
    for region in range(len(gains)):
        channel = min(region, len(channels) - 1)
        for answer in range(channels.shape[2]):
            outside, inside = channels[channel, 0, answer], channels[channel, 1, answer]
            blur = (1 - clear[region]) * (inside - outside) / 2
            outside, inside = max(outside + blur, 1e-300), max(inside - blur, 1e-300)
            noise_out, noise_in = outside * np.log2(outside), inside * np.log2(inside)
            for future in range(len(chances)):
                held = min(masses[future, region], 1.0)
                said = held * inside + (1 - held) * outside
                gains[region] += chances[future] * (
                    held * noise_in + (1 - held) * noise_out - said * np.log2(said)
                )
    return np.maximum(gains, 0.0)
