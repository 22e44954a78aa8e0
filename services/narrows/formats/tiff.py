"""TIFF files, with BigTIFF, GeoTIFF and cloud-optimised GeoTIFF, read by window and overview.

tifffile reads the tags, since GDAL does not show the orientation or notice that a file is cut short. GDAL,
through rasterio, reads the pixels and their mask. It is given the one file and nothing beside it, so a
window costs the same from a disk and from a server, and GDAL itself opens no path or address.
"""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput, NarrowsError
from narrows.formats.raster import (
    ORIENTATION_TAG,
    TO_TILED_TIFF,
    Orientation,
    Pixels,
    Raster,
    Window,
    drop_single_band,
)

_BLOCK_PIXELS = 2**24
"""A file whose strips or tiles are larger than this gains nothing from being read by window."""
_UNAIDED_PIXELS = 2_000_000_000
"""To show all of a file that has no overviews, all of it is decoded. Past this, that takes too long."""
_CHECKED_PAGES = 64
_NAME = "image.tif"
_GDAL_OPTIONS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_CACHEMAX": 64 << 20}
_GDAL_COMPRESSIONS = {
    COMPRESSION[name]
    for name in (
        *("NONE", "LZW", "PACKBITS", "DEFLATE", "ADOBE_DEFLATE", "LZMA", "ZSTD", "LERC", "JPEG", "OJPEG"),
        *("WEBP", "CCITTRLE", "CCITT_T4", "CCITT_T6"),
    )
}
"""Those that rasterio's wheels decode. A file in another, such as JPEG 2000, is decoded whole by tifffile."""

# Most TIFFs are not maps. Filters that lasted only for a call would not be safe among threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")
warnings.filterwarnings("ignore", category=NodataShadowWarning, module=__name__)


