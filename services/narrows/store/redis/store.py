"""The store's methods as calls of `store.lua`, which also describes the keys."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha1
from importlib.resources import files
from typing import Any

import msgpack
from redis.exceptions import NoScriptError

from narrows.engine.errors import Unavailable
from narrows.store.blobs import StoreWithBlobs, Upload
from narrows.store.files.locations import Files
from narrows.store.interface import Anything, Append, Head, Listed, Result, Tail, Write
from narrows.store.redis.connections import Connections, parse_info
from narrows.store.redis.listener import listen
from narrows.store.wakeups import Waiter, Wakeups

_NAMES = "heads indexes places records record-keys expiries chunks sizes kept keepers held locations"
_KEYS = tuple(f"narrows:{name}".encode() for name in _NAMES.split())
_CHUNKS = b"narrows:chunks"
_LOG = b"narrows:log:"
_RESULTS = tuple(Result)


class _Script:
    """The one source under a header, by which a full Redis refuses a script whole or not at all."""

    def __init__(self, flags: str) -> None:
        self.source = f"#!lua flags={flags}\n".encode() + (files(__package__) / "store.lua").read_bytes()
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest().encode()


_READ, _GROW, _SHRINK = _Script("no-writes"), _Script(""), _Script("allow-oom")


class RedisStore(StoreWithBlobs):
    def __init__(
        self, url: str, files: Files, *, password: str | None = None, allow_volatile: bool = False
    ) -> None:
        super().__init__(files)
        self._connections = Connections(url, password, allow_volatile)
        self._wakeups = Wakeups()
        self._listener: asyncio.Task[None] | None = None
        # Lua has one kind of string, and Redis's MessagePack knows no other.
        self._pack = msgpack.Packer(use_bin_type=False).pack

    async def _run(self, script: _Script, operation: bytes, *arguments: Any, logs: Sequence[str] = ()) -> Any:
        keys = (*_KEYS, *[_LOG + log.encode() for log in logs])
        rest = (len(keys), *keys, operation, self._pack(arguments))
        try:
            return await self._connections.call(b"EVALSHA", script.sha, *rest)
        except NoScriptError:
            return await self._connections.call(b"EVAL", script.source, *rest)

    async def append(self, appends: Sequence[Append]) -> list[Result]:
        batch = [
            (
                append.log,
                append.expected.digest,
                append.head.digest,
                append.entries,
                {index: _or_false(position) for index, position in append.indexes.items()},
                append.wake,
                _writes(append.writes),
                append.blobs,
            )
            for append in appends
        ]
        results = await self._run(_GROW, b"append", batch, logs=[append.log for append in appends])
        return [_RESULTS[result] for result in results]

    async def read(self, logs: Sequence[tuple[str, int]]) -> list[Tail]:
        tails = await self._run(_READ, b"read", logs, logs=[log for log, _ in logs])
        return [Tail(Head(revision, digest), entries) for revision, digest, entries in tails]

    async def delete(
        self,
        log: str,
        *,
        expected: Head | None = None,
        writes: Sequence[Write] = (),
        wake: Sequence[str] = (),
    ) -> bool:
        digest = expected is not None and expected.digest
        return bool(await self._run(_SHRINK, b"delete", log, digest, _writes(writes), wake, logs=[log]))

    async def page(
        self, index: str, *, after: Listed | None = None, limit: int = 100, reverse: bool = False
    ) -> list[Listed]:
        members = await self._run(_READ, b"page", index, "\0".join(after) if after else False, limit, reverse)
        return [Listed(*member.decode().split("\0", 1)) for member in members]

    async def count(self, index: str) -> int:
        return int(await self._run(_READ, b"count", index))

    async def write(self, writes: Sequence[Write], *, wake: Sequence[str] = ()) -> Result:
        script = _SHRINK if all(write.value is None for write in writes) else _GROW
        return Result(await self._run(script, b"write", _writes(writes), wake))

    async def get(self, collection: str, keys: Sequence[str]) -> list[bytes | None]:
        return list(await self._run(_READ, b"get", collection, keys))

    async def records(self, collection: str, *, after: str = "", limit: int = 1000) -> dict[str, bytes]:
        found = await self._run(_READ, b"records", collection, after, limit)
        return {key.decode(): value for key, value in found}

    async def _put_chunk(self, blob: str, number: int, data: bytes, size: int | None) -> Upload:
        hold = _milliseconds(self.unused_blob_seconds)
        return Upload(await self._run(_GROW, b"put_chunk", blob, number, data, _or_false(size), hold))

    async def _get_chunk(self, blob: str, number: int) -> bytes | None:
        chunk: bytes | None = await self._connections.call(b"HGET", _CHUNKS, f"{blob}:{number}")
        return chunk

    async def _hold(self, blob: str) -> None:
        await self._run(_GROW, b"hold", blob, _milliseconds(self.unused_file_seconds))

    async def _place(self, blob: str, size: int, location: str) -> None:
        # Lua would write a large number with an exponent.
        await self._run(_GROW, b"place", blob, str(size), location, _milliseconds(self.unused_file_seconds))

    async def _locate(self, blob: str) -> tuple[int | None, str | None]:
        size, location = await self._run(_READ, b"locate", blob)
        return None if size is None else int(size), location and location.decode()

    def subscribe(self, *topics: str) -> Waiter:
        if self._listener is None:
            self._listener = asyncio.create_task(listen(self._connections, self._wakeups))
        return Waiter(self._wakeups, topics)

    async def ping(self) -> None:
        with suppress(Unavailable):  # An ACL may forbid it. Any other trouble shows in the sweep.
            await self._connections.call(b"INFO", b"replication")
        await self._run(_SHRINK, b"sweep")

    async def usage(self) -> tuple[int, int]:
        info = parse_info(await self._connections.call(b"INFO", b"memory"))
        return int(info.get("used_memory", 0)), int(info.get("maxmemory", 0))

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        await self._connections.close()


def _writes(writes: Sequence[Write]) -> list[tuple[Any, ...]]:
    return [
        (
            write.collection,
            write.key,
            _or_false(write.value),
            write.expected is Anything.ANYTHING or _or_false(write.expected),
            write.ttl_seconds is not None and _milliseconds(write.ttl_seconds),
            write.blobs,
        )
        for write in writes
    ]


def _or_false(value: object) -> object:
    """A Lua table cannot hold nil."""
    return False if value is None else value


def _milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)
