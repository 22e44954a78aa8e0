"""How a store keeps blobs, whichever database it uses.

The database lists every blob, and knows what keeps it alive. The bytes are in one of three places:

- Images, and any blob over `LARGE_BYTES`, are files in the blob store.
- An image under one of the operator's roots can stay where it is.
- The rest are in the database, in chunks, so that a large one never holds up other calls. These are
  catalogs and rasters, which a belief needs, so answers commit while the blob store is down. Everything is
  here in a store that has no blob store, as is everything that the first release stored.

A file of the blob store is always named by its blob or by a record in `UNWANTED`, so a crash leaks none.
"""

import asyncio
import secrets
import time
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from enum import IntEnum
from hashlib import sha256
from io import BytesIO

from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NarrowsError
from narrows.engine.image import format_of
from narrows.store.files.locations import Files, Location
from narrows.store.interface import (
    IN_MEMORY_BLOB_BYTES,
    UNUSED_BLOB_SECONDS,
    Store,
    Write,
    blob_id,
    no_such_blob,
)

CHUNK_BYTES = 1 << 20
LARGE_BYTES = 4 << 20
FILE_BYTES = 64 << 30
UNWANTED = "unwanted files"
"""A collection of records. Each key is a `Location`, and its value the time from which it may be deleted."""
_UPLOAD_SECONDS = 86_400.0


class Upload(IntEnum):
    CONTINUE = 0
    COMPLETE = 1
    # The same blob was uploaded by someone else and then freed, along with the chunks sent so far.
    START_AGAIN = 2


