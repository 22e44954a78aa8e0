"""Regular grids over parts of a scene, and averaging a raster from one grid onto another."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints, kernel
from narrows.engine.region import Box
from narrows.engine.scene.geometry import Geometry

_MOST_CELLS = 2**22
_BLOCK = 2**18
"""A raster is converted this many cells at a time, so that a large one needs little extra memory."""


class Grid(NamedTuple):
    """Equal cells over a box. Its axes are in the order in which users index a raster."""

    box: Box
    shape: tuple[int, ...]

    @classmethod
    def of(cls, scene: Geometry, area: Box | None, shape: tuple[int, ...]) -> Self:
        return cls((area or scene.bounds)[:: -1 if scene.image else 1], shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def steps(self) -> Floats:
        """The sides of a cell."""
        return np.array(
            [(high - low) / cells for (low, high), cells in zip(self.box, self.shape, strict=True)]
        )

    def window(self, other: "Grid") -> tuple[tuple[slice, ...], "Grid"]:
        """The cells of this grid that another touches: as slices, and as a grid of their own."""
        slices, box = [], []
        for (start, end), cells, (low, high) in zip(self.box, self.shape, other.box, strict=True):
            step = (end - start) / cells
            first = min(max(math.floor((max(low, start) - start) / step), 0), cells - 1)
            past = max(min(math.ceil((min(high, end) - start) / step), cells), first + 1)
            slices.append(slice(first, past))
            box.append((start + first * step, end if past == cells else start + past * step))
        return tuple(slices), Grid(tuple(box), tuple(part.stop - part.start for part in slices))

    def resample(
        self,
        raster: Array,
        onto: "Grid",
        transform: Callable[[Floats, slice], Array] = lambda block, _: block,
    ) -> Floats:
        """The mean of a raster on this grid over each cell of another, counting zero where it has no cells.

        `transform` is applied first. It is given a copy of some of the raster's rows, and their slice.
        """
        if onto == self:
            return np.asarray(transform(raster.astype(np.float64), slice(None)), dtype=np.float64)
        pieces = [
            _overlaps(np.linspace(*own, cells + 1), np.linspace(*other, onto_cells + 1))
            for own, cells, other, onto_cells in zip(*self, *onto, strict=True)
        ]
        result = np.zeros(onto.shape)
        step = max(1, _BLOCK * len(raster) // raster.size)
        for begin in range(0, len(raster), step):
            rows = slice(begin, begin + step)
            block = np.ascontiguousarray(transform(raster[rows].astype(np.float64), rows), dtype=np.float64)
            for axis in range(raster.ndim - 1, 0, -1):
                out = np.zeros((*block.shape[:axis], *result.shape[axis:]))
                lead = math.prod(block.shape[:axis])
                _spread(
                    block.reshape(lead, block.shape[axis], -1),
                    out.reshape(lead, out.shape[axis], -1),
                    *pieces[axis],
                )
                block = out
            source, into, weight = pieces[0]
            these = slice(*np.searchsorted(source, (begin, begin + step)))
            views = block.reshape(1, len(block), -1), result.reshape(1, len(result), -1)
            _spread(*views, source[these] - begin, into[these], weight[these])
        return result


def common_grid(scene: Geometry, grids: Sequence[Grid]) -> Grid:
    """A grid over the scene, as fine as the finest of these, up to about 4 cells to a tolerance."""
    order = slice(None, None, -1 if scene.image else 1)
    sides = scene.sides[order]
    cells = np.minimum(sides / np.min([grid.steps for grid in grids], axis=0), 1e15).round(6)
    # Dividing by whole numbers keeps the cells' edges on those of the finest grid.
    cells = cells / np.floor(cells / sides * np.array(scene.tolerance)[order] / 4).clip(1)
    while (excess := cells.clip(1).prod() / _MOST_CELLS) > 1:
        cells = cells / np.ceil(excess ** (1 / (cells > 1).sum()))
    return Grid.of(scene, None, tuple(np.rint(cells).clip(1).astype(int).tolist()))


def _overlaps(source: Floats, target: Floats) -> tuple[Ints, Ints, Floats]:
    """For two rows of cell edges: the pairs of cells that overlap, and the share of the target's cell."""
    edges = np.union1d(source, target)
    edges = edges[(edges >= max(source[0], target[0])) & (edges <= min(source[-1], target[-1]))]
    cells = (np.searchsorted(row, edges[:-1], side="right") - 1 for row in (source, target))
    return next(cells), next(cells), np.diff(edges) * ((len(target) - 1) / (target[-1] - target[0]))


@kernel
def _spread(values: Floats, out: Floats, source: Ints, into: Ints, weight: Floats) -> None:
    """out[:, into[i], :] += weight[i] x values[:, source[i], :], for each i."""
    for lead in range(len(values)):
        if values.shape[2] == 1:  # Entering an inner loop of one step would cost more than the step.
            for piece in range(len(source)):
                out[lead, into[piece], 0] += weight[piece] * values[lead, source[piece], 0]
            continue
        for piece in range(len(source)):
            for rest in range(values.shape[2]):
                out[lead, into[piece], rest] += weight[piece] * values[lead, source[piece], rest]
