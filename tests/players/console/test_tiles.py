"""Pyramids, against halving the whole image, and their cache."""

import asyncio
import io
import math

import numpy as np
import PIL.Image
import pytest

from narrows import connect_async
from narrows.engine.errors import InvalidInput, NotFound
from narrows.formats.images import open_raster
from narrows.formats.pictures import Picture, view_once
from narrows.players.console import limits
from narrows.players.console.pyramid import TILE, Pyramid
from narrows.players.console.tiles import Tiles


def npy(pixels):
    file = io.BytesIO()
    np.save(file, pixels)
    return file.getvalue()


@pytest.mark.parametrize("shape", [(1, 1), (512, 512, 3), (3, 513), (1031, 1537, 3), (2049, 5)])
def test_tiles_join_into_each_level(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    pyramid, full, level = Pyramid(npy(pixels)), PIL.Image.fromarray(pixels), 0
    assert (pyramid.height, pyramid.width) == shape[:2]
    while True:
        expected = full.reduce(2**level)
        columns, rows = (range(math.ceil(side / TILE)) for side in expected.size)
        tiles = [[PIL.Image.open(io.BytesIO(pyramid.tile(level, x, y))) for x in columns] for y in rows]
        error = np.abs(np.vstack([np.hstack(row) for row in tiles]).astype(int) - expected)
        assert error[:-1, :-1].max(initial=0) <= (level > 1)  # Coarse levels are rounded twice.
        if max(expected.size) <= TILE:
            break
        level += 1
    with pytest.raises(NotFound):
        pyramid.tile(level + 1, 0, 0)


@pytest.mark.parametrize(
    "box", [None, ((500, 530), (1000.5, 1031)), ((100, 1537), (600, 1031)), ((-9, 2), (0, 1))]
)
def test_a_view_from_tiles_is_the_view_from_pixels(box, monkeypatch):
    monkeypatch.setattr("narrows.players.console.pyramid._DECODED_BYTES", 0)
    rows, columns = np.mgrid[:1031, :1537]
    data = npy((128 + 120 * np.sin(rows / 30) * np.cos(columns / 40)).astype(np.uint8))
    ours, plain = (np.asarray(kind(data).view(box, 300), int) for kind in (Pyramid, Picture))
    assert np.abs(ours - plain).max() <= 6


def photograph(orientation=1, mode="RGB", **saving):
    rows, columns = np.mgrid[:677, :1201]
    bands = np.sin(rows / 30) * np.cos(columns / 40), rows / 340 - 1, columns / 601 - 1
    (exif := PIL.Image.Exif())[274] = orientation
    picture = PIL.Image.fromarray((128 + 120 * np.dstack(bands)).astype(np.uint8)).convert(mode)
    picture.save(file := io.BytesIO(), "jpeg", exif=exif, quality=95, **saving)
    return file.getvalue()


@pytest.mark.parametrize(
    "saving",
    [
        *({"orientation": tag} for tag in range(1, 9)),
        {"mode": "L"},
        {"mode": "CMYK"},
        {"progressive": True},
        {"restart_marker_rows": 1},
    ],
    ids=str,
)
def test_a_crop_that_is_decoded_in_part_is_the_crop_of_the_whole(saving):
    data = photograph(**saving)
    whole = Picture(data)
    for box in (whole.whole, ((100, 431.5), (50, 207)), ((600, 2000), (600, 2000)), ((-9, 2), (0, 1))):
        for size in (60, 140, 400):
            ours, plain = view_once(open_raster(data), box, size), whole.view(box, size)
            assert (ours.size, ours.mode) == (plain.size, plain.mode)
            assert np.abs(np.asarray(ours, int) - plain).max() <= 12


async def test_a_photograph_is_kept_only_if_it_is_cropped_again(serve):
    async with connect_async(serve("fusion").address) as client:
        tiles, digest = Tiles(client), await client.put_blob(data := photograph())
        for side, kept in ((100, False), (100, False), (200, True)):
            crop = await tiles.crop(digest, ((0, side), (0, side / 2)), 50)
            assert (PIL.Image.open(io.BytesIO(crop.data)).size, digest in tiles._open) == ((50, 25), kept)
        with pytest.raises(InvalidInput, match="corrupt or cut short"):
            await tiles.crop(await client.put_blob(data[:2000]), ((0, 600), (0, 600)), 50)


@pytest.mark.parametrize("most_bytes", [1000, 1 << 20])
async def test_a_photograph_that_is_expected_gives_the_same_crop(serve, monkeypatch, most_bytes):
    monkeypatch.setattr("narrows.players.console.tiles._PHOTOGRAPH_BYTES", most_bytes)
    async with connect_async(serve("fusion").address) as client:
        digest, box = await client.put_blob(photograph()), ((0, 300), (400, 600))
        (tiles := Tiles(client)).expect(digest)
        assert await tiles.crop(digest, box, 50) == await Tiles(client).crop(digest, box, 50)
        tiles.expect(missing := "0" * 64)
        with pytest.raises(NotFound):
            await tiles.crop(missing, box, 50)


def test_one_bright_pixel_survives_in_a_large_sixteen_bit_image():
    pixels = np.random.default_rng(0).integers(1000, 1100, (2100, 2100), np.uint16)
    pixels[:, :1000] += 800
    pixels[700, 1500] = 40_000
    tile = np.asarray(PIL.Image.open(io.BytesIO(Pyramid(npy(pixels)).tile(0, 2, 1))))
    assert np.argwhere(tile > 200).tolist() == [[700 - TILE, 1500 - 2 * TILE]]


async def test_an_image_is_decoded_once_and_the_oldest_is_let_go(serve, monkeypatch):
    async with connect_async(serve("fusion").address) as client:
        a, b, c = [await client.put_blob(npy(np.full((8, 8), shade, np.uint8))) for shade in range(3)]
        monkeypatch.setattr(limits, "TILE_CACHE_BYTES", 2 * Pyramid(np.zeros((8, 8), np.uint8)).nbytes)
        tiles = Tiles(client)
        first, again = await asyncio.gather(tiles.get(a), tiles.get(a))
        second = await tiles.get(b)
        assert first is again is await tiles.get(a)
        await tiles.get(c)
        assert await tiles.get(a) is first and await tiles.get(b) is not second
        with pytest.raises(InvalidInput, match="not a PNG"):
            await tiles.get(await client.put_blob(b"junk"))
