"""The regions that a player could examine next: single boxes, and sheets of tiles or candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.player import Player
from narrows.engine.scene import candidates, lattice, measure
from narrows.engine.scene.boxes import BoxPosterior
from narrows.engine.scene.partition import Partition

_MOST_TILES = 2**16
NEGLECT = 1e-4
"""Of the belief, when regions are only being compared."""


class Proposer:
    """What one player can be shown in one search."""

    def __init__(self, posterior: BoxPosterior, player: Player) -> None:
        self._player = player
        self.view = posterior.scene.view(player.coverage)
        sides = np.diff(self.view)[:, 0]
        self._cell = 2 * posterior.tolerance
        # One cell more than is needed keeps a target on a cell's edge within the tolerance after rounding.
        cells = np.floor(sides / self._cell + 1e-9) + 1
        if posterior.setup.confidence is None:  # The search goes on past the tolerance.
            cells = np.maximum(cells, np.floor(sides / (16 * posterior.partition.grain)))
        self._limits = self._lattice(sides, cells)
        self._tiles = np.ceil(sides / (player.largest or sides) - 1e-9)
        self._tiled = self._tiles.max() > 1
        self._ladder = player.clear_area is not None or player.response.uses_distance

    def _lattice(self, sides: Floats, cells: Floats) -> Ints:
        """The `limits` of `boxes_near_half`."""
        player = self._player
        fewest = np.ceil(np.multiply(player.smallest or 0, cells / sides) - 1e-9).clip(1, cells)
        most = np.floor(np.multiply(player.largest or sides, cells / sides) + 1e-9).clip(fewest, cells)
        return np.array([cells, fewest, most], dtype=np.int64)

    def propose(
        self,
        posterior: BoxPosterior,
        parts: Partition,
        beliefs: Sequence[Floats],
        skews: Floats,
        vary: bool,
        worth: Callable[[Floats, Floats], Floats],
    ) -> tuple[Floats, list[Floats]]:
        """Single boxes, and sheets of several.

        Args:
            beliefs: On `parts`. With questions pending: the belief now, and after their likeliest answers.
            skews: As for `boxes_near_half`.
            vary: Whether some questions are barred, so that others must stand in for them.
            worth: For boxes and their masses, what it is worth to ask about the first 1, 2, 3... at once.
        """
        singles, sheets = [], []
        for probabilities in beliefs:
            frame, limits = self.view, self._limits
            if self._tiled:
                tiles, masses = self._likeliest_tiles(parts, probabilities)
                sheets += self._sheets(tiles, masses, vary, worth)
                frame, sides = tiles[0], np.diff(tiles[0])[:, 0]
                limits = self._lattice(sides, np.ceil(sides / self._cell - 1e-9))
            singles.append(
                lattice.boxes_near_half(parts, probabilities, frame, limits, 0.5, skews, self._ladder, vary)
            )
        if len(beliefs) > 1 and not self._tiled:
            singles.append(self._middles(parts, beliefs[0], skews))
        singles += [posterior.scene.window(point)[None] for point in posterior.marked if self._sees(point)]
        boxes = singles[0] if len(singles) == 1 else np.concatenate(singles)
        if len(posterior.points):
            things, point_masses = posterior.candidates.boxes, posterior.candidates.point_masses
            boxes = candidates.respect(boxes, things)
            sheets = [
                np.array([candidates.respect(tile[None], things)[0] for tile in sheet]) for sheet in sheets
            ]
            if parts is posterior.partition:
                masses = beliefs[0][posterior.points]
            else:
                masses = measure.masses_in(parts, beliefs[1][None], point_masses, NEGLECT)[0]
            seen = np.flatnonzero(self._sees(point_masses[..., 0]))
            order = seen[np.argsort(-masses[seen], kind="stable")[: self._player.max_tiles + 1]]
            sheets += self._sheets(things[order], masses[order], vary, worth)
        return boxes, sheets

    def _sees(self, points: Floats) -> Flags:
        return np.asarray(((self.view[:, 0] <= points) & (points <= self.view[:, 1])).all(axis=-1))

    def _likeliest_tiles(self, parts: Partition, probabilities: Floats) -> tuple[Floats, Floats]:
        view, shape = self.view, self._tiles
        if shape.prod() > _MOST_TILES:  # Too many to weigh: tile only the likeliest block of them.
            blocks = np.ceil(shape / _MOST_TILES ** (1 / len(shape)))
            view = _likeliest(parts, probabilities, view, blocks.astype(np.int64), 1)[0][0]
            shape = np.ceil(shape / blocks)
        return _likeliest(parts, probabilities, view, shape.astype(np.int64), self._player.max_tiles + 8)

    def _sheets(
        self, boxes: Floats, masses: Floats, vary: bool, worth: Callable[[Floats, Floats], Floats]
    ) -> list[Floats]:
        """The best runs of these boxes, which come likeliest first, with and without the first."""
        most, sheets = self._player.max_tiles, []
        for first in range(min(2, len(boxes))):
            run = slice(first, first + most)
            best = np.argsort(-worth(boxes[run], masses[run]), kind="stable")[: 4 if vary else 1]
            sheets += [boxes[run][: last + 1] for last in best]
        if vary:
            sheets += [boxes[[0, other] if most > 1 else [other]] for other in range(2, min(10, len(boxes)))]
        return sheets

    def _middles(self, parts: Partition, probabilities: Floats, skews: Floats) -> Floats:
        """The bulk of the belief, cut to its middle half on each axis, so as to cross a pending cut."""
        box = lattice.boxes_near_half(
            parts, probabilities, self.view, self._limits, 0.8, skews, False, False
        )[-1]
        among = measure.touching(parts, np.arange(len(parts.base)), box)
        middles, cell = np.repeat(box[None], len(box), axis=0), np.diff(self.view)[:, 0] / self._limits[0]
        for axis in range(len(box)):
            edges = [
                measure.quantile(parts, probabilities, among, box, axis, share) for share in (0.25, 0.75)
            ]
            steps = np.rint((edges - box[axis, 0]) / cell[axis])
            if steps[1] - steps[0] >= self._limits[1, axis]:
                middles[axis, axis] = np.minimum(box[axis, 0] + steps * cell[axis], box[axis, 1])
        return middles


def _likeliest(
    parts: Partition, probabilities: Floats, frame: Floats, shape: Ints, count: int
) -> tuple[Floats, Floats]:
    """The heaviest cells of a grid over a frame, heaviest first, and their masses."""
    masses = measure.grid_masses(parts, probabilities, frame, shape)
    order = np.argsort(-masses, kind="stable")[:count]
    places = np.add.outer(np.array(np.unravel_index(order, tuple(shape))).T, (0, 1))
    boxes = frame[:, :1] + places * (np.diff(frame) / shape[:, None])
    return np.ascontiguousarray(np.where(places == shape[:, None], frame[:, 1:], boxes)), masses[order]
