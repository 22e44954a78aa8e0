"""Choosing what to show in a survey: a sheet of crops or a sweep of ground, by its worth each second.

Groups are ranked, and sites are drawn at random within a group. That keeps the looks a fair sample of it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Floats
from narrows.engine.marks import Sheet
from narrows.engine.objects import boxes, perception
from narrows.engine.objects.survey.posterior import SurveyPosterior
from narrows.engine.objects.survey.review import SurveyReview
from narrows.engine.protocols import Turn
from narrows.engine.region import Box, Point, Region

_CROP_AREA = 5.0
_LONGEST_SECONDS = 25.0
"""A sheet takes no more tiles once it is expected to last this long."""
_WEAKEST_TILE = 0.15
"""No tile joins a sheet if it is worth less than this share of the best, for each second."""
_WORTH_WAITING = 0.05
"""A player waits for others if their own looks are worth less than this share of the team's typical one."""
_FAINTEST = 1e-9
_MOST_NEIGHBOURS = 16
"""A crop is widened to show at most this many more candidates."""


class _Item(NamedTuple):
    rate: float
    seconds: float
    row: int


class Chooser:
    """The questions that are open to one player at one turn."""

    def __init__(self, review: SurveyReview, posterior: SurveyPosterior, turn: Turn, counting: bool) -> None:
        self.review, self.posterior, self.player = review, posterior, turn.player
        self.analyst, self.random = review.analysts[turn.player.name], turn.random()
        self.worth = posterior.worth(counting)
        self.span, self.rates, self.costs = group_rates(review, posterior, self.analyst, self.worth)
        self.floor = max(_FAINTEST, _WORTH_WAITING * self._typical_rate(len(turn.pending)))
        self.taken: dict[str, list[Box]] = defaultdict(list)
        for topic in (*turn.barred, *(question.topic for question in turn.pending)):
            for tile in topic.tiles if isinstance(topic, Region) else ():
                self.taken[tile.image].append(tile.box)

    def _typical_rate(self, busy: int) -> float:
        """The median rate, by worth, of the work that is left once `busy` teammates have taken the best."""
        order = np.argsort(-self.rates, kind="stable")
        ends = (self.posterior.groups.amounts / self.costs.efficiency)[order].cumsum()
        seconds = np.diff(np.maximum(ends - busy * _LONGEST_SECONDS, 0), prepend=0)
        worths = (self.rates[order] * seconds).cumsum()
        return float(self.rates[order[worths.searchsorted(worths[-1] / 2)]])

    def offers(self, only_best: bool) -> list[tuple[Sheet, float, float]]:
        """A sheet of crops and a sweep, each with its worth and its seconds."""
        groups, offers, best = self.posterior.groups, [], 0.0
        kinds = sorted((False, True), key=lambda cells: -self.rates[groups.is_cell == cells].max(initial=0))
        for cells in kinds:
            if only_best and self.rates[groups.is_cell == cells].max(initial=0) <= best:
                break
            if items := self._items(cells):
                offers.append(self._offer(items, cells))
                best = max(best, offers[-1][1] / offers[-1][2])
        return offers

    def _items(self, cells: bool) -> list[_Item]:
        """The best sites of one kind. A group's rate is a guess, which is put right for each site drawn."""
        posterior, sites, most = self.posterior, self.review.sites, self.player.max_tiles
        items: list[_Item] = []
        places = np.flatnonzero(posterior.groups.is_cell == cells)
        for place in places[np.argsort(-self.rates[places], kind="stable")].tolist():
            bound = self.rates[place]
            if bound < self.floor or (items and bound < _WEAKEST_TILE * items[0].rate):
                break
            if len(items) >= 2 * most and bound <= items[2 * most - 1].rate * 1.001:
                break
            rows = self.review.groups.draw(
                posterior.groups.numbers[place], 4 * most + len(self.taken), self.random
            )
            perceives = perception.perceives(sites.log_ratios_of(rows, self.analyst.number))
            telling = perceives @ posterior.telling[place]
            rates = self.worth[place] * telling * self.costs.efficiency[place]
            chosen = 0
            for index in np.argsort(-rates.round(12), kind="stable").tolist():
                if rates[index] < self.floor or chosen == 3 * most:
                    break
                if self._is_free(int(rows[index])):
                    items.append(_Item(float(rates[index]), float(self.costs.tile[place]), int(rows[index])))
                    chosen += 1
            items.sort(key=lambda item: -item.rate)
        return items

    def _is_free(self, row: int) -> bool:
        sites = self.review.sites
        taken, coverage = self.taken.get(self.review.keys[sites.image[row]]), self.player.coverage
        if not taken and not coverage:
            return True
        (left, right), (top, bottom) = sites.box[row].tolist()
        x, y = (left + right) / 2, (top + bottom) / 2
        if coverage and not boxes.hold(np.array(coverage), np.array([x, y])):
            return False
        return not any(across[0] <= x < across[1] and down[0] <= y < down[1] for across, down in taken or ())

    def _offer(self, items: list[_Item], cells: bool) -> tuple[Sheet, float, float]:
        review, sites, analyst = self.review, self.review.sites, self.analyst
        shown: list[tuple[int, Floats]] = []
        centres: list[Point | None] = []
        asked, gain, seconds = [], 0.0, float(analyst.costs[0])
        for item in items:
            if item.rate < _WEAKEST_TILE * items[0].rate:
                break
            image = int(sites.image[item.row])
            others = [tile for number, tile in shown if number == image]
            asked.append(item.row)
            if others and (sites.visibility(np.array([item.row]), np.array(others)) == 1).any():
                gain += 0 if cells else item.rate * item.seconds
                continue
            tile, centre = (self._block(item.row), None) if cells else self._crop(item.row)
            shown.append((image, boxes.clipped(tile, review.view(image, self.player))))
            centres.append(centre if centre and boxes.hold(shown[-1][1], np.array(centre)) else None)
            own = float(analyst.tile_seconds(boxes.areas(shown[-1][1]) / review.sizes[image] ** 2))
            gain += item.rate * ((own if cells else item.seconds) + analyst.costs[0] / self.player.max_tiles)
            seconds += own
            if len(shown) == self.player.max_tiles or seconds > _LONGEST_SECONDS:
                break
        listed = self.posterior.groups.by_number(self.posterior.listed)
        return review.sheet(shown, lambda rows: listed[sites.group[rows]], asked, centres), gain, seconds

    def _crop(self, row: int) -> tuple[Floats, Point | None]:
        """A tile around a candidate, and the candidate's centre unless the tile asks about others too.

        The tile is widened to show its neighbours, where that is quicker than giving each a crop later.
        """
        review, sites, costs = self.review, self.review.sites, self.analyst.costs
        image, box = int(sites.image[row]), sites.box[row]
        size, centre = review.sizes[image], boxes.centres(box)
        rows = sites.within(image)
        rows = rows[(self._needs[sites.group[rows]] > 0) & (rows != row)]
        nearest = np.abs(boxes.centres(sites.box[rows]) - centre).sum(axis=1).argsort(kind="stable")
        rows = np.array([row, *filter(self._is_free, rows[nearest[:_MOST_NEIGHBOURS]].tolist())])
        tiles = review.crops(sites.box[rows], size, self.player)
        tiles[..., 0] = np.minimum.accumulate(tiles[..., 0])
        tiles[..., 1] = np.maximum.accumulate(tiles[..., 1])
        apiece = costs[0] / self.player.max_tiles + costs[1] + costs[2] * _CROP_AREA
        saved = apiece * self._needs[sites.group[rows]].cumsum() - costs[2] * boxes.areas(tiles) / size**2
        saved[1:][(boxes.sides(tiles[1:]) > self._longest(image)).any(axis=1)] = -np.inf
        last = int(saved.argmax())
        alone = boxes.hold(box, boxes.centres(sites.box[rows[: last + 1]])).all()
        return tiles[last], tuple(centre.tolist()) if alone else None

    @cached_property
    def _needs(self) -> Floats:
        """By group, how likely it is that a candidate which nobody has seen will have to be shown.

        A survey ends by sweeping, so it will show every candidate that is worth more a second than ground is.
        """
        groups = self.posterior.groups
        shares = self.rates / max(self.rates[groups.is_cell].max(), _FAINTEST)
        return groups.by_number(shares.clip(0, 1) * (~groups.is_cell & (groups.lookers == 0)))

    def _longest(self, image: int) -> Floats:
        """The longest that a tile may be, on both axes or on each."""
        result: Floats = np.minimum(
            perception.LARGEST_SIDE * self.review.sizes[image], self.player.largest or np.inf
        )
        return result

    def _block(self, row: int) -> Floats:
        """The tile of `span` by `span` cells that holds a cell."""
        sites = self.review.sites
        image, cell = sites.image[row], sites.box[row]
        extent, lengths = self.review.scenes[image].extent, boxes.sides(cell)
        lengths = lengths * np.clip((self._longest(image) / lengths + 1e-9).astype(int), 1, self.span)
        low = extent[:, 0] + (boxes.centres(cell) - extent[:, 0]) // lengths * lengths
        tile = np.stack([low, low + lengths], axis=1)
        return (
            tile
            if sites.lookers[row, 0] < 0
            else self.review.widened(tile, self.review.sizes[image], self.player)
        )


