"""Likelihoods that depend on the distance from the target to a region's edge.

They vary smoothly, and a box has one weight. So boxes are divided until each one's probability, times the
change in the likelihood across it, is small; then each takes its average by Simpson's rule.
"""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.models import ResponseModel
from narrows.engine.scene import field, partition
from narrows.engine.scene.partition import Partition

_ROUGHNESS = 2e-5


class Edge:
    """Where a region meets the rest of the scene. Its own seams and the scene's rim are not edge."""

    def __init__(self, extent: Floats, region: Floats) -> None:
        parts, inside = partition.cut(partition.whole(extent, field.build(extent)), region)
        self._region = region
        self._rest = partition.union(parts.partition.boxes[inside == 0])

    def distances(self, points: Floats, inside: Floats) -> Floats:
        """From [point, axis] points, given which are inside the region."""
        return _distances(points, inside, self._region, self._rest)

    def sample(self, model: ResponseModel, boxes: Floats, inside: Floats) -> Floats:
        """[box, place, regime, answer], the model at each box's centre and then at both ends of each axis."""
        count, dimensions = boxes.shape[:2]
        points = np.repeat(boxes.mean(axis=2)[:, None], 1 + 2 * dimensions, axis=1)
        for axis in range(dimensions):
            points[:, 1 + 2 * axis : 3 + 2 * axis, axis] = boxes[:, axis]
        truth = inside.repeat(points.shape[1])
        table = model.graded(truth, self.distances(points.reshape(-1, dimensions), truth))
        return table.reshape(count, -1, *table.shape[1:])


def average(samples: Floats) -> Floats:
    """[box, regime, answer], from `Edge.sample`."""
    result: Floats = (2 * samples[:, 0] + samples[:, 1:].mean(axis=1)) / 3
    return result


def divisions(parts: Partition, probabilities: Floats, samples: Floats) -> tuple[Ints, Ints]:
    """The axis along which to divide each box, and into how many pieces."""
    count, dimensions = parts.boxes.shape[:2]
    change = (
        np.abs(samples[:, 1:] - samples[:, :1]).max(axis=(2, 3)).reshape(count, dimensions, 2).sum(axis=2)
    )
    cuttable = np.diff(parts.boxes)[..., 0] > 128 * parts.grain
    roughness = probabilities[:count, None] * change * cuttable
    allowed = _ROUGHNESS * dimensions**2
    pieces = np.ceil(np.sqrt(roughness.max(axis=1) / allowed)).clip(1, 128 if dimensions == 1 else 3)
    return roughness.argmax(axis=1), pieces.astype(np.int64)


@kernel
def _distances(points: Floats, inside: Floats, region: Floats, rest: Floats) -> Floats:
    distances = np.empty(len(points))
    for i in range(len(points)):
        distances[i] = _nearest(points, i, rest) if inside[i] > 0.5 else _nearest(points, i, region)
    return distances


@kernel
def _nearest(points: Floats, i: int, boxes: Floats) -> float:
    nearest = np.inf
    for j in range(len(boxes)):
        square = 0.0
        for axis in range(points.shape[1]):
            square += max(boxes[j, axis, 0] - points[i, axis], points[i, axis] - boxes[j, axis, 1], 0.0) ** 2
        nearest = min(nearest, square)
    return float(np.sqrt(nearest))
