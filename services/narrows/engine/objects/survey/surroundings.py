"""What is known of each image as a whole, which decides the strata of its ground and of its weak boxes."""

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints
from narrows.engine.objects import boxes
from narrows.engine.objects.perception import LARGEST_SIDE
from narrows.engine.objects.survey import strata

_NEIGHBOURS = np.arange(-2, 3)
"""Images this close in the survey's order are near one another. They are often frames of one burst."""


class Surroundings:
    """The images' flags, and where the likely targets are.

    Attributes:
        flags: For each image, the flags of `strata`.
    """

    def __init__(self) -> None:
        self.flags: Array = np.zeros(0, np.int8)
        self._origins: Floats = np.zeros((0, 2))
        self._steps: Floats = np.zeros((0, 2))
        self._shapes: Ints = np.zeros((0, 2), np.int64)
        self._firsts: Ints = np.zeros(0, np.int64)
        self._likely: Floats = np.zeros(0)
        """The number of likely targets in each tile of the largest size."""

    def add_images(self, extents: Floats, sizes: Floats) -> None:
        shapes = np.ceil(boxes.sides(extents) / (LARGEST_SIDE * sizes[:, None]) - 1e-9).astype(np.int64)
        tiles = shapes.prod(axis=1)
        self.flags = np.append(self.flags, np.full(len(extents), strata.UNSCANNED | strata.BLANK, np.int8))
        self._origins = np.concatenate([self._origins, extents[..., 0]])
        self._steps = np.concatenate([self._steps, boxes.sides(extents) / shapes])
        self._shapes = np.concatenate([self._shapes, shapes])
        self._firsts = np.append(self._firsts, len(self._likely) + tiles.cumsum() - tiles)
        self._likely = np.append(self._likely, np.zeros(tiles.sum()))

    def spread(self, flag: int, images: Array) -> Ints:
        """Set a flag on these images and their neighbours, and give those that did not have it."""
        around = (images[:, None] + _NEIGHBOURS).clip(0, len(self.flags) - 1).ravel()
        around = np.unique(around[self.flags[around] & flag == 0])
        self.flags[around] |= flag
        return around

    def count_likely(self, images: Array, points: Floats) -> None:
        shapes = self._shapes[images]
        across, down = (
            ((points - self._origins[images]) // self._steps[images]).clip(0, shapes - 1).astype(int).T
        )
        np.add.at(self._likely, self._firsts[images] + across * shapes[:, 1] + down, 1)

    @property
    def dispersion(self) -> float:
        """The variance over the mean of the likely targets in a tile: about how many come together.

        It is rounded, so that it seldom changes.
        """
        ratio = float(self._likely.var() / max(self._likely.mean(), 1e-9))
        return float(np.exp2(np.round(4 * np.log2(max(ratio, 1.0))) / 4))
