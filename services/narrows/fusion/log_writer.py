"""Turns a request into one entry of a search's log, exactly once, with no lock between replicas.

A request's step runs on the cached search without first checking that the cache is current. If the step
logs events, a successful compare-and-append proves that it was. If the step logs nothing or fails, a read
proves it. Otherwise the cache catches up with the store, and the step runs again.
"""

from collections.abc import Awaitable, Callable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, Self, TypeVar

from narrows.engine import checks, events
from narrows.engine.errors import Conflict, Forbidden, InvalidInput, NotFound, Overloaded
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion import access, indexes, limits, metrics
from narrows.fusion.commits import Commits
from narrows.fusion.listing import OPENINGS
from narrows.fusion.records import reader
from narrows.replica.cached_search import CachedSearch
from narrows.replica.search_cache import SearchCache
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Head, Store, Write
from narrows.wire import pb
from narrows.wire.events import search_uid

T = TypeVar("T")

Step = Callable[[CachedSearch], Awaitable[str | None]]
"""Changes a cached search. It may return the name of a player for whom there is nothing to ask."""

ATTEMPTS = 100


class Snapshot(NamedTuple):
    """A search just after a request. Read it before awaiting anything, since the next request changes it."""

    state: State
    revision: int
    uid: str
    priority: int

    @classmethod
    def of(cls, cached: CachedSearch, revision: int = 0) -> Self:
        revision = revision or cached.head.revision
        return cls(cached.state_at(revision), revision, cached.uid, cached.priority)


def fingerprint(request: Any) -> bytes:
    """A hash of what a request asks for. The uid is left out, so that a retry may add it."""
    if uid := getattr(request, "search_uid", ""):
        request.search_uid = ""
    data = request.SerializeToString(deterministic=True)
    if uid:
        request.search_uid = uid
    return blake2b(data, digest_size=8).digest()


def too_busy() -> Overloaded:
    return Overloaded("others keep writing first; retry in a moment")


def check_uid(cached: CachedSearch, uid: str) -> None:
    if uid and uid != cached.uid:
        raise NotFound(f"search_uid: that search was deleted, and {cached.id!r} is now another; get it again")


