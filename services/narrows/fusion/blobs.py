"""BlobService: uploads and downloads, as streams of chunks, and images that are used in place."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from narrows.engine import checks
from narrows.engine.errors import Overloaded, Unavailable
from narrows.fusion import limits, metrics
from narrows.replica.blob_cache import check_digest
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Store, no_such_blob
from narrows.wire import pb
from narrows.wire.blobs import CHUNK_BYTES

log = logging.getLogger(__name__)

_BUFFERED_BYTES = 32 << 20
"""About the most of one upload that is in memory on its way to a blob store."""
_CHECKS_AT_ONCE = 16
_CLEAN_UP_SECONDS = 1.0
_MONITOR_SECONDS = 15.0


class BlobService:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held_bytes = 0

    async def PutBlob(self, requests: AsyncIterator[pb.PutBlobRequest], caller: Caller) -> pb.PutBlobResponse:
        caller.require(Role.SERVICE)
        held = 0

        async def chunks() -> AsyncIterator[bytes]:
            nonlocal held
            async for request in requests:
                chunk = request.chunk
                if held < _BUFFERED_BYTES or not self._store.has_blob_store:
                    if self._held_bytes + len(chunk) > limits.TRANSFER_BYTES:
                        raise Overloaded("the server is busy with other large transfers; retry in a moment")
                    held += len(chunk)
                    self._held_bytes += len(chunk)
                yield chunk

        try:
            return pb.PutBlobResponse(digest=await self._store.put_stream(chunks()))
        finally:
            self._held_bytes -= held

    async def LinkBlob(self, request: pb.LinkBlobRequest, caller: Caller) -> pb.LinkBlobResponse:
        caller.require(Role.SERVICE)
        return pb.LinkBlobResponse(
            digest=await self._store.link_blob(checks.text("address", request.address))
        )

    async def GetBlob(self, request: pb.GetBlobRequest, caller: Caller) -> AsyncIterator[pb.GetBlobResponse]:
        """Any caller may. A digest cannot be guessed, and a player is told only those of images."""
        digest = check_digest(request.digest)
        if (size := await self._store.blob_size(digest)) is None:
            raise no_such_blob(digest)
        stop = min(size, request.offset + (request.length or size))
        if request.offset >= stop:
            yield pb.GetBlobResponse(size=size)
            return
        async for part in self._store.read_blob(digest, request.offset, stop):
            for start in range(0, len(part), CHUNK_BYTES):
                yield pb.GetBlobResponse(chunk=part[start : start + CHUNK_BYTES], size=size)

    async def FindMissingBlobs(
        self, request: pb.FindMissingBlobsRequest, caller: Caller
    ) -> pb.FindMissingBlobsResponse:
        caller.require(Role.SERVICE)
        checks.at_most("digests", len(request.digests), limits.LISTED_IDS)
        digests = [check_digest(digest) for digest in request.digests]
        present: list[bool] = []
        for start in range(0, len(digests), _CHECKS_AT_ONCE):
            present += await asyncio.gather(
                *map(self._store.has_blob, digests[start : start + _CHECKS_AT_ONCE])
            )
        missing = [digest for digest, found in zip(digests, present, strict=True) if not found]
        return pb.FindMissingBlobsResponse(digests=missing, roots=self._store.roots)


async def look_after(store: Store) -> None:
    """The blob store's work in the background."""
    await asyncio.gather(_clean_up(store), _monitor(store))


async def _clean_up(store: Store) -> None:
    """Keep deleting the files of blobs that were freed. Those that cannot be deleted now stay on the list."""
    while True:
        with suppress(Unavailable):
            await store.delete_unwanted_files()
        await asyncio.sleep(_CLEAN_UP_SECONDS)


async def _monitor(store: Store) -> None:
    """Measure the blob store. Its failure does not make fusion unready, since answers do not need it."""
    if not store.has_blob_store:
        log.warning("there is no blob store, so images are kept in Redis's memory; give --blobs")
    problem = None
    while True:
        try:
            used, most = await store.blob_store_usage()
        except Unavailable as error:
            if problem != str(error):
                log.warning(problem := str(error))
        else:
            problem = None
            metrics.BLOB_DISK_USED.set(used)
            metrics.BLOB_DISK_MAX.set(most)
        metrics.BLOB_STORE_UP.set(problem is None)
        await asyncio.sleep(_MONITOR_SECONDS)