class Costs(NamedTuple):
    """For each group: the seconds of one tile, and the candidates or area that are seen well in a second."""

    tile: Floats
    efficiency: Floats


def group_rates(
    review: SurveyReview, posterior: SurveyPosterior, analyst: perception.Analyst, worth: Floats
) -> tuple[int, Floats, Costs]:
    """The best span of a sweep's tiles in cells, each group's worth a second to an analyst, and its costs."""
    groups, size = posterior.groups, review.sizes[0]
    cell = float(review.sites.area[0])
    areas = np.array([_CROP_AREA, cell, cell * np.minimum(review.shapes[0], 2).prod()])
    seconds = analyst.tile_seconds(areas)
    efficiency = analyst.detection(areas, size) @ posterior.care * (1, *areas[1:])
    efficiency /= seconds + analyst.costs[0] / analyst.player.max_tiles
    span = 1 + int(efficiency[2] >= efficiency[1])
    costs = Costs(seconds[groups.is_cell * span], efficiency[groups.is_cell * span])
    again = (
        np.nan_to_num(perception.perceives(groups.log_ratios) * posterior.telling[:, None])
        .sum(axis=2)
        .max(axis=1)
    )
    afresh = posterior.telling @ perception.SALIENCE * (groups.lookers < posterior.team)
    return span, worth * np.maximum(again, afresh) * costs.efficiency, costs