class LogWriter:
    def __init__(self, store: Store, cache: SearchCache) -> None:
        self.store = store
        self.cache = cache
        self._commits = Commits(store)
        self._opening = reader(store, OPENINGS)

    async def read(self, search_id: str) -> CachedSearch:
        """The current search. Read it before awaiting anything."""

        async def refreshed(cached: CachedSearch) -> CachedSearch:
            await self.cache.refresh(cached)
            return cached

        return await self.cache.use(search_id, refreshed)

    async def compute(self, search_id: str, work: Callable[[Search], T]) -> tuple[T, int]:
        """Run work that changes nothing on the current search. Return its result, and the revision."""

        async def computed(cached: CachedSearch) -> tuple[T, int]:
            await self.cache.refresh(cached)
            return await cached.run(work), cached.head.revision

        return await self.cache.use(search_id, computed)

    async def change(self, request: Any, caller: Caller, step: Step) -> Snapshot:
        """Run a request's step and commit what it logs. A retry, known by its id, runs nothing."""
        return await self.cache.use(
            request.search_id, lambda cached: self._change(cached, request, caller, step)
        )

    async def _change(self, cached: CachedSearch, request: Any, caller: Caller, step: Step) -> Snapshot:
        request_id = getattr(request, "request_id", "")
        checks.at_most("request_id (characters)", len(request_id), limits.REQUEST_ID_CHARACTERS)
        digest = fingerprint(request) if request_id else b""
        current = cached.contended or not cached.head.revision
        if current:
            cached.contended &= await self.cache.refresh(cached)
        for _ in range(ATTEMPTS):
            committed = None
            try:
                check_uid(cached, request.search_uid)
                access.require_member(cached.search.state, caller)
                if not (earlier := cached.requests.get(request_id)):
                    entry = pb.Entry(request_id=request_id, request_hash=digest)
                    if isinstance(request, pb.SetPriorityRequest):
                        entry.status.priority = request.priority
                    committed = await self._attempt(cached, caller, step, entry)
                elif earlier[0] != digest:
                    raise Conflict(f"request_id: {request_id!r} had other content; give this one its own")
            except (InvalidInput, Forbidden):
                if current or not await self.cache.refresh(cached):
                    raise
            else:
                if committed is False:
                    metrics.CONFLICTS.inc()
                    cached.contended = await self.cache.refresh(cached)
                elif committed or current or not await self.cache.refresh(cached):
                    return Snapshot.of(cached, earlier[1] if earlier else 0)
            current = True
        raise too_busy()

    async def _attempt(
        self, cached: CachedSearch, caller: Caller, step: Step, entry: pb.Entry
    ) -> bool | None:
        """Return whether the step's entry was committed, or None if it had nothing to log."""
        committed = False
        if cached.listings is None:
            cached.listings = indexes.positions(
                cached.search, cached.status, cached.resting, cached.create_time
            )
        try:
            has_nothing = await step(cached)
            logged = cached.uncommitted
            # A question for someone else, or a new priority, gives a resting player nothing more to say.
            if cached.resting and all(isinstance(event, events.Asked) for event in logged):
                entry.resting.extend(cached.resting)
            if has_nothing and has_nothing not in entry.resting:
                entry.resting.append(has_nothing)
            elif not (logged or entry.HasField("status")):
                return None
            checks.at_most("search_id (entries in its log)", cached.head.revision + 1, limits.LOG_ENTRIES)
            late = cached.status.confirmed and caller.role is not Role.SUPERVISOR
            if late:
                access.require_only_late_replies(cached.search.log, len(logged), caller)
            committed = await self._commits.commit(cached, entry, teaches=not late)
            return committed
        finally:
            if not committed and cached.uncommitted:
                cached.roll_back()

    async def create(
        self, search_id: str, digest: bytes, begin: Callable[[CachedSearch], Awaitable[None]]
    ) -> pb.CreateSearchResponse:
        """Start a log, unless the same request already has. `begin` sets up the search."""

        async def create(cached: CachedSearch) -> pb.CreateSearchResponse:
            for _ in range(ATTEMPTS):
                if (record := await self._opening(search_id)) is not None:
                    if (first := pb.Entry.FromString(record)).request_hash != digest:
                        raise Conflict(f"search_id: {search_id!r} has other settings; choose another id")
                    return pb.CreateSearchResponse(search_id=search_id, search_uid=search_uid(first))
                cached.reset()
                await begin(cached)
                if await self._commits.commit(cached, pb.Entry(request_hash=digest)):
                    metrics.CREATED.inc()
                    return pb.CreateSearchResponse(search_id=search_id, search_uid=cached.uid, created=True)
            raise too_busy()

        return await self.cache.use(search_id, create)

    async def import_log(self, search_id: str, entries: Sequence[pb.Entry]) -> bool:
        """Start a log with entries that were written elsewhere, unless it already begins with them."""
        stored = [entry.SerializeToString() for entry in entries]
        head = Head().after(stored)

        async def restore(cached: CachedSearch) -> bool:
            for _ in range(ATTEMPTS):
                if present := (await self.cache.read((search_id, 0))).entries:
                    if Head().after(present[: len(stored)]) != head:
                        raise Conflict(
                            f"search_id: {search_id!r} has another log here; delete that one first"
                        )
                    return False
                try:
                    cached.reset()
                    await cached.extend(stored, head, trusted=False)
                    if await self._commits.restore(cached, entries, stored):
                        return True
                finally:
                    cached.reset()
            raise too_busy()

        return await self.cache.use(search_id, restore)

    async def delete(self, search_id: str, expected: Head | None = None) -> bool:
        """Remove a search or, given `expected`, only one whose log still ends there."""

        async def delete(cached: CachedSearch) -> bool:
            cached.reset()
            opening, topic = Write(OPENINGS, search_id, None), indexes.log_topic(search_id)
            return await self.store.delete(search_id, expected=expected, writes=[opening], wake=[topic])

        return await self.cache.use(search_id, delete)
