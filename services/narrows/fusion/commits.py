"""One compare-and-append: an entry, with the indexes, records and blobs that go with it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from narrows.engine import events
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.estimate import Guess
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion import indexes, metrics
from narrows.fusion.listing import OPENINGS, opening_record
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.batches import Batches
from narrows.store.interface import Append, Head, Result, Store, Write
from narrows.wire import pb
from narrows.wire.blobs import Uploads, referenced
from narrows.wire.events import FORMAT, event_fields
from narrows.wire.questions import encode_guess, encode_outcome

Learner = Callable[[CachedSearch], Awaitable[list[Write]]]
"""Gives the writes that bring something's share of a search's truth up to date."""

_ROUTINE = frozenset((events.Asked, events.Answered, events.Skipped))


def has_truth(state: State) -> bool:
    return bool(state.confirmed or (state.settings.known is not None and state.outcome))


class Commits:
    """Each method returns False if another writer came first, in which case nothing was written."""

    def __init__(self, store: Store) -> None:
        self.learners: list[Learner] = []
        self._store = store
        self._append = Batches(store.append)
        # Confirmations share records, so side by side nearly all of them would have to be tried again.
        self._learning = asyncio.Lock()

    async def commit(
        self,
        cached: CachedSearch,
        logged: list[events.Event],
        request_id: str,
        digest: bytes,
        resting: Sequence[str],
    ) -> bool:
        """Add the copy's uncommitted events to its log, as one entry."""
        search, first = cached.search, not cached.head.revision
        state = search.state
        # Most entries are an answer and the next question, which change no index and teach nothing.
        routine = _ROUTINE.issuperset(map(type, logged)) and not (
            first
            or resting
            or cached.resting
            or cached.outcome
            or state.outcome
            or search.settings.policy.in_rounds
        )
        fields = [event_fields(event, {}) for event in logged] if routine else await self._encode(logged)
        entry = pb.Entry(
            events=[pb.Event(created=cached.settings), *fields] if first else fields,
            time=time.time(),
            request_id=request_id,
            request_hash=digest,
            status=await cached.run(_status) if first or state.outcome else _brief_status(state),
            resting=resting,
            format=FORMAT if first else 0,
        )
        append = Append(
            cached.id, cached.head, [entry.SerializeToString()], wake=[indexes.log_topic(cached.id)]
        )
        if routine:
            if await self._append(append) is not Result.COMMITTED:
                return False
        else:
            append.blobs = list(referenced(entry.events))
            listings = _list(cached, append, entry, entry)
            had_truth = cached.outcome and (cached.status.confirmed or search.settings.known is not None)
            if not await self._write(cached, append, learns=bool(had_truth or has_truth(state))):
                return False
            cached.listings = listings
            if state.outcome and not first:
                metrics.GAIN_BITS.inc(max(0.0, cached.entropy_bits - entry.status.entropy_bits))
        metrics.count(logged)
        cached.advance([entry], append.entries, append.head)
        return True

    async def restore(
        self, cached: CachedSearch, entries: Sequence[pb.Entry], stored: Sequence[bytes]
    ) -> bool:
        """Write a whole log that the copy has replayed."""
        status = await cached.run(_status)
        if (status.outcome, status.confirmed) != (cached.status.outcome, cached.status.confirmed):
            raise InvalidInput("log: its status does not follow from its events; export it again")
        blobs = referenced(event for entry in entries for event in entry.events)
        append = Append(cached.id, Head(), stored, wake=[indexes.log_topic(cached.id)], blobs=list(blobs))
        _list(cached, append, entries[0], entries[-1])
        return await self._write(cached, append, learns=has_truth(cached.search.state))

    async def _write(self, cached: CachedSearch, append: Append, *, learns: bool) -> bool:
        if learns:
            async with self._learning:
                for learner in self.learners:
                    append.writes = [*append.writes, *await learner(cached)]
                result = await self._append(append)
        else:
            result = await self._append(append)
        if result is Result.BLOB_MISSING:
            raise NotFound("blob: one that this refers to is not stored; upload it with PutBlob")
        return result is Result.COMMITTED

    async def _encode(self, logged: list[events.Event]) -> list[Any]:
        """A score map goes to the store as a blob, unless it came as the same one."""
        uploads: Uploads = {}
        fields = [
            await asyncio.to_thread(event_fields, event, uploads)
            if isinstance(event, events.Observed)
            else event_fields(event, uploads)
            for event in logged
        ]
        for digest, make in uploads.items():
            if await self._store.blob_size(digest) is None:
                await self._store.put_blob(await asyncio.to_thread(make))
        return fields


def _list(cached: CachedSearch, append: Append, first: pb.Entry, last: pb.Entry) -> dict[str, str]:
    """Give an append its changes to the indexes, and return the search's new places."""
    changes: dict[str, str | None] = {}
    if append.expected.revision:
        before, create_time = cached.listings, cached.create_time
        if before is None:
            before = indexes.places(cached.committed(), cached.resting, create_time)
    else:
        before, create_time = {}, first.time
        changes |= indexes.fixed_places(cached.search, create_time)
        append.writes = [Write(OPENINGS, cached.id, opening_record(first))]
    after = indexes.places(cached.search, last.resting, create_time)
    changes |= dict.fromkeys(before.keys() - after.keys()) | dict(after.items() - before.items())
    if last.status.outcome or cached.outcome:
        changes[indexes.FINISHED] = indexes.stamp(last.time) if last.status.outcome else None
    append.indexes = changes
    append.wake = [*append.wake, *(name for name in changes if changes[name] and indexes.announced(name))]
    return after


def _brief_status(state: State) -> Any:
    return {"answers": len(state.answers)}


def _status(search: Search) -> pb.Status:
    state, belief, result = search.state, search.belief, None
    if state.confirmed is None:
        result = belief.best() if state.outcome else None
    elif state.confirmed.target is not None:
        result = Guess(state.confirmed.target, 1.0)
    return pb.Status(
        outcome=encode_outcome(state.outcome),
        answers=len(state.answers),
        confirmed=state.confirmed is not None,
        result=encode_guess(result) if result else None,
        entropy_bits=belief.entropy_bits(),
    )
