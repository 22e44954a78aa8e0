"""FolderService: the blob store's operations on a local folder, for other services."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.runtime.caller import Caller, Role
from narrows.store.files.folder import Folder
from narrows.wire.v1 import folder_service_pb2 as pb

_READ_BYTES = 8 << 20


class FolderService:
    def __init__(self, path: Path) -> None:
        self._folder = Folder(path)

    async def ReadFile(self, request: pb.ReadFileRequest, caller: Caller) -> pb.ReadFileResponse:
        caller.require(Role.SUPERVISOR)
        checks.at_most("length", request.length, _READ_BYTES)
        checks.at_most("offset", request.offset, 2**50)
        found = await self._folder.read(
            _checked(request.key), request.offset, request.offset + request.length
        )
        return pb.ReadFileResponse(data=found[0], size=found[1].size) if found else pb.ReadFileResponse()

    async def WriteFile(
        self, requests: AsyncIterator[pb.WriteFileRequest], caller: Caller
    ) -> pb.WriteFileResponse:
        caller.require(Role.SUPERVISOR)
        first = await anext(requests, pb.WriteFileRequest())
        await self._folder.write(_checked(first.key), (request.chunk async for request in requests))
        return pb.WriteFileResponse()

    async def DeleteFile(self, request: pb.DeleteFileRequest, caller: Caller) -> pb.DeleteFileResponse:
        caller.require(Role.SUPERVISOR)
        await self._folder.delete(_checked(request.key))
        return pb.DeleteFileResponse()

    async def GetDiskUsage(self, request: pb.GetDiskUsageRequest, caller: Caller) -> pb.GetDiskUsageResponse:
        caller.require(Role.SUPERVISOR)
        used, most = await self._folder.usage()
        return pb.GetDiskUsageResponse(used_bytes=used, max_bytes=most)


def _checked(key: str) -> str:
    if not re.fullmatch("[0-9a-f]{2}/[0-9a-f]{30}", key):
        raise InvalidInput("key: give two hexadecimal digits, a slash and thirty more")
    return key
