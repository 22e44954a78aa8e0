"""Blobs move a chunk at a time, so that a large one never holds up other calls."""

import asyncio
from abc import abstractmethod
from enum import IntEnum
from io import BytesIO

from narrows.store.interface import UNUSED_BLOB_SECONDS, Store, blob_id

CHUNK_BYTES = 1 << 20


class Upload(IntEnum):
    CONTINUE = 0
    COMPLETE = 1
    # The same blob was uploaded by someone else and then freed, along with the chunks sent so far.
    START_AGAIN = 2


class ChunkedStore(Store):
    unused_blob_seconds = UNUSED_BLOB_SECONDS

    @abstractmethod
    async def _put_chunk(self, blob: str, number: int, data: bytes, size: int | None) -> Upload:
        """Add the next chunk, and hold the blob for a while. The last chunk brings the blob's `size`."""

    @abstractmethod
    async def _get_chunk(self, blob: str, number: int) -> bytes | None: ...

    async def put_blob(self, data: bytes) -> str:
        blob = await asyncio.to_thread(blob_id, data) if len(data) > CHUNK_BYTES else blob_id(data)
        number = 0
        while True:
            end = (number + 1) * CHUNK_BYTES
            size = len(data) if end >= len(data) else None
            upload = await self._put_chunk(blob, number, data[end - CHUNK_BYTES : end], size)
            if upload is Upload.COMPLETE:
                return blob
            number = number + 1 if upload is Upload.CONTINUE else 0

    async def get_blob(self, blob: str) -> bytes | None:
        size = await self.blob_size(blob)
        if size is None:
            return None
        data = BytesIO()  # Unlike a join, this never holds the data twice.
        for start in range(0, size, CHUNK_BYTES):
            chunk = await self._get_chunk(blob, start // CHUNK_BYTES)
            if chunk is None:
                return None
            data.write(chunk)
        return data.getvalue()
