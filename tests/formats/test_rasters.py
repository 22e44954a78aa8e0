"""Orientation, colour, nodata and masks, and windows of large TIFFs against reading them whole."""

import io
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
import tifffile

from narrows import InvalidInput, NotFound, Player, Scene, ScoreMap, Search, Unavailable, read_image
from narrows.formats import pictures
from narrows.formats.images import open_image, open_raster, read_band, read_pixels, read_prior
from narrows.formats.pictures import Picture
from narrows.formats.remote_file import RemoteFile
from tests.formats.test_images import BYTES, FILES, JPEG, pillow, saved

INPUTS = Path(__file__).with_name("rasters")
RED = np.full((48, 64, 3), (200, 30, 30), np.uint8)


def gdal(pixels, driver="GTiff", mask=None, edit=None, **options):
    """A file as GDAL writes it."""
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    shape = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    with rasterio.MemoryFile() as file:
        with file.open(driver=driver, **shape, **options) as dataset:
            dataset.write(bands)
            if mask is not None:
                dataset.write_mask(mask)
            if edit:
                edit(dataset)
        return file.read()


def exif(orientation):
    tags = PIL.Image.Exif()
    tags[274] = orientation
    return tags


def with_exif_last(png, orientation):
    chunk = b"eXIf" + exif(orientation).tobytes().removeprefix(b"Exif\0\0")
    return (
        png[:-12]
        + struct.pack(">I", len(chunk) - 4)
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + png[-12:]
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright_in_every_format(orientation):
    stored, tag = PIL.Image.fromarray(BYTES), [(274, "H", 1, orientation)]
    png = pillow(stored, "png", exif=exif(orientation))
    upright = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(png))))
    ink = np.dstack([~BYTES, np.zeros_like(BYTES[..., 0])])
    for data in (
        png,
        with_exif_last(pillow(stored, "png"), orientation),
        saved(tifffile.imwrite, BYTES, extratags=tag, tile=(16, 16), byteorder=">"),
        saved(tifffile.imwrite, BYTES, extratags=tag, compression="png"),
        saved(tifffile.imwrite, ink, extratags=tag, photometric="separated", rowsperstrip=8),
    ):
        image, raster = open_image(data), open_raster(data)
        assert (image.height, image.width) == upright.shape[:2]
        np.testing.assert_array_equal(read_pixels(data), upright)
        np.testing.assert_array_equal(raster.read((3, 5, 40, 31)).values, upright[5:31, 3:40])
        ((x, y),) = raster.stored([(3.5, 5.5)]).astype(int)
        np.testing.assert_array_equal(BYTES[y, x], upright[5, 3])


COLOURS = {
    "cmyk": lambda: pillow(PIL.Image.fromarray(RED).convert("CMYK"), "tiff"),
    "cmyk jpeg": lambda: pillow(PIL.Image.fromarray(RED).convert("CMYK"), "jpeg"),
    "ycbcr": lambda: pillow(PIL.Image.fromarray(RED).convert("YCbCr"), "tiff"),
    "ycbcr jpeg": lambda: gdal(RED, compress="jpeg", photometric="ycbcr", tiled=True),
    "jpeg by band": lambda: gdal(RED, compress="jpeg", interleave="band"),
    "lzw by band": lambda: gdal(RED, compress="lzw", interleave="band", predictor=2),
    "webp cog": lambda: gdal(RED, "COG", compress="webp", quality=100),
    "jpeg 2000": lambda: saved(tifffile.imwrite, RED, compression="jpeg2000"),
}


@pytest.mark.parametrize("kind", COLOURS)
def test_red_is_red_however_it_is_stored(kind):
    np.testing.assert_allclose(read_pixels(COLOURS[kind]()), RED, atol=4)


def test_cmyk_of_either_depth_is_red():
    assert Picture(INPUTS / "cmyk.tif").view(size=1).getpixel((0, 0)) == (255, 0, 0)
    ink = np.full((4, 4, 4), (0, 65535, 65535, 32768), np.uint16)
    assert read_pixels(saved(tifffile.imwrite, ink, photometric="separated"))[0, 0].tolist() == [32767, 0, 0]


