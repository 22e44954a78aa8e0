"""Image files: PNG, JPEG, TIFF and `.npy`, of any depth. A file's content decides its format."""

import hashlib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.image import Image, format_of
from narrows.formats.raster import (
    MAX_BYTES,
    TO_TILED_TIFF,
    Raster,
    check_shape,
    check_size,
    drop_single_band,
)

Source = str | PathLike[str] | bytes | Image | Array
"""A path, a file's bytes, an image that was read before, or pixels as [row, column, optionally band]."""


@dataclass(frozen=True, slots=True)
class LocalFile:
    """A file on this machine, which is refused once it has changed."""

    location: str
    size: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        return cls(str(path.absolute()), status.st_size, status.st_mtime_ns)

    def open(self) -> BinaryIO:
        try:
            file = open(self.location, "rb")  # noqa: SIM115  # The caller closes it.
        except OSError as error:
            raise NotFound(f"{self.location}: {error.strerror}; give a file that can be read") from None
        status = os.fstat(file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
            file.close()
            raise NotFound(f"{self.location}: the file has changed since it was opened; open it again")
        return file


def open_image(source: Source, name: str = "image") -> Image:
    """The image in a file, which stays on the disk: thousands of these are quick to make and to hold.

    The header is read, and a file that is cut short is refused, but no pixel is decoded.
    """
    name, found = _resolve(source, name)
    return _describe(_raster(name, found), found)


def read_image(source: Source, name: str = "image") -> Image:
    """The image that a search carries: the file as it is, once all of it is known to decode.

    A TIFF that is too large to decode at once stays on the disk, as with `open_image`. `name` stands in
    messages for a source that is not a path.
    """
    if isinstance(source, Image):
        return source
    name, found = _resolve(source, name)
    raster = _raster(name, found)
    if not raster.fits(raster.width, raster.height):
        raster.read((0, 0, 1, 1))
        return _describe(raster, found)
    image = _describe(raster, found)
    raster.read()
    if isinstance(found, LocalFile) and found.size <= MAX_BYTES:
        with found.open() as file:  # The caller may go on to overwrite or delete it.
            return replace(image, data=file.read())
    return image


def open_raster(source: Source, name: str = "image") -> Raster:
    """A reader of the image's pixels, by window."""
    return _raster(*_resolve(source, name))


def read_pixels(source: Source, name: str = "image") -> Array:
    """The values in the file, in its own type, as [row, column] or [row, column, band].

    The image is turned upright, as viewers and detectors do.
    """
    if isinstance(source, np.ndarray):
        check_shape(name, source.shape, source.dtype)
        check_size(name, source.shape[1], source.shape[0], source.nbytes, TO_TILED_TIFF)
        return drop_single_band(source)
    return open_raster(source, name).read().values


def read_band(source: Source, name: str = "image") -> np.ma.MaskedArray:
    """A raster of one band, such as a score map. Cells that are nodata, transparent or NaN are masked.

    A TIFF's scale and offset are applied, if it has them.
    """
    from narrows.formats.tiff import Tiff

    raster = open_raster(source, name)
    raster.check_size(raster.width, raster.height, "give it at a coarser scale")
    band = raster.read().masked()
    if band.ndim == 3 and band.shape[2] == 2 and raster.has_alpha:
        band = band[..., 0]
    if band.ndim != 2:
        raise InvalidInput(f"{raster.name}: it has {band.shape[2]} bands; give an image of one")
    if band.dtype.kind == "f":
        band = np.ma.MaskedArray(band.data, np.ma.getmaskarray(band) | np.isnan(band.data))
    if band.dtype.kind == "c" or not band.count():
        raise InvalidInput(f"{raster.name}: it holds no real numbers; give some")
    # A masked cell's own value could be anything, and would overflow or fail a later check.
    values = band.filled(0)
    if isinstance(raster, Tiff) and (line := raster.scale_and_offset()) != (1, 0):
        values = values * line[0] + line[1]
    return np.ma.MaskedArray(values, np.ma.getmask(band), shrink=True).shrink_mask()


def read_prior(source: Source | ArrayLike, name: str = "prior") -> ArrayLike:
    """Weights from a file of one band, or from an array. A cell that holds no data gets no weight."""
    weights = read_band(source, name) if isinstance(source, str | PathLike | bytes | Image) else source
    return weights.filled(0) if isinstance(weights, np.ma.MaskedArray) else weights


def _resolve(source: Source, name: str) -> tuple[str, bytes | LocalFile | Image]:
    """A source's name for messages, and where its file is."""
    if isinstance(source, bytes | Image):
        return name, source
    if isinstance(source, np.ndarray):
        np.save(file := io.BytesIO(), np.asarray(read_pixels(source, name)))
        return name, file.getvalue()
    if not isinstance(source, str | PathLike):
        raise InvalidInput(f"{name}: {type(source).__name__} is not a file; give a path, bytes or an array")
    path = Path(source)
    try:
        if path.is_file():
            return path.name, LocalFile.at(path)
        with path.open("rb") as pipe:  # It can be read only once.
            return path.name, pipe.read(MAX_BYTES)
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}; give a file that can be read") from None


def _opener(source: bytes | LocalFile | Image) -> Callable[[], BinaryIO]:
    return partial(io.BytesIO, source) if isinstance(source, bytes) else source.open


def _raster(name: str, source: bytes | LocalFile | Image) -> Raster:
    open_file = _opener(source)
    with open_file() as file:
        start = file.read(8)
    if (kind := format_of(start)) is None:
        fault = "this is not a PNG, JPEG, TIFF or .npy file" if start else "the file is empty"
        raise InvalidInput(f"{name}: {fault}; give an image in one of those four formats")
    if kind == "TIFF":
        from narrows.formats.tiff import Tiff  # GDAL takes a while to load.

        return Tiff(name, open_file)
    from narrows.formats.decoders import Jpeg, Npy, Png

    readers: dict[str, type[Raster]] = {"PNG": Png, "JPEG": Jpeg, ".npy": Npy}
    return readers[kind](name, open_file)


def _describe(raster: Raster, source: bytes | LocalFile | Image) -> Image:
    raster.verify()
    if isinstance(source, bytes):
        return Image.of(source, raster.width, raster.height)
    if isinstance(source, Image):
        return replace(source, width=raster.width, height=raster.height)
    with source.open() as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return Image(digest, raster.width, raster.height, file=source)
