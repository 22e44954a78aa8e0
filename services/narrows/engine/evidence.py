"""What arrives unasked. Each piece is keyed by its `look`, and is fused once however often it is sent."""

import dataclasses
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Flags, Floats, Singles, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.scene.region import Box, Point, as_box


@dataclass(frozen=True)
class Calibration:
    """What a score means: log P(score | target) / P(score | no target) = slope x score + intercept."""

    slope: float
    intercept: float

    def __post_init__(self) -> None:
        checks.number("slope", self.slope)
        checks.number("intercept", self.intercept)

    def ratio(self, scores: Any) -> Any:
        """The likelihood ratio of each score, kept short of certainty either way."""
        return np.exp(np.clip(self.slope * scores + self.intercept, -30, 30))


@dataclass(frozen=True, eq=False)
class Evidence:
    """`look` says which pixels or which moment this came from, and `player` who gave it, if anyone."""

    _: KW_ONLY
    look: str
    player: str | None = None

    def __post_init__(self) -> None:
        checks.name("look", self.look)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name))
            for field in dataclasses.fields(self)
        )

    def __hash__(self) -> int:
        return hash(self.look)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan(Evidence):
    """A detector's pass over part of a scene.

    Attributes:
        area: The box that it looked at; the whole scene by default. It says nothing of the rest.
        recall: The chance that it responds to a target in that area.
        calibration: What its scores mean. Without one they mean "something like the target".
    """

    area: Box | None = None
    recall: float = 0.8
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("recall", self.recall, 0, 1, "()")
        if self.area is not None:
            checks.settle(self, area=as_box(checks.boxes("area", self.area)[0]))


@dataclass(frozen=True, eq=False)
class ScoreMap(Scan):
    """Scores on a regular grid over the area, higher where the target is likelier.

    `looked` marks the cells that the detector really saw, where cloud or a margin hid some.
    """

    scores: Singles
    looked: Flags | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("scores (cells)", np.size(self.scores), 1, limits.RASTER_CELLS)
        scores = checks.finite("scores", self.scores, np.float32)
        # A caller may reuse a buffer for its next look; one that cannot be written to is safe to share.
        checks.settle(self, scores=frozen(scores.copy() if scores.flags.writeable else scores))
        if self.looked is not None:
            if np.shape(self.looked) != scores.shape:
                raise InvalidInput(f"looked: give it the shape of the scores, {scores.shape}")
            checks.settle(self, looked=frozen(np.array(self.looked, dtype=bool)))


@dataclass(frozen=True, eq=False)
class Detections(Scan):
    """Boxes, as [detection, axis, (low, high)], that may each be the target. None means "nothing seen"."""

    boxes: Floats
    scores: Floats = dataclasses.field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.at_most("boxes", len(self.boxes), limits.DETECTIONS)
        boxes = checks.boxes("boxes", self.boxes) if len(self.boxes) else np.empty((0, 0, 2))
        scores = checks.finite("scores", self.scores).copy() if np.size(self.scores) else np.ones(len(boxes))
        if scores.shape != (len(boxes),):
            raise InvalidInput(f"scores: give one for each of the {len(boxes)} boxes")
        checks.settle(self, boxes=frozen(boxes), scores=frozen(scores))


@dataclass(frozen=True, eq=False)
class Click(Evidence):
    """Somebody points at the target. Of one player's clicks, only the latest counts.

    Attributes:
        spread: The standard deviation of the aim on each axis; a third of the tolerance by default.
        mistaken: The chance that they point at something else.
    """

    point: Point
    spread: float | Point | None = None
    mistaken: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.settle(self, point=tuple(checks.finite("point", self.point).ravel().tolist()))
        checks.number("mistaken", self.mistaken, 0, 1, "()")


@dataclass(frozen=True, eq=False)
class Classification(Evidence):
    """A classifier's probabilities for a catalog's objects. It says nothing of those that it leaves out.

    Attributes:
        training_prior: How common each class was in training; equal by default.
        mistaken: The chance that its output has nothing to do with the target.
    """

    probabilities: Mapping[str, float]
    training_prior: Mapping[str, float] | None = None
    mistaken: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.probabilities, Mapping):
            raise InvalidInput("probabilities: give a mapping from objects' names to probabilities")
        values = checks.masses("probabilities", list(self.probabilities.values()))
        if values.sum() > 1.01:
            raise InvalidInput(f"probabilities: they sum to {values.sum():g}; make them sum to at most 1")
        checks.settle(self, probabilities=dict(zip(self.probabilities, values.tolist(), strict=True)))
        checks.number("mistaken", self.mistaken, 0, 1, "[)")
        if (prior := self.training_prior) is not None:
            for name in self.probabilities:
                checks.positive(f"training_prior[{name!r}]", prior.get(name))
            checks.settle(self, training_prior=dict(prior))
