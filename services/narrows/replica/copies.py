"""The searches that a process keeps in memory, within a budget of bytes."""

from collections import OrderedDict
from types import TracebackType

from narrows.engine import checks
from narrows.engine.errors import NotFound
from narrows.replica.copy import Copy
from narrows.replica.shelf import Shared, Shelf
from narrows.replica.steps import Steps
from narrows.runtime.batches import Batches
from narrows.store.interface import Store

_COPY_BYTES = 6000
_FINISHED = 512
"""How many finished searches are kept, for the reads and revisions that tend to follow."""


def no_such_search(search_id: str) -> NotFound:
    return NotFound(f"search_id: there is no search {search_id!r}; `narrows search list` shows them")


class Copies:
    """The least recently used go first. Dropping one loses nothing, since the log is the record."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self.shelf = Shelf(store)
        self.read = Batches(store.read)
        self.steps = Steps()
        self.nbytes = 0
        self._budget_bytes = budget_bytes
        self._copies: OrderedDict[str, Copy] = OrderedDict()
        self._finished: OrderedDict[str, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._copies)

    def hold(self, search_id: str) -> "_Hold":
        """`async with` this to have a search's copy to oneself. It may be empty, or behind the store."""
        copy = self._copies.get(search_id)
        if copy is None:
            checks.identifier("search_id", search_id)
            copy = self._copies[search_id] = Copy(search_id, self.shelf, self.steps)
        else:
            self._copies.move_to_end(search_id)
        return _Hold(self, copy)

    async def refresh(self, copy: Copy) -> bool:
        """Catch up with the store, and return whether that changed anything."""
        head, entries = await self.read((copy.id, copy.head.revision))
        if head == copy.head and head.revision:
            return False
        if copy.head.revision and copy.head.after(entries) != head:
            copy.reset()  # The log was deleted, or a failover has lost its end.
            head, entries = await self.read((copy.id, 0))
        if not head.revision:
            raise no_such_search(copy.id)
        await copy.extend(entries, head)
        return True

    def forget(self, search_id: str) -> None:
        self._finished.pop(search_id, None)
        if copy := self._copies.pop(search_id, None):
            self._count(copy, 0, None)

    def settle(self, copy: Copy) -> None:
        """Account for a copy that has just been used, and make room."""
        if self._copies.get(copy.id) is not copy:
            return
        if not copy.head.revision:
            self.forget(copy.id)
            return
        self._count(copy, _COPY_BYTES + copy.log_bytes + copy.belief_bytes, copy.shared)
        self._finished.pop(copy.id, None)
        if copy.outcome:
            self._finished[copy.id] = None
        while len(self._finished) > _FINISHED or self.nbytes > self._budget_bytes:
            oldest = next(iter(self._finished or self._copies))
            if oldest == copy.id:
                # The one in use stays, even if it alone is past the budget.
                oldest = next((other for other in self._copies if other != copy.id), "")
                if not oldest:
                    return
            self.forget(oldest)

    def _count(self, copy: Copy, nbytes: int, shared: Shared | None) -> None:
        before, held = copy.counted
        copy.counted = nbytes, shared
        self.nbytes += nbytes - before
        if shared is not held:
            for space, step in ((held, -1), (shared, 1)):
                if space:
                    self.nbytes += space.nbytes * (bool(space.searches + step) - bool(space.searches))
                    space.searches += step


class _Hold:
    __slots__ = ("_copies", "_copy")

    def __init__(self, copies: Copies, copy: Copy) -> None:
        self._copies, self._copy = copies, copy

    async def __aenter__(self) -> Copy:
        await self._copy.lock.acquire()
        self._copies.steps.in_flight += 1
        return self._copy

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._copies.steps.in_flight -= 1
        self._copy.lock.release()
        self._copies.settle(self._copy)
