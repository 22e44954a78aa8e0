"""Blobs and spaces, read from the store. A space is decoded once, however many searches share it."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from narrows.engine.arrays import Bytes
from narrows.engine.errors import InvalidInput
from narrows.engine.protocols import Space
from narrows.store.interface import Store, no_such_blob
from narrows.wire import pb
from narrows.wire.blobs import space_blob
from narrows.wire.spaces import decode_space

T = TypeVar("T")

_DIGEST = re.compile("[0-9a-f]{64}")


@dataclass(eq=False)
class SharedSpace:
    """A decoded space, which all the cached searches over it share."""

    space: Space
    nbytes: int
    """With what the engine derives from it, roughly."""


def check_digest(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise InvalidInput(f"digest: {digest[:80]!r} is not one; give a SHA-256 in lower-case hexadecimal")
    return digest


class _InUse(Generic[T]):
    """Loads each value once, however many ask for it at the same time, and keeps it while anyone holds it."""

    def __init__(self) -> None:
        self._values: WeakValueDictionary[str, T] = WeakValueDictionary()
        self._loading: dict[str, asyncio.Task[T]] = {}

    async def get(self, key: str, load: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if (value := self._values.get(key)) is None:
            if key not in self._loading:
                self._loading[key] = asyncio.create_task(load())
                self._loading[key].add_done_callback(lambda _: self._loading.pop(key))
            value = self._values[key] = await asyncio.shield(self._loading[key])
        return value


class BlobCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._spaces = _InUse[SharedSpace]()
        # As arrays, since bytes cannot be held weakly. A score map keeps the one that it was read from.
        self._blobs = _InUse[Bytes]()

    async def blob(self, digest: str) -> Bytes:
        async def load() -> Bytes:
            data = await self._store.get_blob(check_digest(digest))
            if data is None:
                raise no_such_blob(digest)
            return np.frombuffer(data, np.uint8)

        return await self._blobs.get(digest, load)

    async def blobs(self, digests: Iterable[str]) -> dict[str, Bytes]:
        return {digest: await self.blob(digest) for digest in digests}

    async def space(self, message: pb.Space) -> SharedSpace:
        key = message.catalog.digest or "scene " + sha256(message.SerializeToString()).hexdigest()
        return await self._spaces.get(key, lambda: self._load(message))

    async def _load(self, message: pb.Space) -> SharedSpace:
        downloads = await self.blobs(filter(None, [space_blob(message)]))
        space = await asyncio.to_thread(decode_space, message, downloads)
        return SharedSpace(space, space.nbytes)
