"""Detections as candidates: things with extent, each of which may be the target.

A candidate's probability sits in a speck at its centre, too small to be cut. So a question either holds a
candidate or does not, and the rest of the belief needs no special case.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats, kernel
from narrows.engine.evidence import Detections
from narrows.engine.scene.field import mass
from narrows.engine.scene.partition import Partition
from narrows.engine.scene.space import Scene


class Candidates(NamedTuple):
    boxes: Floats
    specks: Floats
    masses: Floats
    """The prior mass of each, as a share of the field's."""

    def at(self, point: Floats) -> int | None:
        """The smallest candidate that holds a point."""
        holding = np.flatnonzero(_holds(self.boxes, point))
        return int(holding[np.diff(self.boxes[holding]).prod(axis=1).argmin()]) if len(holding) else None


def area_of(scene: Scene, look: Detections) -> Floats:
    return scene.extent if look.area is None else scene.topic(look.area).array[0]


def gather(scene: Scene, whole: Partition, looks: Sequence[Detections]) -> Candidates:
    """One candidate for each thing, however many looks saw it.

    False detections are taken as scattered evenly, at the rate that the looks show. A detection is then
    the target in proportion to the recall, its score, and the prior density there over that rate. Looks
    that cover the same place are averaged.
    """
    if not any(len(look.boxes) for look in looks):
        nothing = np.empty((0, scene.dimensions, 2))
        return Candidates(nothing, nothing, np.empty(0))
    areas = np.array([area_of(scene, look) for look in looks])
    seeing = [look for look in looks if len(look.boxes)]
    boxes = np.concatenate([scene.topic(look.boxes).array for look in seeing])
    strengths = [_strengths(look) for look in seeing]
    clutter = sum(len(s) if look.calibration else s.sum() for look, s in zip(seeing, strengths, strict=True))
    rate = max(clutter, 1.0) / np.diff(areas).prod(axis=1).sum()
    weights = np.concatenate([look.recall * s for look, s in zip(seeing, strengths, strict=True)])
    order = np.argsort(-weights, kind="stable")
    owners = order[_same_things(boxes[order])]
    kept = np.unique(owners)
    boxes, weights = boxes[kept], np.bincount(owners, weights[order])[kept]
    centres = boxes.mean(axis=2)
    views = np.array([max(1, _holds(areas, centre).sum()) for centre in centres])
    density = (
        np.array([mass(whole.field, box) for box in boxes])
        / whole.base[0]
        / np.diff(boxes).prod(axis=1)[:, 0]
    )
    specks = np.stack([centres, centres + whole.grain / 2], axis=2)
    return Candidates(boxes, specks, weights / views * density / rate)


def _strengths(look: Detections) -> Floats:
    scores = look.scores
    if look.calibration:
        return np.asarray(look.calibration.ratio(scores))
    if scores.min() < 0:
        scores = (1 + np.tanh(scores / 2)) / 2
    result: Floats = (scores / max(scores.max(), 1.0)).clip(0.01)
    return result


def _holds(boxes: Floats, point: Floats) -> np.ndarray:
    return np.asarray(((boxes[..., 0] <= point) & (point <= boxes[..., 1])).all(axis=1))


@kernel
def _same_things(boxes: Floats) -> np.ndarray:
    """For each box, the first that shows the same thing: each of the two holds the other's centre."""
    owners = np.arange(len(boxes))
    for i in range(len(boxes)):
        for j in range(i):
            same = owners[j] == j
            for axis in range(boxes.shape[1]):
                apart = abs(boxes[i, axis, 0] + boxes[i, axis, 1] - boxes[j, axis, 0] - boxes[j, axis, 1])
                same &= apart <= min(
                    boxes[i, axis, 1] - boxes[i, axis, 0], boxes[j, axis, 1] - boxes[j, axis, 0]
                )
            if same:
                owners[i] = j
                break
    return owners


@kernel
def respect(boxes: Floats, candidates: Floats) -> Floats:
    """Each box that cuts a candidate gives way to two that cut none: one grown, and one trimmed if it can be."""
    result, count = np.empty((2 * len(boxes), boxes.shape[1], 2)), 0
    for box in boxes:
        for grow in (True, False):
            result[count] = box
            changed = _mend(result[count], candidates, grow)
            count += (result[count, :, 0] < result[count, :, 1]).all()
            if not changed:
                break
    return result[:count]


@kernel
def _mend(box: Floats, candidates: Floats, grow: bool) -> bool:
    changed, c = False, 0
    while c < len(candidates):
        overlaps, holds = True, True
        for axis in range(len(box)):
            overlaps &= max(box[axis, 0], candidates[c, axis, 0]) < min(box[axis, 1], candidates[c, axis, 1])
            holds &= box[axis, 0] <= candidates[c, axis, 0] and candidates[c, axis, 1] <= box[axis, 1]
        if holds or not overlaps:
            c += 1
            continue
        other = candidates[c]
        if grow:
            box[:, 0], box[:, 1] = np.minimum(box[:, 0], other[:, 0]), np.maximum(box[:, 1], other[:, 1])
        else:
            widths = box[:, 1] - box[:, 0]
            below, above = (other[:, 0] - box[:, 0]) / widths, (box[:, 1] - other[:, 1]) / widths
            if below.max() >= above.max():
                box[below.argmax(), 1] = other[below.argmax(), 0]
            else:
                box[above.argmax(), 0] = other[above.argmax(), 1]
        changed, c = True, 0
    return changed
