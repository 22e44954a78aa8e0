"""Images as people see them: eight bits, cropped, scaled and encoded for a page."""

import io
import math
from typing import Literal

import numpy as np
import PIL.Image

from narrows.engine.arrays import Array, Bytes
from narrows.engine.image import Image
from narrows.engine.region import Box
from narrows.engine.scene.space import Scene
from narrows.formats.images import Source, read_pixels

Encoding = Literal["jpeg", "png"]
Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_CLIPPED = (0.5, 99.9)
"""The percentiles that become black and white. Targets are often the few brightest pixels."""
_SAMPLE = 250_000
_BLOCK = 2**22


class Picture:
    """An image, decoded once, to be cropped many times and from any thread.

    Boxes are ((left, right), (top, bottom)), in pixels. `in_pixels` converts a scene's.
    """

    def __init__(self, source: Source, name: str = "image") -> None:
        self._levels = [PIL.Image.fromarray(for_display(read_pixels(source, name)))]
        """Each half the size of the one before, so that a crop costs by its output."""
        self.width, self.height = self._levels[0].size
        while max(self._levels[-1].size) > 1024:
            self._levels.append(self._levels[-1].reduce(2))

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return sum(level.width * level.height * (1 if level.mode == "L" else 4) for level in self._levels)

    @property
    def whole(self) -> Box:
        return ((0.0, float(self.width)), (0.0, float(self.height)))

    def view(self, box: Box | None = None, size: int = 512) -> PIL.Image.Image:
        """The part of the box that is in the image, scaled so that its longer side is `size`."""
        (left, right), (top, bottom) = (
            _inside(span, side)
            for span, side in zip(box or self.whole, (self.width, self.height), strict=True)
        )
        scale = size / max(right - left, bottom - top)
        pixels, edges = self._pixels_for(max(0, math.floor(-math.log2(scale))), (left, top, right, bottom))
        return pixels.resize(
            (max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))),
            PIL.Image.Resampling.BICUBIC if scale > 1 else PIL.Image.Resampling.HAMMING,
            box=edges,
        )

    def _pixels_for(self, level: int, edges: Edges) -> tuple[PIL.Image.Image, Edges]:
        """Pixels that cover a rectangle, halved at most `level` times, and the rectangle's place in them."""
        level = min(level, len(self._levels) - 1)
        left, top, right, bottom = (edge / 2**level for edge in edges)
        return self._levels[level], (left, top, right, bottom)

    def crop(self, box: Box | None = None, size: int = 512, encoding: Encoding = "jpeg") -> bytes:
        """`view`, as a file that any browser shows."""
        return encode(self.view(box, size), encoding)

    def around(self, box: Box, margin: float = 0.5, least: float = 32) -> Box:
        """A square about a box, with `margin` of its longer side all round, moved to lie in the image."""
        side = max(least, (1 + 2 * margin) * max(high - low for low, high in box))
        spans = []
        for (low, high), limit in zip(box, (self.width, self.height), strict=True):
            start = max(0.0, min((low + high - side) / 2, limit - side))
            spans.append((start, min(start + side, float(limit))))
        return tuple(spans)

    def close_up(self, box: Box, size: int = 512) -> Image:
        """`view`, as the picture of a search."""
        view = self.view(box, size)
        return Image.of(encode(view, "png"), *view.size)


def in_pixels(scene: Scene, box: Box) -> Box:
    """A box in a scene's units, in the pixels of the scene's image."""
    assert scene.image
    scale = np.array([scene.image.width, scene.image.height]) / scene.sides
    pixels = (np.array(box) - scene.extent[:, :1]) * scale[:, None]
    return tuple((low, high) for low, high in pixels.tolist())


def encode(picture: PIL.Image.Image, encoding: Encoding = "jpeg") -> bytes:
    file = io.BytesIO()
    picture.save(file, encoding, quality=88, subsampling=0, compress_level=3)
    return file.getvalue()


def for_display(pixels: Array) -> Bytes:
    """Grey or RGB in eight bits. Other depths are stretched, by one scale for all bands, which keeps hues.

    Of three bands or more the first three are shown, and of two the first. Complex values show their size.
    """
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "c":
        pixels = np.abs(pixels)
    black, white = _levels(pixels)
    result = np.empty(pixels.shape, np.uint8)
    step = max(1, _BLOCK // pixels[0].size)
    for row in range(0, len(pixels), step):
        shades = (pixels[row : row + step].astype(float).clip(black, white) - black) * (255 / (white - black))
        result[row : row + step] = np.nan_to_num(shades, copy=False) + 0.5
    return result


def _levels(pixels: Array) -> tuple[float, float]:
    """The values that become black and white."""
    stride = math.ceil(math.sqrt(pixels.size / _SAMPLE))
    sample = pixels[::stride, ::stride].astype(float)
    sample = sample[np.isfinite(sample)]
    if sample.size:
        # The margins of a map are filled with one value, such as -9999, that is no measurement.
        measured = sample[(sample > sample.min()) & (sample < sample.max())]
        if measured.size:
            black, white = np.percentile(measured, _CLIPPED)
            if black < white:
                return float(black), float(white)
    finite = pixels[np.isfinite(pixels)]  # A few marks on a flat ground, which a sample can miss.
    black, white = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    return black, white if white > black else black + max(1.0, abs(black))


def _inside(span: tuple[float, float], limit: int) -> tuple[float, float]:
    """At least a sliver of the image, however far outside the span lies."""
    low = min(max(span[0], 0.0), limit - 0.01)
    return low, min(max(span[1], low + 0.01), limit)
