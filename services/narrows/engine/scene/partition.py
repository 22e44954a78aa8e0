"""A scene cut into boxes, only where something has cut it.

The boxes stay in the order of the cuts that made them, like the leaves of a k-d tree. Neighbours in that
order are neighbours in space, so a run of them is a compact region, and joining them undoes a cut.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine import limits
from narrows.engine.arrays import Flags, Floats, Ints, kernel
from narrows.engine.scene.field import Field, build, mass


class Partition(NamedTuple):
    boxes: Floats
    """[box, axis, (low, high)]"""
    base: Floats
    """Each box's mass in the field. Within a box, the belief is proportional to the field."""
    field: Field
    grain: Floats
    """On each axis, the width below which doubles are too coarse for a box to be cut."""


class Refinement(NamedTuple):
    """A finer partition. `parents` and `shares` end with an entry for "absent"."""

    partition: Partition
    parents: Ints
    shares: Floats

    def carry(self, probabilities: Floats) -> Floats:
        """The same belief, or beliefs, on the finer partition."""
        return probabilities.take(self.parents, axis=-1) * self.shares


def whole(extent: Floats, field: Field) -> Partition:
    grain = 256 * np.spacing(np.abs(extent).max(axis=1))
    return Partition(extent[None].copy(), np.array([mass(field, extent)]), field, grain)


def cut(partition: Partition, region: Floats, spared: Flags | None = None) -> tuple[Refinement, Floats]:
    """Split the boxes along a region's edges, and say how much of each part is inside it.

    That is 0 or 1, except in `spared` boxes, which are left whole.
    """
    if spared is None:
        spared = np.zeros(len(partition.base), dtype=np.bool_)
    room = len(partition.base) * 5 // 4 + 64 + 16 * len(region)
    while True:
        boxes, parents, inside = _cut(partition.boxes, partition.base, partition.field, region, spared, room)
        if len(boxes):
            return _refinement(partition, boxes, parents), inside
        room *= 2


def fits(partition: Partition, region: Floats, spared: Flags | None) -> bool:
    """Whether `cut` would leave no more boxes than the limit. It stops as soon as there are too many."""
    if spared is None:
        spared = np.zeros(len(partition.base), dtype=np.bool_)
    room = max(limits.PARTITION_BOXES, 2 * len(partition.base))
    return len(_cut(partition.boxes, partition.base, partition.field, region, spared, room)[0]) > 0


def volume(region: Floats) -> float:
    """Of a union of boxes, in which an overlap counts once."""
    if len(region) > 1:
        hull = np.stack([region[..., 0].min(axis=0), region[..., 1].max(axis=0)], axis=1)
        finer, inside = cut(whole(hull, build(hull)), region)
        region = finer.partition.boxes[inside > 0.5]
    return float(np.diff(region).prod(axis=1).sum())


def divide(partition: Partition, axes: Ints, pieces: Ints) -> Refinement:
    """Split each box into equal pieces along an axis."""
    return _refinement(partition, *_divide(partition.boxes, partition.grain, axes, pieces))


def _refinement(partition: Partition, boxes: Floats, parents: Ints) -> Refinement:
    base, shares = _weigh(boxes, parents, partition.base, partition.field)
    return Refinement(Partition(boxes, base, partition.field, partition.grain), parents, shares)


@kernel
def _weigh(boxes: Floats, parents: Ints, parent_base: Floats, field: Field) -> tuple[Floats, Floats]:
    base, shares = np.empty(len(boxes)), np.ones(len(boxes) + 1)
    begin = 0
    while begin < len(boxes):
        end = begin + 1
        while parents[end] == parents[begin]:
            end += 1
        base[begin] = parent_base[parents[begin]]
        if end > begin + 1:
            total = 0.0
            for i in range(begin, end):
                base[i] = mass(field, boxes[i])
                total += base[i]
            for i in range(begin, end):
                shares[i] = base[i] / total if total > 0 else 0.0
        begin = end
    return base, shares


@kernel
def _cut(
    boxes: Floats, base: Floats, field: Field, region: Floats, spared: Flags, room: int
) -> tuple[Floats, Ints, Floats]:
    """The parts; none if there is no room for them.

    Parts still to be looked at wait at the far end, each with how many of `near` met its parent.
    """
    dimensions = boxes.shape[1]
    parts, parents, inside = np.empty((room, dimensions, 2)), np.empty(room + 1, np.int64), np.empty(room)
    scratch, near = np.empty((dimensions, 2)), np.arange(len(region))
    count, waiting = 0, room
    for parent in range(len(boxes)):
        if count + 1 >= room:
            return parts[:0], parents[:0], inside[:0]
        _copy(boxes, parent, parts, count)
        met = len(region)
        while True:
            held, crossing, met = _meet(parts, count, region, near, met)
            if not held and crossing >= 0 and not spared[parent] and base[parent] > 0:
                waiting -= 1
                if waiting <= count + 1:
                    return parts[:0], parents[:0], inside[:0]
                _split(parts, count, waiting, region, crossing)
                parents[waiting] = met
                continue
            parents[count], inside[count] = parent, held
            if not held and crossing >= 0 and base[parent] > 0:
                for r in range(len(region)):
                    if intersect(parts, count, region, r, scratch):
                        inside[count] = min(1.0, inside[count] + mass(field, scratch) / base[parent])
            count += 1
            if waiting == room:
                break
            _copy(parts, waiting, parts, count)
            met, waiting = parents[waiting], waiting + 1
    parents[count] = len(boxes)
    return parts[:count], parents[: count + 1], inside[:count]