@pytest.mark.parametrize("name", ["nodata-255", "nodata-float-min", "nan-control"])
def test_a_margin_of_nodata_is_neither_a_score_nor_a_prior(name):
    path, image = INPUTS / f"scores-{name}.tif", np.zeros((600, 800), np.uint8)
    search = Search(Scene.read(image), [Player("ana")])
    search.add_evidence(look := ScoreMap(read_band(path)))
    assert not look.looked[0, 0]
    np.testing.assert_allclose(search.estimate.best, (705, 305), atol=12)
    scene = Scene.read(image, prior=read_prior(path))
    assert scene.prior[0, 0] == 0
    np.testing.assert_allclose(Search(scene, [Player("ana")]).estimate.best, (705, 305), atol=12)


SEEN = np.tile(np.arange(64) >= 20, (48, 1))
SHADES = np.random.default_rng(0).integers(1, 200, (48, 64), np.uint8)
WITH_ALPHA = np.dstack([SHADES, SEEN * np.uint8(255)])
MASKED = {
    "nodata": lambda: gdal(SHADES * SEEN, nodata=0),
    "negative nodata": lambda: gdal(np.where(SEEN, SHADES.astype("i2"), -9999), nodata=-9999),
    "nan": lambda: gdal(np.where(SEEN, SHADES, np.nan), nodata=np.nan),
    "mask": lambda: gdal(SHADES, mask=SEEN),
    "alpha": lambda: gdal(WITH_ALPHA, alpha="yes"),
    "png alpha": lambda: pillow(PIL.Image.fromarray(WITH_ALPHA), "png"),
    "png transparent shade": lambda: pillow(PIL.Image.fromarray(SHADES * SEEN), "png", transparency=0),
}


@pytest.mark.parametrize("kind", MASKED)
def test_every_way_of_marking_missing_pixels_is_honoured(kind):
    band = read_band(data := MASKED[kind]())
    np.testing.assert_array_equal(band.mask, ~SEEN)
    np.testing.assert_array_equal(band.compressed(), SHADES[SEEN])
    shown = np.asarray(Picture(data).view(size=64))
    assert not shown[~SEEN].any() and shown[SEEN].std() > 50


def test_a_pixel_is_missing_only_if_all_its_bands_are():
    assert open_raster(gdal(RED * np.uint8([1, 0, 0]), nodata=0)).read().valid is None


def test_a_band_is_scaled_as_its_file_says_and_several_are_refused():
    def scale(dataset):
        dataset.scales, dataset.offsets = [0.01], [-1]

    np.testing.assert_allclose(read_band(gdal(SHADES, edit=scale)), SHADES / 100 - 1, atol=1e-9)
    for data, cause in ((gdal(RED), "3 bands"), (gdal(SHADES * 0, nodata=0), "no real numbers")):
        with pytest.raises(InvalidInput, match=cause):
            read_band(data)


def served(data, log):
    def fetch(offset, length):
        log.append(length)
        return data[offset : offset + length], len(data)

    return replace(open_image(data), data=None, file=RemoteFile(fetch))


@pytest.mark.parametrize("options", [{"driver": "COG", "resampling": "average"}, {"tiled": True}, {}])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_view_by_window_is_the_view_of_the_whole(options, dtype, monkeypatch):
    rows, columns = np.mgrid[:2100, :2301]
    pixels = (128 + 120 * np.sin(rows / 70) * np.cos(columns / 90)).astype(dtype)
    pixels[:, :200] = 255
    whole = Picture(data := gdal(pixels, nodata=255, **options))
    monkeypatch.setattr(pictures, "_WHOLE_PIXELS", 0)
    by_window = Picture(served(data, []))
    for box in (None, ((500, 530), (1000.5, 1031)), ((100, 700), (1600, 2100)), ((-9, 2), (0, 1))):
        views = [np.asarray(picture.view(box, 300), int) for picture in (whole, by_window)]
        assert np.abs(views[0] - views[1]).mean() < 4


