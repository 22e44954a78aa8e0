"""One search in memory, with the position in its log that it has reached."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from narrows.engine import events
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.replica.blob_cache import BlobCache, SharedSpace
from narrows.replica.workers import Workers
from narrows.store.interface import Head
from narrows.wire import pb
from narrows.wire.blobs import event_blobs
from narrows.wire.events import check_event, decode_event, opening, search_uid
from narrows.wire.questions import ceiling_of
from narrows.wire.settings import decode_settings

T = TypeVar("T")

# Rough sizes of the Python objects that make up a search, and each entry besides its own data.
_SEARCH_BYTES = 6000
_ENTRY_BYTES = 500
_RECENT_ENTRIES = 2
_RECENT_BYTES = 4096


class CachedSearch:
    """The committed log up to `head`, and perhaps later events that are yet to be committed or dropped.

    Its `lock` only orders this process's own requests. The store's compare-and-append keeps replicas apart.

    Attributes:
        drafting: Held while a retraction is worked out on a fork, so that only one is at a time.
        settings: As they were logged.
        recent: The last few entries as they are stored, which spare a remote selector a read.
        requests: For each request id, the request's hash and the revision that it made.
        resting: The players for whom the policy had no question after the last change.
        entropy_bits: As last logged.
        best_probability: That of the best guess, as it was after the last `run`.
        listings: Its position in each of the store's indexes, once fusion has worked those out.
        contended: Whether another replica wrote last, so that it is worth reading before writing.
    """

    search: Search
    shared: SharedSpace
    settings: pb.Settings

    def __init__(self, search_id: str, blob_cache: BlobCache, workers: Workers) -> None:
        self.id = search_id
        self.lock, self.drafting = asyncio.Lock(), asyncio.Lock()
        self._blob_cache = blob_cache
        self._workers = workers
        self.reset()

    def reset(self) -> None:
        self.head = Head()
        self.uid = ""
        self.recent: deque[bytes] = deque(maxlen=_RECENT_ENTRIES)
        self.requests: dict[str, tuple[bytes, int]] = {}
        self.resting: Sequence[str] = ()
        self.status = pb.Status()
        self.outcome = self.status.outcome
        self.entropy_bits = self.best_probability = 0.0
        self._measured: object = None
        self.create_time = self.update_time = 0.0
        self.log_bytes = self.belief_bytes = 0
        self.listings: dict[str, str] | None = None
        self.contended = False
        self._event_counts: list[int] = []  # How many events the log had after each entry.
        self._tentative: Sequence[pb.Event] = ()

    @property
    def nbytes(self) -> int:
        return _SEARCH_BYTES + self.log_bytes + self.belief_bytes

    @property
    def priority(self) -> int:
        return self.status.priority if self.status.HasField("priority") else self.settings.priority

    @property
    def uncommitted(self) -> list[events.Event]:
        return self.search.log[self._event_counts[-1] if self._event_counts else 1 :]

    def state_at(self, revision: int) -> State:
        if revision == self.head.revision:
            return self.search.state
        return State.of(self.search.log[: self._event_counts[revision - 1]])

    def run(self, work: Callable[[Search], T]) -> asyncio.Future[T]:
        """Do work that needs the belief, off the event loop."""

        def measured() -> T:
            result = work(self.search)
            state, belief = self.search.state, self.search.belief
            self.belief_bytes = belief.nbytes
            if (
                self._measured != (seen := (state, state.epoch, len(state.observations)))
                and not state.review_postponed
            ):
                self.best_probability, self._measured = belief.best().probability, seen
            return result

        return self._workers.run(measured)

    async def begin(self, settings: pb.Settings) -> None:
        """Become a search of these settings that has logged nothing else."""
        self.shared = await self._blob_cache.space(settings.space)
        self.settings = settings
        self.search = Search.replay(
            [events.Created(decode_settings(settings, self.shared.space))], stored=True
        )

    async def extend(self, stored: Sequence[bytes], head: Head, *, trusted: bool = True) -> None:
        """Apply committed entries, which lead to `head`."""
        try:
            entries = [pb.Entry.FromString(data) for data in stored]
            messages = [message for entry in entries for message in entry.events]
            if not self._event_counts:
                await self.begin(opening(entries))
                del messages[0]
            if self._tentative == messages[: len(self._tentative)]:
                del messages[: len(self._tentative)]
                self._tentative = ()
            elif self._tentative:
                self.roll_back()
            await self._apply(messages, trusted)
        except BaseException:
            self.reset()
            raise
        self.advance(entries, stored, head)
        self.listings = None

    async def apply_uncommitted(self, messages: Sequence[pb.Event]) -> None:
        """Apply events that may never be committed. They stay only if the next entries begin with them."""
        if self._tentative:
            self.roll_back()
        try:
            await self._apply(messages, trusted=False)
        except BaseException:
            self.roll_back()
            raise
        self._tentative = list(messages)

    async def _apply(self, messages: Sequence[pb.Event], trusted: bool) -> None:
        downloads = await self._blob_cache.blobs(
            {digest for event in messages for digest in event_blobs(event)}
        )
        self.log_bytes += sum(map(len, downloads.values()))

        def apply() -> None:
            search = self.search
            ceiling = ceiling_of(search.space)
            for message in messages:
                event = decode_event(message, ceiling, downloads)
                if not trusted:
                    check_event(search.state, event)
                search.apply(event)

        # One answer and the next question are quicker to apply than to hand over.
        if len(messages) > 2 or downloads or sum(message.ByteSize() for message in messages) > _RECENT_BYTES:
            await self._workers.run(apply)
        else:
            apply()

    def advance(self, entries: Sequence[pb.Entry], stored: Sequence[bytes], head: Head) -> None:
        """Note that these entries, whose events the search already has, are committed."""
        counts = self._event_counts
        if not counts:
            self.create_time, self.uid = entries[0].time, search_uid(entries[0])
        count = counts[-1] if counts else 0
        for entry, data in zip(entries, stored, strict=True):
            counts.append(count := count + len(entry.events))
            if request_id := entry.request_id:
                self.requests[request_id] = entry.request_hash, len(counts)
            status = entry.status
            self.entropy_bits = status.entropy_bits or self.entropy_bits
            self.log_bytes += _ENTRY_BYTES + 3 * len(data)
            if len(data) <= _RECENT_BYTES:
                self.recent.append(data)
            else:
                self.recent.clear()
        self.head, self.update_time, self.resting = head, entry.time, entry.resting[:]
        self.status, self.outcome = status, status.outcome

    def roll_back(self) -> None:
        """Drop what is not committed. The belief is then rebuilt when it is next needed."""
        self._tentative = ()
        if self._event_counts:
            self.search = self.search.fork(self._event_counts[-1])
