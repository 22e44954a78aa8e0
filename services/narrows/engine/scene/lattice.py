"""Single, compact boxes that hold about half of a belief, with their edges on a lattice.

Cells just narrower than twice the tolerance waste no answer on detail that nobody asked for: a search can
end as soon as one cell is likely enough.
"""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.scene.measure import mass_in, touching, weighty
from narrows.engine.scene.partition import Partition

_NEAR_ENOUGH = 0.88
"""A half of a box with this much of the wanted mass tells 99% as much as a trimmed box, and cuts nothing."""
_STRETCHES, _GROWTH = 8, 1.8
"""How many times a box is stretched, and by what factor, to ask about the same cell in a new way."""


@kernel
def boxes_near_half(
    partition: Partition,
    probabilities: Floats,
    frame: Floats,
    limits: Ints,
    share: float,
    skews: Floats,
    ladder: bool,
    vary: bool,
) -> Floats:
    """Boxes worth weighing up, on a lattice over `frame`. The last is the smallest that holds over half.

    Args:
        limits: [(cells in the frame, fewest in a box, most in a box), axis]
        share: What to take for a half.
        skews: Where boxes are divided on each axis, on the way down. Any but a half gives new boxes.
        ladder: Also offer ever smaller boxes, for a player who does worse on large ones.
        vary: Also offer stretched boxes, for a player who cannot be asked the same again.
    """
    dimensions = len(frame)
    cells, fewest, most = limits[0], limits[1], limits[2]
    spans, count = np.empty((64 * dimensions + 128, dimensions, 2), dtype=np.int64), 0
    span, box = np.zeros((dimensions, 2), dtype=np.int64), np.empty((dimensions, 2))
    for axis in range(dimensions):
        span[axis, 1] = cells[axis]
    among = touching(partition, weighty(probabilities, len(partition.base), 1e-4), frame)
    held = mass_in(partition, probabilities, among, frame)
    half = min(share, 0.8 * held)  # The rest may be absent, or out of view.
    if held < 0.7:
        _put(spans, count, span)
        count += 1
    while True:
        axis = _longest(span, fewest, most)
        if axis < 0:
            break
        low, high = span[axis, 0], span[axis, 1]
        middle = min(max(low + int((high - low) * skews[axis]), low + fewest[axis]), high - fewest[axis])
        span[axis, 1] = middle
        lower = mass_in(partition, probabilities, among, _place(span, frame, cells, box))
        span[axis, 1] = high
        heavier = max(lower, held - lower)
        if heavier < half and _fits(span, most):
            if held >= half and heavier < _NEAR_ENOUGH * half:
                count = _trims(partition, probabilities, among, frame, limits, span, axis, half, spans, count)
            _put(spans, count, span)
            count += ladder
            if not ladder or count + 72 > len(spans):
                for side in range(2):
                    _put(spans, count, span)
                    spans[count, axis, side] = middle
                    count += 1
                break
        span[axis, int(lower >= held - lower)] = middle
        held, among = heavier, touching(partition, among, _place(span, frame, cells, box))
    if vary and (axis < 0 or _longest(span, 2 * fewest, most) < 0):
        count = _stretches(span, cells, most, skews, spans, count)
    _put(spans, count, span)
    count += 1
    boxes = np.empty((count, dimensions, 2))
    for i in range(count):
        _place(spans[i], frame, cells, boxes[i])
    return boxes


@kernel
def _put(spans: Ints, place: int, span: Ints) -> None:
    for axis in range(len(span)):
        spans[place, axis, 0], spans[place, axis, 1] = span[axis, 0], span[axis, 1]


@kernel
def _place(span: Ints, frame: Floats, cells: Ints, box: Floats) -> Floats:
    for axis in range(len(span)):
        for side in range(2):
            edge = frame[axis, 0] + (frame[axis, 1] - frame[axis, 0]) * (span[axis, side] / cells[axis])
            box[axis, side] = frame[axis, 1] if span[axis, side] == cells[axis] else edge
    return box


@kernel
def _fits(span: Ints, most: Ints) -> bool:
    fits = True
    for axis in range(len(span)):
        fits &= span[axis, 1] - span[axis, 0] <= most[axis]
    return fits


@kernel
def _longest(span: Ints, fewest: Ints, most: Ints) -> int:
    """The axis to halve next, too long ones first; -1 if none can be."""
    longest, length = -1, 0.0
    for axis in range(len(span)):
        size = span[axis, 1] - span[axis, 0]
        urgency = size * (1e18 if size > most[axis] else 1.0)
        if size >= 2 * fewest[axis] and urgency > length:
            longest, length = axis, urgency
    return longest


@kernel
def _trims(
    partition: Partition,
    probabilities: Floats,
    among: Ints,
    frame: Floats,
    limits: Ints,
    span: Ints,
    axis: int,
    half: float,
    spans: Ints,
    count: int,
) -> int:
    """Add the span with each of an axis's faces moved in, to just either side of half the mass."""
    box, size = np.empty(frame.shape), span[axis, 1] - span[axis, 0]
    for side in range(2):
        trial, inwards, fixed = span.copy(), (1, -1)[side], span[axis, 1 - side]
        light, heavy = limits[1, axis], size
        while heavy - light > 1:
            middle = (light + heavy) // 2
            trial[axis, side] = fixed - inwards * middle
            if mass_in(partition, probabilities, among, _place(trial, frame, limits[0], box)) < half:
                light = middle
            else:
                heavy = middle
        for length in (light, heavy):
            _put(spans, count, span)
            spans[count, axis, side] = fixed - inwards * length
            count += 1
    return count


@kernel
def _stretches(span: Ints, cells: Ints, most: Ints, skews: Floats, spans: Ints, count: int) -> int:
    """Add the span stretched to each side, and in a plane towards each corner."""
    dimensions = len(span)
    for step in range(_STRETCHES):
        reach = max(1, int(_GROWTH ** (step + 2.5 * (skews.sum() - dimensions / 2 + 0.2))))
        for way in range(2 * dimensions + (4 if dimensions == 2 else 0)):
            # A sliver is hard to look at, so only a square grows far.
            if count + 1 == len(spans) or (dimensions == 2 and way < 2 * dimensions and reach > 5):
                continue
            _put(spans, count, span)
            for axis in range(dimensions):
                if way < 2 * dimensions and axis != way // 2:
                    continue
                side = way % 2 if way < 2 * dimensions else (way >> axis) & 1
                size = span[axis, 1] - span[axis, 0]
                edge = span[axis, side] + (-1, 1)[side] * min(reach * size, max(most[axis] - size, 0))
                spans[count, axis, side] = min(max(edge, 0), cells[axis])
            count += 1
    return count
