"""Image files as cameras, GIS programs and NumPy save them, and as they get damaged."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from narrows import InvalidInput, Scene, read_image
from narrows.formats.images import read_pixels
from narrows.formats.pictures import Picture, for_display

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 4096, (50, 70), np.uint16)
COLOUR = RANDOM.integers(0, 4096, (50, 70, 3), np.uint16)
BYTES = (COLOUR // 16).astype(np.uint8)


def saved(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def pillow(picture, kind, **options):
    return saved(lambda file: picture.save(file, kind, **options))


PALETTE = PIL.Image.fromarray(BYTES).quantize(16)
FILES = {
    "png": (pillow(PIL.Image.fromarray(BYTES), "png"), BYTES),
    "png, 16-bit grey": (pillow(PIL.Image.fromarray(GREY), "png"), GREY),
    "png, 16-bit colour": (bytes(imagecodecs.png_encode(COLOUR)), COLOUR),
    "png, palette": (pillow(PALETTE, "png"), np.asarray(PALETTE.convert("RGB"))),
    "tiff, lzw": (pillow(PIL.Image.fromarray(GREY), "tiff", compression="tiff_lzw"), GREY),
    "tiff, palette": (pillow(PALETTE, "tiff"), np.asarray(PALETTE.convert("RGB"))),
    "tiff, big-endian tiles": (saved(tifffile.imwrite, COLOUR, byteorder=">", tile=(16, 16)), COLOUR),
    "tiff, planes": (
        saved(tifffile.imwrite, COLOUR.transpose(2, 0, 1), planarconfig="separate", photometric="rgb"),
        COLOUR,
    ),
    "tiff, floats": (saved(tifffile.imwrite, GREY / 7, bigtiff=True, compression="zlib"), GREY / 7),
    "tiff, white is zero": (saved(tifffile.imwrite, ~GREY, photometric="miniswhite"), GREY),
    "npy": (saved(np.save, COLOUR), COLOUR),
    "npy, by columns": (saved(np.save, np.asfortranarray(GREY)), GREY),
    "npy, one band": (saved(np.save, GREY[..., None]), GREY),
}
JPEG = pillow(PIL.Image.fromarray(BYTES), "jpeg")


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_its_values_exactly_whatever_the_file_is_called(kind, tmp_path):
    data, expected = FILES[kind]
    (path := tmp_path / "image.dat").write_bytes(data)
    np.testing.assert_array_equal(read_pixels(path), expected)
    assert Scene.read(path) == Scene.read(data)
    assert Scene.read(path).bounds == ((0, 70), (0, 50))
    assert PIL.Image.open(io.BytesIO(Picture(data).crop(size=140))).size == (140, 100)


def test_a_jpeg_is_turned_upright():
    pixels = np.zeros((40, 80), np.uint8)
    pixels[:16, :16] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    upright = read_pixels(pillow(PIL.Image.fromarray(pixels), "jpeg", exif=exif))
    np.testing.assert_allclose(upright, np.rot90(pixels, -1), atol=8)


@pytest.mark.parametrize("kind", [*FILES, "jpeg"])
@pytest.mark.parametrize("share", [0.02, 0.6])
def test_a_file_that_is_cut_short_is_refused(kind, share):
    data = JPEG if kind == "jpeg" else FILES[kind][0]
    with pytest.raises(InvalidInput, match=r"^ship\.x: .*corrupt or cut short"):
        read_image(data[: max(12, int(len(data) * share))], "ship.x")


def png_header(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(b"")) + chunk(b"IEND")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (png_header(100_000, 90_000), "100,000 x 90,000 pixels is too large"),
        (np.broadcast_to(0.0, (10_000, 10_000)), "800,000,000 bytes, which is too large"),
        (b"", "empty"),
        (b"GIF89a", "not a PNG, JPEG, TIFF or .npy"),
        (saved(np.save, np.array([[{}]])), "object values"),
        (saved(np.save, np.zeros((3, 50, 70))), "put the bands last"),
        (np.zeros(9), "its shape is"),
        ("no such file.png", "No such file"),
        (7, "not a file"),
    ],
    ids=range(9),
)
def test_what_is_no_image_or_too_large_is_refused_with_its_cause(source, cause):
    with pytest.raises(InvalidInput, match=cause):
        Scene.read(source)


def test_a_deep_image_is_stretched_past_its_margins_and_hot_pixels():
    pixels = RANDOM.uniform(1000, 1200, (200, 200))
    pixels[:, :80], pixels[5, 100], pixels[6, 100] = -9999, 65535, np.nan
    shown = for_display(pixels)
    assert 65 < shown[:, 80:].std() < 80
    assert (shown[0, 0], shown[5, 100], shown[6, 100]) == (0, 255, 0)


def test_one_mark_on_a_flat_ground_is_seen():
    pixels = np.full((1200, 1200), 300, np.uint16)
    assert not for_display(pixels).any()
    pixels[601, 701] = 400
    assert np.argwhere(for_display(pixels) == 255).tolist() == [[601, 701]]


@pytest.mark.parametrize("size", [20, 100, 800])
def test_a_crop_shows_its_box_at_any_scale(size):
    pixels = np.zeros((2101, 3003), np.uint8)
    pixels[1000:1200, 2000:2200] = 255
    view = np.asarray(Picture(pixels).view(((1800, 2200), (1000, 1400)), size))
    quarters = view.reshape(2, size // 2, 2, size // 2).mean(axis=(1, 3))
    np.testing.assert_allclose(quarters, [[0, 255], [0, 0]], atol=12)
