"""Images as people see them: eight bits, cropped, scaled and encoded for a page."""

import io
import math
import threading
from typing import Literal

import numpy as np
import PIL.Image

from narrows.engine.arrays import Bytes
from narrows.engine.image import Image
from narrows.engine.region import Box
from narrows.engine.scene.space import Scene
from narrows.formats.contrast import for_display, sample_range
from narrows.formats.decoders import Jpeg
from narrows.formats.images import Source, open_raster
from narrows.formats.raster import Raster, Window

Encoding = Literal["jpeg", "png"]
_Corners = tuple[tuple[float, float], tuple[float, float]]

_WHOLE_PIXELS = 2**24
"""An image up to this size is decoded once and kept, even if it could be read by window."""
_OVERVIEW_PIXELS = 2**22
_STRIP_PIXELS = 2**22


class Picture:
    """An image to be cropped many times, from any thread. A large TIFF is read only where it is looked at.

    Boxes are ((left, right), (top, bottom)), in pixels. `in_pixels` converts a scene's. Level 0 is full
    size, and each level halves the width and height. The coarse levels come from one overview in memory.
    """

    def __init__(self, source: Source | Raster, name: str = "image") -> None:
        raster = source if isinstance(source, Raster) else open_raster(source, name)
        self.width, self.height = raster.width, raster.height
        self._raster: Raster | None = None
        self._decoded: Bytes | None = None
        self.reads_by_window = raster.windowed and self.width * self.height > _WHOLE_PIXELS
        if self.reads_by_window:
            self._raster, self._range = raster, sample_range(raster)
        else:
            self._decoded = np.ascontiguousarray(for_display(*raster.read()))
        self._overview_level = max(1, math.ceil(math.log(self.width * self.height / _OVERVIEW_PIXELS, 4)))
        self._overview: PIL.Image.Image | None = None
        self._making_overview = threading.Lock()

    @property
    def nbytes(self) -> int:
        """About the most memory that it comes to hold."""
        overview = 4 * self.width * self.height >> 2 * self._overview_level
        return overview + (_STRIP_PIXELS if self._decoded is None else self._decoded.nbytes)

    @property
    def whole(self) -> Box:
        return ((0.0, float(self.width)), (0.0, float(self.height)))

    def view(self, box: Box | None = None, size: int = 512) -> PIL.Image.Image:
        """The part of the box that is in the image, scaled so that its longer side is `size`."""
        (left, top), (right, bottom) = corners = _corners(box or self.whole, self.width, self.height)
        level = max(0, math.floor(math.log2(max(right - left, bottom - top) / size)))
        step = 2**level
        x, y = int(left // step) * step, int(top // step) * step
        window = x, y, math.ceil(right / step) * step, math.ceil(bottom / step) * step
        return self.region(window, level).resize(
            *_scaling(corners, size),
            box=((left - x) / step, (top - y) / step, (right - x) / step, (bottom - y) / step),
        )

    def region(self, window: Window, level: int) -> PIL.Image.Image:
        """A window's pixels at a level, as far as the image goes. Its edges are multiples of 2**level."""
        window = (*window[:2], min(window[2], self.width), min(window[3], self.height))
        if level < self._overview_level:
            return self._read(window, level)
        with self._making_overview:
            if self._overview is None:
                self._overview = self._read((0, 0, self.width, self.height), self._overview_level)
        left, top, right, bottom = (math.ceil(edge / 2**self._overview_level) for edge in window)
        return self._overview.reduce(2 ** (level - self._overview_level), (left, top, right, bottom))

    def _read(self, window: Window, level: int) -> PIL.Image.Image:
        if self._raster:
            return PIL.Image.fromarray(for_display(*self._raster.read(window, level), self._range))
        assert self._decoded is not None
        left, top, right, bottom = window
        pixels, step = self._decoded[top:bottom, left:right], 2**level
        rows = step * max(1, _STRIP_PIXELS // (step * (right - left)))  # Pillow copies what it is given.
        strips = (PIL.Image.fromarray(pixels[row : row + rows]) for row in range(0, len(pixels), rows))
        return PIL.Image.fromarray(np.concatenate([np.asarray(strip.reduce(step)) for strip in strips]))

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


def view_once(jpeg: Jpeg, box: Box, size: int) -> PIL.Image.Image:
    """`Picture.view` of a photograph that is not worth decoding whole, since only this crop is wanted."""
    corners = _corners(box, jpeg.width, jpeg.height)
    return jpeg.scaled(corners, *_scaling(corners, size))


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


def _corners(box: Box, width: int, height: int) -> _Corners:
    (left, right), (top, bottom) = map(_inside, box, (width, height))
    return (left, top), (right, bottom)


def _scaling(corners: _Corners, size: int) -> tuple[tuple[int, int], PIL.Image.Resampling]:
    """The width and height at which the longer side is `size`, and the filter that suits them."""
    (left, top), (right, bottom) = corners
    scale = size / max(right - left, bottom - top)
    shape = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    return shape, PIL.Image.Resampling.BICUBIC if scale > 1 else PIL.Image.Resampling.HAMMING


def _inside(span: tuple[float, float], limit: int) -> tuple[float, float]:
    """At least a sliver of the image, however far outside the span lies."""
    low = min(max(span[0], 0.0), limit - 0.01)
    return low, min(max(span[1], low + 0.01), limit)
