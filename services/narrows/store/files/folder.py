"""A volume in a folder, which may be on a network file system."""

import asyncio
import errno
import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from narrows.engine.errors import Overloaded
from narrows.store.files.volume import TIMEOUT_SECONDS, Status, Volume

T = TypeVar("T")

_MISSING = FileNotFoundError, IsADirectoryError, NotADirectoryError


class Folder(Volume):
    """It has threads of its own, so that a disk that hangs holds up nothing else.

    It is plain file handling because the object storage libraries do not sync a local file to the disk.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.address = os.path.join(self.path, "")
        self._threads = ThreadPoolExecutor(4, "files")

    async def _run(self, work: Callable[[], T], timeout_seconds: float | None = TIMEOUT_SECONDS) -> T:
        try:
            async with asyncio.timeout(timeout_seconds):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Overloaded(
                    f"blob store: {self.address} is full; delete searches, or make room"
                ) from None
            raise self.unavailable(error.strerror or "it does not answer") from None

    async def status(self, key: str) -> Status | None:
        found = await self.read(key, 0, 0)
        return found and found[1]

    async def read(self, key: str, start: int, stop: int) -> tuple[bytes, Status] | None:
        def read() -> tuple[bytes, Status] | None:
            try:
                path = (self.path / key).resolve()
                if not (
                    path.is_relative_to(self.path) and path.is_file()
                ):  # A link may lead out of the folder.
                    return None
                with path.open("rb") as file:
                    file.seek(start)
                    data, status = file.read(stop - start), os.fstat(file.fileno())
            except (*_MISSING, RuntimeError):  # The last is a loop of links.
                return None
            return data, Status(status.st_size, str(status.st_mtime_ns))

        return await self._run(read)

    async def write(self, key: str, chunks: AsyncIterator[bytes]) -> None:
        path = self.path / key

        def create() -> BinaryIO:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            return path.open("xb")

        def finish() -> None:
            file.flush()
            os.fsync(file.fileno())
            for folder in () if sys.platform == "win32" else (path.parent, self.path):
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

        file = await self._run(create)
        try:
            async for chunk in chunks:
                await self._run(partial(file.write, chunk))
            await self._run(finish, None)
        finally:
            self._threads.submit(file.close)

    async def delete(self, key: str) -> None:
        def delete() -> None:
            self.path.stat()  # In a folder that is not mounted, every file would seem to be gone already.
            (self.path / key).unlink(missing_ok=True)

        await self._run(delete)

    async def usage(self) -> tuple[int, int]:
        def measure() -> tuple[int, int]:
            # The folder is made by the first upload.
            disk = shutil.disk_usage(next(path for path in (self.path, *self.path.parents) if path.exists()))
            return disk.used, disk.used + disk.free

        return await self._run(measure)
