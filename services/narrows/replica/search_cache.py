"""The searches that a process keeps in memory, within a budget of bytes."""

from collections import OrderedDict
from types import TracebackType

from narrows.engine import checks
from narrows.engine.errors import NotFound
from narrows.replica.blob_cache import BlobCache, SharedSpace
from narrows.replica.cached_search import CachedSearch
from narrows.replica.steps import Steps
from narrows.runtime.batches import Batches
from narrows.store.interface import Store

_SEARCH_BYTES = 6000
_FINISHED = 512
"""How many finished searches are kept, for the reads and revisions that tend to follow."""


def no_such_search(search_id: str) -> NotFound:
    return NotFound(f"search_id: there is no search {search_id!r}; `narrows search list` shows them")


class SearchCache:
    """The least recently used go first. Dropping one loses nothing, since the log is the record."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self.blob_cache = BlobCache(store)
        self.read = Batches(store.read)
        self.steps = Steps()
        self.nbytes = 0
        self._budget_bytes = budget_bytes
        self._cache: OrderedDict[str, CachedSearch] = OrderedDict()
        self._finished: OrderedDict[str, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._cache)

    def hold(self, search_id: str) -> "_Hold":
        """`async with` this to have a search's copy to oneself. It may be empty, or behind the store."""
        cached = self._cache.get(search_id)
        if cached is None:
            checks.identifier("search_id", search_id)
            cached = self._cache[search_id] = CachedSearch(search_id, self.blob_cache, self.steps)
        else:
            self._cache.move_to_end(search_id)
        return _Hold(self, cached)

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
        if cached := self._cache.pop(search_id, None):
            self._count(cached, 0, None)

    def settle(self, cached: CachedSearch) -> None:
        """Account for a copy that has just been used, and make room."""
        if self._cache.get(cached.id) is not cached:
            return
        if not cached.head.revision:
            self.forget(cached.id)
            return
        self._count(cached, _SEARCH_BYTES + cached.log_bytes + cached.belief_bytes, cached.shared)
        self._finished.pop(cached.id, None)
        if cached.outcome:
            self._finished[cached.id] = None
        while len(self._finished) > _FINISHED or self.nbytes > self._budget_bytes:
            oldest = next(iter(self._finished or self._cache))
            if oldest == cached.id:
                # The one in use stays, even if it alone is past the budget.
                oldest = next((other for other in self._cache if other != cached.id), "")
                if not oldest:
                    return
            self.forget(oldest)

    def _count(self, cached: CachedSearch, nbytes: int, shared: SharedSpace | None) -> None:
        before, held = cached.counted
        cached.counted = nbytes, shared
        self.nbytes += nbytes - before
        if shared is not held:
            for space, step in ((held, -1), (shared, 1)):
                if space:
                    self.nbytes += space.nbytes * (bool(space.searches + step) - bool(space.searches))
                    space.searches += step


class _Hold:
    __slots__ = ("_cache", "_cached")

    def __init__(self, cache: SearchCache, cached: CachedSearch) -> None:
        self._cache, self._cached = cache, cached

    async def __aenter__(self) -> CachedSearch:
        await self._cached.lock.acquire()
        self._cache.steps.in_flight += 1
        return self._cached

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._cache.steps.in_flight -= 1
        self._cached.lock.release()
        self._cache.settle(self._cached)
