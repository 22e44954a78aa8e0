"""The pyramids that one console process holds."""

import asyncio
from collections import OrderedDict
from contextlib import suppress

from narrows.client import AsyncClient
from narrows.engine.errors import NarrowsError
from narrows.players.console import limits
from narrows.players.console.pyramid import Pyramid
from narrows.wire import pb


class Tiles:
    """By their images' digests. The least recently used are let go."""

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

    async def of_search(self, search_id: str) -> Pyramid | None:
        digest = (await self._client.call(pb.GetBriefRequest(search_id=search_id))).brief.scene.image.digest
        return await self.get(digest) if digest else None

    def _forget(self, digest: str) -> None:
        with suppress(NarrowsError, asyncio.CancelledError):  # Whoever still waits is told.
            self._loading.pop(digest).result()

    async def _load(self, digest: str) -> Pyramid:
        async with self.decoding:
            pyramid = await asyncio.to_thread(Pyramid, await self._client.get_blob(digest))
        return self._keep(digest, pyramid)

    async def add(self, name: str, data: bytes) -> tuple[str, Pyramid]:
        """Store an uploaded file, once all of it is known to decode."""
        async with self.decoding:
            pyramid = await asyncio.to_thread(Pyramid, data, name)
            digest = await self._client.put_blob(data)
        return digest, self._keep(digest, pyramid)

    def _keep(self, digest: str, pyramid: Pyramid) -> Pyramid:
        self._kept[digest] = pyramid
        total = sum(kept.nbytes for kept in self._kept.values())
        while total > limits.TILE_CACHE_BYTES and len(self._kept) > 1:
            total -= self._kept.popitem(last=False)[1].nbytes
        return pyramid