class Tiff(Raster):
    """A file of several pages gives its first."""

    format = "TIFF"

    def _read_header(self, file: BinaryIO) -> None:
        with TiffFile(file) as tiff:
            page = tiff.pages.first
            if page.dtype is None:
                raise ValueError("its depth is unknown")
            if page.imagedepth > 1:
                raise InvalidInput(f"{self.name}: this TIFF is a volume; give one plane of it")
            self._photometric, self._bits = page.photometric, page.bitspersample
            self._palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
            bands = page.samplesperpixel if self._palette is None else 3
            self.stored_shape = int(page.imagelength), int(page.imagewidth), int(bands)
            self.dtype = page.dtype
            self.has_alpha = any(page.extrasamples[-1:])
            self._gdal_decodes = page.compression in _GDAL_COMPRESSIONS
            block = page.tilewidth * page.tilelength or page.rowsperstrip * page.imagewidth
            # GDAL reads part of a strip that is not compressed.
            in_parts = block <= _BLOCK_PIXELS or (page.compression == COMPRESSION.NONE and not page.is_tiled)
            self.windowed = self._gdal_decodes and in_parts
            if page.is_tiled:
                self.check_size(page.tilewidth, page.tilelength, "save it with smaller tiles")
            if len(page.dataoffsets) < math.prod(page.chunked):
                raise EOFError("pixels are missing")  # They would be read as black.
            self._check_overviews(tiff)
            self._hidden: dict[int, bytes] = {}
            if tag := page.tags.get(ORIENTATION_TAG):
                self.orientation = Orientation.of(tag.value)
                # GDAL ignores this tag, except in CMYK and YCbCr, where it mirrors each strip on its own.
                self._hidden[tag.valueoffset] = np.array(1, tiff.byteorder + tag.dataformat[-1]).tobytes()

    def _check_overviews(self, tiff: TiffFile) -> None:
        rows, columns = self.stored_shape[:2]
        pages = islice(tiff.pages, 1, _CHECKED_PAGES)
        overviews = (page.keyframe for page in pages if page.keyframe and page.keyframe.is_reduced)
        if rows * columns > _UNAIDED_PIXELS and not any(
            page.imagelength * page.imagewidth <= _UNAIDED_PIXELS for page in overviews
        ):
            raise InvalidInput(
                f"{self.name}: an image of {columns:,} x {rows:,} pixels needs overviews inside its file; "
                "add them with `gdaladdo -r average`"
            )

    def _check_complete(self, file: BinaryIO) -> None:
        with TiffFile(file) as tiff:
            for page in islice(tiff.pages, _CHECKED_PAGES):  # Overviews and masks are pages too.
                if np.add(page.dataoffsets, page.databytecounts).max() > tiff.filehandle.size:
                    raise EOFError("pixels are missing")

    @contextmanager
    def dataset(self) -> Iterator[Any]:
        """The file as rasterio opens it. GDAL's cache of its blocks is freed on leaving."""
        failures: list[Exception] = []

        def opener(path: str, mode: str = "rb") -> _ForGdal:
            if path != _NAME:
                raise FileNotFoundError(path)
            return _ForGdal(file, self._hidden, failures)

        with self.open_file() as file, rasterio.Env(**_GDAL_OPTIONS):
            try:
                with rasterio.open(_NAME, driver="GTiff", opener=opener) as dataset:
                    if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):  # GDAL would open it, even a URL.
                        raise InvalidInput(f"{self.name}: its overviews are in another file; {TO_TILED_TIFF}")
                    yield dataset
            finally:
                if failures:
                    raise failures[0]

    def scale_and_offset(self) -> tuple[float, float]:
        """What turns the first band's stored numbers into its values."""
        if not self._gdal_decodes:
            return 1, 0
        with self.decoding(), self.dataset() as dataset:
            return dataset.scales[0], dataset.offsets[0]

    def read(self, window: Window | None = None, level: int = 0) -> Pixels:
        if not self.windowed:
            return super().read(window, level)
        corners = self.stored(np.reshape(window or (0, 0, self.width, self.height), (2, 2)))
        (left, top), (right, bottom) = np.sort(corners, axis=0).astype(int).tolist()
        rows, columns = math.ceil((bottom - top) / 2**level), math.ceil((right - left) / 2**level)
        self.check_size(columns, rows, "read it a window at a time")
        with self.decoding():
            pixels = self._read_stored(window=((top, bottom), (left, right)), out_shape=(rows, columns))
        return pixels.map(self.orientation.upright).map(drop_single_band)

    def _decode(self) -> Pixels:
        if self._gdal_decodes:
            return self._read_stored()
        self.verify()
        with self.open_file() as file, TiffFile(file) as tiff:
            page = tiff.pages.first
            values = np.moveaxis(page.asarray().reshape(page.shaped)[:, 0], 0, -1)
            return Pixels(self._in_colour(values.reshape(*values.shape[:2], -1)))

    def _read_stored(self, **part: Any) -> Pixels:
        can_average = self._palette is None and self.dtype.kind in "uif"
        resampling = Resampling.average if can_average else Resampling.nearest
        with self.dataset() as dataset:
            if dataset.shape != self.stored_shape[:2]:
                raise ValueError("its tags disagree")
            # GDAL turns CMYK, YCbCr and CIELAB into RGB, and adds an alpha band that is always opaque.
            converted = "SOURCE_COLOR_SPACE" in dataset.tags(ns="IMAGE_STRUCTURE")
            bands = dataset.indexes[:3] if converted else dataset.indexes
            values = np.moveaxis(dataset.read(bands, resampling=resampling, **part), 0, -1)
            valid = _valid(dataset, values, part)
        return Pixels(values if converted else self._in_colour(values), None if valid.all() else valid)

    def _in_colour(self, values: Array) -> Array:
        """Stored samples, as [row, column, band], in grey with black at 0 or in RGB."""
        if self._palette is not None:
            colours = (self._palette.T >> (8 if self._palette.max() > 255 else 0)).astype("u1")
            return np.asarray(colours[values[..., 0].astype(int) if self._bits == 1 else values[..., 0]])
        if self._bits == 1:
            values = values.astype(bool)
        if values.dtype.kind in "bu":
            white = values.dtype.type(2**self._bits - 1)
            if self._photometric == PHOTOMETRIC.MINISWHITE:
                return np.concatenate([values[..., :1] ^ white, values[..., 1:]], axis=2)
            if self._photometric == PHOTOMETRIC.SEPARATED and values.shape[2] >= 4:
                light = values ^ white
                return np.asarray(
                    (light[..., :3] * (light[..., 3:4] / np.float32(white))).astype(light.dtype)
                )
        return values


def _valid(dataset: Any, values: Array, part: dict[str, Any]) -> Array:
    """Which pixels hold data, by the file's mask, its nodata value and its alpha band."""
    flags, valid = dataset.mask_flag_enums[0], np.ones(values.shape[:2], bool)
    has_alpha = dataset.colorinterp[-1] == ColorInterp.alpha and values.shape[2] == dataset.count
    if has_alpha:
        valid &= values[..., -1] > 0
    if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
        valid &= dataset.read_masks(1, **part) > 0
    if MaskFlags.nodata in flags:
        # A pixel is missing only if all its bands are: pure red has 0 in two of them.
        valid &= dataset.read_masks(dataset.indexes[: dataset.count - has_alpha], **part).any(axis=0)
    return valid


class _ForGdal(io.RawIOBase):
    """A view of a file with a position of its own, in which some bytes are replaced.

    An exception cannot pass through GDAL, so a failed read is noted in `failures` and gives no bytes.
    """

    def __init__(self, file: BinaryIO, replaced: dict[int, bytes], failures: list[Exception]) -> None:
        self._file, self._replaced, self._failures = file, replaced, failures
        self._position, self._size = 0, file.seek(0, io.SEEK_END)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        if self._failures or not 0 <= start < self._size:
            return b""
        try:
            self._file.seek(start)
            data = self._file.read(min(size, self._size - start))
        except (NarrowsError, OSError) as error:
            self._failures.append(error)
            return b""
        self._position += len(data)
        for offset, new in self._replaced.items():
            if start <= offset <= self._position - len(new):
                data = data[: offset - start] + new + data[offset - start + len(new) :]
        return data
