"""The point with the most probability within the tolerance.

It is found by climbing from the densest box, so it is a local best. Its probability is exact.
"""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.scene.field import mass
from narrows.engine.scene.measure import mass_in, touching
from narrows.engine.scene.partition import Partition, intersect

_WORTH_MOVING = 1.002
"""For less than this factor, the point stays at the centre of the mass, where it is nearest the target."""


@kernel
def peak(
    partition: Partition, probabilities: Floats, tolerance: Floats, least: float
) -> tuple[Floats, float]:
    """The point and its probability. It gives up early, with a probability of 0, if that is below `least`."""
    point = _seed(partition, probabilities, tolerance)
    near = touching(partition, np.arange(len(partition.base)), _window(point, 3 * tolerance))
    if mass_in(partition, probabilities, near, _window(point, 2 * tolerance)) < least:
        return point, 0.0
    for _ in range(3):
        point = _centre(partition, probabilities, near, _window(point, tolerance))
    best = mass_in(partition, probabilities, near, _window(point, tolerance))
    heavy = near[np.argsort(-probabilities[near])[:6]]
    for _ in range(4):
        before = best
        for axis in range(len(point)):
            reach = tolerance[axis]
            steps = point[axis] + reach * np.array([-1, -0.5, -0.25, -0.1, 0.1, 0.25, 0.5, 1])
            flush = (partition.boxes[heavy, axis, 0] + reach, partition.boxes[heavy, axis, 1] - reach)
            trial, worth = point.copy(), best * _WORTH_MOVING
            for place in np.concatenate((steps, *flush)):
                trial[axis] = place
                found = mass_in(partition, probabilities, near, _window(trial, tolerance))
                if found > worth:
                    point[axis], best, worth = place, found, found
        if best == before:
            break
    return point, mass_in(partition, probabilities, np.arange(len(partition.base)), _window(point, tolerance))


@kernel
def _window(point: Floats, reach: Floats) -> Floats:
    window = np.empty((len(point), 2))
    for axis in range(len(point)):
        window[axis, 0], window[axis, 1] = point[axis] - reach[axis], point[axis] + reach[axis]
    return window


@kernel
def _seed(partition: Partition, probabilities: Floats, tolerance: Floats) -> Floats:
    """The centre of the box that could put the most in one window, or of its heaviest part."""
    boxes, best, most = partition.boxes, 0, -1.0
    for i in range(len(boxes)):
        if probabilities[i] > most:
            held = probabilities[i]
            for axis in range(len(tolerance)):
                held *= min(1.0, 2 * tolerance[axis] / (boxes[i, axis, 1] - boxes[i, axis, 0]))
            if held > most:
                best, most = i, held
    if len(partition.field.sums) > 1 and probabilities[:-1].max() > 0.25:
        best = int(probabilities[:-1].argmax())  # A raster may put all of a large box's mass in one spot.
    box, held = boxes[best].copy(), partition.base[best]
    while len(partition.field.sums) > 1:
        axis = np.argmax((box[:, 1] - box[:, 0]) / tolerance)
        low, high = box[axis]
        if high - low <= tolerance[axis]:
            break
        box[axis, 1] = (low + high) / 2
        lower = mass(partition.field, box)
        if lower < held - lower:
            box[axis, 0], box[axis, 1] = box[axis, 1], high
        held = max(lower, held - lower)
    centre: Floats = (box[:, 0] + box[:, 1]) / 2
    return centre


@kernel
def _centre(partition: Partition, probabilities: Floats, near: Ints, window: Floats) -> Floats:
    """The centre of the mass in a window."""
    middle: Floats = (window[:, 0] + window[:, 1]) / 2
    moment, total, common = np.zeros(len(window)), 0.0, np.empty_like(window)
    windows = window.reshape((1, *window.shape))
    for i in near:
        if partition.base[i] > 0 and intersect(partition.boxes, i, windows, 0, common):
            held = probabilities[i] * (mass(partition.field, common) / partition.base[i])
            total += held
            for axis in range(len(window)):
                moment[axis] += held * ((common[axis, 0] + common[axis, 1]) / 2 - middle[axis])
    return middle + moment / total if total > 0 else middle
