"""A scene's prior times its score maps, as one field."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints, Singles, kernel
from narrows.engine.evidence import ScoreMap
from narrows.engine.scene import field
from narrows.engine.scene.field import Field
from narrows.engine.scene.space import Scene

_CELLS = 2**22
"""Score maps are averaged onto at most this many cells, and onto few more than four to a tolerance."""
_BLOCK = 2**18

_PRIORS: WeakKeyDictionary[Scene, Field] = WeakKeyDictionary()

Cells = tuple[slice, ...]


class _Reduced(NamedTuple):
    """A look on the common grid."""

    cells: Cells
    cover: Singles
    """How much of each cell it saw."""
    response: Singles
    """That, times its mean likelihood ratio; or if it is raw, times the mean square of its scores' excess."""
    unit: float = 1.0
    """The excess that a response of 1 stands for."""
    strength: float = 1.0
    """How surely it saw anything."""


def fused(scene: Scene, looks: Sequence[ScoreMap], fresh: Collection[str] = ()) -> tuple[Field, float]:
    """The field, and the looks' likelihood ratio for the target's being in the scene at all.

    `fresh` names the players whose every look is of new data. The result is kept while its inputs live, so
    that a retraction does not cost by the pixel.
    """
    if not looks:
        if (prior := _PRIORS.get(scene)) is None:
            raster = None if scene.prior is None else scene.by_axes(scene.prior)
            prior = _PRIORS[scene] = field.build(scene.extent, raster)
        return prior, 1.0
    key = (scene, [(ref(look), look.player in fresh) for look in looks])
    kept = looks[-1].derived.get("fused")
    if kept is None or kept[0] != key:
        for look in looks:
            look.derived.pop("fused", None)
        kept = looks[-1].derived["fused"] = key, *_fuse(scene, looks, fresh)
    return kept[1], kept[2]


def _fuse(scene: Scene, looks: Sequence[ScoreMap], fresh: Collection[str]) -> tuple[Field, float]:
    """Where looks overlap they are averaged, since seeing a ship twice does not make it the right one.

    Only calibrated looks multiply, and only those of different players, or of one who takes new data.
    """
    grid = _Grid(scene, looks)
    density = np.ones(grid.shape)
    if (prior := scene.prior) is not None:
        peak = prior.max()
        density = grid.average(prior, scene.extent, lambda rows: prior[rows] / peak)[1]
    density /= density.sum()
    witnesses: dict[object, list[ScoreMap]] = {}
    for look in sorted(looks, key=lambda look: bool(look.calibration)):
        witness: object = look.calibration and (look.player, look.look if look.player in fresh else "")
        witnesses.setdefault(witness, []).append(look)
    log_present = 0.0
    for witness, group in witnesses.items():
        parts = [_reduced(grid, look) for look in group]
        density *= _overlaid(grid, parts if witness else _raw_ratios(group, parts, density))
        log_present += np.log(total := density.sum())
        np.maximum(density / total, 1e-200, out=density, where=density > 0)
    return field.build(scene.extent, scene.by_axes(density)), float(np.exp(np.clip(log_present, -600, 600)))


def _overlaid(grid: "_Grid", parts: Iterable[_Reduced]) -> Singles:
    """The mean of the looks' likelihood ratios, and 1 where none looked."""
    ratio, cover = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    for part in parts:
        ratio[part.cells] += part.response
        cover[part.cells] += part.cover
    ratio += (1 - cover).clip(0)
    ratio /= cover.clip(1)
    return ratio


def _raw_ratios(looks: Sequence[ScoreMap], parts: Sequence[_Reduced], prior: Floats) -> Iterable[_Reduced]:
    """Raw scores only share out what a look covers, so they never make the target's presence likelier.

    One player's tiles share it out together, so that a tile of noise does not count like a tile with a ship.
    """
    scans: dict[object, list[tuple[float, _Reduced]]] = {}
    for look, part in zip(looks, parts, strict=True):
        scan = look.player, look.look if look.area is None else ""
        scans.setdefault(scan, []).append((look.recall, part))
    for tiles in scans.values():
        unit, strength = max(part.unit for _, part in tiles) or 1.0, max(part.strength for _, part in tiles)
        # Each is summed over the area, and over the prior.
        covered = sum(_totals(part.cover, prior[part.cells]) for _, part in tiles)
        excess = sum((part.unit / unit) ** 2 * _totals(part.response, prior[part.cells]) for _, part in tiles)
        scale = strength / max(np.max(excess / np.maximum(covered, 1e-300)), 1e-30)
        for recall, part in tiles:
            response = np.float32(recall * scale * (part.unit / unit) ** 2) * part.response
            yield part._replace(response=response + (1 - recall) * part.cover)


