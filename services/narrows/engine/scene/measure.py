"""How much of a belief lies where. A belief here is a partition and the probability of each of its boxes."""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.scene.field import mass
from narrows.engine.scene.partition import Partition, intersect, union


@kernel
def mass_in(partition: Partition, probabilities: Floats, among: Ints, box: Floats) -> float:
    """The probability in a box, counting only the partition's boxes in `among`."""
    boxes, total = partition.boxes, 0.0
    common = np.empty_like(box)
    uniform = len(partition.field.sums) == 1
    for i in among:
        share = 1.0
        for axis in range(len(box)):
            low, high = max(boxes[i, axis, 0], box[axis, 0]), min(boxes[i, axis, 1], box[axis, 1])
            if high <= low:
                share = 0.0
                break
            common[axis, 0], common[axis, 1] = low, high
            share *= (high - low) / (boxes[i, axis, 1] - boxes[i, axis, 0])
        if not uniform and 0 < share < 1:
            share = mass(partition.field, common) / partition.base[i] if partition.base[i] > 0 else 0.0
        total += probabilities[i] * share
    return total


@kernel
def touching(partition: Partition, among: Ints, box: Floats) -> Ints:
    """Those of `among` that overlap a box."""
    boxes, kept, count = partition.boxes, np.empty_like(among), 0
    for i in among:
        overlaps = True
        for axis in range(len(box)):
            overlaps &= (boxes[i, axis, 0] < box[axis, 1]) & (box[axis, 0] < boxes[i, axis, 1])
        kept[count] = i
        count += overlaps
    return kept[:count]


@kernel
def weighty(probabilities: Floats, count: int, neglect: float) -> Ints:
    """The first `count` boxes, less light ones that hold at most `neglect` of their total between them."""
    return np.flatnonzero(probabilities[:count] >= neglect * (1 - probabilities[count]) / count)


@kernel
def masses_in(partition: Partition, beliefs: Floats, boxes: Floats, neglect: float) -> Floats:
    """[belief, box], for [belief, hypothesis] probabilities."""
    masses, hull = np.empty((len(beliefs), len(boxes))), np.empty((boxes.shape[1], 2))
    for axis in range(len(hull)):
        hull[axis, 0], hull[axis, 1] = np.inf, -np.inf
        for j in range(len(boxes)):
            hull[axis, 0] = min(hull[axis, 0], boxes[j, axis, 0])
            hull[axis, 1] = max(hull[axis, 1], boxes[j, axis, 1])
    for b in range(len(beliefs)):
        among = touching(partition, weighty(beliefs[b], len(partition.base), neglect), hull)
        for j in range(len(boxes)):
            masses[b, j] = mass_in(partition, beliefs[b], among, boxes[j])
    return masses


@kernel
def grid_masses(partition: Partition, probabilities: Floats, frame: Floats, shape: Ints) -> Floats:
    """The probability in each cell of a regular grid over the box `frame`, flattened."""
    dimensions = len(frame)
    masses = np.zeros(shape.prod())
    step = (frame[:, 1] - frame[:, 0]) / shape
    first, last, place = np.empty_like(shape), np.empty_like(shape), np.empty_like(shape)
    cell, common = np.empty((1, dimensions, 2)), np.empty((dimensions, 2))
    for i in touching(partition, np.flatnonzero(partition.base > 0), frame):
        for axis in range(dimensions):
            low, high = (
                partition.boxes[i, axis, 0] - frame[axis, 0],
                partition.boxes[i, axis, 1] - frame[axis, 0],
            )
            place[axis] = first[axis] = min(max(int(low / step[axis]), 0), shape[axis] - 1)
            last[axis] = min(int(high / step[axis]), shape[axis] - 1)
        axis = 0
        while axis >= 0:
            index = 0
            for axis in range(dimensions):
                cell[0, axis, 0] = frame[axis, 0] + place[axis] * step[axis]
                cell[0, axis, 1] = frame[axis, 0] + (place[axis] + 1) * step[axis]
                index = index * shape[axis] + place[axis]
            if intersect(partition.boxes, i, cell, 0, common):
                masses[index] += probabilities[i] * (mass(partition.field, common) / partition.base[i])
            while axis >= 0 and place[axis] == last[axis]:
                place[axis] = first[axis]
                axis -= 1
            if axis >= 0:
                place[axis] += 1
    return masses


@kernel
def quantile(
    partition: Partition, probabilities: Floats, among: Ints, box: Floats, axis: int, share: float
) -> float:
    """Where a cut across a box leaves this share of the box's mass below it."""
    total = mass_in(partition, probabilities, among, box)
    precision = total * (1e-13 if len(partition.field.sums) == 1 else 1e-7)
    low, high, short, excess = box[axis, 0], box[axis, 1], share * total, (1 - share) * total
    below = box.copy()
    for attempt in range(200):
        if min(short, excess) <= precision:
            break
        # Interpolation is exact once the density is constant; halving makes sure of getting there.
        edge = low + (high - low) * (0.5 if attempt % 2 else short / (short + excess))
        if not low < edge < high:
            if attempt % 2:
                break
            continue
        below[axis, 1] = edge
        error = mass_in(partition, probabilities, among, below) - share * total
        if error < 0:
            low, short = edge, -error
        else:
            high, excess = edge, error
    return float(low if short < excess else high)


@kernel
def longest_side(box: Floats, scale: Floats, least: Floats) -> int:
    """The axis of the longest side in units of `scale`, among those longer than `least`; else -1."""
    longest, length = -1, 0.0
    for axis in range(len(box)):
        width = box[axis, 1] - box[axis, 0]
        if width > least[axis] and width / scale[axis] > length:
            longest, length = axis, width / scale[axis]
    return longest


@kernel
def halves(partition: Partition, probabilities: Floats, groups: Ints, scale: Floats, start: float) -> Floats:
    """A region that holds half of each group's mass: a run of its boxes, from the share `start` onwards.

    It cuts at most two boxes in a group, each across its longest side in units of `scale`, so an exact
    belief grows by a box or two for each answer, in any number of dimensions. "Absent" is in group 0.
    """
    count = len(partition.base)
    totals, before = np.zeros(groups.max() + 1), np.zeros(groups.max() + 1)
    totals[0] = probabilities[count]
    for i in range(count):
        totals[groups[i]] += probabilities[i]
    region, taken, only = np.empty_like(partition.boxes), 0, np.empty(1, dtype=np.int64)
    for i in range(count):
        group, probability = groups[i], probabilities[i]
        begin, end = start * totals[group] - before[group], (start + 0.5) * totals[group] - before[group]
        before[group] += probability
        slack = 1e-12 * totals[group]
        if end <= slack or (start > 0 and begin >= probability - slack):
            continue
        for axis in range(len(scale)):
            region[taken, axis, 0], region[taken, axis, 1] = (
                partition.boxes[i, axis, 0],
                partition.boxes[i, axis, 1],
            )
        if begin > slack or end < probability - slack:
            box, only[0] = partition.boxes[i], i
            axis = longest_side(box, scale, partition.grain)
            if axis >= 0:
                for side, share in enumerate((max(begin / probability, 0.0), min(end / probability, 1.0))):
                    if 0 < share < 1:
                        region[taken, axis, side] = quantile(partition, probabilities, only, box, axis, share)
                if region[taken, axis, 0] >= region[taken, axis, 1]:
                    continue
        taken += 1
    return union(region[:taken])