class StoreWithBlobs(Store):
    unused_blob_seconds = UNUSED_BLOB_SECONDS
    unused_file_seconds = _UPLOAD_SECONDS
    """Longer, since a survey's images may take hours to arrive, and nothing keeps them until all have."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.has_blob_store = self._files.own is not None
        self.roots = [root.address for root in self._files.roots]
        self._examining = asyncio.Lock()
        self._examined: dict[str, tuple[str, int, Location]] = {}
        """By address, what was last found in each file that had changed."""

    @abstractmethod
    async def _put_chunk(self, blob: str, number: int, data: bytes, size: int | None) -> Upload:
        """Add the next chunk, and hold the blob for a while. The last chunk brings the blob's `size`.

        A blob that was in a file is in the database from then on, and its location becomes unwanted.
        """

    @abstractmethod
    async def _get_chunk(self, blob: str, number: int) -> bytes | None: ...

    @abstractmethod
    async def _hold(self, blob: str) -> None:
        """Keep a blob for a while, as if it had just been uploaded."""

    @abstractmethod
    async def _place(self, blob: str, size: int, location: str) -> None:
        """Say where a blob's file is, and hold the blob. The location that it had becomes unwanted.

        So does the location of a blob that is freed. The new one ceases to be, in the same transaction.
        """

    @abstractmethod
    async def _locate(self, blob: str) -> tuple[int | None, str | None]:
        """Return a blob's size, if it exists, and its location, if it is in a file."""

    async def blob_size(self, blob: str) -> int | None:
        return (await self._locate(blob))[0]

    async def has_blob(self, blob: str) -> bool:
        size, location = await self._locate(blob)
        if size is None or location is None:
            return size is not None
        return await self._files.is_intact(Location.decode(location), size)

    async def put_blob(self, data: bytes) -> str:
        return await self.put_stream(_chunks_of(data)) if self._is_for_file(data) else await self._put(data)

    async def put_stream(self, chunks: AsyncIterator[bytes]) -> str:
        start = BytesIO()
        async for chunk in chunks:
            checks.at_most("blob (bytes)", start.tell() + len(chunk), IN_MEMORY_BLOB_BYTES)
            start.write(chunk)
            if self.has_blob_store and start.tell() > LARGE_BYTES:
                break
        data = start.getvalue()
        return await self._put_file(data, chunks) if self._is_for_file(data) else await self._put(data)

    def _is_for_file(self, start: bytes) -> bool:
        return self.has_blob_store and (len(start) > LARGE_BYTES or format_of(start) is not None)

    async def _put(self, data: bytes) -> str:
        blob = await asyncio.to_thread(blob_id, data) if len(data) > CHUNK_BYTES else blob_id(data)
        number = 0
        while True:
            end = (number + 1) * CHUNK_BYTES
            size = len(data) if end >= len(data) else None
            upload = await self._put_chunk(blob, number, data[end - CHUNK_BYTES : end], size)
            if upload is Upload.COMPLETE:
                return blob
            number = number + 1 if upload is Upload.CONTINUE else 0

    async def _put_file(self, start: bytes, rest: AsyncIterator[bytes]) -> str:
        name = secrets.token_hex(16)
        location, content, size = Location(key=f"{name[:2]}/{name[2:]}"), sha256(), 0
        failure: Exception | None = None

        async def chunks() -> AsyncIterator[bytes]:
            nonlocal size, failure
            try:
                chunk: bytes | None = start
                while chunk is not None:
                    checks.at_most("blob (bytes)", size := size + len(chunk), FILE_BYTES)
                    content.update(chunk)
                    yield chunk
                    chunk = await anext(rest, None)
            except Exception as error:
                failure = error  # A volume's client would report it as a failure of its own.
                raise

        await self._discard(location, time.time() + _UPLOAD_SECONDS)
        try:
            await self._files.blob_store().write(location.key, chunks())
            if failure:
                raise failure
        except BaseException as error:
            with suppress(NarrowsError):
                await self._discard(location)
            raise failure or error from None
        blob = content.hexdigest()
        if await self._hold_copy(blob):
            await self._discard(location)
        else:
            await self._place(blob, size, location.encode())
        return blob

    async def _hold_copy(self, blob: str) -> bool:
        """If narrows has a sound copy of its own, hold that and return True."""
        size, location = await self._locate(blob)
        if size is None or (location and not Location.decode(location).key):
            return False
        await self._hold(blob)
        return await self.has_blob(blob)

    async def _discard(self, location: Location, after: float = 0.0) -> None:
        await self.write([Write(UNWANTED, location.encode(), b"%d" % after)])

    async def link_blob(self, address: str) -> str:
        blob, size, location = await self._files.examine(address)
        if not await self._hold_copy(blob):
            await self._place(blob, size, location.encode())
        return blob

    async def get_blob(self, blob: str) -> bytes | None:
        if (size := await self.blob_size(blob)) is None:
            return None
        checks.at_most("blob (bytes)", size, IN_MEMORY_BLOB_BYTES)
        data = BytesIO()  # Unlike a join, this never holds the data twice.
        try:
            async for part in self.read_blob(blob, 0, size):
                data.write(part)
        except NarrowsError:
            if await self.blob_size(blob) is None:  # It was freed meanwhile.
                return None
            raise
        return data.getvalue()

    async def read_blob(self, blob: str, start: int, stop: int) -> AsyncIterator[bytes]:
        size, stored = await self._locate(blob)
        if size is None:
            raise no_such_blob(blob)
        stop = min(stop, size)
        if stored is None:
            while start < stop:
                number, offset = divmod(start, CHUNK_BYTES)
                if not (chunk := await self._get_chunk(blob, number)):
                    raise no_such_blob(blob)
                yield chunk[offset : offset + stop - start]
                start += CHUNK_BYTES - offset
            return
        location = Location.decode(stored)
        if location.address and not await self._files.is_intact(location, size):
            location = await self._examine_again(blob, size, location)
        async for part in self._files.read(location, size, start, stop):
            yield part

    async def _examine_again(self, blob: str, size: int, location: Location) -> Location:
        """A file that was touched, or restored from a backup, may still be the same inside."""
        async with self._examining:
            found = self._examined.get(location.address)
            if not (found and await self._files.is_intact(found[2], found[1])):
                try:
                    found = self._examined[location.address] = await self._files.examine(location.address)
                except InvalidInput:
                    return location  # Reading it will say what is wrong.
        if found[0] != blob:
            return location
        await self._place(blob, size, found[2].encode())
        return found[2]

    async def blob_store_usage(self) -> tuple[int, int]:
        return await self._files.own.usage() if self._files.own else (0, 0)

    async def delete_unwanted_files(self) -> None:
        after = ""
        while page := await self.records(UNWANTED, after=after):
            due = [text for text, time_due in page.items() if int(time_due) <= time.time()]
            for text in due:
                if key := Location.decode(text).key:  # A user's own file has none.
                    await self._files.blob_store().delete(key)
            if due:
                await self.write([Write(UNWANTED, text, None) for text in due])
            after = max(page)


async def _chunks_of(data: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(data), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES]
