"""How a request becomes one entry of a log, exactly once, with any number of replicas and no lock among them.

A step runs on the cached copy, unchecked. If it logs events, the compare-and-append proves that the copy was
current. If it logs none, or fails, a read proves it. Otherwise the copy catches up and the step runs again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from narrows.engine import checks, events
from narrows.engine.errors import Conflict, InvalidInput, NotFound, Overloaded
from narrows.engine.estimate import Guess
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion import indexes, limits, metrics
from narrows.fusion.directory import OPENINGS, opening_record
from narrows.replica.copies import Copies
from narrows.replica.copy import Copy
from narrows.runtime.batches import Batches
from narrows.store.interface import Append, Head, Result, Store, Write
from narrows.wire import pb
from narrows.wire.blobs import Uploads, referenced
from narrows.wire.events import FORMAT, encode_event
from narrows.wire.questions import encode_guess, encode_outcome

T = TypeVar("T")

Step = Callable[[Copy], Awaitable[str | None]]
"""Changes a copy's search. It may return the name of a player for whom there is nothing to ask."""

Learner = Callable[[Copy], Awaitable[list[Write]]]
"""Gives the writes that bring something's share of a search's truth up to date."""

ATTEMPTS = 100


class Moment(NamedTuple):
    """A search just after a request. Read it before awaiting anything, since the state moves on."""

    state: State
    revision: int


def fingerprint(request: Message) -> bytes:
    return blake2b(request.SerializeToString(deterministic=True), digest_size=8).digest()


def too_busy() -> Overloaded:
    return Overloaded("others keep writing first; retry in a moment")


