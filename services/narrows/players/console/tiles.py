"""Images as pyramids of encoded tiles.

Every tile is encoded when its image is first wanted, and the pixels are let go. That takes a fraction of the
memory, and then an analyst waits for no computation. `viewer/tiles.js` lays tiles out by the same rule.
"""

import asyncio
import io
import math
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

import PIL.Image

from narrows.client import AsyncClient
from narrows.engine.errors import NarrowsError, NotFound
from narrows.formats.images import read_pixels
from narrows.formats.pictures import for_display
from narrows.players.console import limits

TILE = 512
_LOSSLESS_PIXELS = 4_000_000


class Pyramid(NamedTuple):
    """Level 0 is full size, each level is half of the one before, and the last is one tile."""

    width: int
    height: int
    encoding: str
    tiles: dict[tuple[int, int, int], bytes]
    """By level, column and row."""
    nbytes: int

    def tile(self, level: int, column: int, row: int) -> bytes:
        if (level, column, row) not in self.tiles:
            raise NotFound(f"tile: an image of {self.width} x {self.height} has no such tile; ask within it")
        return self.tiles[level, column, row]


def build(data: bytes, name: str) -> Pyramid:
    pixels = for_display(read_pixels(data, name))
    height, width = pixels.shape[:2]
    encoding = "png" if width * height <= _LOSSLESS_PIXELS else "jpeg"
    tiles: dict[tuple[int, int, int], bytes] = {}

    def cut(level: int, column: int, row: int) -> PIL.Image.Image:
        """Depth first, so that no second copy of the whole image is ever held."""
        side = TILE << level
        left, top = column * side, row * side
        if level == 0:
            picture = PIL.Image.fromarray(pixels[top : top + side, left : left + side])
        else:
            across, down = (math.ceil(min(side, room) / 2 ** (level - 1)) for room in (width - left, height - top))
            picture = PIL.Image.new("L" if pixels.ndim == 2 else "RGB", (across, down))
            for x in range(0, picture.width, TILE):
                for y in range(0, picture.height, TILE):
                    picture.paste(cut(level - 1, 2 * column + x // TILE, 2 * row + y // TILE), (x, y))
            picture = picture.reduce(2)
        file = io.BytesIO()
        picture.save(file, encoding, quality=95, subsampling=0, compress_level=1)
        tiles[level, column, row] = file.getvalue()
        return picture

    cut(((max(width, height) - 1) // TILE).bit_length(), 0, 0)
    return Pyramid(width, height, encoding, tiles, sum(map(len, tiles.values())))


class Tiles:
    """The pyramids in use, by their images' digests."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._kept: OrderedDict[str, Pyramid] = OrderedDict()
        self._loading: dict[str, asyncio.Task[Pyramid]] = {}
        self.decoding = asyncio.Lock()
        """Held while an image is whole in memory, so that only one is."""

    async def get(self, digest: str) -> Pyramid:
        if digest in self._kept:
            self._kept.move_to_end(digest)
            return self._kept[digest]
        if digest not in self._loading:
            task = self._loading[digest] = asyncio.create_task(self._load(digest))
            task.add_done_callback(lambda _: self._forget(digest))
        return await asyncio.shield(self._loading[digest])

    def _forget(self, digest: str) -> None:
        with suppress(NarrowsError, asyncio.CancelledError):  # Whoever still waits is told.
            self._loading.pop(digest).result()

    async def _load(self, digest: str) -> Pyramid:
        async with self.decoding:
            pyramid = await asyncio.to_thread(build, await self._client.read_blob(digest), "image")
        return self._keep(digest, pyramid)

    async def add(self, name: str, data: bytes) -> tuple[str, Pyramid]:
        """Store an uploaded file, once all of it is known to decode."""
        async with self.decoding:
            pyramid = await asyncio.to_thread(build, data, name)
            digest = await self._client.write_blob(data)
        return digest, self._keep(digest, pyramid)

    def _keep(self, digest: str, pyramid: Pyramid) -> Pyramid:
        self._kept[digest] = pyramid
        total = sum(kept.nbytes for kept in self._kept.values())
        while total > limits.TILE_CACHE_BYTES and len(self._kept) > 1:
            total -= self._kept.popitem(last=False)[1].nbytes
        return pyramid
