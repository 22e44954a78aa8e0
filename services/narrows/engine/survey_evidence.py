"""Evidence that only a survey takes: more images, and a detector's output on many images at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats, Ints, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Detections, Evidence
from narrows.engine.objects.survey.images import check_images
from narrows.engine.scene.space import Scene


@dataclass(frozen=True, eq=False)
class AddedImages(Evidence):
    """Images that join a survey while it runs, each under a key that the survey does not have yet.

    The fields mean the same as the arguments of `Survey`.
    """

    scenes: Mapping[str, Scene]
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    transforms: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checks.settle(self, **check_images(self.scenes, self.labels, self.transforms)._asdict())
        self._identify()

    def _values(self) -> list[Any]:
        images = [scene.image.digest if scene.image else "" for scene in self.scenes.values()]
        bounds = np.array([scene.extent for scene in self.scenes.values()])
        return [
            self.look,
            self.player,
            tuple(self.scenes),
            tuple(images),
            bounds,
            self.labels,
            self.transforms,
        ]


@dataclass(frozen=True, eq=False)
class SurveyDetections(Evidence):
    """One detector's boxes on many whole images, as one look. `gather` makes it from `Detections`.

    It means the same as the `Detections` that iterating over it gives. It is logged, sent and read back as a
    few arrays, however many images there are.

    Attributes:
        images: The keys of the images that the detector looked at.
        counts: How many boxes it reported in each. Zero means "nothing seen".
        boxes: The boxes of all the images in that order, as [detection, axis, (low, high)].
        scores: One for each box.
        labels: One for each box, or none at all.
    """

    images: tuple[str, ...]
    counts: Ints
    boxes: Floats
    scores: Floats
    labels: tuple[str, ...] = ()
    recall: float = Detections.recall
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        counts = np.array(self.counts, dtype=np.int64)
        if not self.images or counts.shape != (len(self.images),) or counts.min() < 0:
            raise InvalidInput("counts: name at least one image, and give the number of boxes in each")
        checks.distinct("images", self.images)
        checks.at_most("boxes (in one image)", int(counts.max()), limits.DETECTIONS)
        total = int(counts.sum())
        boxes = checks.boxes("boxes", self.boxes) if np.size(self.boxes) else np.empty((0, 2, 2))
        scores = checks.finite("scores", self.scores).copy()
        if boxes.shape != (total, 2, 2) or scores.shape != (total,) or len(self.labels) not in (0, total):
            raise InvalidInput(
                f"boxes: the counts add up to {total:,}; give as many boxes, scores and labels"
            )
        for label in set(self.labels):
            checks.text("labels", label, limits.NAME_CHARACTERS)
        checks.settle(self, images=tuple(self.images), counts=frozen(counts), labels=tuple(self.labels))
        checks.settle(self, boxes=frozen(boxes), scores=frozen(scores))
        checks.settle(self, recall=checks.number("recall", self.recall, 0, 1, "()"))
        self._identify()

    def __iter__(self) -> Iterator[Detections]:
        ends = self.counts.cumsum().tolist()
        for number, (image, start, end) in enumerate(zip(self.images, [0, *ends], ends, strict=False)):
            yield Detections(
                self.boxes[start:end],
                self.scores[start:end],
                self.labels[start:end],
                image=image,
                recall=self.recall,
                calibration=self.calibration,
                look=f"{self.look[:200]}/{number}",
                player=self.player,
            )


def gather(looks: Iterable[Evidence]) -> list[Evidence]:
    """The same evidence in fewer looks, with each detector's boxes on whole images as `SurveyDetections`."""
    others: list[Evidence] = []
    groups: dict[tuple[str | None, float, Calibration | None], dict[str, Detections]] = defaultdict(dict)
    for look in looks:
        if isinstance(look, Detections) and look.image and look.area is None:
            group = groups[look.player, look.recall, look.calibration]
            if group.setdefault(look.image, look) is look:
                continue
        others.append(look)
    for (player, recall, calibration), group in groups.items():
        parts = group.values()
        labelled = any(part.labels for part in parts)
        labels = (part.labels or ("",) * len(part.boxes) for part in parts if labelled)
        others.append(
            SurveyDetections(
                tuple(group),
                np.array([len(part.boxes) for part in parts]),
                np.concatenate([part.boxes.reshape(-1, 2, 2) for part in parts]),
                np.concatenate([part.scores for part in parts]),
                tuple(label for some in labels for label in some),
                recall,
                calibration,
                player=player,
            )
        )
    return others
