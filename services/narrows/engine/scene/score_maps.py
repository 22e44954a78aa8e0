"""A scene's prior times its score maps, as one field."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from narrows.engine.arrays import Array, Floats, Singles
from narrows.engine.evidence import ScoreMap
from narrows.engine.scene import field
from narrows.engine.scene.field import Field
from narrows.engine.scene.geometry import Geometry
from narrows.engine.scene.grids import Grid, common_grid

_PRIORS: WeakKeyDictionary[Geometry, Field] = WeakKeyDictionary()


class _Layer(NamedTuple):
    """A score map on its own grid, or on the common grid if that is coarser."""

    grid: Grid
    cover: Singles
    """How much of each cell it saw."""
    response: Singles
    """That, times its mean likelihood ratio; or if it is raw, times the mean square of its scores' excess."""
    unit: float = 1.0
    """The excess that a response of 1 stands for."""
    strength: float = 1.0
    """How surely it saw anything."""


def prior_field(scene: Geometry) -> Field:
    """The field of a scene that has no score maps. All its searches share it."""
    if (prior := _PRIORS.get(scene)) is None:
        raster = None if scene.prior is None else scene.by_axes(scene.prior)
        prior = _PRIORS[scene] = field.build(scene.extent, raster)
    return prior


def fused(scene: Geometry, looks: Sequence[ScoreMap], fresh: Collection[str] = ()) -> tuple[Field, float]:
    """The field, and the looks' log-likelihood ratio for the target's being in the scene at all.

    `fresh` names the players whose every look is of new data. The last look keeps the result, so that
    retracting an answer does not cost by the pixel.
    """
    if not looks:
        return prior_field(scene), 0.0
    key = (scene, [(look.derived.setdefault("identity", object()), look.player in fresh) for look in looks])
    kept = looks[-1].derived.get("fused")
    if kept is None or kept[0] != key:
        for look in looks:
            look.derived.pop("fused", None)
        kept = looks[-1].derived["fused"] = key, *_fuse(scene, looks, fresh)
    return kept[1], kept[2]


def _fuse(scene: Geometry, looks: Sequence[ScoreMap], fresh: Collection[str]) -> tuple[Field, float]:
    """Where looks overlap they are averaged, since seeing a ship twice does not make it the right one.

    Only calibrated looks multiply, and only those of different players, or of one who takes new data.
    """
    rasters = [Grid.of(scene, look.area, look.scores.shape) for look in looks]
    density = np.ones((1,) * scene.dimensions) if scene.prior is None else scene.prior
    prior_grid = Grid.of(scene, None, density.shape)
    common = common_grid(scene, [prior_grid, *rasters])
    density = prior_grid.resample(density / density.max(), common)
    density /= density.sum()
    independent: dict[object, list[tuple[ScoreMap, _Layer]]] = {}
    for look, grid in sorted(zip(looks, rasters, strict=True), key=lambda pair: bool(pair[0].calibration)):
        source: object = look.calibration and (look.player, look.look if look.player in fresh else "")
        independent.setdefault(source, []).append((look, _cached_layer(look, grid, common)))
    log_present = 0.0
    for source, group in independent.items():
        layers = (layer for _, layer in group) if source else _raw_ratios(group, common, density)
        density *= _mean_ratio(layers, common)
        log_present += np.log(total := density.sum())
        np.maximum(density / total, 1e-200, out=density, where=density > 0)
    return field.build(scene.extent, scene.by_axes(density)), float(np.clip(log_present, -600, 600))


def _mean_ratio(layers: Iterable[_Layer], common: Grid) -> Singles:
    """The mean of the layers' likelihood ratios, and 1 where none looked.

    Layers on the same grid are added up first, so that many coarse maps cost little more than one.
    """
    sums: dict[Grid, tuple[Singles, Singles]] = {}
    for layer in layers:
        earlier = sums.get(layer.grid, (0, 0))
        sums[layer.grid] = earlier[0] + layer.response, earlier[1] + layer.cover
    ratio, cover = np.zeros(common.shape, np.float32), np.zeros(common.shape, np.float32)
    for grid, (response, seen) in sums.items():
        cells, window = common.window(grid)
        ratio[cells] += grid.resample(response, window)
        cover[cells] += grid.resample(seen, window)
    ratio += (1 - cover).clip(0)
    ratio /= cover.clip(1)
    return ratio


