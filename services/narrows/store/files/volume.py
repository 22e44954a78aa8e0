"""What a folder and a bucket have in common."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import NamedTuple

from narrows.engine.errors import Unavailable

TIMEOUT_SECONDS = 20.0
"""For reading one part of a file, or for asking after one."""


class Status(NamedTuple):
    """A file's length in bytes, and a text that changes whenever it is written."""

    size: int
    version: str


class Volume(ABC):
    """Files by key. A key is a relative path, with "/" between its parts.

    Each method raises `Unavailable` when the volume cannot be used. A file that is not there gives None.
    """

    address: str
    """The folder's absolute path or the bucket's URL, ending in "/". With a key, it is a file's address."""

    @abstractmethod
    async def status(self, key: str) -> Status | None: ...

    @abstractmethod
    async def read(self, key: str, start: int, stop: int) -> tuple[bytes, Status] | None:
        """Part of a file, and the status of the file that it came from."""

    @abstractmethod
    async def write(self, key: str, chunks: AsyncIterator[bytes]) -> None:
        """Make a new file. It is durable when this returns."""

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    @abstractmethod
    async def usage(self) -> tuple[int, int]:
        """Raise unless it can be used. Return the bytes in use on its disk and the disk's size, or zeros."""

    def unavailable(self, cause: object) -> Unavailable:
        return Unavailable(f"blob store: {self.address} cannot be used ({cause}); answers are still saved")
