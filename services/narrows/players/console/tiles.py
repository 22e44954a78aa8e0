"""The images that one console process has open, and the tiles that it has lately encoded."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from typing import BinaryIO, TypeVar

from cachetools import LRUCache

from narrows.client import AsyncClient, blobs
from narrows.engine.errors import NarrowsError
from narrows.engine.image import Image
from narrows.engine.region import Box
from narrows.formats.decoders import Jpeg
from narrows.formats.images import open_raster
from narrows.formats.pictures import encode, view_once
from narrows.formats.raster import Raster
from narrows.formats.remote_file import RemoteFile
from narrows.players.console import limits
from narrows.players.console.pyramid import Pyramid
from narrows.runtime.pages import Content
from narrows.wire import pb

T = TypeVar("T")

_ENCODED_BYTES = 32 << 20
_LARGE_PIXELS = 2**24
_PHOTOGRAPH_PIXELS = 2**25
"""JPEGs up to this size are decoded in part, several at a time."""
_PHOTOGRAPH_BYTES = 8 << 20
_LATEST_CROPS = 18


class Tiles:
    """Images are known by their digests. The least recently used are let go.

    Decoding has threads of its own, since it waits for the blob store and must not hold up answers.
    """

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        most = limits.TILE_CACHE_BYTES
        self._open = LRUCache[str, Pyramid](most, lambda pyramid: min(pyramid.nbytes, most * 3 // 4))
        self._encoded = LRUCache[Hashable, Content](_ENCODED_BYTES, lambda content: len(content.data))
        self._loading: dict[str, asyncio.Task[Pyramid]] = {}
        self._expected = LRUCache[str, asyncio.Task[bytes | None]](_LATEST_CROPS)
        self._cropped = deque[str](maxlen=_LATEST_CROPS)
        self._threads = ThreadPoolExecutor(4, "tiles")
        self.decoding = asyncio.Lock()
        """Held while a large image is whole in memory, so that only one is."""

    async def get(self, digest: str) -> Pyramid:
        if digest in self._open:
            return self._open[digest]
        if digest not in self._loading:
            task = self._loading[digest] = asyncio.create_task(self._load(digest))
            task.add_done_callback(lambda _: self._forget(digest))
        return await asyncio.shield(self._loading[digest])

    async def of_search(self, search_id: str) -> Pyramid | None:
        digest = (await self._client.call(pb.GetBriefRequest(search_id=search_id))).brief.scene.image.digest
        return await self.get(digest) if digest else None

    async def tile(self, digest: str, level: int, column: int, row: int) -> Content:
        return await self._render(
            (digest, level, column, row), lambda pyramid: (pyramid.tile(level, column, row), pyramid.encoding)
        )

    async def crop(self, digest: str, box: Box, size: int) -> Content:
        """Most of a survey's photographs are shown once. Only one that is soon wanted again is kept."""
        key = digest, box, size
        if not (key in self._encoded or digest in self._open or digest in self._cropped):
            self._cropped.append(digest)
            raster = await self._raster(digest)
            if isinstance(raster, Jpeg) and raster.width * raster.height <= _PHOTOGRAPH_PIXELS:
                data = await self._run(lambda: encode(view_once(raster, box, size)))
                self._encoded[key] = Content(data, "image/jpeg", immutable=True)
        return await self._render(key, lambda pyramid: (pyramid.crop(box, size), "jpeg"))

    async def _render(
        self, key: tuple[str, *tuple[Hashable, ...]], draw: Callable[[Pyramid], tuple[bytes, str]]
    ) -> Content:
        if (content := self._encoded.get(key)) is None:
            pyramid = await self.get(key[0])
            data, encoding = await self._run(lambda: draw(pyramid))
            content = self._encoded[key] = Content(data, f"image/{encoding}", immutable=True)
        return content

    async def add(self, name: str, file: BinaryIO) -> tuple[str, Pyramid]:
        """Store an uploaded file, once it is known to open."""
        upload = Image("", 0, 0, file=RemoteFile.sharing(file))
        raster = await self._run(lambda: open_raster(upload, name))
        await self._run(raster.verify)
        pyramid = await self._decode(raster)
        await self._run(lambda: pyramid.tile(0, 0, 0))
        digest = await blobs.put_file(self._client.transport, upload.open)
        if not pyramid.reads_by_window:  # One that does would go on reading the upload, which is temporary.
            self._open[digest] = pyramid
        return digest, pyramid

    async def link(self, address: str) -> tuple[str, Pyramid]:
        """Use a file under one of the server's roots in place."""
        digest = (await blobs.link_image(self._client.transport, address)).digest
        return digest, await self.get(digest)

    def _forget(self, digest: str) -> None:
        with suppress(NarrowsError, asyncio.CancelledError):  # Whoever still waits is told.
            self._loading.pop(digest).result()

    def expect(self, digest: str) -> None:
        """Start to fetch a photograph in one call, while the page that will ask for it is laid out."""

        async def fetch() -> bytes | None:
            with suppress(NarrowsError):  # The page is told when it asks.
                data, size = await blobs.get_range(self._client.transport, digest, 0, _PHOTOGRAPH_BYTES)
                return data if len(data) == size else None
            return None

        if not (digest in self._open or digest in self._expected):
            self._expected[digest] = asyncio.create_task(fetch())

    async def _raster(self, digest: str) -> Raster:
        if (fetching := self._expected.pop(digest, None)) and (data := await fetching):
            return await self._run(lambda: open_raster(data))
        image = await blobs.attach(self._client.transport, Image(digest, 0, 0))
        return await self._run(lambda: open_raster(image))

    async def _load(self, digest: str) -> Pyramid:
        pyramid = self._open[digest] = await self._decode(await self._raster(digest))
        return pyramid

    async def _decode(self, raster: Raster) -> Pyramid:
        is_large = not raster.windowed and raster.width * raster.height > _LARGE_PIXELS
        async with self.decoding if is_large else nullcontext():
            return await self._run(lambda: Pyramid(raster))

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
