"""What the beliefs of a scene with a sized target and of a survey have in common."""

from abc import abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Floats
from narrows.engine.evidence import Detections
from narrows.engine.objects import boxes
from narrows.engine.objects.review import Review
from narrows.engine.protocols import Belief, Observation, Setup
from narrows.engine.scene.geometry import Geometry

ReviewT = TypeVar("ReviewT", bound=Review[Any])
PosteriorT = TypeVar("PosteriorT")

_SIZE_SAMPLE = 300
"""A target size that is not given is the median length of about this many detections, weighted by score."""


class TargetSizes(NamedTuple):
    """How long a target is: as `given`, or as each scene says, or as the detections show."""

    given: float | None = None
    detected: float | None = None

    def of(self, scene: Geometry) -> float:
        side = float(scene.sides.max())
        guessed = (
            max(3 * max(scene.tolerance), side / 100)
            if self.detected is None
            else max(self.detected, side / 2000)
        )
        return self.given or scene.target_size or guessed


class ObjectBelief(Belief, Generic[ReviewT, PosteriorT]):
    """Observations wait until the belief is read, so a replay draws its conclusions only once."""

    def __init__(self, setup: Setup, sizes: TargetSizes, needs_size: bool) -> None:
        self.setup, self.sizes = setup, sizes
        self.observations: list[Observation] = []
        self._needs_size = needs_size
        self._lengths: Floats = np.empty(0)
        self._scores: Floats = np.empty(0)
        self._review: ReviewT | None = None
        self._taken = 0

    @abstractmethod
    def new_review(self) -> ReviewT: ...

    @abstractmethod
    def infer(self) -> PosteriorT: ...

    def observe(self, observation: Observation) -> None:
        self.observations.append(observation)
        vars(self).pop("posterior", None)
        if self._needs_size and len(self._lengths) < _SIZE_SAMPLE:
            outlines, scores = self.sought_boxes(observation)
            if len(scores):
                self._lengths = np.append(self._lengths, boxes.sides(outlines).max(axis=1))
                self._scores = np.append(self._scores, scores)
                weights = np.maximum(self._scores, 1e-3) ** 2
                median = np.quantile(self._lengths, 0.5, weights=weights, method="inverted_cdf")
                self.sizes = self.sizes._replace(detected=float(median))
                self.start_again()

    def sought_boxes(self, observation: Observation) -> tuple[Floats, Floats]:
        """The boxes and scores in an observation that say how large a target is."""
        if isinstance(observation, Detections):
            return observation.boxes, observation.scores
        return np.empty((0, 2, 2)), np.empty(0)

    def start_again(self) -> None:
        """Something changed the meaning of earlier observations, so they must be taken in anew."""
        self._review, self._taken = None, 0

    @property
    def review(self) -> ReviewT:
        if self._review is None or self._taken < len(self.observations):
            self.catch_up()
        assert self._review is not None
        return self._review

    def catch_up(self) -> None:
        self.take_until(len(self.observations))

    def take_until(self, end: int) -> None:
        if self._review is None:
            self._review = self.new_review()
        self._review.observe(self.observations[self._taken : end])
        self._taken = end

    @cached_property
    def posterior(self) -> PosteriorT:
        return self.infer()

    @property
    def nbytes(self) -> int:
        return 0 if self._review is None else int(self._review.sites.nbytes)
