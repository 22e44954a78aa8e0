"""The blob store of a process whose folder is shared by `narrows serve blobs`."""

from collections.abc import AsyncIterator, Awaitable
from typing import Any, TypeVar

import grpc

from narrows.engine.errors import Overloaded
from narrows.store.files.volume import TIMEOUT_SECONDS, Status, Volume
from narrows.wire.blobs import CHUNK_BYTES
from narrows.wire.v1 import folder_service_pb2 as pb
from narrows.wire.v1.folder_service_pb2_grpc import FolderServiceStub

T = TypeVar("T")

_WRITE_SECONDS = 6 * 3600.0


class RemoteFolder(Volume):
    """Its files are written once and never changed, so they have no version."""

    def __init__(
        self, address: str, channel: grpc.aio.Channel, metadata: tuple[tuple[str, str], ...]
    ) -> None:
        self.address = address
        self._stub: Any = FolderServiceStub(channel)
        self._options = {"metadata": metadata, "timeout": TIMEOUT_SECONDS}

    async def _reply(self, call: Awaitable[T]) -> T:
        try:
            return await call
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise Overloaded(error.details()) from None
            raise self.unavailable(error.details()) from None

    async def status(self, key: str) -> Status | None:
        found = await self.read(key, 0, 0)
        return found and found[1]

    async def read(self, key: str, start: int, stop: int) -> tuple[bytes, Status] | None:
        request = pb.ReadFileRequest(key=key, offset=start, length=stop - start)
        reply = await self._reply(self._stub.ReadFile(request, **self._options))
        return (reply.data, Status(reply.size, "")) if reply.HasField("size") else None

    async def write(self, key: str, chunks: AsyncIterator[bytes]) -> None:
        async def requests() -> AsyncIterator[pb.WriteFileRequest]:
            yield pb.WriteFileRequest(key=key)
            async for chunk in chunks:
                for start in range(0, len(chunk), CHUNK_BYTES):
                    yield pb.WriteFileRequest(chunk=chunk[start : start + CHUNK_BYTES])

        await self._reply(self._stub.WriteFile(requests(), **self._options | {"timeout": _WRITE_SECONDS}))

    async def delete(self, key: str) -> None:
        await self._reply(self._stub.DeleteFile(pb.DeleteFileRequest(key=key), **self._options))

    async def usage(self) -> tuple[int, int]:
        reply = await self._reply(self._stub.GetDiskUsage(pb.GetDiskUsageRequest(), **self._options))
        return reply.used_bytes, reply.max_bytes
