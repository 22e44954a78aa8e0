"""Image files: PNG, JPEG, TIFF and `.npy`, of any depth. What a file is goes by its content."""

import io
import math
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image

MAX_PIXELS = 150_000_000
MAX_BYTES = 600_000_000
"""Of the file, and of its pixels once they are decoded."""
MAX_BANDS = 32
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
"""How one begins."""

Source = str | PathLike[str] | bytes | Image | Array
"""A path, a file's bytes, an image that was read before, or pixels as [row, column, optionally band]."""


def read_image(source: Source, name: str = "image") -> Image:
    """The image that a search carries: the file as it is, once all of it is known to decode.

    `name` stands in messages for a source that is not a path.
    """
    if isinstance(source, Image):
        return source
    if isinstance(source, np.ndarray):
        pixels, file = read_pixels(source, name), io.BytesIO()
        np.save(file, pixels)
        data = file.getvalue()
    else:
        name, data = read_file(source, name)
        pixels = read_pixels(data, name)
    return Image.of(data, pixels.shape[1], pixels.shape[0])


def scene_arguments(image: Image, tolerance: ArrayLike | None) -> tuple[ArrayLike, ArrayLike]:
    """The bounds and the tolerance of a scene in an image's pixels."""
    usual = max(2.0, image.width / 100, image.height / 100)
    return [(0, image.width), (0, image.height)], usual if tolerance is None else tolerance


def read_pixels(source: Source, name: str = "image") -> Array:
    """The values in the file, in its own type, as [row, column] or [row, column, band].

    A JPEG is turned upright, as viewers and detectors do. A TIFF of several pages gives its first.
    """
    if isinstance(source, np.ndarray):
        _check(name, source.shape, source.dtype)
        return _bands_last(source)
    name, data = read_file(source, name)
    for signatures, kind, decode in _KINDS:
        if data.startswith(signatures):
            try:
                return _bands_last(decode(name, data))
            except InvalidInput:
                raise
            except Exception as error:  # Each decoder fails on damage in ways of its own.
                raise InvalidInput(
                    f"{name}: this {kind} file is corrupt or cut short ({error}); save or copy it again"
                ) from error
    fault = "this is not a PNG, JPEG, TIFF or .npy file" if data else "the file is empty"
    raise InvalidInput(f"{name}: {fault}; give an image in one of those four formats")


def read_file(source: str | PathLike[str] | bytes | Image, name: str = "image") -> tuple[str, bytes]:
    """A file's name for messages, and its bytes."""
    if isinstance(source, Image):
        if source.data is None:
            raise InvalidInput(f"{name}: its bytes are still on the server; download it first")
        return name, source.data
    if isinstance(source, bytes):
        _check_bytes(name, "the file is", len(source))
        return name, source
    if not isinstance(source, str | PathLike):
        raise InvalidInput(f"{name}: {type(source).__name__} is not a file; give a path, bytes or an array")
    path = Path(source)
    try:
        _check_bytes(path.name, "the file is", path.stat().st_size)
        with path.open("rb") as file:
            return read_file(
                file.read(path.stat().st_size or MAX_BYTES + 1), path.name
            )  # A pipe has no size.
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}; give a file that can be read") from None


def _png(name: str, data: bytes) -> Array:
    import imagecodecs  # Pillow keeps only 8 bits of a colour PNG's 16.
    from PIL.PngImagePlugin import PngImageFile

    header = PngImageFile(io.BytesIO(data))
    bands = 4 if header.mode == "P" else len(header.getbands())
    _check(name, (header.height, header.width, bands), np.dtype("u2" if data[24] == 16 else "u1"))
    header.verify()
    return np.asarray(imagecodecs.png_decode(data))


def _jpeg(name: str, data: bytes) -> Array:
    from PIL import ImageOps
    from PIL.JpegImagePlugin import JpegImageFile

    picture = JpegImageFile(io.BytesIO(data))
    _check(name, (picture.height, picture.width, len(picture.getbands())), np.dtype("u1"))
    ImageOps.exif_transpose(picture, in_place=True)
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def _tiff(name: str, data: bytes) -> Array:
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(data)) as file:
        page = file.pages.first
        if page.dtype is None:
            raise ValueError("its depth is unknown")
        _check(name, (page.imagelength, page.imagewidth, page.samplesperpixel), page.dtype)
        if page.imagedepth > 1:
            raise InvalidInput(f"{name}: this TIFF is a volume; give one plane of it")
        ends = list(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
        if len(ends) < math.prod(page.chunked) or max(ends) > len(data):  # They would be read as black.
            raise EOFError("pixels are missing")
        pixels: Array = page.asarray().reshape(page.shape)
        if page.axes[0] == "S":
            pixels = np.moveaxis(pixels, 0, -1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            _check(name, (*pixels.shape, 3), np.dtype("u1"))
            return np.asarray(
                (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype("u1")[pixels]
            )
        if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
            pixels = pixels ^ pixels.dtype.type(2**page.bitspersample - 1)
        return pixels


def _npy(name: str, data: bytes) -> Array:
    file = io.BytesIO(data)
    first = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    _check(name, shape, dtype)
    return np.frombuffer(data, dtype, math.prod(shape), file.tell()).reshape(
        shape, order="F" if fortran else "C"
    )


_KINDS: tuple[tuple[tuple[bytes, ...], str, Callable[[str, bytes], Array]], ...] = (
    ((b"\x89PNG",), "PNG", _png),
    ((b"\xff\xd8\xff",), "JPEG", _jpeg),
    (TIFF, "TIFF", _tiff),
    ((b"\x93NUMPY",), ".npy", _npy),
)


def _bands_first(shape: tuple[int, ...]) -> bool:
    """As PyTorch and GDAL hold them."""
    return len(shape) == 3 and shape[0] <= MAX_BANDS < shape[2]


def _bands_last(pixels: Array) -> Array:
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _check(name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse from the header alone, before anything is decoded."""
    if dtype.kind not in "buifc":
        raise InvalidInput(f"{name}: it holds {dtype} values; give numbers")
    if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape[2:]) > MAX_BANDS:
        remedy = f"give rows by columns, or rows by columns by at most {MAX_BANDS} bands"
        if _bands_first(shape):
            remedy = "put the bands last, with numpy.moveaxis(pixels, 0, -1)"
        raise InvalidInput(f"{name}: its shape is {shape}; {remedy}")
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InvalidInput(
            f"{name}: {shape[1]:,} x {shape[0]:,} pixels is too large; the limit is {MAX_PIXELS:,} pixels, "
            "so cut it into tiles"
        )
    _check_bytes(name, "its pixels take", math.prod(shape) * dtype.itemsize)


def _check_bytes(name: str, subject: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(
            f"{name}: {subject} {size:,} bytes, which is too large; the limit is {MAX_BYTES:,}, "
            "so cut it into tiles"
        )