def _totals(values: Singles, weights: Floats) -> Floats:
    return np.array([values.sum(dtype=np.float64), (values * weights).sum()])


def _reduced(grid: "_Grid", look: ScoreMap) -> _Reduced:
    """Kept where it is smaller than the look, so that each new tile does not cost all the earlier ones."""
    key = grid.scene.bounds, grid.shape, bool(grid.scene.image)
    kept: tuple[object, _Reduced] | None = look.derived.get("reduced")
    if kept and kept[0] == key:
        return kept[1]
    part = _reduce(grid, look)
    if 2 * part.cover.size <= look.scores.size:
        look.derived["reduced"] = key, part
    return part


def _reduce(grid: "_Grid", look: ScoreMap) -> _Reduced:
    scores, looked, calibration = look.scores, look.looked, look.calibration
    area = grid.scene.extent if look.area is None else np.array(look.area)
    seen = np.ones((1,) * scores.ndim) if looked is None else looked
    cells, shares = grid.average(seen, area, lambda rows: seen[rows])
    cover = shares.astype(np.float32)

    def average(transform: Callable[[Array], Array]) -> Singles:
        def values(rows: slice) -> Array:
            block = transform(scores[rows].astype(np.float64))
            return block if looked is None else np.where(looked[rows], block, 0)

        return grid.average(scores, area, values)[1].astype(np.float32)

    if calibration:
        return _Reduced(cells, cover, average(calibration.ratio))
    # Unknown units: only what stands above the typical score counts, and the more so the higher it stands.
    where = True if looked is None else looked
    low, high = (
        float(scores.min(where=where, initial=np.inf)),
        float(scores.max(where=where, initial=-np.inf)),
    )
    stride = (slice(None, None, max(1, round((scores.size / 2e4) ** (1 / scores.ndim)))),) * scores.ndim
    sample = scores[stride] if looked is None else scores[stride][looked[stride]]
    chances = low >= 0 and high <= 1
    typical = min(float(np.median(sample)) if sample.size else low, 0.5 if chances else np.inf)
    if high <= typical:
        return _Reduced(cells, cover, np.zeros_like(cover), 0.0, 0.0)

    def excess(block: Floats) -> Floats:
        block -= typical
        block /= high - typical
        return np.square(block.clip(0, None, out=block), out=block)

    return _Reduced(cells, cover, average(excess), high - typical, high if chances else 1.0)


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
        while (excess := cells.clip(1).prod() / _CELLS) > 1:
            cells = cells / np.ceil(excess ** (1 / (cells > 1).sum()))
        self.shape = tuple(np.rint(cells).clip(1).astype(int).tolist())

    def average(self, raster: Array, area: Floats, values: Callable[[slice], Array]) -> tuple[Cells, Floats]:
        """The cells that a raster over `area` touches, and its `values` averaged over each, zero outside."""
        extent, area = self.scene.extent[self._order], area[self._order]
        pieces = [
            _overlaps(_edges(area[axis], size), _edges(extent[axis], self.shape[axis]))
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
            rows = slice(*np.searchsorted(pieces[0][0], (begin, begin + step)))
            source, into, weight = pieces[0]
            views = block.reshape(1, len(block), -1), result.reshape(1, len(result), -1)
            _spread(*views, source[rows] - begin, into[rows] - cells[0].start, weight[rows])
        return cells, result


def _edges(span: Floats, cells: int) -> Floats:
    return np.linspace(float(span[0]), float(span[1]), cells + 1)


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
        if (
            values.shape[2] == 1
        ):  # The compiler cannot know that the innermost loop is then not worth entering.
            for piece in range(len(source)):
                out[lead, into[piece], 0] += weight[piece] * values[lead, source[piece], 0]
            continue
        for piece in range(len(source)):
            for rest in range(values.shape[2]):
                out[lead, into[piece], rest] += weight[piece] * values[lead, source[piece], rest]
