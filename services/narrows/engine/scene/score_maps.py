"""A scene's prior times its score maps, as one field."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary, ref

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints, kernel
from narrows.engine.evidence import ScoreMap
from narrows.engine.scene import field
from narrows.engine.scene.field import Field
from narrows.engine.scene.space import Scene

_CELLS = 2**23
"""Score maps are averaged onto at most this many cells, and onto none finer than a quarter of the tolerance."""
_BLOCK = 2**21

_PRIORS: WeakKeyDictionary[Scene, Field] = WeakKeyDictionary()
_FUSED: WeakKeyDictionary[ScoreMap, tuple[Scene, list[ref[ScoreMap]], Field, float]] = WeakKeyDictionary()


def fused(scene: Scene, looks: Sequence[ScoreMap]) -> tuple[Field, float]:
    """The field, and the looks' likelihood ratio for the target's being in the scene at all.

    It is kept while its inputs live, so that a retraction does not cost by the pixel.
    """
    if not looks:
        if (prior := _PRIORS.get(scene)) is None:
            raster = None if scene.prior is None else scene.by_axes(scene.prior)
            prior = _PRIORS[scene] = field.build(scene.extent, raster)
        return prior, 1.0
    key = [ref(look) for look in looks]
    kept = _FUSED.get(looks[-1])
    if kept is None or kept[:2] != (scene, key):
        for look in looks:
            _FUSED.pop(look, None)
        kept = _FUSED[looks[-1]] = (scene, key, *_fuse(scene, looks))
    return kept[2:]


def _fuse(scene: Scene, looks: Sequence[ScoreMap]) -> tuple[Field, float]:
    """Calibrated looks multiply. Raw ones are averaged: seeing a ship twice does not make it the right one."""
    grid = _Grid(scene, looks)
    density = np.ones(grid.shape)
    if scene.prior is not None:
        density = grid.average(scene.prior, scene.extent, lambda rows: scene.prior[rows])[1]  # type: ignore[index]
    density /= density.sum()
    raw_ratio, raw_cover = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    for look in looks:
        cells, cover, ratio = _ratio(grid, look)
        if look.calibration:
            density[cells] *= ratio + (1 - cover).clip(0)
        else:
            raw_ratio[cells] += ratio
            raw_cover[cells] += cover
    raw_ratio += (1 - raw_cover).clip(0)
    density *= raw_ratio / raw_cover.clip(1)
    return field.build(scene.extent, scene.by_axes(density)), float(density.sum())


def _ratio(grid: "_Grid", look: ScoreMap) -> tuple[tuple[slice, ...], Floats, Floats]:
    """The cells that a look touches, how much of each it saw, and that times its likelihood ratio."""
    scores, looked, calibration = look.scores, look.looked, look.calibration
    area = grid.scene.extent if look.area is None else np.array(look.area)

    def seen(values: Callable[[slice], Array]) -> tuple[tuple[slice, ...], Floats]:
        return grid.average(
            scores, area, lambda rows: values(rows) * (True if looked is None else looked[rows])
        )

    cells, cover = seen(lambda rows: np.ones_like(scores[rows]))
    if calibration:
        return cells, cover, seen(lambda rows: calibration.ratio(scores[rows]))[1]
    # Unknown units: only what stands above the typical score counts, and the more so the higher it stands.
    where = True if looked is None else looked
    low, high = scores.min(where=where, initial=np.inf), scores.max(where=where, initial=-np.inf)
    stride = (slice(None, None, max(1, round((scores.size / 1e6) ** (1 / scores.ndim)))),) * scores.ndim
    sample = scores[stride] if looked is None else scores[stride][looked[stride]]
    chances = low >= 0 and high <= 1
    typical = min(float(np.median(sample)) if sample.size else low, 0.5 if chances else np.inf)
    if high <= typical:
        return cells, cover, (1 - look.recall) * cover
    excess = seen(lambda rows: np.square((scores[rows] - typical).clip(0) / (high - typical)))[1]
    strength = float(high) if chances else 1.0
    excess *= look.recall * strength * cover.sum() / max(excess.sum(), 1e-300)
    return cells, cover, excess + (1 - look.recall) * cover


class _Grid:
    """The common grid of a scene's rasters, with its axes in the order in which users index them."""

    def __init__(self, scene: Scene, looks: Sequence[ScoreMap]) -> None:
        self.scene = scene
        self._order = slice(None, None, -1 if scene.image else 1)
        sides = scene.sides[self._order]
        cells = np.ones(scene.dimensions) if scene.prior is None else np.array(scene.prior.shape)
        for look in looks:
            area = sides if look.area is None else np.diff(look.area)[self._order, 0]
            cells = np.maximum(cells, np.array(look.scores.shape) * sides / area)
        # Dividing by whole numbers keeps the cells' edges on the finest raster's.
        cells = cells / np.floor(cells / sides * np.array(scene.tolerance)[self._order] / 4).clip(1)
        cells = cells / np.ceil((cells.prod() / _CELLS) ** (1 / scene.dimensions))
        self.shape = tuple(np.rint(cells).clip(1).astype(int).tolist())

    def average(
        self, raster: Array, area: Floats, values: Callable[[slice], Array]
    ) -> tuple[tuple[slice, ...], Floats]:
        """The cells that a raster over `area` touches, and its `values` averaged over each, zero outside."""
        extent, area = self.scene.extent[self._order], area[self._order]
        pieces = [
            _overlaps(np.linspace(*area[axis], size + 1), np.linspace(*extent[axis], self.shape[axis] + 1))
            for axis, size in enumerate(raster.shape)
        ]
        cells = tuple(slice(into.min(), into.max() + 1) for _, into, _ in pieces)
        result = np.zeros([part.stop - part.start for part in cells])
        step = max(1, _BLOCK * len(raster) // raster.size)
        for begin in range(0, len(raster), step):
            block = np.ascontiguousarray(values(slice(begin, begin + step)), dtype=np.float64)
            for axis in range(raster.ndim - 1, 0, -1):
                source, into, weight = pieces[axis]
                out = np.zeros((*block.shape[:axis], *result.shape[axis:]))
                lead = int(np.prod(block.shape[:axis]))
                views = block.reshape(lead, block.shape[axis], -1), out.reshape(lead, out.shape[axis], -1)
                _spread(*views, source, into - cells[axis].start, weight)
                block = out
            source, into, weight = (part[(pieces[0][0] - begin) // step == 0] for part in pieces[0])
            views = block.reshape(1, len(block), -1), result.reshape(1, len(result), -1)
            _spread(*views, source - begin, into - cells[0].start, weight)
        return cells, result


def _overlaps(source: Floats, target: Floats) -> tuple[Ints, Ints, Floats]:
    """For two rows of cell edges: the pairs of cells that overlap, and the share of the target cell."""
    edges = np.union1d(source, target)
    edges = edges[(edges >= max(source[0], target[0])) & (edges <= min(source[-1], target[-1]))]
    left = edges[:-1]
    cells = (np.searchsorted(row, left, side="right") - 1 for row in (source, target))
    return next(cells), next(cells), np.diff(edges) / (target[1] - target[0])


@kernel
def _spread(values: Floats, out: Floats, source: Ints, into: Ints, weight: Floats) -> None:
    for lead in range(len(values)):
        for piece in range(len(source)):
            for rest in range(values.shape[2]):
                out[lead, into[piece], rest] += weight[piece] * values[lead, source[piece], rest]