def _raw_ratios(group: Sequence[tuple[ScoreMap, _Layer]], common: Grid, prior: Floats) -> Iterator[_Layer]:
    """Raw scores only share out what a look covers, so they never make the target's presence likelier.

    One player's tiles share it out together, so that a tile of noise does not count like a tile with a ship.
    """

    @cache
    def measures(grid: Grid) -> Floats:
        """How much of the scene's area, and of the prior, lies in each cell of a grid."""
        cells, window = common.window(grid)
        shares = [window.resample(values, grid) for values in (np.ones(window.shape), prior[cells])]
        result: Floats = np.reshape(shares, (2, -1)) * np.prod(grid.steps / common.steps)
        return result

    scans: dict[object, list[tuple[float, _Layer]]] = {}
    for look, layer in group:
        scan = look.player, look.look if look.area is None else ""
        scans.setdefault(scan, []).append((look.recall, layer))
    for tiles in scans.values():
        unit, strength = max(tile.unit for _, tile in tiles) or 1.0, max(tile.strength for _, tile in tiles)
        covered = sum(measures(tile.grid) @ tile.cover.ravel() for _, tile in tiles)
        excess = sum(
            (tile.unit / unit) ** 2 * measures(tile.grid) @ tile.response.ravel() for _, tile in tiles
        )
        scale = strength / max(np.max(excess / np.maximum(covered, 1e-300)), 1e-30)
        for recall, tile in tiles:
            response = np.float32(recall * scale * (tile.unit / unit) ** 2) * tile.response
            yield tile._replace(response=response + (1 - recall) * tile.cover)


def _cached_layer(look: ScoreMap, own: Grid, common: Grid) -> _Layer:
    """The look keeps its layer, which is never larger than it is, so that a new look costs only itself."""
    window = common.window(own)[1]
    grid = window if window.size < own.size else own
    layer: _Layer | None = look.derived.get("layer")
    if layer is None or layer.grid != grid:
        layer = look.derived["layer"] = _layer(look, own, grid)
    return layer


def _layer(look: ScoreMap, own: Grid, grid: Grid) -> _Layer:
    scores, looked, calibration = look.scores, look.looked, look.calibration
    seen = np.ones((1,) * scores.ndim) if looked is None else looked
    cover = own._replace(shape=seen.shape).resample(seen, grid).astype(np.float32)

    def average(transform: Callable[[Array], Array]) -> Singles:
        def values(block: Floats, rows: slice) -> Array:
            return transform(block) if looked is None else np.where(looked[rows], transform(block), 0)

        return own.resample(scores, grid, values).astype(np.float32)

    if calibration:
        return _Layer(grid, cover, average(calibration.ratio))
    # The units are unknown, so only what stands above the typical score counts, by the square of its excess.
    where = True if looked is None else looked
    low = float(scores.min(where=where, initial=np.inf))
    high = float(scores.max(where=where, initial=-np.inf))
    stride = (slice(None, None, max(1, round((scores.size / 2e4) ** (1 / scores.ndim)))),) * scores.ndim
    sample = scores[stride] if looked is None else scores[stride][looked[stride]]
    are_probabilities = low >= 0 and high <= 1
    typical = float(np.median(sample.astype(np.float64))) if sample.size else low
    typical = min(typical, 0.5) if are_probabilities else typical
    if high <= typical:
        return _Layer(grid, cover, np.zeros_like(cover), 0.0, 0.0)

    def excess(block: Floats) -> Floats:
        block -= typical
        block /= high - typical
        return np.square(block.clip(0, None, out=block), out=block)

    return _Layer(grid, cover, average(excess), high - typical, high if are_probabilities else 1.0)
