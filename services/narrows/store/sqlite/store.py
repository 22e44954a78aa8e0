"""The file, its transactions and its thread.

Writes wait for the disk, so they take turns on a thread of their own. Reads have another connection and run
on the event loop, since with a write-ahead log they wait for nobody. Several processes may share the file.
"""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from narrows.engine.errors import InvalidInput, Overloaded, Unavailable
from narrows.store.blobs import StoreWithBlobs, Upload
from narrows.store.files.locations import Files
from narrows.store.interface import (
    FORMAT_VERSION,
    Append,
    Head,
    Listed,
    Result,
    Tail,
    Unsuitable,
    Write,
    check_format,
)
from narrows.store.sqlite.tables import ADDITIONS, SCHEMA, Tables
from narrows.store.wakeups import Waiter, Wakeups

T = TypeVar("T")
_APPLICATION_ID = int.from_bytes(b"nrws")
_OTHER_PROCESSES_SECONDS = 0.05


class _Connection:
    def __init__(self, path: Path, begin: str) -> None:
        self.sqlite = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._tables = Tables(self.sqlite)
        self._begin = begin

    def transact(self, work: Callable[[Tables], T]) -> T:
        try:
            with self.sqlite:
                self.sqlite.execute(self._begin)
                return work(self._tables)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise Overloaded("store: the disk is full; delete searches, or make room") from None
            raise Unavailable(f"store: SQLite cannot be used: {error}") from error

    def pragma(self, name: str) -> int:
        return int(self.sqlite.execute(f"PRAGMA {name}").fetchone()[0])


class SqliteStore(StoreWithBlobs):
    def __init__(self, path: Path, files: Files) -> None:
        super().__init__(files)
        try:
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._writer = _Connection(path.resolve(), "BEGIN IMMEDIATE")
            self._writer.transact(lambda _: self._create_or_check())
            for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
                self._writer.sqlite.execute(f"PRAGMA {setting}")
            self._reader = _Connection(path.resolve(), "BEGIN")
        except (OSError, sqlite3.Error, Unavailable) as error:
            reason = str(error).removeprefix("store: ")
            raise InvalidInput(f"store: cannot open {path.absolute()}: {reason}") from None
        self._folder = path.resolve().parent
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._wakeups = Wakeups()
        self._watcher: asyncio.Task[None] | None = None

    def _create_or_check(self) -> None:
        writer = self._writer
        if writer.pragma("application_id") == _APPLICATION_ID:
            check_format(writer.pragma("user_version"))
        elif writer.pragma("schema_version"):
            raise Unsuitable("it is another program's database; choose another path")
        else:
            stamps = f"PRAGMA application_id = {_APPLICATION_ID}", f"PRAGMA user_version = {FORMAT_VERSION}"
            for statement in (*SCHEMA, *stamps):
                writer.sqlite.execute(statement)
        for statement in ADDITIONS:
            writer.sqlite.execute(statement)

    async def _change(self, work: Callable[[Tables], T], wake: Iterable[str] = ()) -> T:
        # A change that has started commits even if its caller is cancelled, and so must wake the waiters.
        change = asyncio.get_running_loop().run_in_executor(self._thread, self._writer.transact, work)
        change.add_done_callback(lambda _: self._wakeups.wake(wake))
        return await asyncio.shield(change)

    async def append(self, appends: Sequence[Append]) -> list[Result]:
        topics = [topic for append in appends for topic in append.wake]
        return await self._change(lambda tables: [tables.append(append) for append in appends], topics)

    async def read(self, logs: Sequence[tuple[str, int]]) -> list[Tail]:
        return self._reader.transact(lambda tables: [tables.read(*wanted) for wanted in logs])

    async def delete(
        self,
        log: str,
        *,
        expected: Head | None = None,
        writes: Sequence[Write] = (),
        wake: Sequence[str] = (),
    ) -> bool:
        return await self._change(lambda tables: tables.delete(log, expected, writes), wake)

    async def page(
        self, index: str, *, after: Listed | None = None, limit: int = 100, reverse: bool = False
    ) -> list[Listed]:
        return self._reader.transact(lambda tables: tables.page(index, after, limit, reverse))

    async def count(self, index: str) -> int:
        return self._reader.transact(lambda tables: tables.count(index))

    async def write(self, writes: Sequence[Write], *, wake: Sequence[str] = ()) -> Result:
        return await self._change(lambda tables: tables.write(writes), wake)

    async def get(self, collection: str, keys: Sequence[str]) -> list[bytes | None]:
        return self._reader.transact(lambda tables: [tables.get(collection, key) for key in keys])

    async def records(self, collection: str, *, after: str = "", limit: int = 1000) -> dict[str, bytes]:
        return self._reader.transact(lambda tables: tables.records(collection, after, limit))

    async def _put_chunk(self, blob: str, number: int, data: bytes, size: int | None) -> Upload:
        hold = self.unused_blob_seconds
        return await self._change(lambda tables: tables.put_chunk(blob, number, data, size, hold))

    async def _get_chunk(self, blob: str, number: int) -> bytes | None:
        await asyncio.sleep(0)  # Other calls go between a large blob's chunks.
        return self._reader.transact(lambda tables: tables.get_chunk(blob, number))

    async def _hold(self, blob: str) -> None:
        await self._change(lambda tables: tables.hold(blob, self.unused_file_seconds))

    async def _place(self, blob: str, size: int, location: str) -> None:
        await self._change(lambda tables: tables.place(blob, size, location, self.unused_file_seconds))

    async def _locate(self, blob: str) -> tuple[int | None, str | None]:
        return self._reader.transact(lambda tables: (tables.blob_size(blob), tables.location(blob)))

    def subscribe(self, *topics: str) -> Waiter:
        if self._watcher is None:
            self._watcher = asyncio.create_task(self._watch_other_processes())
        return Waiter(self._wakeups, topics)

    async def _watch_other_processes(self) -> None:
        """SQLite tells only that another connection has committed, not what, so that wakes everyone."""
        loop, seen = asyncio.get_running_loop(), None
        while True:
            with suppress(sqlite3.OperationalError):
                version = await loop.run_in_executor(self._thread, self._writer.pragma, "data_version")
                if version != seen:
                    seen = version
                    self._wakeups.wake(self._wakeups.topics)
            await asyncio.sleep(_OTHER_PROCESSES_SECONDS)

    async def ping(self) -> None:
        await self._change(Tables.sweep)

    async def usage(self) -> tuple[int, int]:
        used, free = self._reader.transact(Tables.used_and_free_bytes)
        return used, used + free + shutil.disk_usage(self._folder).free

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
        self._reader.sqlite.close()
        await asyncio.get_running_loop().run_in_executor(self._thread, self._writer.sqlite.close)
        self._thread.shutdown()
