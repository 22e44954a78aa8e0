"""How a request becomes one entry of a log, exactly once, with any number of replicas and no lock among them.

A step runs on the cached copy, unchecked. If it logs events, the compare-and-append proves that the copy was
current. If it logs none, or fails, a read proves it. Otherwise the copy catches up and the step runs again.
"""

from collections.abc import Awaitable, Callable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from narrows.engine import checks, events
from narrows.engine.errors import Conflict, InvalidInput, Overloaded
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion import indexes, limits, metrics
from narrows.fusion.commits import Commits
from narrows.fusion.listing import OPENINGS
from narrows.fusion.records import reader
from narrows.replica.cached_search import CachedSearch
from narrows.replica.search_cache import SearchCache
from narrows.store.interface import Head, Store, Write
from narrows.wire import pb

T = TypeVar("T")

Step = Callable[[CachedSearch], Awaitable[str | None]]
"""Changes a copy's search. It may return the name of a player for whom there is nothing to ask."""

ATTEMPTS = 100


class Snapshot(NamedTuple):
    """A search just after a request. Read it before awaiting anything, since the state moves on."""

    state: State
    revision: int


def fingerprint(request: Message) -> bytes:
    return blake2b(request.SerializeToString(deterministic=True), digest_size=8).digest()


def too_busy() -> Overloaded:
    return Overloaded("others keep writing first; retry in a moment")


class LogWriter:
    def __init__(self, store: Store, cache: SearchCache) -> None:
        self.store = store
        self.cache = cache
        self.commits = Commits(store)
        self._opening = reader(store, OPENINGS)

    async def read(self, search_id: str) -> CachedSearch:
        """The current copy, to be read before awaiting anything."""
        async with self.cache.hold(search_id) as cached:
            await self.cache.refresh(cached)
            return cached

    async def compute(
        self, search_id: str, work: Callable[[Search], T], *, heavy: bool = True
    ) -> tuple[T, int]:
        """What some work that changes nothing makes of the current search, and at which revision."""
        async with self.cache.hold(search_id) as cached:
            await self.cache.refresh(cached)
            return await cached.run(work, heavy=heavy), cached.head.revision

    async def change(self, search_id: str, step: Step, request: Any = None) -> Snapshot:
        """Run a step and commit what it logs. A `request` with an id is recognised if it comes again."""
        request_id = request.request_id if request else ""
        digest = fingerprint(request) if request_id else b""
        checks.at_most("request_id (characters)", len(request_id), limits.REQUEST_ID_CHARACTERS)
        async with self.cache.hold(search_id) as cached:
            current = cached.contended or not cached.head.revision
            if current:
                cached.contended &= await self.cache.refresh(cached)
            for _ in range(ATTEMPTS):
                committed = None
                try:
                    if earlier := cached.requests.get(request_id):
                        if earlier[0] != digest:
                            raise Conflict(
                                f"request_id: {request_id!r} had other content; give this one its own"
                            )
                    else:
                        committed = await self._attempt(cached, step, request_id, digest)
                except InvalidInput:
                    if current or not await self.cache.refresh(cached):
                        raise
                else:
                    if committed is False:
                        metrics.CONFLICTS.inc()
                        cached.contended = await self.cache.refresh(cached)
                    elif committed or current or not await self.cache.refresh(cached):
                        revision = earlier[1] if earlier else cached.head.revision
                        return Snapshot(cached.state_at(revision), revision)
                current = True
        raise too_busy()

    async def _attempt(self, cached: CachedSearch, step: Step, request_id: str, digest: bytes) -> bool | None:
        """Whether the step's entry was committed, or None if it had nothing to log."""
        committed = False
        try:
            rester = await step(cached)
            logged = cached.uncommitted
            # Another question for someone else gives a resting player nothing new to add.
            unchanged = cached.resting and all(isinstance(event, events.Asked) for event in logged)
            resting = list(cached.resting) if unchanged else []
            if rester and rester not in resting:
                resting.append(rester)
            elif not logged:
                return None
            if cached.head.revision >= limits.LOG_ENTRIES:
                raise InvalidInput(
                    f"search_id: its log has {limits.LOG_ENTRIES:,} entries; start another search"
                )
            committed = await self.commits.commit(cached, logged, request_id, digest, resting)
            return committed
        finally:
            if not committed and cached.uncommitted:
                cached.roll_back()

    async def create(
        self, search_id: str, digest: bytes, begin: Callable[[CachedSearch], Awaitable[None]]
    ) -> bool:
        """Start a log, unless the same request already has. `begin` gives the copy its search."""
        async with self.cache.hold(search_id) as cached:
            for _ in range(ATTEMPTS):
                if (record := await self._opening(search_id)) is not None:
                    if pb.Entry.FromString(record).request_hash != digest:
                        raise Conflict(f"search_id: {search_id!r} has other settings; choose another id")
                    return False
                cached.reset()
                await begin(cached)
                if await self.commits.commit(cached, cached.uncommitted, "", digest, ()):
                    metrics.CREATED.inc()
                    return True
        raise too_busy()

    async def import_log(self, search_id: str, entries: Sequence[pb.Entry]) -> bool:
        """Start a log with entries that were written elsewhere, unless it already begins with them."""
        stored = [entry.SerializeToString() for entry in entries]
        head = Head().after(stored)
        async with self.cache.hold(search_id) as cached:
            for _ in range(ATTEMPTS):
                present = await self.cache.read((search_id, 0))
                if present.entries:
                    if Head().after(present.entries[: len(stored)]) != head:
                        raise Conflict(
                            f"search_id: {search_id!r} has another log here; delete that one first"
                        )
                    return False
                try:
                    cached.reset()
                    await cached.extend(stored, head, trusted=False)
                    if await self.commits.restore(cached, entries, stored):
                        return True
                finally:
                    cached.reset()
        raise too_busy()

    async def delete(self, search_id: str, expected: Head | None = None) -> bool:
        """Remove a search or, given `expected`, only one whose log still ends there."""
        async with self.cache.hold(search_id) as cached:
            cached.reset()
            forget, topic = Write(OPENINGS, search_id, None), indexes.log_topic(search_id)
            return await self.store.delete(search_id, expected=expected, writes=[forget], wake=[topic])
