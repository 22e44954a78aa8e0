"""Pyramids, against halving the whole image, and their cache."""

import asyncio
import io
import math

import numpy as np
import PIL.Image
import pytest

from narrows.engine.errors import InvalidInput, NotFound
from narrows.formats.pictures import Picture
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
    pyramid, expected, level, seen = Pyramid(npy(pixels)), PIL.Image.fromarray(pixels), 0, 0
    assert (pyramid.height, pyramid.width) == shape[:2]
    while True:
        columns, rows = (range(math.ceil(side / TILE)) for side in expected.size)
        tiles = [[PIL.Image.open(io.BytesIO(pyramid.tile(level, x, y))) for x in columns] for y in rows]
        assert np.array_equal(np.vstack([np.hstack(row) for row in tiles]), expected)
        seen += len(columns) * len(rows)
        if max(expected.size) <= TILE:
            break
        expected, level = expected.reduce(2), level + 1
    assert seen == len(pyramid.tiles)
    with pytest.raises(NotFound):
        pyramid.tile(level + 1, 0, 0)


@pytest.mark.parametrize(
    "box", [None, ((500, 530), (1000.5, 1031)), ((100, 1537), (600, 1031)), ((-9, 2), (0, 1))]
)
def test_a_view_from_tiles_is_the_view_from_pixels(box):
    rows, columns = np.mgrid[:1031, :1537]
    data = npy((128 + 120 * np.sin(rows / 30) * np.cos(columns / 40)).astype(np.uint8))
    ours, plain = (np.asarray(kind(data).view(box, 300), int) for kind in (Pyramid, Picture))
    assert np.abs(ours - plain).max() <= 6


def test_one_bright_pixel_survives_in_a_large_sixteen_bit_image():
    pixels = np.random.default_rng(0).integers(1000, 1100, (2100, 2100), np.uint16)
    pixels[:, :1000] += 800
    pixels[700, 1500] = 40_000
    tile = np.asarray(PIL.Image.open(io.BytesIO(Pyramid(npy(pixels)).tile(0, 2, 1))))
    assert np.argwhere(tile > 200).tolist() == [[700 - TILE, 1500 - 2 * TILE]]


class Blobs:
    def __init__(self):
        self.reads = []

    async def get_blob(self, digest):
        self.reads.append(digest)
        return b"junk" if digest == "junk" else npy(np.zeros((8, 8), np.uint8))


async def test_an_image_is_decoded_once_and_the_oldest_is_let_go(monkeypatch):
    tiles = Tiles(blobs := Blobs())
    first, again = await asyncio.gather(tiles.get("a"), tiles.get("a"))
    assert first is again
    monkeypatch.setattr(limits, "TILE_CACHE_BYTES", 2 * first.nbytes)
    for digest in "bacab":
        await tiles.get(digest)
    assert blobs.reads == list("abcb")
    with pytest.raises(InvalidInput, match="not a PNG"):
        await tiles.get("junk")