class Ledger:
    def __init__(self, store: Store, copies: Copies) -> None:
        self.store = store
        self.copies = copies
        self.learners: list[Learner] = []
        self._append = Batches(store.append)
        # Confirmations share records, so side by side nearly all of them would have to be tried again.
        self._learning = asyncio.Lock()

    async def look(self, search_id: str) -> Copy:
        """The current copy, to be read before awaiting anything."""
        async with self.copies.hold(search_id) as copy:
            await self.copies.refresh(copy)
            return copy

    async def compute(
        self, search_id: str, work: Callable[[Search], T], *, heavy: bool = True
    ) -> tuple[T, int]:
        """What some work that changes nothing makes of the current search, and at which revision."""
        async with self.copies.hold(search_id) as copy:
            await self.copies.refresh(copy)
            return await copy.run(work, heavy=heavy), copy.head.revision

    async def change(self, search_id: str, step: Step, request: Any = None) -> Moment:
        """Run a step and commit what it logs. A `request` with an id is recognised if it comes again."""
        request_id = request.request_id if request else ""
        digest = fingerprint(request) if request_id else b""
        checks.at_most("request_id (characters)", len(request_id), limits.REQUEST_ID_CHARACTERS)
        async with self.copies.hold(search_id) as copy:
            current = copy.contended or not copy.head.revision
            if current:
                copy.contended &= await self.copies.refresh(copy)
            for _ in range(ATTEMPTS):
                committed = None
                try:
                    if earlier := copy.requests.get(request_id):
                        if earlier[0] != digest:
                            raise Conflict(
                                f"request_id: {request_id!r} had other content; give this one its own"
                            )
                    else:
                        committed = await self._attempt(copy, step, request_id, digest)
                except InvalidInput:
                    if current or not await self.copies.refresh(copy):
                        raise
                else:
                    if committed is False:
                        metrics.CONFLICTS.inc()
                        copy.contended = await self.copies.refresh(copy)
                    elif committed or current or not await self.copies.refresh(copy):
                        revision = earlier[1] if earlier else copy.head.revision
                        return Moment(copy.state_at(revision), revision)
                current = True
        raise too_busy()

    async def _attempt(self, copy: Copy, step: Step, request_id: str, digest: bytes) -> bool | None:
        """Whether the step's entry was committed, or None if it had nothing to log."""
        try:
            rester = await step(copy)
            logged = copy.uncommitted
            # Another question for someone else gives a resting player nothing new to add.
            unchanged = copy.resting and all(isinstance(event, events.Asked) for event in logged)
            resting = list(copy.resting) if unchanged else []
            if rester and rester not in resting:
                resting.append(rester)
            elif not logged:
                return None
            if copy.head.revision >= limits.LOG_ENTRIES:
                raise InvalidInput(
                    f"search_id: its log has {limits.LOG_ENTRIES:,} entries; start another search"
                )
            entry = pb.Entry(time=time.time(), request_id=request_id, request_hash=digest, resting=resting)
            return await self._commit(copy, entry, logged)
        finally:
            if copy.uncommitted:
                copy.roll_back()

    async def create(self, search_id: str, digest: bytes, begin: Callable[[Copy], Awaitable[None]]) -> bool:
        """Start a log, unless the same request already has. `begin` gives the copy its search."""
        async with self.copies.hold(search_id) as copy:
            for _ in range(ATTEMPTS):
                (record,) = await self.store.get(OPENINGS, [search_id])
                if record is not None:
                    if pb.Entry.FromString(record).request_hash != digest:
                        raise Conflict(f"search_id: {search_id!r} has other settings; choose another id")
                    return False
                copy.reset()
                await begin(copy)
                first = pb.Event(created=copy.settings)
                entry = pb.Entry(events=[first], time=time.time(), request_hash=digest, format=FORMAT)
                if await self._commit(copy, entry, copy.uncommitted):
                    metrics.CREATED.inc()
                    return True
        raise too_busy()

    async def adopt(self, search_id: str, entries: Sequence[pb.Entry]) -> bool:
        """Start a log with entries that were written elsewhere, unless it already begins with them."""
        stored = [entry.SerializeToString() for entry in entries]
        head = Head().after(stored)
        async with self.copies.hold(search_id) as copy:
            for _ in range(ATTEMPTS):
                present = await self.copies.read((search_id, 0))
                if present.entries:
                    if Head().after(present.entries[: len(stored)]) != head:
                        raise Conflict(
                            f"search_id: {search_id!r} has another log here; delete that one first"
                        )
                    return False
                try:
                    copy.reset()
                    await copy.extend(stored, head, trusted=False)
                    if (await _status(copy)).outcome != entries[-1].status.outcome:
                        raise InvalidInput("log: its status does not follow from its events; export it again")
                    append = Append(search_id, Head(), stored, blobs=list(_blobs(entries)))
                    self._list(copy, append, entries[0], entries[-1])
                    if await self._store(copy, append, learns=has_truth(copy.search.state)):
                        return True
                finally:
                    copy.reset()
        raise too_busy()

    async def delete(self, search_id: str) -> bool:
        async with self.copies.hold(search_id) as copy:
            copy.reset()
            forget = Write(OPENINGS, search_id, None)
            return await self.store.delete(search_id, writes=[forget], wake=[indexes.log_topic(search_id)])

    async def _commit(self, copy: Copy, entry: pb.Entry, logged: list[events.Event]) -> bool:
        state, first = copy.search.state, not copy.head.revision
        observes = False
        for event in logged:
            if isinstance(event, events.Observed):
                observes = True
                entry.events.append(await self._upload(event))
            else:
                entry.events.append(encode_event(event, {}))
        if first or state.outcome:
            entry.status.CopyFrom(await _status(copy))
        else:
            entry.status.answers = len(state.answers)
        append = Append(copy.id, copy.head, [entry.SerializeToString()])
        if first or observes:
            append.blobs = list(_blobs([entry]))
        listings = self._list(copy, append, entry, entry)
        had_truth = copy.status.confirmed or (state.settings.known is not None and copy.status.outcome)
        if not await self._store(copy, append, learns=bool(had_truth or has_truth(state))):
            return False
        metrics.count(logged)
        if entry.status.outcome and not first:
            metrics.GAIN_BITS.inc(max(0.0, copy.entropy_bits - entry.status.entropy_bits))
        copy.advance([entry], append.entries, append.head)
        copy.listings = listings
        return True

    def _list(self, copy: Copy, append: Append, first: pb.Entry, last: pb.Entry) -> dict[str, str]:
        """Give an append its changes to the indexes, and return the search's new places."""
        changes: dict[str, str | None] = {}
        if append.expected.revision:
            before, create_time = copy.listings, copy.create_time
            if before is None:
                before = indexes.places(copy.committed(), copy.resting, create_time)
        else:
            before, create_time = {}, first.time
            changes |= indexes.fixed_places(copy.search, create_time)
            append.writes = [Write(OPENINGS, copy.id, opening_record(first))]
        after = indexes.places(copy.search, last.resting, create_time)
        append.wake = wake = [indexes.log_topic(copy.id)]
        if after != before:
            changes |= dict.fromkeys(before.keys() - after.keys()) | dict(after.items() - before.items())
            changes[indexes.FINISHED] = indexes.stamp(last.time) if last.status.outcome else None
            wake += (index for index, position in changes.items() if position and indexes.announced(index))
        append.indexes = changes
        return after

    async def _store(self, copy: Copy, append: Append, *, learns: bool) -> bool:
        if learns:
            async with self._learning:
                for learner in self.learners:
                    append.writes = [*append.writes, *await learner(copy)]
                result = await self._append(append)
        else:
            result = await self._append(append)
        if result is Result.BLOB_MISSING:
            raise NotFound("blob: one that this refers to is not stored; upload it with PutBlob")
        return result is Result.COMMITTED

    async def _upload(self, event: events.Observed) -> pb.Event:
        """A score map goes to the store as a blob, unless it came as the same one."""
        uploads: Uploads = {}
        message = await asyncio.to_thread(encode_event, event, uploads)
        for digest, make in uploads.items():
            if await self.store.blob_size(digest) is None:
                await self.store.put_blob(await asyncio.to_thread(make))
        return message


def has_truth(state: State) -> bool:
    return bool(state.confirmed or (state.settings.known is not None and state.outcome))


def _blobs(entries: Sequence[pb.Entry]) -> set[str]:
    return referenced(event for entry in entries for event in entry.events)


async def _status(copy: Copy) -> pb.Status:
    def sum_up(search: Search) -> pb.Status:
        state, belief, result = search.state, search.belief, None
        if state.confirmed is None:
            result = belief.best() if state.outcome else None
        elif state.confirmed.target is not None:
            result = Guess(state.confirmed.target, 1.0)
        return pb.Status(
            outcome=encode_outcome(state.outcome),
            answers=len(state.answers),
            confirmed=state.confirmed is not None,
            result=result and encode_guess(result),
            entropy_bits=belief.entropy_bits(),
        )

    return await copy.run(sum_up)
