"""Moving blobs to and from a server."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from io import BytesIO
from typing import IO, Any

from google.protobuf.message import Message

from narrows.client.transport import AsyncTransport, Transport, finish
from narrows.engine.errors import InvalidInput, NotFound, Unavailable
from narrows.engine.image import Image
from narrows.formats.remote_file import RemoteFile
from narrows.wire import pb
from narrows.wire.blobs import CHUNK_BYTES, ImageUpload, Uploads

_LISTED = 1024
_AT_ONCE = 8


async def put_blob(transport: Transport, data: bytes) -> str:
    return await put_file(transport, partial(BytesIO, data))


async def put_file(transport: Transport, open_file: Callable[[], IO[bytes]]) -> str:
    """Upload a file a chunk at a time. It is opened again for each attempt."""

    async def attempt() -> pb.PutBlobResponse:
        with open_file() as file:
            chunks = iter(partial(file.read, CHUNK_BYTES), b"")
            return await transport.upload(pb.PutBlobRequest(chunk=chunk) for chunk in chunks)

    return (await transport.persist(attempt)).digest


async def get_blob(transport: Transport, digest: str) -> bytes:
    await copy_blob(transport, digest, data := BytesIO())
    return data.getvalue()


async def copy_blob(transport: Transport, digest: str, file: IO[bytes]) -> None:
    """Download a blob into a file, a chunk at a time. A download that breaks goes on from where it was."""
    content, size = sha256(), 0

    async def download() -> None:
        nonlocal size
        async for response in transport.stream(pb.GetBlobRequest(digest=digest, offset=size)):
            size += file.write(chunk := response.chunk)
            content.update(chunk)

    await transport.persist(download)
    if content.hexdigest() != digest:
        raise Unavailable(f"blob: {digest} arrived damaged; try again, or upload it again")


async def get_range(transport: Transport, digest: str, offset: int, length: int) -> tuple[bytes, int]:
    """Part of a blob, and the size of all of it."""

    async def download() -> tuple[bytes, int]:
        request = pb.GetBlobRequest(digest=digest, offset=offset, length=length)
        data, size = BytesIO(), 0
        async for response in transport.stream(request):
            data.write(response.chunk)
            size = response.size
        return data.getvalue(), size

    return await transport.persist(download)


async def get_blobs(transport: Transport, digests: Iterable[str]) -> dict[str, bytes]:
    return {digest: await get_blob(transport, digest) for digest in digests if digest}


async def attach(transport: Transport, image: Image) -> Image:
    """The same image, able to read its file from the server a part at a time.

    Reading blocks, so with an asynchronous client do it in a thread, as `transport.compute` does.
    """
    loop = asyncio.get_running_loop() if isinstance(transport, AsyncTransport) else None

    def fetch(offset: int, length: int) -> tuple[bytes, int]:
        work = get_range(transport, image.digest, offset, length)
        return asyncio.run_coroutine_threadsafe(work, loop).result() if loop else finish(work)

    return replace(image, file=RemoteFile(fetch))


async def link_image(transport: Transport, address: str) -> Image:
    """The image in a file under one of the server's roots, which the caller need not be able to read."""
    from narrows.formats.images import open_image

    digest = (await transport.call(pb.LinkBlobRequest(address=address))).digest
    image = await attach(transport, Image(digest, 0, 0))
    return await transport.compute(lambda: open_image(image, address))


async def missing(transport: Transport, digests: Iterable[str]) -> AsyncIterator[tuple[str, tuple[str, ...]]]:
    """Each of these blobs that the server lacks, with the roots under which it can use a file in place."""
    listed = list(digests)
    for start in range(0, len(listed), _LISTED):
        found = await transport.call(pb.FindMissingBlobsRequest(digests=listed[start : start + _LISTED]))
        for digest in found.digests:
            yield digest, tuple(found.roots)


async def upload_missing(transport: Transport, uploads: Uploads) -> None:
    async def upload(digest: str, roots: tuple[str, ...]) -> None:
        if not isinstance(source := uploads[digest], ImageUpload):
            await put_blob(transport, await transport.compute(source))
        elif not await _link(transport, source.image, roots):
            await put_file(transport, source.image.open)

    await _side_by_side(transport, [partial(upload, *one) async for one in missing(transport, uploads)])


async def _side_by_side(transport: Transport, jobs: list[Callable[[], Coroutine[Any, Any, None]]]) -> None:
    """Do a few jobs at a time, since each spends most of its time waiting for a disk. A failure ends them."""
    waiting = iter(jobs)

    async def work() -> None:
        try:
            for job in waiting:
                await job()
        finally:
            jobs.clear()

    workers = min(len(jobs), _AT_ONCE)
    if workers <= 1:
        await work()
    elif isinstance(transport, AsyncTransport):
        await asyncio.gather(*(work() for _ in range(workers)))
    else:
        with ThreadPoolExecutor(workers) as threads:
            try:
                list(threads.map(lambda _: finish(work()), range(workers)))
            finally:
                jobs.clear()  # As after Ctrl-C.


async def _link(transport: Transport, image: Image, roots: tuple[str, ...]) -> bool:
    """Have the server use a local file in place, if it sees the very same file under one of its roots."""
    if image.file and image.file.location and roots:
        path = os.path.realpath(image.file.location)
        if path.startswith(roots):
            with suppress(InvalidInput):
                return bool((await transport.call(pb.LinkBlobRequest(address=path))).digest == image.digest)
    return False


async def call_with(transport: Transport, request: Message, uploads: Uploads) -> Any:
    """Make a call that refers to blobs. The server often has them, so they are sent only on failure.

    Images are always asked after first, since the server may list one whose file it has lost.
    """
    if any(isinstance(upload, ImageUpload) for upload in uploads.values()):
        await upload_missing(transport, uploads)
    try:
        return await transport.call(request)
    except NotFound:
        if not uploads:
            raise
    await upload_missing(transport, uploads)
    return await transport.call(request)
