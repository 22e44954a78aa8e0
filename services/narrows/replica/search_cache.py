"""The searches that a process keeps in memory. Dropping one loses nothing, since its log is the record."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from narrows.engine import checks
from narrows.engine.errors import NotFound
from narrows.replica.blob_cache import BlobCache, SharedSpace
from narrows.replica.cached_search import CachedSearch
from narrows.replica.workers import Workers
from narrows.runtime.batches import Batches
from narrows.store.interface import Store

T = TypeVar("T")

_FINISHED = 512
"""How many finished searches are kept, for the reads and corrections that tend to follow."""


def no_such_search(search_id: str) -> NotFound:
    return NotFound(f"search_id: there is no search {search_id!r}; `narrows search list` shows them")


class SearchCache:
    """Keeps the most recently used searches within a budget of bytes, and any that are in use."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self.blob_cache = BlobCache(store)
        self.read = Batches(store.read)
        self.workers = Workers()
        self._searches = WeakValueDictionary[str, CachedSearch]()
        self._operations: set[asyncio.Task[Any]] = set()
        # A space is an entry of its own, since many searches may share it. No entry counts for more than
        # half the budget, so that even the largest search stays in memory along with its space.
        self._kept = LRUCache[CachedSearch | SharedSpace, CachedSearch | SharedSpace](
            budget_bytes, lambda entry: min(entry.nbytes, budget_bytes // 2)
        )
        self._finished = LRUCache[str, None](_FINISHED)

    def __len__(self) -> int:
        return len(self._searches)

    @property
    def nbytes(self) -> float:
        return self._kept.currsize

    async def use(self, search_id: str, operation: Callable[[CachedSearch], Coroutine[Any, Any, T]]) -> T:
        """Run an operation that has a search to itself. The search may be empty, or behind the store.

        Once it has begun, the operation runs to its end even if the caller is cancelled. Otherwise a search
        that takes longer to load than a client's deadline would be loaded from scratch by every retry.
        """
        cached = self._searches.get(search_id)
        if cached is None:
            checks.identifier("search_id", search_id)
            cached = self._searches[search_id] = CachedSearch(search_id, self.blob_cache, self.workers)
        await cached.lock.acquire()
        task = asyncio.create_task(operation(cached))
        self._operations.add(task)
        try:
            return await asyncio.shield(task)
        finally:
            if task.done():
                self._release(cached, task)
            else:
                task.add_done_callback(lambda _: self._release(cached, task))

    async def refresh(self, cached: CachedSearch) -> bool:
        """Catch up with the store, and return whether that changed anything."""
        head, entries = await self.read((cached.id, cached.head.revision))
        if head == cached.head and head.revision:
            return False
        if cached.head.revision and cached.head.after(entries) != head:
            cached.reset()  # The log was deleted, or a failover has lost its end.
            head, entries = await self.read((cached.id, 0))
        if not head.revision:
            raise no_such_search(cached.id)
        await cached.extend(entries, head)
        return True

    def forget(self, search_id: str) -> None:
        self._finished.pop(search_id, None)
        if cached := self._searches.get(search_id):
            self._kept.pop(cached, None)

    def _release(self, cached: CachedSearch, task: asyncio.Task[Any]) -> None:
        self._operations.discard(task)
        if not task.cancelled():
            task.exception()  # If the caller has left, there is nobody to report it to.
        cached.lock.release()
        if not cached.head.revision:
            self.forget(cached.id)
            return
        if cached.outcome:
            if len(self._finished) == _FINISHED and cached.id not in self._finished:
                self.forget(self._finished.popitem()[0])
            self._finished[cached.id] = None
        elif cached.id in self._finished:
            del self._finished[cached.id]
        # The space goes in second, so that it is evicted only after every search that uses it.
        self._kept[cached] = cached
        self._kept.setdefault(cached.shared, cached.shared)