@kernel
def _copy(source: Floats, i: int, target: Floats, j: int) -> None:
    for axis in range(source.shape[1]):
        target[j, axis, 0], target[j, axis, 1] = source[i, axis, 0], source[i, axis, 1]


@kernel
def _meet(boxes: Floats, i: int, region: Floats, near: Ints, among: int) -> tuple[bool, int, int]:
    """Whether one of the region's boxes holds box i; if not, the first that overlaps it, or -1.

    It looks only at `near[:among]`, moves those that overlap to the front, and also returns their number.
    """
    crossing, met = -1, 0
    for place in range(among):
        r, overlaps, holds = near[place], True, True
        for axis in range(boxes.shape[1]):
            overlaps &= (boxes[i, axis, 0] < region[r, axis, 1]) & (region[r, axis, 0] < boxes[i, axis, 1])
            holds &= (region[r, axis, 0] <= boxes[i, axis, 0]) & (boxes[i, axis, 1] <= region[r, axis, 1])
        if holds:
            return True, -1, met
        if overlaps:
            crossing = min(crossing, r) if met else r
            near[place], near[met], met = near[met], r, met + 1
    return False, crossing, met


@kernel
def _split(boxes: Floats, lower: int, upper: int, region: Floats, r: int) -> None:
    _copy(boxes, lower, boxes, upper)
    for axis in range(boxes.shape[1]):
        for side in range(2):
            edge = region[r, axis, side]
            if boxes[lower, axis, 0] < edge < boxes[lower, axis, 1]:
                boxes[lower, axis, 1] = boxes[upper, axis, 0] = edge
                return


@kernel
def intersect(boxes: Floats, i: int, others: Floats, j: int, common: Floats) -> bool:
    """Whether boxes[i] and others[j] overlap. If they do, `common` becomes the overlap."""
    for axis in range(boxes.shape[1]):
        common[axis, 0] = max(boxes[i, axis, 0], others[j, axis, 0])
        common[axis, 1] = min(boxes[i, axis, 1], others[j, axis, 1])
        if common[axis, 0] >= common[axis, 1]:
            return False
    return True


@kernel
def _divide(boxes: Floats, grain: Floats, axes: Ints, pieces: Ints) -> tuple[Floats, Ints]:
    parts = np.empty((pieces.sum(), boxes.shape[1], 2))
    parents = np.empty(len(parts) + 1, dtype=np.int64)
    count = 0
    for parent in range(len(boxes)):
        axis = axes[parent]
        low, high = boxes[parent, axis, 0], boxes[parent, axis, 1]
        made = pieces[parent] if high - low > pieces[parent] * grain[axis] else 1
        for piece in range(made):
            _copy(boxes, parent, parts, count)
            if piece:
                parts[count - 1, axis, 1] = parts[count, axis, 0] = low + (high - low) * piece / made
            parents[count] = parent
            count += 1
    parents[count] = len(boxes)
    return parts[:count], parents[: count + 1]


@kernel
def join(boxes: Floats, joinable: Flags) -> tuple[Floats, Ints]:
    """Join neighbours in order wherever they make a box. Also gives where each joined run starts."""
    joined, starts = np.empty_like(boxes), np.empty(len(boxes), dtype=np.int64)
    count = 0
    for i in range(len(boxes)):
        _copy(boxes, i, joined, count)
        starts[count] = i
        while count > 0 and joinable[starts[count]] and joinable[starts[count - 1]]:
            differing, seam = 0, 0
            for axis in range(boxes.shape[1]):
                low, high = joined[count - 1, axis, 0], joined[count - 1, axis, 1]
                if low != joined[count, axis, 0] or high != joined[count, axis, 1]:
                    differing, seam = differing + 1, axis
            if differing != 1 or joined[count - 1, seam, 1] != joined[count, seam, 0]:
                break
            joined[count - 1, seam, 1] = joined[count, seam, 1]
            count -= 1
        count += 1
    return joined[:count].copy(), starts[:count]


@kernel
def union(boxes: Floats) -> Floats:
    """The same region in fewer boxes."""
    return join(boxes, np.ones(len(boxes), dtype=np.bool_))[0]