def sparse(path, side):
    """A large file of which one tile is written."""
    options = {"tiled": True, "sparse_ok": True, "bigtiff": "yes", "blockxsize": 1024, "blockysize": 1024}
    with rasterio.open(path, "w", "GTiff", side, side, 1, dtype="uint8", **options) as dataset:
        dataset.write(SHADES, 1, window=((30_000, 30_048), (20_000, 20_064)))
    return path


def test_a_tiff_too_large_to_decode_is_a_scene_and_is_read_by_window(tmp_path):
    scene = Scene.read(path := sparse(tmp_path / "large.tif", 40_000))
    assert (scene.ceiling, scene.image.data) == ((40_000, 40_000), None)
    np.testing.assert_array_equal(Picture(scene.image).view(((20_000, 20_064), (30_000, 30_048)), 64), SHADES)
    with pytest.raises(InvalidInput, match="a window at a time"):
        read_pixels(path)
    with pytest.raises(InvalidInput, match="needs overviews"):
        Scene.read(sparse(path, 50_000))


def test_a_window_fetches_little_of_the_file_and_a_failure_to_fetch_is_not_called_damage():
    data, log = gdal(np.random.default_rng(0).integers(0, 256, (4000, 4000), np.uint8), tiled=True), []
    raster = open_raster(served(data, log))
    raster.read((2000, 2000, 2200, 2200))
    assert sum(log) < len(data) / 8

    def down(offset, length):
        if offset:
            raise Unavailable("blob store: down")
        return data[:length], len(data)

    with pytest.raises(Unavailable, match="blob store: down"):
        open_raster(replace(open_image(data), data=None, file=RemoteFile(down))).read((0, 3000, 9, 3009))


def test_a_tiff_that_names_another_file_for_its_overviews_is_refused(tmp_path):
    (other := tmp_path / "other.tif").write_bytes(gdal(np.full((24, 32), 255, np.uint8)))
    data = gdal(SHADES, edit=lambda dataset: dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(other)))
    with pytest.raises(InvalidInput, match="another file"):
        open_raster(data).read(level=1)


def test_an_opened_image_holds_no_bytes_and_notices_a_change_and_a_read_one_needs_no_file(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(JPEG)
    opened, read = open_image(path), read_image(path)
    assert opened == read == read_image(JPEG) and opened.data is None
    path.write_bytes(JPEG + b"\0")
    with pytest.raises(NotFound, match=r"a\.jpg: the file has changed"):
        read_pixels(opened)
    assert read_pixels(read).shape == BYTES.shape


@pytest.mark.parametrize("data", [JPEG, *(data for data, _ in FILES.values())], ids=["jpeg", *FILES])
def test_opening_refuses_a_file_that_is_cut_short(data):
    with pytest.raises(InvalidInput, match="cut short"):
        open_image(data[: len(data) * 3 // 4])


def damage(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        # Headers and tags are at either end.
        place = int(
            random.choice([random.integers(4, 300), -random.integers(1, 300), random.integers(len(data))])
        )
        place = place % len(data)
        match random.integers(4):
            case 0:
                data[place] ^= 1 << int(random.integers(8))
            case 1:
                data[place] = random.choice([0, 1, 127, 255])
            case 2:
                data[place : place + 4] = random.bytes(4)
            case 3:
                del data[place : place + int(random.integers(1, 40))]
    return bytes(data)


def fuzz(seed, rounds):
    random = np.random.default_rng(seed)
    turned = [pillow(PIL.Image.fromarray(BYTES), kind, exif=exif(6)) for kind in ("png", "jpeg", "tiff")]
    made = [make() for make in (*COLOURS.values(), *MASKED.values())]
    refused = 0
    for data in (*turned, *made, *(data for data, _ in FILES.values())):
        for _ in range(rounds):
            damaged = damage(data, random)
            try:
                image, picture = read_image(damaged), Picture(damaged)
                assert (picture.width, picture.height) == (image.width, image.height)
                assert read_pixels(damaged).shape[:2] == (image.height, image.width)
                picture.crop(size=16)
                with suppress(InvalidInput):
                    read_band(damaged)
            except InvalidInput as error:
                assert str(error).startswith("image: ")
                refused += 1
    return refused


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_raise_only_invalid_input():
    assert fuzz(seed=0, rounds=12) > 100
