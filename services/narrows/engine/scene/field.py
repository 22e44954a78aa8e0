"""The mass that a raster gives any box, at a cost that does not grow with the box.

Each axis holds the cells, then their sums by fours, by sixteens and so on. A range of cells is a few such
sums, and a box is their product over the axes. Nothing is ever subtracted, so faint tails keep their
precision: about seven digits, down to 1e-60 of the peak.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints, Singles, kernel

_FAN = 4
_PEAK, _FAINTEST = 1e25, 1e-35
_MOST_TERMS = 2 + 2 * (_FAN - 1) * 16


class Field(NamedTuple):
    """A density over a scene. Its masses mean something only relative to one another."""

    sums: Singles
    """The pyramid, flattened."""
    grid: Ints
    """[(cells, stride), axis]"""
    frame: Floats
    """[(origin, cells for each unit of length), axis]"""


def build(extent: Floats, raster: Array | None = None) -> Field:
    if raster is None:
        raster = np.ones((1,) * len(extent))
    sums = np.zeros([sum(_levels(cells)) for cells in raster.shape], dtype=np.float32)
    filled = [slice(cells) for cells in raster.shape]
    base = sums[tuple(filled)]
    np.multiply(raster / raster.max(), _PEAK, out=base, casting="unsafe")
    np.maximum(base, _FAINTEST, out=base, where=raster > 0)
    for axis, cells in enumerate(raster.shape):
        filled[axis] = slice(None)
        lines, start = np.moveaxis(sums[tuple(filled)], axis, 0), 0
        for size in _levels(cells)[:-1]:
            for phase in range(_FAN):
                part = lines[start + phase : start + size : _FAN]
                lines[start + size :][: len(part)] += part
            start += size
    grid = np.array([raster.shape, np.array(sums.strides) // sums.itemsize], dtype=np.int64)
    return Field(sums.ravel(), grid, np.array([extent[:, 0], grid[0] / (extent[:, 1] - extent[:, 0])]))


def _levels(cells: int) -> list[int]:
    sizes = [cells]
    while sizes[-1] > _FAN:
        sizes.append(-(-sizes[-1] // _FAN))
    return sizes


@kernel
def mass(field: Field, box: Floats) -> float:
    """Of a box given as [axis, (low, high)]."""
    volume, offset, one_cell = 1.0, 0, True
    for axis in range(len(box)):
        scale = field.frame[1, axis]
        volume *= (box[axis, 1] - box[axis, 0]) * scale
        if field.grid[0, axis] > 1:
            cell = min(int((box[axis, 0] - field.frame[0, axis]) * scale), field.grid[0, axis] - 1)
            one_cell &= (box[axis, 1] - field.frame[0, axis]) * scale <= cell + 1
            offset += cell * field.grid[1, axis]
    return float(volume * field.sums[offset]) if one_cell else _sum_of_terms(field, box)


@kernel
def _sum_of_terms(field: Field, box: Floats) -> float:
    last = len(box) - 1
    offsets = np.empty((len(box), _MOST_TERMS + 2), dtype=np.int64)  # Then the count, and the place reached.
    weights = np.empty((len(box), _MOST_TERMS))
    count, place = _MOST_TERMS, _MOST_TERMS + 1
    for axis in range(len(box)):
        offsets[axis, count] = _terms(field, box, axis, offsets, weights)
        offsets[axis, place] = 0
    total = 0.0
    while True:
        offset, weight, line = 0, 1.0, 0.0
        for axis in range(last):
            offset += offsets[axis, offsets[axis, place]]
            weight *= weights[axis, offsets[axis, place]]
        for term in range(offsets[last, count]):
            line += weights[last, term] * field.sums[offset + offsets[last, term]]
        total += weight * line
        axis = last - 1
        while axis >= 0 and offsets[axis, place] == offsets[axis, count] - 1:
            offsets[axis, place] = 0
            axis -= 1
        if axis < 0:
            return total
        offsets[axis, place] += 1


@kernel
def _terms(field: Field, box: Floats, axis: int, offsets: Ints, weights: Floats) -> int:
    """Write one side of a box as weighted entries of the pyramid, and return how many."""
    size, stride, scale = field.grid[0, axis], field.grid[1, axis], field.frame[1, axis]
    low, high = (box[axis, 0] - field.frame[0, axis]) * scale, (box[axis, 1] - field.frame[0, axis]) * scale
    first, end = min(int(low), size - 1), min(int(high), size - 1)
    offsets[axis, 0] = first * stride
    if first == end:
        weights[axis, 0] = (box[axis, 1] - box[axis, 0]) * scale
        return 1
    offsets[axis, 1] = end * stride
    weights[axis, 0], weights[axis, 1] = first + 1 - low, high - end
    count, start, first = 2, 0, first + 1
    while first < end:
        while first < end and (first % _FAN or end % _FAN or size <= _FAN):
            if first % _FAN or size <= _FAN:
                entry, first = first, first + 1
            else:
                entry, end = end - 1, end - 1
            offsets[axis, count], weights[axis, count] = (start + entry) * stride, 1.0
            count += 1
        start, size, first, end = start + size, -(-size // _FAN), first // _FAN, end // _FAN
    return count
