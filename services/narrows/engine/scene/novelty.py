"""How much a person's answer adds, when much the same place has been asked about before."""

from collections.abc import Iterable

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.player import Player


class AskedRegions:
    """The regions about which players whose errors go together have answered."""

    def __init__(self, dimensions: int, players: Iterable[Player]) -> None:
        self._numbers = {player.name: number for number, player in enumerate(players)}
        self._count = 0
        self._boxes = np.empty((16, dimensions, 2))
        self._starts = np.zeros(17, dtype=np.int64)
        self._owners = np.zeros(17, dtype=np.int64)

    def add(self, player: Player, region: Floats) -> float:
        """Remember a region, and return what its novelty was."""
        novelty = float(self.novelty(player, region, np.array([0, len(region)]))[0])
        begin = self._starts[self._count]
        end = begin + len(region)
        if end > len(self._boxes):
            self._boxes = np.resize(self._boxes, (2 * end, *region.shape[1:]))
            self._starts, self._owners = (
                np.resize(part, 2 * end + 1) for part in (self._starts, self._owners)
            )
        self._boxes[begin:end] = region
        self._owners[self._count] = self._numbers[player.name]
        self._count += 1
        self._starts[self._count] = end
        return novelty

    def novelty(self, player: Player, boxes: Floats, starts: Ints) -> Floats:
        """For regions given as runs of boxes, the power to which this person's answer is raised.

        It is 1 / (1 + echo x the sum of J^8 over earlier regions), where J is the area that the two share
        over the area that either covers. Another person's region counts `shared` as much as their own.
        """
        model, earlier = player.dependence, self._starts[: self._count + 1]
        assert model is not None
        me = self._numbers[player.name]
        return _novelty(
            boxes, starts, self._boxes, earlier, self._owners, me, float(model.echo), float(model.shared)
        )


@kernel
def _novelty(
    boxes: Floats,
    starts: Ints,
    earlier: Floats,
    earlier_starts: Ints,
    owners: Ints,
    me: int,
    echo: float,
    others: float,
) -> Floats:
    areas, earlier_areas = region_areas(boxes, starts), region_areas(earlier, earlier_starts)
    novelty = np.empty(len(areas))
    for region in range(len(areas)):
        likeness = 0.0
        for other in range(len(earlier_areas)):
            if not 0.4 < areas[region] / earlier_areas[other] < 2.5:
                continue
            shared = 0.0
            for i in range(starts[region], starts[region + 1]):
                for j in range(earlier_starts[other], earlier_starts[other + 1]):
                    common = 1.0
                    for axis in range(boxes.shape[1]):
                        high = min(boxes[i, axis, 1], earlier[j, axis, 1])
                        common *= max(high - max(boxes[i, axis, 0], earlier[j, axis, 0]), 0.0)
                    shared += common
            overlap = shared / max(areas[region] + earlier_areas[other] - shared, shared)
            likeness += overlap**8 * (1.0 if owners[other] == me else others)
        novelty[region] = 1 / (1 + echo * likeness)
    return novelty


@kernel
def region_areas(boxes: Floats, starts: Ints) -> Floats:
    areas = np.zeros(len(starts) - 1)
    for region in range(len(areas)):
        for i in range(starts[region], starts[region + 1]):
            area = 1.0
            for axis in range(boxes.shape[1]):
                area *= boxes[i, axis, 1] - boxes[i, axis, 0]
            areas[region] += area
    return areas
