"""Choosing what to show in a scene.

A player who points is shown the tiles that are likeliest to hold the target, for each second that they take.
A player who answers in words is asked what tells most for each second.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.information import entropy_bits
from narrows.engine.marks import Sheet
from narrows.engine.objects import boxes, perception
from narrows.engine.objects.single.posterior import ScenePosterior
from narrows.engine.objects.sites import CELL, REJECTED
from narrows.engine.protocols import Turn
from narrows.engine.region import Point, Region

_HORIZON = 4
"""How many full sheets are planned ahead."""
_CUTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_NUDGES = np.array([0.0, 0.25, 0.5])
_MARGIN = 1.5
"""In target sizes, how far a tile reaches past the belief on the sides where it does not cut it."""
_FAINTEST = 1e-6


class Offer(NamedTuple):
    """A question, with its expected finds or bits, and its expected seconds."""

    sheet: Sheet
    gain: float
    seconds: float


class _Tiles(NamedTuple):
    """Tiles of one kind, best first, with the chance of a find in each and the candidates that they show."""

    boxes: Floats
    gains: Floats
    seconds: Floats
    rows: Ints


class Chooser:
    """The questions that are open to one player at one turn."""

    def __init__(self, posterior: ScenePosterior, turn: Turn, slack: float) -> None:
        self.posterior, self.review, self.player = posterior, posterior.review, turn.player
        review, sites = self.review, self.review.sites
        self.analyst, self.view = review.analysts[turn.player.name], review.view(0, turn.player)
        self.rows = np.arange(sites.count)
        log_ratios = sites.log_ratios_of(self.rows, self.analyst.number)
        if turn.player.dependence is None:
            log_ratios = np.full(sites.count, np.inf)
        self.seeable = (posterior.levels * perception.perceives(log_ratios)).sum(axis=1)
        self.values = posterior.values(log_ratios) if self.analyst.points else self.seeable.copy()
        self.values *= boxes.hold(self.view, boxes.centres(sites.box))
        pending = self._shown([question.topic for question in turn.pending])
        skipped = set(turn.barred) - {answer.question.topic for answer in turn.answers if turn.barred}
        if self.analyst.points:
            self.values[self._shown(list(skipped))] = 0
            # What awaits a second person is left to them, unless nobody else is at work.
            awaited = (log_ratios != 0) & (posterior.newcomers > 0)
            if awaited.any():
                fresh = posterior.values(np.zeros(sites.count))
                self.values[awaited & (bool(turn.pending) | (self.values < fresh / 3))] = 0
        self.values[pending] = 0
        # Suppose that the pending questions find nothing. This much more must be cleared to end the search.
        taken = 0.9 * float(posterior.resolvable[pending & ~sites.marked].sum())
        self.needed = float(posterior.resolvable.sum()) - taken - slack * (1 - taken)
        self.waiting = bool(turn.pending) and self.needed <= 0
        self.established = np.zeros(sites.count, bool)
        for row, sighting in review.sightings.items():
            self.established[row] = len(sighting.points) > 1 and self.analyst.number in sighting.people

    def _shown(self, topics: list[object]) -> Flags:
        tiles = [topic.array for topic in topics if isinstance(topic, Region)]
        if not tiles:
            return np.zeros(len(self.rows), bool)
        result: Flags = (self.review.sites.visibility(self.rows, np.concatenate(tiles)) == 1).any(axis=1)
        return result

    def offers(self) -> list[Offer]:
        if self.waiting:
            return []
        crops, sweeps = self._crops(), list(self._sweeps())
        offers = self._to_point(crops, sweeps) if self.analyst.points else self._to_say([crops, *sweeps])
        return [offer for offer in offers if offer.gain > _FAINTEST]

    # Tiles.

    def _ranked(self, tiles: Floats, values: Floats, rows: Ints, most: int) -> _Tiles:
        areas = boxes.areas(tiles) / self.review.size**2
        gains = values * (self.analyst.detection(areas, self.review.size) @ self.posterior.care)
        seconds = self.analyst.tile_seconds(areas)
        order = np.argsort(-gains / (seconds + self.analyst.costs[0] / self.player.max_tiles), kind="stable")[
            :most
        ]
        order = order[gains[order] > 0]
        return _Tiles(tiles[order], gains[order], seconds[order], rows[order])

    def _crops(self) -> _Tiles:
        """Close views of candidates. One that shows other candidates too takes their value."""
        review, sites, most = self.review, self.review.sites, _HORIZON * self.player.max_tiles
        rows = np.flatnonzero((sites.kind != CELL) & (self.values > 0))
        rows = rows[np.argsort(-self.values[rows], kind="stable")[: 2 * most]]
        if not self.analyst.points:
            return self._ranked(boxes.clipped(sites.box[rows], self.view), self.values[rows], rows, most)
        tiles = boxes.clipped(review.crops(sites.box[rows], review.size, self.player), self.view)
        shows = (sites.visibility(rows, tiles) == 1) & ~sites.marked[rows, None] | np.eye(
            len(rows), dtype=bool
        )
        left, values = self.values[rows], np.zeros(len(rows))
        for place in range(len(rows)):
            if left[place]:
                values[place] = left @ shows[:, place]
                left = left * ~shows[:, place]
        return self._ranked(tiles, values, rows, most)

    def _sweeps(self) -> Iterator[_Tiles]:
        """For each size of tile, the blocks of the scene's grid."""
        review, sites = self.review, self.review.sites
        values = np.bincount(sites.home, self.values * ~sites.marked, review.shape[0] * review.shape[1])
        swept = (sites.lookers[: len(values), 0] >= 0).reshape(review.shape)
        cell = review.scene.sides / review.shape
        longest = np.minimum(perception.LARGEST_SIDE * review.size, self.player.largest or np.inf)
        tried: set[tuple[int, ...]] = set()
        for span in range(int((longest / cell).max() + 1e-9), 0, -1):
            spans = np.minimum(span, (longest / cell + 1e-9).astype(int))
            counts = tuple(np.ceil(review.shape / np.maximum(spans, 1)).astype(int).tolist())
            if (
                counts in tried
                or not spans.all()
                or (tried and (spans * cell < (self.player.smallest or 0)).any())
            ):
                continue
            tried.add(counts)
            xs, ys = (
                np.arange(count + 1) * cells // count
                for count, cells in zip(counts, review.shape, strict=True)
            )
            sums = np.add.reduceat(
                np.add.reduceat(values.reshape(review.shape), xs[:-1], axis=0), ys[:-1], axis=1
            )
            across, down = np.nonzero(sums)
            x_edges, y_edges = review.edges[0][xs], review.edges[1][ys]
            tiles = np.stack([x_edges[across], x_edges[across + 1], y_edges[down], y_edges[down + 1]], axis=1)
            again = swept[xs[across], ys[down]][:, None]
            tiles = review.widened(tiles.reshape(-1, 2, 2), again * review.size, self.player)
            tiles = boxes.clipped(tiles, self.view)
            yield self._ranked(
                tiles, sums[across, down], np.full(len(tiles), -1), _HORIZON * self.player.max_tiles
            )

    def _offer(self, tiles: Floats, gain: float, asked: Ints) -> Offer:
        seconds = (
            self.analyst.costs[0] + self.analyst.tile_seconds(boxes.areas(tiles) / self.review.size**2).sum()
        )
        shown, sites = [(0, tile) for tile in tiles], self.review.sites
        points = boxes.centres(sites.box[asked[(asked >= 0) & (sites.kind[asked] != CELL)]])
        centres = [_nearest_within(tile, points) for tile in tiles]
        sheet = self.review.sheet(shown, self.established.__getitem__, asked.tolist(), centres)
        return Offer(sheet, gain, float(seconds))

    # For a player who points.

    def _to_point(self, crops: _Tiles, sweeps: list[_Tiles]) -> list[Offer]:
        """A sheet of crops and a sweep. The size of tile is the one that clears the scene soonest."""
        plans = [tiles for tiles in sweeps if len(tiles.gains)]
        plans = [max(plans, key=self._rate)] if plans else []
        if len(crops.gains):
            cells = self.review.sites.kind == CELL
            ground = self._rate(plans[0]) * self.values[cells].sum() / self.values.sum() if plans else 0.0
            count = max(1, int((crops.gains / crops.seconds >= ground).sum()))
            plans.append(_Tiles._make(column[:count] for column in crops))
        counts = [self._first_sheet(tiles) for tiles in plans]
        return [
            self._offer(tiles.boxes[:count], float(tiles.gains[:count].sum()), tiles.rows[:count])
            for tiles, count in zip(plans, counts, strict=True)
        ]

    def _rate(self, tiles: _Tiles) -> float:
        """The finds a second of the best sheet that these tiles can make."""
        most = self.player.max_tiles
        return float(
            (tiles.gains[:most].cumsum() / (self.analyst.costs[0] + tiles.seconds[:most].cumsum())).max()
        )

    def _first_sheet(self, tiles: _Tiles) -> int:
        """How many tiles to show at once, so that the expected time to get through them in order is least.

        A long sheet saves the cost of further questions, and wastes the tiles that follow a find.
        """
        found, spent = np.append(0, tiles.gains.cumsum()), np.append(0, tiles.seconds.cumsum())
        count = len(tiles.gains)
        if self.needed > 0:
            count = min(count, int(np.searchsorted(found, 1.1 * self.needed)))
        costs, first = np.zeros(count + 1), 1
        for start in range(count - 1, -1, -1):
            ends = slice(start + 1, min(count, start + self.player.max_tiles) + 1)
            options = (
                max(1 - found[start], 0.01) * (self.analyst.costs[0] + spent[ends] - spent[start])
                + costs[ends]
            )
            costs[start], first = options.min(), int(options.argmin()) + 1
        return first

    # For a player who answers in words.

    def _to_say(self, kinds: list[_Tiles]) -> list[Offer]:
        """For each kind of tile the best sheet, and the best few cuts through the likeliest place."""
        rows = np.flatnonzero(self.values > 1e-4 * self.values.max(initial=0) / len(self.values) ** 0.5)
        offers = []
        for kind in kinds:
            tiles = kind.boxes[: self.player.max_tiles]
            if len(tiles):
                gains = self._bits(rows, tiles, together=True)
                count = 1 + int(
                    (gains / (self.analyst.costs[0] + kind.seconds[: len(tiles)].cumsum())).argmax()
                )
                offers.append(self._offer(tiles[:count], float(gains[count - 1]), rows[:0]))
        if len(rows) and len(cuts := self._cuts(rows)):
            gains = self._bits(rows, cuts, together=False)
            offers += [
                self._offer(cuts[[best]], float(gains[best]), rows[:0]) for best in np.argsort(-gains)[:4]
            ]
        return offers

    def _bits(self, rows: Ints, tiles: Floats, together: bool) -> Floats:
        """The information in a yes or no to each tile or, `together`, to each first few tiles."""
        review, sites = self.review, self.review.sites
        rows = rows[
            (boxes.shared_areas(sites.box[rows, None], tiles + np.array([-1, 1]) * review.size) > 0).any(
                axis=1
            )
        ]
        yes, false_yes = (rates @ self.posterior.care for rates in review.yes_rates(self.analyst, tiles))
        view = review.in_view(rows, tiles)
        rejected = review.in_view(np.flatnonzero(sites.status == REJECTED), tiles).any(axis=0)
        if together:
            view, rejected = np.minimum(view.cumsum(axis=1), 1), rejected.cumsum() > 0
        chances, masses = false_yes + view * (yes - false_yes), self.values[rows]
        rest = 1 - masses.sum()
        gains = _bits(masses @ chances + rest * false_yes) - masses @ _bits(chances) - rest * _bits(false_yes)
        result: Floats = np.where(rejected, gains / 4, gains)
        return result

    def _cuts(self, rows: Ints) -> Floats:
        """Tiles that hold all the belief near the likeliest place, on one side of a line through it."""
        review = self.review
        outlines, masses = review.sites.box[rows], self.values[rows]
        centres = boxes.centres(outlines)
        focus = centres[(masses / np.maximum(boxes.areas(outlines), review.size**2)).argmax()]
        near = np.abs(centres - focus).max(axis=1) < perception.LARGEST_SIDE / 2 * review.size
        levels = np.array([0.02, *_CUTS, 0.98])
        lines = np.quantile(centres[near], levels, axis=0, weights=masses[near], method="inverted_cdf").T
        whole = lines[:, [0, -1]] + np.array([-_MARGIN, _MARGIN]) * review.size
        tiles = [whole[None]]
        for axis in range(2):
            for side, sign in enumerate((1, -1)):
                edges = np.unique(lines[axis, 1:-1, None] + sign * _NUDGES * review.size)
                tiles.append(np.repeat(whole[None], len(edges), axis=0))
                tiles[-1][:, axis, side] = edges
        cuts = boxes.clipped(np.concatenate(tiles), self.view)
        lengths = boxes.sides(cuts)
        fits = (
            (lengths > 0)
            & (lengths >= (self.player.smallest or 0))
            & (lengths <= (self.player.largest or np.inf))
        )
        result: Floats = cuts[fits.all(axis=1)]
        return result


def _bits(chances: Floats) -> Floats:
    return entropy_bits(np.stack([chances, 1 - chances], axis=-1).clip(0, 1))


def _nearest_within(tile: Floats, points: Floats) -> Point | None:
    """Of the candidates' centres, the one that a tile was cut around."""
    points = points[boxes.hold(tile, points)]
    distances = np.abs(points - boxes.centres(tile)).sum(axis=1)
    return tuple(points[distances.argmin()].tolist()) if len(points) else None
