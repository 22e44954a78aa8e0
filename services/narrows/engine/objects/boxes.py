"""Geometry on arrays of boxes, each as [..., axis, (low, high)] in two dimensions."""

import numpy as np

from narrows.engine.arrays import Flags, Floats

_HALVES = np.array([-0.5, 0.5])


def sides(boxes: Floats) -> Floats:
    return boxes[..., 1] - boxes[..., 0]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., 0] + boxes[..., 1]) / 2


def areas(boxes: Floats) -> Floats:
    lengths = sides(boxes)
    return lengths[..., 0] * lengths[..., 1]


def shared_areas(boxes: Floats, others: Floats) -> Floats:
    """The areas of intersections. The two arrays are broadcast against each other."""
    lengths = np.minimum(boxes[..., 1], others[..., 1]) - np.maximum(boxes[..., 0], others[..., 0])
    lengths = np.maximum(lengths, 0)
    result: Floats = lengths[..., 0] * lengths[..., 1]
    return result


def around(points: Floats, lengths: Floats | float) -> Floats:
    """Boxes with these centres and sides."""
    result: Floats = points[..., None] + np.asarray(lengths)[..., None] * _HALVES
    return result


def clipped(boxes: Floats, bounds: Floats) -> Floats:
    return np.minimum(np.maximum(boxes, bounds[..., :1]), bounds[..., 1:])


def hold(boxes: Floats, points: Floats) -> Flags:
    """Whether boxes hold points, edges included. The two arrays are broadcast against each other."""
    inside = (boxes[..., 0] <= points) & (points <= boxes[..., 1])
    return inside[..., 0] & inside[..., 1]


def edges(bounds: Floats, shape: tuple[int, ...]) -> list[Floats]:
    """On each axis, the lines of a regular grid over a box."""
    return [np.linspace(low, high, count + 1) for (low, high), count in zip(bounds, shape, strict=True)]


def grid(bounds: Floats, shape: tuple[int, int]) -> Floats:
    """The cells of a regular grid over a box, with the second axis changing fastest."""
    cells = np.empty((*shape, 2, 2))
    xs, ys = edges(bounds, shape)
    cells[..., 0, 0], cells[..., 0, 1] = xs[:-1, None], xs[1:, None]
    cells[..., 1, 0], cells[..., 1, 1] = ys[:-1], ys[1:]
    return cells.reshape(-1, 2, 2)
