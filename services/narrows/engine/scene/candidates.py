"""Detections as candidates: things with an extent, each of which may be the target.

A candidate's probability is a point mass at its centre, kept as a box that is too small to be cut. A region
then either holds a candidate or does not, and the rest of the posterior needs no special case.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints, kernel
from narrows.engine.evidence import Detections
from narrows.engine.scene.field import Field, mass
from narrows.engine.scene.geometry import Geometry
from narrows.engine.scene.partition import Partition


class Candidates(NamedTuple):
    boxes: Floats
    point_masses: Floats
    """For each, a tiny box whose low corner is its centre."""
    masses: Floats
    """The prior probability of each, given that the target is present."""

    @property
    def centres(self) -> Floats:
        return self.point_masses[..., 0]

    def at(self, point: Floats) -> int | None:
        """The candidate that is centred on a point, or else the smallest that holds it."""
        found = np.flatnonzero(holding(self.boxes, point))
        sizes = np.diff(self.boxes[found]).prod(axis=1)[:, 0] * (self.centres[found] != point).any(axis=1)
        return int(found[sizes.argmin()]) if len(found) else None


def none(dimensions: int) -> Candidates:
    nothing = np.empty((0, dimensions, 2))
    return Candidates(nothing, nothing, np.empty(0))


def gather(scene: Geometry, whole: Partition, looks: Sequence[Detections], areas: Floats) -> Candidates:
    """One candidate for each thing, however many looks saw it.

    False detections are taken as scattered evenly, at the rate that the looks show. A detection is then
    the target in proportion to the recall, its score, and the prior density there over that rate. Looks
    that cover the same place are averaged.

    False detections do in fact gather where the target is likely, as ships do in water. So agreeing with the
    prior, or with a score map, only ranks the candidates: it never makes the target's presence likelier.
    """
    seeing = [look for look in looks if len(look.boxes)]
    if not seeing:
        return none(scene.dimensions)

    def shares_of_scene(boxes: Floats) -> Floats:
        result: Floats = np.maximum((np.diff(boxes)[..., 0] / scene.sides).prod(axis=1), 1e-100)
        return result

    source = np.repeat(np.arange(len(looks)), [len(look.boxes) for look in looks])
    boxes = np.concatenate([look.boxes for look in seeing]).clip(scene.extent[:, :1], scene.extent[:, 1:])
    recalls = np.array([look.recall for look in looks])[source]
    strengths = np.concatenate([_strengths(look) for look in seeing])
    # How much of a thing each detection is: a calibrated score has no bearing on that.
    counts = np.where(np.array([bool(look.calibration) for look in looks])[source], 1.0, strengths)
    rate = max(counts.sum(), 1.0) / shares_of_scene(areas).sum()

    clipped = _clipped(boxes, areas[source], scene.extent)
    order = np.lexsort((-recalls * strengths, clipped))
    boxes, source = boxes[order], source[order]
    kept, things = np.unique(
        _same_things(boxes, clipped[order], source, *_in_reach(boxes, boxes.mean(axis=2))),
        return_inverse=True,
    )
    # A look that reports one thing twice has seen it once.
    firsts = np.unique(things * len(looks) + source, return_index=True)[1]
    weights, counted = (
        np.bincount(things[firsts], (recalls * values)[order][firsts]) for values in (strengths, counts)
    )
    boxes = boxes[kept]
    centres = boxes.mean(axis=2)
    views = np.maximum(np.bincount(things[firsts]), _coverings(areas, centres, *_in_reach(areas, centres)))
    density = _masses(whole.field, boxes) / whole.base[0] / shares_of_scene(boxes)
    shares = density / rate / views
    most = recalls.max() * min(1.0, _masses(whole.field, areas).sum() / whole.base[0])
    shares *= min(1.0, most / max(counted @ shares, 1e-300))
    point_masses = np.stack([centres, centres + whole.grain / 2], axis=2)
    return Candidates(boxes, point_masses, np.maximum(weights * shares, 1e-300))


def _clipped(boxes: Floats, areas: Floats, extent: Floats) -> Flags:
    """Which boxes end at an edge of their look inside the scene, and so may show only part of a thing."""
    near = np.abs(boxes - areas) <= 0.1 * np.diff(boxes)
    return np.asarray((near & (areas != extent)).any(axis=(1, 2)))


def _strengths(look: Detections) -> Floats:
    scores = look.scores
    if look.calibration:
        return np.asarray(look.calibration.ratio(scores))
    if scores.min() < 0:
        scores = (1 + np.tanh(scores / 2)) / 2
    result: Floats = (scores / max(scores.max(), 1.0)).clip(0.01)
    return result


def holding(boxes: Floats, point: Floats) -> Flags:
    """Which of the boxes hold a point, counting their edges."""
    return np.asarray(((boxes[..., 0] <= point) & (point <= boxes[..., 1])).all(axis=1))


@kernel
def _masses(field: Field, boxes: Floats) -> Floats:
    masses = np.empty(len(boxes))
    for i in range(len(boxes)):
        masses[i] = mass(field, boxes[i])
    return masses


def _in_reach(boxes: Floats, points: Floats) -> tuple[Ints, Ints]:
    """The points in order along the first axis, and for each box the range of them that it spans there."""
    order = np.argsort(points[:, 0], kind="stable")
    along, margin = points[order, 0], 4 * np.spacing(np.abs(boxes[:, 0]).max(axis=1))
    ends = along.searchsorted(boxes[:, 0, 0] - margin), along.searchsorted(boxes[:, 0, 1] + margin)
    return order, np.stack(ends, axis=1)


@kernel
def _coverings(areas: Floats, points: Floats, order: Ints, ranges: Ints) -> Ints:
    """How many of the areas hold each point."""
    counts = np.zeros(len(points), dtype=np.int64)
    for j in range(len(areas)):
        for i in order[ranges[j, 0] : ranges[j, 1]]:
            holds = True
            for axis in range(points.shape[1]):
                holds &= areas[j, axis, 0] <= points[i, axis] < areas[j, axis, 1]
            counts[i] += holds
    return counts


@kernel
def _same_things(boxes: Floats, clipped: Flags, source: Ints, order: Ints, ranges: Ints) -> Ints:
    """For each box, the first box that shows the same thing.

    Two boxes do if each holds the other's centre. For a box that its look has clipped, it is enough that
    another look's box holds its centre.
    """
    owners = np.arange(len(boxes))
    for j in range(len(boxes)):
        if owners[j] != j:
            continue
        for i in order[ranges[j, 0] : ranges[j, 1]]:
            same, fragment = i > j and owners[i] == i, clipped[i] and source[i] != source[j]
            for axis in range(boxes.shape[1]):
                apart = abs(boxes[i, axis, 0] + boxes[i, axis, 1] - boxes[j, axis, 0] - boxes[j, axis, 1])
                same &= apart <= boxes[j, axis, 1] - boxes[j, axis, 0]
                same &= fragment or apart <= boxes[i, axis, 1] - boxes[i, axis, 0]
            if same:
                owners[i] = j
    return owners


@kernel
def respect(boxes: Floats, candidates: Floats) -> Floats:
    """Each box that cuts a candidate gives way to those that cut none: one grown, and often one trimmed."""
    result, count = np.empty((2 * len(boxes), boxes.shape[1], 2)), 0
    for box in boxes:
        for grow in (True, False):
            mended, solid = box.copy(), True
            changed = _mend(mended, candidates, grow)
            while changed and _mend(mended, candidates, grow):
                pass
            for axis in range(len(box)):
                result[count, axis, 0], result[count, axis, 1] = mended[axis, 0], mended[axis, 1]
                solid &= mended[axis, 0] < mended[axis, 1]
            count += solid
            if not changed:
                break
    return result[:count]


@kernel
def _mend(box: Floats, candidates: Floats, grow: bool) -> bool:
    """One pass over the candidates. What it changes may cut one that it has already passed."""
    changed = False
    for c in range(len(candidates)):
        overlaps, holds = True, True
        for axis in range(len(box)):
            overlaps &= max(box[axis, 0], candidates[c, axis, 0]) < min(box[axis, 1], candidates[c, axis, 1])
            holds &= box[axis, 0] <= candidates[c, axis, 0] and candidates[c, axis, 1] <= box[axis, 1]
        if holds or not overlaps:
            continue
        other, most, face = candidates[c], -np.inf, (0, 0)
        for axis in range(len(box)):
            low, high = box[axis, 0], box[axis, 1]
            if grow:
                box[axis, 0], box[axis, 1] = min(low, other[axis, 0]), max(high, other[axis, 1])
            for side, kept in ((1, other[axis, 0] - low), (0, high - other[axis, 1])):
                if kept / (high - low) > most:
                    most, face = kept / (high - low), (axis, side)
        if not grow:  # Move in the one face that keeps most of the box.
            box[face] = other[face[0], 1 - face[1]]
        changed = True
    return changed
