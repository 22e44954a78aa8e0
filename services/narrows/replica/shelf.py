"""Blobs and spaces, read from the store. A space is decoded once, however many searches share it."""

import asyncio
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from types import CodeType
from weakref import WeakValueDictionary

from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.settings import Space
from narrows.store.interface import Store
from narrows.wire import pb
from narrows.wire.blobs import space_blob
from narrows.wire.spaces import decode_space

_DIGEST = re.compile("[0-9a-f]{64}")
_KINDS = 64


@dataclass(eq=False)
class Shared:
    """A space, and what is known of it across searches."""

    space: Space
    nbytes: int
    """With what the engine derives from it, roughly."""
    searches: int = 0
    """How many cached searches hold it."""
    _timings: dict[Hashable, dict[CodeType, bool]] = field(default_factory=dict)

    def timings(self, kind: Hashable) -> dict[CodeType, bool]:
        """Whether each piece of work was quick, the last time that a search of this kind timed it."""
        if len(self._timings) > _KINDS:
            self._timings.clear()
        return self._timings.setdefault(kind, {})


def check_digest(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise InvalidInput(f"digest: {digest[:80]!r} is not one; give a SHA-256 in lower-case hexadecimal")
    return digest


class Shelf:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._spaces: WeakValueDictionary[str, Shared] = WeakValueDictionary()
        self._loading: dict[str, asyncio.Task[Shared]] = {}

    async def blob(self, digest: str) -> bytes:
        data = await self._store.get_blob(check_digest(digest))
        if data is None:
            raise NotFound(f"blob: {digest} is not stored; upload it with PutBlob")
        return data

    async def blobs(self, digests: Iterable[str]) -> dict[str, bytes]:
        return {digest: await self.blob(digest) for digest in digests}

    async def space(self, message: pb.Space) -> Shared:
        key = message.catalog.digest or "scene " + sha256(message.SerializeToString()).hexdigest()
        if shared := self._spaces.get(key):
            return shared
        if key not in self._loading:
            task = self._loading[key] = asyncio.create_task(self._load(key, message))
            task.add_done_callback(lambda _: self._loading.pop(key))
        return await asyncio.shield(self._loading[key])

    async def _load(self, key: str, message: pb.Space) -> Shared:
        downloads = await self.blobs(filter(None, [space_blob(message)]))
        space = await asyncio.to_thread(decode_space, message, downloads)
        if isinstance(space, Catalog):
            nbytes = 2 * space.cells.nbytes + 200 * len(space.objects) + 2000 * len(space.columns)
        else:
            nbytes = 2000 + (0 if space.prior is None else 3 * space.prior.nbytes)
        shared = self._spaces[key] = Shared(space, nbytes)
        return shared
