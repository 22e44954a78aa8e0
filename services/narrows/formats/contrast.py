"""From pixels of any depth to the eight bits that a screen shows."""

import math

import numpy as np

from narrows.engine.arrays import Array, Bytes
from narrows.formats.raster import Pixels, Raster

Range = tuple[float, float]
"""The values that become black and white."""

_PERCENTILES = (0.5, 99.9)
"""Targets are often the few brightest pixels, so fewer are clipped at the top."""
_SAMPLE = 250_000
_BLOCK = 2**22
_PATCHES, _PATCH_SIDE = 5, 96
"""A large image is sampled in a grid of this many patches by this many, each of this many pixels a side."""


def for_display(pixels: Array, valid: Array | None = None, span: Range | None = None) -> Bytes:
    """Grey or RGB in eight bits, and black where it is not `valid`.

    Other depths are stretched over `span`, or else over their own range. All bands share one scale, which
    keeps hues.
    """
    pixels = _shown_bands(pixels)
    if pixels.dtype != np.uint8:
        pixels = _stretch(pixels, *span or _range_of(pixels if valid is None else pixels[valid][None]))
    return pixels if valid is None else pixels * (valid if pixels.ndim == 2 else valid[..., None])


def sample_range(raster: Raster) -> Range | None:
    """One range for every window of an image that is too large to read whole. Eight bits need none.

    It comes from patches at full size, since an overview has averaged the extremes away.
    """
    if raster.dtype == np.uint8:
        return None
    lefts, tops = (
        np.linspace(0, side, _PATCHES + 2)[1:-1].astype(int).tolist()
        for side in (raster.width, raster.height)
    )
    windows = [
        (x, y, min(x + _PATCH_SIDE, raster.width), min(y + _PATCH_SIDE, raster.height))
        for y in tops
        for x in lefts
    ]
    sample = np.concatenate([_measurements(raster.read(window)) for window in windows])
    if found := _percentiles(sample):
        return found
    # The patches are flat or empty, so whatever there is to see lies between them.
    level = max(0, math.ceil(math.log(raster.width * raster.height / _BLOCK, 4)))
    return _range_of(_measurements(raster.read(level=level))[None])


def _measurements(pixels: Pixels) -> Array:
    values = _shown_bands(pixels.values)
    return (values if pixels.valid is None else values[pixels.valid]).ravel()


def _shown_bands(pixels: Array) -> Array:
    """The first three bands are shown, or the first of two. Complex values show their magnitude."""
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    return np.abs(pixels) if pixels.dtype.kind == "c" else pixels


def _stretch(pixels: Array, black: float, white: float) -> Bytes:
    result = np.empty(pixels.shape, np.uint8)
    step = max(1, _BLOCK // pixels[0].size)
    for row in range(0, len(pixels), step):
        shades = (pixels[row : row + step].astype(float).clip(black, white) - black) * (255 / (white - black))
        result[row : row + step] = np.nan_to_num(shades, copy=False) + 0.5
    return result


def _range_of(pixels: Array) -> Range:
    stride = max(1, math.ceil(math.sqrt(pixels.size / _SAMPLE)))
    if found := _percentiles(pixels[::stride, ::stride]):
        return found
    finite = pixels[np.isfinite(pixels)]  # A few marks on a flat ground, which a sample can miss.
    black, white = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    return black, white if white > black else black + max(1.0, abs(black))


def _percentiles(sample: Array) -> Range | None:
    sample = sample[np.isfinite(sample)].astype(float)
    # The margins of a map may be filled with a value, such as -9999, that the file does not call nodata.
    measured = sample[(sample > sample.min(initial=np.inf)) & (sample < sample.max(initial=-np.inf))]
    if not measured.size:
        return None
    black, white = np.percentile(measured, _PERCENTILES).tolist()
    return (black, white) if black < white else None
