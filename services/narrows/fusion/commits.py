"""One compare-and-append: an entry, with the indexes, records and blobs that go with it."""

import asyncio
import math
import time
from collections.abc import Iterable, Sequence

from narrows.engine import checks, events
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.estimate import Guess
from narrows.engine.search import Search
from narrows.fusion import indexes, learning, limits, metrics
from narrows.fusion.listing import OPENINGS, opening_record
from narrows.replica.blob_cache import check_digest
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.batches import Batches
from narrows.store.interface import Append, Head, Result, Store, Write, no_such_blob
from narrows.wire import pb
from narrows.wire.blobs import Uploads, all_referenced
from narrows.wire.events import FORMAT, event_fields
from narrows.wire.questions import encode_guess, encode_outcome

_ROUTINE = frozenset((events.Asked, events.Answered, events.Skipped))
_ADDING = frozenset((events.Answered, events.Observed, events.Joined))
_UNINFORMATIVE = frozenset((events.Asked, events.Skipped, events.Expired))


class Commits:
    """Each method returns False if another writer came first, in which case nothing was written."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._append = Batches(store.append)
        # Confirmed searches update the same players' records, so if they committed side by side, most would
        # conflict and start again. They take turns, but only to read and write those records.
        self._shared_records = asyncio.Lock()

    async def commit(self, cached: CachedSearch, entry: pb.Entry, *, teaches: bool = True) -> bool:
        """Complete an entry with the search's uncommitted events, and add it to the log."""
        search, logged, first = cached.search, cached.uncommitted, not cached.head.revision
        state, before = search.state, cached.status
        kinds, uploads = set(map(type, logged)), Uploads()
        if first or not kinds.isdisjoint(_ADDING):
            checks.at_most("request (bytes of belief)", cached.belief_bytes, limits.BELIEF_BYTES)

        def encode(search: Search) -> None:
            if first:
                entry.format = FORMAT
                entry.events.add(created=cached.settings)
            for event in logged:
                entry.events.add(**event_fields(event, uploads))
            if first or state.outcome:
                entry.status.MergeFrom(_result(search))

        # Most entries are an answer and the next question, which are quick to encode and refer to no blob.
        if routine := kinds <= _ROUTINE and not (first or state.outcome):
            encode(search)
        else:
            await cached.run(encode)
            await put_missing(self._store, uploads)
        _carry_over(cached, entry.status, kinds)
        entry.status.answers, entry.time = len(state.answers), time.time()
        append = Append(
            cached.id, cached.head, [entry.SerializeToString()], wake=[indexes.log_topic(cached.id)]
        )
        if not routine:
            append.blobs = await self._blobs(entry.events)
        moved = entry.status.best_probability != before.best_probability
        if (
            routine
            and logged
            and len(state.seats) == 1
            and not (moved or entry.resting or cached.resting or before.outcome)
        ):
            listings = cached.listings  # A lone player's answer leaves the search where it was.
        else:
            listings = _update_indexes(cached, append, entry, entry)
        had_truth = before.outcome and (before.confirmed or search.settings.known is not None)
        teaches = teaches and bool(logged) and bool(had_truth or learning.has_truth(state))
        if not await self._write(cached, append, teaches):
            return False
        if state.outcome and not first:
            metrics.GAIN_BITS.inc(max(0.0, cached.entropy_bits - entry.status.entropy_bits))
        metrics.count(logged)
        cached.advance([entry], append.entries, append.head)
        cached.listings = listings
        return True

    async def restore(
        self, cached: CachedSearch, entries: Sequence[pb.Entry], stored: Sequence[bytes]
    ) -> bool:
        """Write a whole log, which the cached search has replayed."""
        status = await cached.run(_result)
        if (status.outcome, status.confirmed) != (cached.status.outcome, cached.status.confirmed):
            raise InvalidInput("log: its status does not follow from its events; export it again")
        blobs = await self._blobs(event for entry in entries for event in entry.events)
        append = Append(cached.id, Head(), stored, wake=[indexes.log_topic(cached.id)], blobs=blobs)
        _update_indexes(cached, append, entries[0], entries[-1])
        teaches = learning.has_truth(cached.search.state)
        credits = not await learning.may_have_been_credited(self._store, cached)
        return await self._write(cached, append, teaches, credits)

    async def _write(self, cached: CachedSearch, append: Append, teaches: bool, credits: bool = True) -> bool:
        if teaches:
            earned = await cached.run(learning.earned_records)
            async with self._shared_records:
                records = await learning.record_writes(self._store, cached, earned) if credits else []
                append.writes = [*append.writes, *records, *await learning.lesson_writes(self._store, cached)]
                result = await self._append(append)
        else:
            result = await self._append(append)
        if result is Result.BLOB_MISSING:
            raise NotFound("blob: one that this refers to is not stored; upload it with PutBlob")
        return result is Result.COMMITTED

    async def _blobs(self, logged: Iterable[pb.Event]) -> list[str]:
        """The blobs that the store must keep for as long as it keeps these events."""

        async def read(digest: str) -> bytes:
            if (data := await self._store.get_blob(check_digest(digest))) is None:
                raise no_such_blob(digest)
            return data

        return list(map(check_digest, await all_referenced(logged, read)))


