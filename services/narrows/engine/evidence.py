"""What arrives unasked. Each piece is keyed by its `look`, and is fused once however often it is sent."""

import dataclasses
import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from propcache import cached_property

from narrows.engine import checks, limits
from narrows.engine.arrays import Flags, Floats, Singles, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.region import Box, Point, as_box


@dataclass(frozen=True)
class Calibration:
    """What a score means: log P(score | target) / P(score | no target) = slope x score + intercept."""

    slope: float
    intercept: float

    def __post_init__(self) -> None:
        checks.settle(self, slope=checks.number("slope", self.slope))
        checks.settle(self, intercept=checks.number("intercept", self.intercept))

    @classmethod
    def fit(cls, scores: ArrayLike, is_target: ArrayLike) -> Self:
        """From a detector's scores, and whether each was of the target that was sought.

        This is logistic regression with Platt's smoothed labels, so that a few examples that happen to
        separate give no certainty. The examples' own odds are divided out, so they need not be in their
        natural proportion. A thing that only looks like the target is an example of no target.
        """
        values, labels = checks.finite("scores", scores), checks.finite("is_target", is_target)
        if labels.shape != values.shape or not np.isin(labels, (0, 1)).all():
            raise InvalidInput(f"is_target: give True or False for each score, in the shape {values.shape}")
        values, labels = values.ravel(), labels.ravel()
        hits, others = labels.sum(), (1 - labels).sum()
        if not (hits and others):
            raise InvalidInput("is_target: give examples both of the target and of other things")
        mean, spread = values.mean(), values.std()
        if values.min() == values.max():
            return cls(0.0, 0.0)
        wanted = np.where(labels, (hits + 1) / (hits + 2), 1 / (others + 2))
        slope, intercept = _logistic((values - mean) / spread, wanted)
        log_odds = np.log(wanted.sum() / (1 - wanted).sum())
        return cls(slope / spread, intercept - slope * mean / spread - log_odds)

    def ratio(self, scores: Any) -> Any:
        """The likelihood ratio of each score, kept short of certainty either way."""
        with np.errstate(over="ignore"):
            return np.exp(np.clip(self.slope * scores + self.intercept, -30, 30))


def _logistic(values: Floats, wanted: Floats) -> Floats:
    """The slope and intercept that minimise the cross-entropy."""
    from scipy.optimize import minimize  # It is slow to import.
    from scipy.special import expit

    design = np.stack([values, np.ones_like(values)])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = line @ design
        return np.logaddexp(0, logits).sum() - wanted @ logits, design @ (expit(logits) - wanted)

    line: Floats = minimize(loss, np.zeros(2), jac=True).x
    return line


@dataclass(frozen=True, eq=False)
class Evidence:
    """`look` says which pixels or which moment this came from, and `player` who gave it, if anyone.

    Without a `look`, a detector's or a classifier's output is known by its content.
    """

    _: KW_ONLY
    look: str = ""
    player: str | None = None

    def _identify(self) -> None:
        """The last step of each kind's checks."""
        if self.player is not None:
            checks.name("player", self.player)
        if self.look == "":
            content = hashlib.sha256(repr(self.look).encode())
            for value in self._values():
                if isinstance(value, str | tuple) and not value:
                    continue  # A field that is not used leaves the id as stored logs have it.
                if isinstance(value, np.ndarray):
                    content.update(np.ascontiguousarray(value).data)
                    value = value.shape
                content.update(repr(sorted(value.items()) if isinstance(value, dict) else value).encode())
            checks.settle(self, look=content.hexdigest()[:16])
        checks.name("look", self.look)

    def _values(self) -> list[Any]:
        return [getattr(self, field.name) for field in dataclasses.fields(self)]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self)) and all(map(np.array_equal, self._values(), other._values()))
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
        image: In a survey, the key of the image that it looked at.
    """

    area: Box | None = None
    recall: float = 0.8
    calibration: Calibration | None = None
    image: str = ""

    def __post_init__(self) -> None:
        checks.text("image", self.image)
        checks.settle(self, recall=checks.number("recall", self.recall, 0, 1, "()"))
        if not isinstance(self.calibration, Calibration | None):
            raise InvalidInput(f"calibration: {self.calibration!r} is not one; give a Calibration")
        if self.area is not None:
            checks.settle(self, area=as_box(checks.boxes("area", self.area)[0]))


class ScanKeywords(TypedDict, total=False):
    """A `Scan`'s fields as they may be given, before they are checked."""

    look: str
    player: str | None
    area: ArrayLike | None
    recall: float
    calibration: Calibration | None
    image: str


