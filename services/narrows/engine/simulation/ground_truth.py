"""Where the targets of a simulated scene or survey really are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from narrows.engine.arrays import Flags, Floats
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.region import Box

NO_BOXES: Floats = np.empty((0, 2, 2))


class Placed(Protocol):
    """A box in an image, such as a tile or a listed target."""

    @property
    def image(self) -> str: ...

    @property
    def box(self) -> Box: ...


@dataclass(frozen=True)
class GroundTruth:
    """The targets, and the detector's boxes that are on none of them.

    Both are given by image, as [box, axis, (low, high)]. A scene's one image has the key "".

    Attributes:
        size: The usual length of a target, which sets how long an analyst takes over a tile.
        seed: Decides which targets are hard to see, and every error of a simulated analyst.
    """

    targets: Mapping[str, Floats]
    size: float
    seed: int | str = 0
    false_boxes: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def with_looks(
        cls,
        targets: Mapping[str, Floats],
        size: float,
        looks: Iterable[Evidence],
        seed: int | str = 0,
        seeking: str = "",
    ) -> Self:
        """A truth whose false boxes are the detections of the sought class that are on no target."""
        false: dict[str, Floats] = {}
        for look in looks:
            if isinstance(look, Detections) and len(look.boxes):
                boxes = look.boxes[of_class(look, seeking)]
                wrong = ~coincide(boxes, targets.get(look.image, NO_BOXES)).any(axis=1)
                false[look.image] = np.concatenate([false.get(look.image, NO_BOXES), boxes[wrong]])
        return cls(targets, size, seed, false)

    @property
    def count(self) -> int:
        return sum(map(len, self.targets.values()))

    def identify(self, place: Placed) -> int | None:
        """The index, in its image, of the target that a box stands for. None if it is on no target."""
        return nearest(np.array(place.box), self.targets.get(place.image, NO_BOXES))

    def found_in(self, places: Iterable[Placed]) -> int:
        """How many different targets a list holds. A second box on the same target adds nothing."""
        matches = {(place.image, self.identify(place)) for place in places}
        return sum(index is not None for _, index in matches)


def of_class(look: Detections, seeking: str) -> Flags:
    """Which detections the detector took for the class that is sought."""
    if seeking and look.labels:
        return np.array([label == seeking for label in look.labels])
    return np.ones(len(look.boxes), bool)


def coincide(boxes: Floats, others: Floats) -> Flags:
    """For each pair of a box and another, whether either holds the other's centre."""
    apart = np.abs(boxes.mean(axis=2)[:, None] - others.mean(axis=2))
    reach, other_reach = np.ptp(boxes, axis=2)[:, None] / 2, np.ptp(others, axis=2) / 2
    result: Flags = (apart <= reach).all(axis=2) | (apart <= other_reach).all(axis=2)
    return result


def nearest(box: Floats, things: Floats) -> int | None:
    """Of the things that a box coincides with, the index of the one whose centre is nearest to its own."""
    on = np.flatnonzero(coincide(box[None], things)[0])
    if not len(on):
        return None
    return int(on[np.square(things[on].mean(axis=2) - box.mean(axis=1)).sum(axis=1).argmin()])


def area(boxes: Floats) -> Floats:
    result: Floats = np.ptp(boxes, axis=-1).prod(axis=-1)
    return result


def area_inside(boxes: Floats, tile: Floats) -> Floats:
    return area(boxes.clip(tile[:, :1], tile[:, 1:]))
