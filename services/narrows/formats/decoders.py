"""The image formats that are always decoded whole: PNG, JPEG and NumPy's `.npy`."""

import io
import math
import struct
from typing import BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from narrows.formats.raster import ORIENTATION_TAG, Orientation, Pixels, Raster

_PNG_DEPTH_BYTE = 24
_PNG_SIGNATURE_BYTES = 8
_JPEG_END = b"\xff\xd9"
_JPEG_SCAN = 0xDA
_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)
"""The markers that start a baseline, an extended and a progressive frame."""
_JPEG_MARGIN = 8
"""The rows below a rectangle that its colour and its resampling may draw on."""
_STRIP_ROWS = 256


class Png(Raster):
    format = "PNG"

    def _read_header(self, file: BinaryIO) -> None:
        header = PngImageFile(file)
        bands = 4 if header.mode == "P" else len(header.getbands())
        file.seek(_PNG_DEPTH_BYTE)
        self.stored_shape = header.height, header.width, bands
        self.dtype = np.dtype("u2" if file.read(1) == b"\x10" else "u1")
        self.has_alpha = header.has_transparency_data
        self.orientation = Orientation.of(_png_exif(file).get(ORIENTATION_TAG))

    def _check_complete(self, file: BinaryIO) -> None:
        PngImageFile(file).verify()

    def _decode(self) -> Pixels:
        import imagecodecs  # Pillow keeps only 8 bits of a colour PNG's 16.

        with self.open_file() as file:
            data = file.read()
        self._check_complete(io.BytesIO(data))
        values = np.asarray(imagecodecs.png_decode(data))
        opaque = values.shape[2:] not in ((2,), (4,)) or values[..., -1].all()
        return Pixels(values, None if opaque else values[..., -1] > 0)


def _png_exif(file: BinaryIO) -> PIL.Image.Exif:
    """The eXIf chunk may come after the pixels, and Pillow would decode them to get there."""
    exif = PIL.Image.Exif()
    file.seek(_PNG_SIGNATURE_BYTES)
    while True:
        length, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"eXIf":
            exif.load(file.read(min(length, 1 << 20)))
        if kind in (b"eXIf", b"IEND"):
            return exif
        file.seek(length + 4, io.SEEK_CUR)


class Jpeg(Raster):
    format = "JPEG"

    def _read_header(self, file: BinaryIO) -> None:
        header = JpegImageFile(file)
        self._pixels_start = file.tell()
        self.stored_shape, self.dtype = (header.height, header.width, len(header.getbands())), np.dtype("u1")
        self.orientation = Orientation.of(header.getexif().get(ORIENTATION_TAG))

    def _check_complete(self, file: BinaryIO) -> None:
        file.seek(self._pixels_start)  # A thumbnail in the header has an end marker of its own.
        rest = file.read()
        if not rest.endswith(_JPEG_END) and _JPEG_END not in rest:
            self._decode()

    def _decode(self) -> Pixels:
        with self.open_file() as file:
            picture = JpegImageFile(io.BytesIO(file.read()))
        mode = "L" if picture.mode == "L" else "RGB"
        values = np.empty((picture.height, picture.width, len(mode)), np.uint8)
        for top in range(0, picture.height, _STRIP_ROWS):  # All at once, Pillow would make two more copies.
            strip = picture.crop((0, top, picture.width, min(top + _STRIP_ROWS, picture.height)))
            values[top : top + _STRIP_ROWS] = np.atleast_3d(np.asarray(strip.convert(mode)))
        return Pixels(values)

    def scaled(self, corners: ArrayLike, size: tuple[int, int], resampling: int) -> PIL.Image.Image:
        """The rectangle between two corners, as a picture of this width and height.

        It takes about half the time of decoding the image: the rows below the rectangle are not decoded, and
        the rest only as finely as is needed.
        """
        (left, top), (right, bottom) = np.sort(self.stored(corners), axis=0).tolist()
        width, height = size[:: -1 if self.orientation.transpose else 1]
        scale = max(width / (right - left), height / (bottom - top))
        rows = min(self.stored_shape[0], math.ceil(bottom + _JPEG_MARGIN / min(scale, 1)))
        with self.decoding(), self.open_file() as file:
            picture = JpegImageFile(io.BytesIO(_with_height(file.read(), rows)))
            drafted = picture.draft(None, (math.ceil(picture.width * scale), math.ceil(rows * scale)))
            step = self.stored_shape[1] / drafted[1][2] if drafted else 1
            part = picture.resize(
                (width, height), resampling, (left / step, top / step, right / step, bottom / step)
            )
        return PIL.Image.fromarray(
            self.orientation.upright(np.asarray(part.convert("L" if part.mode == "L" else "RGB")))
        )


def _with_height(jpeg: bytes, rows: int) -> bytes:
    """The same file with a frame header that claims fewer rows, after which a decoder stops."""
    at = 2
    while jpeg[at] == 0xFF and jpeg[at + 1] not in (0xFF, _JPEG_SCAN, *_JPEG_FRAMES):
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    if jpeg[at] != 0xFF or jpeg[at + 1] not in _JPEG_FRAMES:  # It is padded, or of a rare kind.
        return jpeg
    return b"".join((jpeg[: at + 5], rows.to_bytes(2), jpeg[at + 7 :]))


class Npy(Raster):
    format = ".npy"

    def _read_header(self, file: BinaryIO) -> None:
        first = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        self.stored_shape, self._by_columns, self.dtype = read_header(file)
        self._pixels_start = file.tell()

    def _check_complete(self, file: BinaryIO) -> None:
        if (
            file.seek(0, io.SEEK_END) - self._pixels_start
            < math.prod(self.stored_shape) * self.dtype.itemsize
        ):
            raise EOFError("pixels are missing")

    def _decode(self) -> Pixels:
        with self.open_file() as file:
            values = np.frombuffer(file.read(), self.dtype, math.prod(self.stored_shape), self._pixels_start)
        return Pixels(values.reshape(self.stored_shape, order="F" if self._by_columns else "C"))
