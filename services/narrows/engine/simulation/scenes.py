"""Generated scenes with targets that have a size. They have boxes and scores, and no pixels."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.evidence import Detections, Scan, ScoreMap
from narrows.engine.scene.space import Scene
from narrows.engine.simulation.ground_truth import GroundTruth

Detector = Literal["boxes", "score_map", "none"]

_SIZE_SPREAD = 0.2
"""The standard deviation of the logarithm of a scattered object's length."""
_PARKED_WIDTH, _PARKED_GAP, _ROW = 0.45, 0.1, 12
"""A parked vehicle's width and the gap beside it, as shares of its length, and the vehicles in a row."""


class GeneratedScene(NamedTuple):
    scene: Scene
    looks: tuple[Scan, ...]
    truth: GroundTruth


@dataclass(frozen=True, kw_only=True)
class SceneRecipe:
    """What a generated scene holds.

    Attributes:
        target_size: The usual length of an object.
        targets: How many of the objects are targets.
        others: How many objects are not targets. A detector of boxes reports each of them.
        parked: Whether the objects stand side by side in rows. Otherwise they are scattered.
        detector: Boxes score as Beta(5, 2) on a target and as Beta(2, 4) elsewhere. A score map has a
            standard normal score in each cell of the target's size, plus `separation` at a target.
        recall: The chance that the detector responds to a target.
    """

    target_size: float = 40.0
    width: float = 1600.0
    height: float = 1200.0
    targets: int = 1
    others: int = 15
    parked: bool = False
    detector: Detector = "boxes"
    recall: float = 1.0
    separation: float = 2.5

    def __post_init__(self) -> None:
        for name in ("target_size", "width", "height"):
            checks.positive(name, getattr(self, name))
        checks.whole("targets", self.targets)
        checks.whole("others", self.others)
        checks.number("recall", self.recall, 0, 1)
        if self.detector not in get_args(Detector):
            raise checks.unknown("detector", self.detector, get_args(Detector))

    def generate(self, seed: int) -> GeneratedScene:
        random = np.random.default_rng([seed, round(self.target_size), self.parked])
        count = self.targets + self.others
        objects = self._park(count, random) if self.parked else self._scatter(count, random)
        targets, others = objects[: self.targets], objects[self.targets :]
        noticed = targets[random.random(self.targets) < self.recall]
        scene = Scene([(0, self.width), (0, self.height)], target_size=self.target_size)
        looks: tuple[Scan, ...] = ()
        false_boxes = {}
        if self.detector == "boxes":
            boxes = np.concatenate([noticed, others])
            boxes += random.normal(0, 0.05, boxes.shape) * np.ptp(boxes, axis=2, keepdims=True)
            scores = np.concatenate([random.beta(5, 2, len(noticed)), random.beta(2, 4, len(others))])
            order = random.permutation(len(boxes))
            looks = (Detections(boxes.clip(0, self._sides[:, None])[order], scores[order]),)
            false_boxes = {"": others}
        elif self.detector == "score_map":
            cells = np.ceil(self._sides / self.target_size).astype(int)
            scores = random.standard_normal(cells)
            scores[tuple((noticed.mean(axis=2) / self._sides * cells).astype(int).T)] += self.separation
            looks = (ScoreMap(scores),)
        luck = int(random.integers(2**53))
        return GeneratedScene(scene, looks, GroundTruth({"": targets}, self.target_size, luck, false_boxes))

    @property
    def _sides(self) -> Floats:
        return np.array([self.width, self.height], dtype=float)

    def _scatter(self, count: int, random: np.random.Generator) -> Floats:
        """Each object lies in a cell of its own, of a grid whose cells are about 1.5 target sizes across."""
        shape = (self._sides // (1.5 * self.target_size)).astype(int)
        checks.at_most("targets and others (in a scene of this size)", count, int(shape.prod()))
        cell = self._sides / shape
        corners = np.transpose(np.unravel_index(random.choice(shape.prod(), count, replace=False), shape))
        lengths = self.target_size * random.lognormal(0, _SIZE_SPREAD, (count, 1))
        shapes = np.stack([np.ones(count), random.uniform(0.5, 1, count)], axis=1)
        sides = np.minimum(lengths * random.permuted(shapes, axis=1), cell)
        low = corners * cell + random.random((count, 2)) * (cell - sides)
        return np.stack([low, low + sides], axis=2)

    def _park(self, count: int, random: np.random.Generator) -> Floats:
        rows, columns = np.divmod(random.permutation(count), _ROW)
        low = np.stack([columns * (_PARKED_WIDTH + _PARKED_GAP), rows * 1.3], axis=1) * self.target_size
        boxes = np.stack([low, low + np.array([_PARKED_WIDTH, 1]) * self.target_size], axis=2)
        room = self._sides - boxes.max(axis=(0, 2), initial=0)
        checks.number("width and height (the room left beside the parked objects)", room.min(), 0)
        result: Floats = boxes + (random.random(2) * room)[:, None]
        return result
