"""BlobService: uploads and downloads, in chunks."""

from collections import Counter
from collections.abc import AsyncIterator
from io import BytesIO

from narrows.engine import checks
from narrows.engine.errors import Overloaded
from narrows.fusion import limits
from narrows.replica.blob_cache import BlobCache, check_digest
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Store
from narrows.wire import pb
from narrows.wire.blobs import BLOB_BYTES, CHUNK_BYTES


class BlobService:
    def __init__(self, store: Store, blob_cache: BlobCache) -> None:
        self._store = store
        self._blob_cache = blob_cache
        self._held_bytes = 0
        self._readers = Counter[str]()
        self._sizes: dict[str, int] = {}

    def _reserve(self, nbytes: int) -> None:
        if self._held_bytes + nbytes > limits.TRANSFER_BYTES:
            raise Overloaded("the server is busy with other large transfers; retry in a moment")
        self._held_bytes += nbytes

    async def PutBlob(self, requests: AsyncIterator[pb.PutBlobRequest], caller: Caller) -> pb.PutBlobResponse:
        caller.require(Role.SERVICE)
        data = BytesIO()
        try:
            async for request in requests:
                chunk = request.chunk
                checks.at_most("blob (bytes)", data.tell() + len(chunk), BLOB_BYTES)
                self._reserve(len(chunk))
                data.write(chunk)
            return pb.PutBlobResponse(digest=await self._store.put_blob(data.getvalue()))
        finally:
            self._held_bytes -= data.tell()

    async def GetBlob(self, request: pb.GetBlobRequest, caller: Caller) -> AsyncIterator[pb.GetBlobResponse]:
        """Any caller may. A digest cannot be guessed, and a player is told only those of images."""
        digest = check_digest(request.digest)
        size = await self._store.blob_size(digest) or 0
        if not self._readers[digest]:  # They share one copy.
            self._reserve(size)
            self._sizes[digest] = size
        self._readers[digest] += 1
        try:
            data = await self._blob_cache.blob(digest)
            for start in range(0, len(data), CHUNK_BYTES):
                yield pb.GetBlobResponse(chunk=data[start : start + CHUNK_BYTES].tobytes())
        finally:
            self._readers[digest] -= 1
            if not self._readers[digest]:
                del self._readers[digest]
                self._held_bytes -= self._sizes.pop(digest)

    async def FindMissingBlobs(
        self, request: pb.FindMissingBlobsRequest, caller: Caller
    ) -> pb.FindMissingBlobsResponse:
        caller.require(Role.SERVICE)
        checks.at_most("digests", len(request.digests), limits.LISTED_IDS)
        digests = [check_digest(digest) for digest in request.digests]
        missing = [digest for digest in digests if await self._store.blob_size(digest) is None]
        return pb.FindMissingBlobsResponse(digests=missing)
