"""A part of a scene: a union of boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput

Point = tuple[float, ...]
Box = tuple[tuple[float, float], ...]
"""One (low, high) pair for each axis."""


def as_box(array: Floats) -> Box:
    return tuple((low, high) for low, high in array.tolist())


class Tile(NamedTuple):
    """A box in one image. `image` is the image's key in a survey, and empty in a scene."""

    image: str
    box: Box


class Region:
    """A union of boxes, which may overlap. `Scene.topic` makes one from what a user gives.

    A box holds its low edges and not its high ones, so neighbours share no point. The exception is the
    `ceiling`, the scene's own high edges.
    """

    __slots__ = ("array", "ceiling")

    def __init__(self, array: Floats, ceiling: Point) -> None:
        self.array = array
        """[box, axis, (low, high)], contiguous. Do not write to it."""
        self.ceiling = ceiling

    @property
    def boxes(self) -> tuple[Box, ...]:
        return tuple(as_box(box) for box in self.array)

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return tuple(Tile("", box) for box in self.boxes)

    @property
    def settled(self) -> tuple[Tile, ...]:
        """The things in the region that a player should pass over. Only a `Sheet` has any."""
        return ()

    def contains(self, point: ArrayLike) -> bool:
        place = np.array(point, dtype=np.float64, ndmin=1)
        if place.shape != (len(self.ceiling),):
            raise InvalidInput(f"point: give {len(self.ceiling)} coordinates")
        low, high = self.array[..., 0], self.array[..., 1]
        below = (place < high) | ((place == high) & (place == self.ceiling))
        return bool(((low <= place) & below).all(axis=1).any())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.array.tobytes() == other.array.tobytes()

    def __hash__(self) -> int:
        return hash(self.array.tobytes())

    def __str__(self) -> str:
        if len(self.array) > 3:
            return f"one of these {len(self.array)} boxes"
        return " or ".join(" x ".join(_interval(*side) for side in box) for box in self.boxes)

    def __repr__(self) -> str:
        return f"Region({self.boxes})"


def _interval(low: float, high: float) -> str:
    decimals = max(0, 2 - int(np.floor(np.log10(high - low))))
    return f"[{low:.{decimals}f}, {high:.{decimals}f}]"
