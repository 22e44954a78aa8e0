"""What a search has come to, in the one form that reports, maps and crops are made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from narrows.engine import checks, events
from narrows.engine.any_search import AnySearch
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate, Located, Outcome
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.image import Image
from narrows.engine.objects.survey.space import Survey
from narrows.engine.question import Answer, Target
from narrows.engine.region import Box, Point, as_box
from narrows.engine.scene.space import Scene
from narrows.engine.scoring import Contribution, Progress
from narrows.engine.state import State
from narrows.engine.survey_evidence import AddedImages
from narrows.formats.pictures import Picture, in_pixels

LOCATED = "located"
"""The label in which an identifying search keeps the place that it is about."""
KEY_END = 200

_HEAT_CELLS = 160
"""Along the longer side."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Where a search stands. Only a report needs `contributions` and `heat`, which `detailed` adds.

    Attributes:
        scene: None in a catalog search and in a survey.
        scenes: A survey's, by their keys. `image_labels` has each one's labels.
        seconds: How long people took. Players whose every answer is from new data count as sensors.
        truth: The target, if one was confirmed.
        name: What an absent target was confirmed to be, such as an object that the catalog lacked.
        detections: [box, axis, (low, high)], of every look that counts.
        looks: Each look that counts, as (player or None, the name of its class).
        rejected: The conclusions that are ruled out. None is the conclusion that the target is absent.
        retracted: Every retraction, in order.
        heat: In a scene of two dimensions, the belief as [x, y].
    """

    id: str = ""
    scene: Scene | None
    scenes: Mapping[str, Scene] = field(default_factory=dict)
    image_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    seeking: str = ""
    confidence: float | None = None
    recall: float | None = None
    count_within: float | None = None
    description: str
    labels: Mapping[str, str]
    priority: int = 0
    picture: Image | None
    outcome: Outcome | None
    confirmed: bool
    truth: Target | None
    name: str = ""
    estimate: Estimate
    detections: Floats
    answers: Sequence[Answer] = ()
    seconds: float = 0.0
    contributions: Mapping[str, Contribution] = field(default_factory=dict)
    looks: Sequence[tuple[str | None, str]] = ()
    rejected: Sequence[Target | None] = ()
    retracted: Sequence[events.Retracted] = ()
    heat: Floats | None = None

    @classmethod
    def of(cls, search: AnySearch, *, detailed: bool = False) -> Self:
        finding = cls.from_log(search.log, search.estimate)
        if not detailed or finding.scenes:  # A survey's progress would take a replay of every answer.
            return finding
        shape = heat_shape(finding.scene)
        return finding.with_details(search.progress(), search.heat_map(shape) if shape else None)

    @classmethod
    def from_log(cls, log: Sequence[events.Event], estimate: Estimate) -> Self:
        """Every field that needs no belief, other than the estimate, is read from the log here."""
        state = State.of(log)
        settings, evidence = state.settings, state.evidence.values()
        return cls(
            **_of_survey(settings.space, evidence) if isinstance(settings.space, Survey) else {},
            scene=settings.space if isinstance(settings.space, Scene) else None,
            confidence=settings.confidence,
            recall=settings.recall,
            count_within=settings.count_within,
            description=settings.description,
            labels=settings.labels,
            priority=settings.priority,
            picture=settings.picture,
            outcome=state.outcome,
            confirmed=state.confirmed is not None,
            truth=state.confirmed.target if state.confirmed else None,
            name=state.confirmed.name if state.confirmed else "",
            estimate=estimate,
            detections=np.array(
                [box for look in evidence if isinstance(look, Detections) for box in look.boxes]
            ),
            answers=state.answers,
            seconds=sum(seat.seconds for seat in state.seats.values() if not seat.player.fresh),
            looks=[(look.player, type(look).__name__) for look in evidence],
            rejected=tuple(state.rejected),
            retracted=[event for event in log if isinstance(event, events.Retracted)],
        )

    def with_details(self, progress: Progress, heat: Floats | None) -> Self:
        return replace(self, contributions={part.player: part for part in progress.contributions}, heat=heat)

    @property
    def target(self) -> Target | None:
        """What was confirmed, or else the best guess. None if the target is absent."""
        if self.outcome == Outcome.ABSENT:
            return None
        return self.truth if self.confirmed else self.estimate.best

    @property
    def point(self) -> Point | None:
        return self.target if isinstance(self.target, tuple) else None

    @property
    def probability(self) -> float | None:
        """What the search gives to `target`, or None where another than its best guess was confirmed."""
        if self.target is None:
            return self.estimate.absent
        point, best = self.point, self.estimate.best
        agrees = self.target == best or (point is not None and self.same_place(point, best))
        return self.estimate.probability if agrees else None

    def focus(self, target: Located) -> Self:
        """One of the estimate's targets, as if a search of its image had found it."""
        image, box, probability = target[:3]
        scenes = {"": self.scene} if self.scene else self.scenes
        if image not in scenes:
            raise checks.unknown("target (its image)", image, scenes)
        centre = tuple((low + high) / 2 for low, high in box)
        labels = {**self.labels, **self.image_labels.get(image, {}), LOCATED: place_label(centre, image)}
        estimate = Estimate(centre, probability, 1 - probability, box=box)
        return replace(
            self,
            scene=scenes[image],
            scenes={},
            labels=labels,
            outcome=Outcome.FOUND,
            confirmed=False,
            estimate=estimate,
        )

    def detection_at(self, point: Point) -> Box | None:
        """The box of the best guess, or of the marked target or smallest detection that holds a point."""
        if point == self.estimate.best:
            return self.estimate.box
        marked = next((target.box for target in self.estimate.targets if holds(target.box, point)), None)
        if marked or not len(self.detections):
            return marked
        boxes = self.detections[
            ((self.detections[..., 0] <= point) & (point <= self.detections[..., 1])).all(1)
        ]
        return as_box(boxes[np.diff(boxes).prod(axis=1).argmin()]) if len(boxes) else None

    def box_at(self, point: Point) -> Box:
        """A point's detection, or else a box of the target's size, or all within the tolerance of it."""
        assert self.scene
        scale = self.scene.target_size / 2 / max(self.scene.tolerance) if self.scene.target_size else 1
        return self.detection_at(point) or as_box(self.scene.window(point, scale))

    def same_place(self, point: Point, centre: Target) -> bool:
        assert isinstance(centre, tuple)
        return holds(self.box_at(centre), point)

    def frame(self, picture: Picture, point: Point) -> Box:
        """The pixels that show what is at a point. They are more where its size is unknown."""
        assert self.scene
        return picture.around(
            in_pixels(self.scene, self.box_at(point)), 0.5 if self.detection_at(point) else 2.5
        )

    def close_up(self, picture: Picture | None = None) -> Image:
        """The located target's crop. `picture` saves decoding the scene's image again."""
        if self.scenes:
            raise InvalidInput("target: a survey has many; give one of its estimate's targets")
        if self.scene is None or self.scene.image is None:
            raise InvalidInput("search: it has no image to crop; give a search of what `Scene.read` returns")
        if self.outcome is None or self.point is None:
            state = "its target is absent" if self.outcome else "it has located nothing yet"
            raise InvalidInput(f"search: {state}; wait for it to find the target, or confirm a place")
        picture = picture or Picture(self.scene.image)
        box = np.array(in_pixels(self.scene, self.box_at(self.point)))
        # The crop has no mark on it, so it is tight, and is cut at the image's edge rather than moved.
        margin = max(8, np.diff(box).max() * (0.25 if self.detection_at(self.point) else 2))
        return picture.close_up(as_box(box + np.array([-margin, margin])))

    def identifying_options(self, picture: Picture | None = None) -> dict[str, Any]:
        """What a search that identifies the located target inherits. Its picture is the target's crop."""
        inherited = {"description": self.description, "labels": self.labels, "priority": self.priority}
        return {**inherited, "picture": self.close_up(picture)}


