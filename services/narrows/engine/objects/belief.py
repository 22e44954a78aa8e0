"""What the beliefs of a scene with a sized target and of a survey have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.evidence import Detections
from narrows.engine.objects import boxes
from narrows.engine.objects.review import Review
from narrows.engine.protocols import Belief, Observation, Setup
from narrows.engine.scene.geometry import Geometry

ReviewT = TypeVar("ReviewT", bound=Review[Any])
PosteriorT = TypeVar("PosteriorT")

_SIZE_SAMPLE = 300
"""A target size that is not given is taken from the looks that bring the first this many detections."""


class ObjectBelief(Belief, Generic[ReviewT, PosteriorT]):
    """Observations wait until the belief is read, so a replay draws its conclusions only once."""

    def __init__(self, setup: Setup, needs_size: bool) -> None:
        self.setup = setup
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
                self.start_again()

    def sought_boxes(self, observation: Observation) -> tuple[Floats, Floats]:
        """The boxes and scores in an observation that say how large a target is."""
        if isinstance(observation, Detections):
            return observation.boxes, observation.scores
        return np.empty((0, 2, 2)), np.empty(0)

    def start_again(self) -> None:
        """Something changed the meaning of earlier observations, so they must be taken in anew."""
        self._review = None

    def size_in(self, scene: Geometry) -> float:
        """The scene's own target size; or the median length of the detections, weighted by their scores."""
        if scene.target_size is not None:
            return scene.target_size
        side = float(scene.sides.max())
        if not len(self._lengths):
            return max(3 * max(scene.tolerance), side / 100)
        return max(self._typical_length(), side / 2000)

    def _typical_length(self) -> float:
        weights = np.maximum(self._scores, 1e-3) ** 2
        return float(np.quantile(self._lengths, 0.5, weights=weights, method="inverted_cdf"))

    @property
    def review(self) -> ReviewT:
        if self._review is None:
            self._review, self._taken = self.new_review(), 0
        if self._taken < len(self.observations):
            self._review.observe(self.observations[self._taken :])
            self._taken = len(self.observations)
        return self._review

    @cached_property
    def posterior(self) -> PosteriorT:
        return self.infer()

    @property
    def nbytes(self) -> int:
        return 0 if self._review is None else int(self._review.sites.nbytes)
