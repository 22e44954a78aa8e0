"""A blob on a server as a file that can seek, so that a decoder fetches only the parts that it reads."""

import io
import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import BinaryIO, Self, cast

_BLOCK_BYTES = 256 << 10
_KEPT_BLOCKS = 16

Fetch = Callable[[int, int], tuple[bytes, int]]
"""From an offset and a length, to those bytes of the blob and the size of all of it."""


class RemoteFile:
    """Its readers share the latest blocks, which hold the file's header among other things."""

    location = ""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._block = lru_cache(_KEPT_BLOCKS)(lambda number: fetch(number * _BLOCK_BYTES, _BLOCK_BYTES))

    @classmethod
    def sharing(cls, file: BinaryIO) -> Self:
        """Any number of readers of a file that is open only once, such as a temporary one."""
        lock, size = threading.Lock(), file.seek(0, io.SEEK_END)

        def fetch(offset: int, length: int) -> tuple[bytes, int]:
            with lock:
                file.seek(offset)
                return file.read(length), size

        return cls(fetch)

    @cached_property
    def size(self) -> int:
        return self._block(0)[1]

    def read(self, start: int, stop: int) -> bytes:
        first, last = start // _BLOCK_BYTES, (stop - 1) // _BLOCK_BYTES
        if last - first > 1:
            return self._fetch(start, stop - start)[0]
        data = b"".join(self._block(number)[0] for number in range(first, last + 1))
        return data[start - first * _BLOCK_BYTES : stop - first * _BLOCK_BYTES]

    def open(self) -> BinaryIO:
        return cast(BinaryIO, _Reader(self))


class _Reader(io.BufferedIOBase):
    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, stop = self._position, self._file.size
        stop = stop if size is None or size < 0 else min(stop, start + size)
        if start >= stop:
            return b""
        self._position = stop
        return self._file.read(start, stop)