async def put_missing(store: Store, uploads: Uploads) -> None:
    for digest, make in uploads.items():
        if await store.blob_size(digest) is None:
            await store.put_blob(await asyncio.to_thread(make))


def _update_indexes(cached: CachedSearch, append: Append, first: pb.Entry, last: pb.Entry) -> dict[str, str]:
    """Give an append its changes to the indexes, and return the search's new positions in them."""
    changes: dict[str, str | None] = {}
    if append.expected.revision:
        before, create_time = cached.listings or {}, cached.create_time
    else:
        before, create_time = {}, first.time
        changes |= indexes.fixed_positions(cached.search, create_time)
        append.writes = [Write(OPENINGS, cached.id, opening_record(first))]
    after = indexes.positions(cached.search, last.status, last.resting, create_time)
    changes |= dict.fromkeys(before.keys() - after.keys()) | dict(after.items() - before.items())
    if last.status.outcome or cached.outcome:
        changes[indexes.FINISHED] = indexes.stamp(last.time) if last.status.outcome else None
    append.indexes = changes
    # A search that only moves within a player's work gives them nothing new to wake for.
    arrivals = (
        name for name in changes if changes[name] and not before.get(name, "").startswith(indexes.READY)
    )
    append.wake = [*append.wake, *filter(indexes.announced, arrivals)]
    return after


def _carry_over(cached: CachedSearch, status: pb.Status, kinds: set[type]) -> None:
    """Fill in the fields of a status that order a player's searches."""
    before, state, now = cached.status, cached.search.state, cached.best_probability
    if before.HasField("priority") and not status.HasField("priority"):
        status.priority = before.priority
    if not math.isfinite(now):
        raise InvalidInput("request: it would leave probabilities that are not finite; check its numbers")
    if state.outcome:
        return
    unchanged = cached.head.revision and (kinds <= _UNINFORMATIVE or state.review_postponed)
    # Following every small change would move an analyst back and forth between similar searches.
    slight = events.Answered in kinds and now / 2 < before.best_probability < 2 * now
    status.best_probability = before.best_probability if unchanged or slight else min(max(now, 0.0), 1.0)


def _result(search: Search) -> pb.Status:
    """The fields of a status that say how a search began or ended."""
    state, confirmed = search.state, search.state.confirmed
    if not state.outcome:
        return pb.Status(entropy_bits=search.belief.entropy_bits())
    estimate = search.estimate
    checks.finite(
        "input (the belief after it)", [estimate.probability, estimate.absent, estimate.entropy_bits]
    )
    target, probability = (confirmed.target, 1.0) if confirmed else (estimate.best, estimate.probability)
    return pb.Status(
        outcome=encode_outcome(state.outcome),
        confirmed=confirmed is not None,
        name=confirmed.name if confirmed else "",
        result=None if target is None else encode_guess(Guess(target, probability)),
        entropy_bits=estimate.entropy_bits,
    )
