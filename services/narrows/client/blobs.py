"""Moving blobs to and from a server."""

from collections.abc import Iterable
from hashlib import sha256
from io import BytesIO
from typing import Any

from google.protobuf.message import Message

from narrows.client.transport import Transport
from narrows.engine.errors import NotFound, Unavailable
from narrows.wire import pb
from narrows.wire.blobs import CHUNK_BYTES, Uploads

_LISTED = 1024


async def put_blob(transport: Transport, data: bytes) -> str:
    def chunks() -> Iterable[pb.PutBlobRequest]:
        for start in range(0, len(data), CHUNK_BYTES):
            yield pb.PutBlobRequest(chunk=data[start : start + CHUNK_BYTES])

    return (await transport.persist(lambda: transport.upload(chunks()))).digest


async def get_blob(transport: Transport, digest: str) -> bytes:
    async def download() -> bytes:
        data, content = BytesIO(), sha256()
        async for response in transport.stream(pb.GetBlobRequest(digest=digest)):
            data.write(chunk := response.chunk)
            content.update(chunk)
        if content.hexdigest() != digest:
            raise Unavailable(f"blob: {digest} arrived damaged; try again")
        return data.getvalue()

    return await transport.persist(download)


async def get_blobs(transport: Transport, digests: Iterable[str]) -> dict[str, bytes]:
    return {digest: await get_blob(transport, digest) for digest in digests if digest}


async def upload_missing(transport: Transport, uploads: Uploads) -> None:
    digests = list(uploads)
    for start in range(0, len(digests), _LISTED):
        missing = await transport.call(pb.FindMissingBlobsRequest(digests=digests[start : start + _LISTED]))
        for digest in missing.digests:
            await put_blob(transport, await transport.compute(uploads[digest]))


async def call_with(transport: Transport, request: Message, uploads: Uploads) -> Any:
    """Make a call that refers to blobs. The server often has them, so they are sent only on failure."""
    try:
        return await transport.call(request)
    except NotFound:
        if not uploads:
            raise
    await upload_missing(transport, uploads)
    return await transport.call(request)