@dataclass(frozen=True, eq=False)
class ScoreMap(Scan):
    """Scores on a regular grid over the area, higher where the target is likelier.

    `looked` marks the cells that the detector really saw, where cloud or a margin hid some; so does the mask
    of a masked array. The other cells' scores are ignored, and may be NaN.
    """

    scores: Singles
    looked: Flags | None = None

    if TYPE_CHECKING:  # It takes more types than its fields keep.

        def __init__(
            self, scores: ArrayLike, looked: ArrayLike | None = None, **scan: Unpack[ScanKeywords]
        ) -> None: ...

    def __post_init__(self) -> None:
        super().__post_init__()
        given, looked = self.scores, self.looked
        checks.at_most(
            "scores (cells)", given.size if isinstance(given, np.ndarray) else 0, limits.RASTER_CELLS
        )
        try:
            scores = np.asarray(given, dtype=np.float32)
        except (TypeError, ValueError):
            raise InvalidInput("scores: this is not a regular array of numbers; give one") from None
        checks.whole("scores (cells)", scores.size, 1, limits.RASTER_CELLS)
        if looked is not None:
            if np.shape(looked) != scores.shape:
                raise InvalidInput(f"looked: give it the shape of the scores, {scores.shape}")
            looked = np.array(looked, dtype=bool)
        if np.ma.is_masked(given):
            looked = ~np.ma.getmaskarray(given) & (True if looked is None else looked)
        if not np.isfinite(scores).all():
            if looked is None or not np.isfinite(scores).all(where=looked):
                raise InvalidInput(
                    "scores: it holds NaN or infinity; give numbers, or leave those cells out of `looked`"
                )
            scores = np.where(looked, scores, np.float32(0))
        elif scores.flags.writeable and (scores is given or not scores.flags.owndata):
            scores = scores.copy()  # A caller may reuse a buffer for its next look.
        checks.settle(self, scores=frozen(scores), looked=None if looked is None else frozen(looked))
        self._identify()

    @cached_property
    def derived(self) -> dict[str, Any]:
        """What was worked out from the scores, which lives as long as they do."""
        return {}


@dataclass(frozen=True, eq=False)
class Detections(Scan):
    """Boxes, as [detection, axis, (low, high)], that may each be the target. No box means "nothing seen".

    `labels` gives the class that the detector named for each box, or is empty if it named none.
    """

    boxes: Floats
    scores: Floats = dataclasses.field(default_factory=lambda: np.empty(0))
    labels: tuple[str, ...] = ()

    if TYPE_CHECKING:  # It takes more types than its fields keep.

        def __init__(
            self,
            boxes: ArrayLike,
            scores: ArrayLike | None = None,
            labels: Sequence[str] | None = None,
            **scan: Unpack[ScanKeywords],
        ) -> None: ...

    def __post_init__(self) -> None:
        super().__post_init__()
        boxes = checks.finite("boxes", self.boxes)
        scores = np.atleast_1d(checks.finite("scores", () if self.scores is None else self.scores))
        if boxes.size and boxes.shape[-1:] == (4,):
            raise InvalidInput("boxes: for rows of (left, top, right, bottom), use Detections.from_corners")
        boxes = checks.boxes("boxes", boxes) if boxes.size else np.empty((0, 0, 2))
        checks.at_most("boxes", len(boxes), limits.DETECTIONS)
        scores = scores.copy() if scores.size else np.ones(len(boxes))
        if scores.shape != (len(boxes),):
            raise InvalidInput(f"scores: give one for each of the {len(boxes)} boxes")
        if self.area is not None and boxes.shape[1] == len(self.area):
            area = np.array(self.area)
            for box in boxes[((boxes[..., 1] <= area[:, 0]) | (boxes[..., 0] >= area[:, 1])).any(axis=1)][:1]:
                raise InvalidInput(
                    f"boxes: {as_box(box)} is outside the area that was looked at, {self.area}; "
                    "measure boxes from the scene's origin, not the area's"
                )
        labels = () if self.labels is None else tuple(map(str, self.labels))
        if isinstance(self.labels, str) or len(labels) not in (0, len(boxes)):
            raise InvalidInput(f"labels: give a list with one for each of the {len(boxes)} boxes")
        for label in set(labels):
            checks.text("labels", label, limits.NAME_CHARACTERS)
        checks.settle(self, boxes=frozen(boxes), scores=frozen(scores), labels=labels)
        self._identify()

    @classmethod
    def from_corners(
        cls,
        corners: ArrayLike,
        scores: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
        **scan: Unpack[ScanKeywords],
    ) -> Self:
        """From rows of (left, top, right, bottom), as most detectors give them."""
        rows = checks.finite("corners", corners)
        if rows.size and (rows.ndim > 2 or rows.shape[-1:] != (4,)):
            raise InvalidInput(
                f"corners: their shape is {rows.shape}; give rows of (left, top, right, bottom), "
                "and any scores apart, as from_corners(rows[:, :4], rows[:, 4])"
            )
        return cls(rows.reshape(-1, 2, 2).transpose(0, 2, 1), scores, labels, **scan)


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

    if TYPE_CHECKING:  # It takes more types than its fields keep.

        def __init__(
            self,
            point: ArrayLike,
            spread: float | Point | None = None,
            mistaken: float = 0.1,
            *,
            look: str = "",
            player: str | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        checks.settle(self, point=tuple(checks.finite("point", self.point).ravel().tolist()))
        checks.number("mistaken", self.mistaken, 0, 1, "()")
        if self.look == "":  # Going back to an earlier place is a new click.
            checks.settle(self, look=secrets.token_hex(8))
        self._identify()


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
            checks.settle(self, training_prior={name: float(prior[name]) for name in self.probabilities})
        self._identify()
