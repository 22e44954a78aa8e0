"""The point with the most probability within the tolerance.

It is found by climbing from the densest box, so it is a local best. Its probability is exact.
"""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.scene.field import mass
from narrows.engine.scene.measure import longest_side, mass_in, touching
from narrows.engine.scene.partition import Partition, intersect

_STEPS = (-1.0, -0.5, -0.25, -0.1, 0.1, 0.25, 0.5, 1.0)
_HEAVY = 0.05
_WORTH_MOVING = 1.002
"""For less than this factor, the point stays at the centre of the mass, where it is nearest the target."""


@kernel
def peak(
    partition: Partition, probabilities: Floats, tolerance: Floats, least: float
) -> tuple[Floats, float]:
    """The point and its probability. It gives up early, with a probability of 0, if that is below `least`."""
    point = densest_point(partition, probabilities, tolerance)
    near = touching(partition, np.arange(len(partition.base)), _window(point, tolerance, 3.0))
    if mass_in(partition, probabilities, near, _window(point, tolerance, 2.0)) < least:
        return point, 0.0
    for _ in range(3):
        point = _centre(partition, probabilities, near, _window(point, tolerance, 1.0))
    best = mass_in(partition, probabilities, near, _window(point, tolerance, 1.0))
    for _ in range(4):
        before = best
        for axis in range(len(point)):
            trial, worth = point.copy(), best * _WORTH_MOVING
            for place in _places(partition, probabilities, near, point[axis], axis, tolerance[axis], best):
                trial[axis] = place
                found = mass_in(partition, probabilities, near, _window(trial, tolerance, 1.0))
                if found > worth:
                    point[axis], best, worth = place, found, found
        if best == before:
            break
    return point, mass_in(
        partition, probabilities, np.arange(len(partition.base)), _window(point, tolerance, 1.0)
    )


@kernel
def _window(point: Floats, tolerance: Floats, scale: float) -> Floats:
    window = np.empty((len(point), 2))
    for axis in range(len(point)):
        reach = scale * tolerance[axis]
        window[axis, 0], window[axis, 1] = point[axis] - reach, point[axis] + reach
    return window


@kernel
def _places(
    partition: Partition, probabilities: Floats, near: Ints, now: float, axis: int, reach: float, held: float
) -> Floats:
    """Where to try the point on one axis: some steps away, and with the window flush with a heavy box."""
    places, count = np.empty(len(_STEPS) + 2 * len(near)), 0
    for step in _STEPS:
        places[count] = now + step * reach
        count += 1
    for i in near:
        if probabilities[i] > _HEAVY * held:
            places[count] = partition.boxes[i, axis, 0] + reach
            places[count + 1] = partition.boxes[i, axis, 1] - reach
            count += 2
    return places[:count]


@kernel
def densest_point(partition: Partition, probabilities: Floats, tolerance: Floats) -> Floats:
    """The centre of the box that could put the most in one window, or of its heaviest part."""
    boxes, best, most, raster = partition.boxes, 0, -1.0, len(partition.field.sums) > 1
    for i in range(len(boxes)):
        if probabilities[i] > most:
            held = probabilities[i]
            if not (raster and held > 0.25):  # A raster may put all of a large box's mass in one spot.
                for axis in range(len(tolerance)):
                    held *= min(1.0, 2 * tolerance[axis] / (boxes[i, axis, 1] - boxes[i, axis, 0]))
            if held > most:
                best, most = i, held
    box, held = boxes[best].copy(), partition.base[best]
    while raster:
        axis = longest_side(box, tolerance, tolerance)
        if axis < 0:
            break
        high = box[axis, 1]
        box[axis, 1] = (box[axis, 0] + high) / 2
        lower = mass(partition.field, box)
        if lower < held - lower:
            box[axis, 0], box[axis, 1] = box[axis, 1], high
        held = max(lower, held - lower)
    return _middle(box)


@kernel
def _middle(box: Floats) -> Floats:
    middle = np.empty(len(box))
    for axis in range(len(box)):
        middle[axis] = (box[axis, 0] + box[axis, 1]) / 2
    return middle


@kernel
def _centre(partition: Partition, probabilities: Floats, near: Ints, window: Floats) -> Floats:
    """The centre of the mass in a window."""
    middle = _middle(window)
    moment, total, common = np.zeros(len(window)), 0.0, np.empty_like(window)
    windows = window.reshape((1, *window.shape))
    for i in near:
        if partition.base[i] > 0 and intersect(partition.boxes, i, windows, 0, common):
            held = probabilities[i] * (mass(partition.field, common) / partition.base[i])
            total += held
            for axis in range(len(window)):
                moment[axis] += held * ((common[axis, 0] + common[axis, 1]) / 2 - middle[axis])
    for axis in range(len(window) if total > 0 else 0):
        middle[axis] += moment[axis] / total
    return middle
