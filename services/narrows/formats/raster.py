"""What the readers of all image formats share: the interface, the limits, and EXIF orientations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Array, Floats
from narrows.engine.errors import InvalidInput, NarrowsError

MAX_PIXELS = 150_000_000
MAX_BYTES = 600_000_000
"""These two limit what is decoded at once: a whole image, or one window of a TIFF."""
MAX_BANDS = 32
ORIENTATION_TAG = 274
TO_TILED_TIFF = "convert it to a tiled TIFF, as `gdal_translate -of COG` does"

Window = tuple[int, int, int, int]
"""The left, top, right and bottom of a rectangle of pixels. The right and the bottom are excluded."""


class Pixels(NamedTuple):
    """`values` are [row, column] or [row, column, band]. `valid` is [row, column], or None if all are."""

    values: Array
    valid: Array | None = None

    def masked(self) -> np.ma.MaskedArray:
        if self.valid is None:
            return np.ma.MaskedArray(self.values)
        mask = ~self.valid if self.values.ndim == 2 else np.dstack([~self.valid] * self.values.shape[2])
        return np.ma.MaskedArray(self.values, mask)

    def map(self, change: Callable[[Array], Array]) -> "Pixels":
        """Crop or turn the values and their mask alike."""
        return Pixels(change(self.values), None if self.valid is None else change(self.valid))


class Orientation(NamedTuple):
    """How stored pixels become upright: mirror the columns, mirror the rows, and then swap the two."""

    mirror_x: bool = False
    mirror_y: bool = False
    transpose: bool = False

    @classmethod
    def of(cls, tag: object) -> "Orientation":
        """From the value of an Orientation tag. As in viewers, one that is not from 2 to 8 does nothing."""
        return cls(tag in (2, 3, 7, 8), tag in (3, 4, 6, 7), tag in (5, 6, 7, 8))

    def upright(self, stored: Array) -> Array:
        mirrored = stored[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        return mirrored.swapaxes(0, 1) if self.transpose else mirrored


class Raster(ABC):
    """An image file whose header has been read. Sizes, windows and pixels are those of the upright image.

    Any thread may read it. Each format is a subclass, which sets the attributes in `_read_header`.
    """

    format: str
    stored_shape: tuple[int, ...]
    """Rows, columns and bands, before the image is turned upright."""
    dtype: np.dtype
    orientation = Orientation()
    has_alpha = False
    """Whether the last band says how opaque each pixel is."""
    windowed = False
    """Whether a window is read without decoding the rest of the image."""

    def __init__(self, name: str, open_file: Callable[[], BinaryIO]) -> None:
        self.name, self.open_file = name, open_file
        with self.decoding(), open_file() as file:
            self._read_header(file)
        check_shape(name, self.stored_shape, self.dtype)
        rows, columns = self.stored_shape[:2]
        self.width, self.height = (rows, columns) if self.orientation.transpose else (columns, rows)
        if not self.windowed:
            self.check_size(self.width, self.height, TO_TILED_TIFF)

    @abstractmethod
    def _read_header(self, file: BinaryIO) -> None: ...

    @abstractmethod
    def _check_complete(self, file: BinaryIO) -> None:
        """Raise if the file is cut short, without decoding it if that can be avoided."""

    @abstractmethod
    def _decode(self) -> Pixels:
        """All of the pixels, as they are stored."""

    def verify(self) -> None:
        """Refuse a file that is cut short. This is far quicker than decoding it."""
        with self.decoding(), self.open_file() as file:
            self._check_complete(file)

    def read(self, window: Window | None = None, level: int = 0) -> Pixels:
        """A window, or all of the image, in the file's own type. Each `level` halves the width and height."""
        left, top, right, bottom = window or (0, 0, self.width, self.height)
        return self._whole.map(lambda array: array[top : bottom : 2**level, left : right : 2**level])

    @cached_property
    def _whole(self) -> Pixels:
        with self.decoding():
            return self._decode().map(self.orientation.upright).map(drop_single_band)

    def stored(self, points: ArrayLike) -> Floats:
        """Points of the upright image, as [point, (x, y)], in the pixels that the file stores."""
        places = np.array(points, float)[:, :: -1 if self.orientation.transpose else 1]
        return np.where(self.orientation[:2], self.stored_shape[1::-1] - places, places)

    def fits(self, width: int, height: int) -> bool:
        """Whether this many of its pixels may be decoded at once."""
        return width * height <= MAX_PIXELS and self._bytes_of(width, height) <= MAX_BYTES

    def check_size(self, width: int, height: int, remedy: str) -> None:
        check_size(self.name, width, height, self._bytes_of(width, height), remedy)

    def _bytes_of(self, width: int, height: int) -> int:
        return width * height * math.prod(self.stored_shape[2:]) * self.dtype.itemsize

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Report any failure of a decoder as a damaged file. Each of them fails in ways of its own."""
        try:
            yield
        except NarrowsError:
            raise
        except Exception as error:
            raise InvalidInput(
                f"{self.name}: this {self.format} file is corrupt or cut short ({error.__cause__ or error}); "
                "save or copy it again"
            ) from error


def drop_single_band(pixels: Array) -> Array:
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def check_shape(name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buifc":
        raise InvalidInput(f"{name}: it holds {dtype} values; give numbers")
    if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape[2:]) > MAX_BANDS:
        remedy = f"give rows by columns, or rows by columns by at most {MAX_BANDS} bands"
        if len(shape) == 3 and shape[0] <= MAX_BANDS < shape[2]:  # As PyTorch and GDAL hold them.
            remedy = "put the bands last, with numpy.moveaxis(pixels, 0, -1)"
        raise InvalidInput(f"{name}: its shape is {shape}; {remedy}")


def check_size(name: str, width: int, height: int, nbytes: int, remedy: str) -> None:
    if width * height > MAX_PIXELS:
        raise InvalidInput(
            f"{name}: {width:,} x {height:,} pixels is too large to decode at once; the limit is "
            f"{MAX_PIXELS:,} pixels, so {remedy}"
        )
    if nbytes > MAX_BYTES:
        raise InvalidInput(
            f"{name}: its pixels take {nbytes:,} bytes, which is too large to decode at once; the limit is "
            f"{MAX_BYTES:,}, so {remedy}"
        )