def _of_survey(survey: Survey, evidence: Iterable[Evidence]) -> dict[str, Any]:
    scenes = dict(survey.scenes)
    labels: dict[str, Mapping[str, str]] = dict(survey.labels)
    for look in evidence:
        if isinstance(look, AddedImages):
            scenes |= look.scenes
            labels |= look.labels
    return {"scenes": scenes, "image_labels": labels, "seeking": survey.seeking}


def holds(box: Box, point: Point) -> bool:
    return len(box) == len(point) and all(low <= x <= high for x, (low, high) in zip(point, box, strict=True))


def place_label(point: Point, image: str = "") -> str:
    """The value of the label `LOCATED`. A key that is too long for a label keeps its end."""
    return ",".join(f"{value:.12g}" for value in point) + (f" in {image[-KEY_END:]}" if image else "")


def located_place(labels: Mapping[str, str]) -> tuple[str, Point]:
    """The image's key and the point that an identifying search is about. One linked by hand has no point."""
    place, _, image = labels.get(LOCATED, "").partition(" in ")
    try:
        return image, tuple(map(float, place.split(",")))
    except ValueError:
        return "", ()


def own_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels that a user gave, without the one that only ties a search to its parent."""
    return {name: value for name, value in labels.items() if name != LOCATED}


def heat_shape(scene: Scene | None) -> tuple[int, ...]:
    """The cells of a report's heat map, or none if it has none."""
    if scene is None or scene.dimensions != 2:
        return ()
    sides = np.array([scene.image.width, scene.image.height]) if scene.image else scene.sides
    return tuple(np.rint(_HEAT_CELLS * sides / sides.max()).clip(16).astype(int).tolist())
