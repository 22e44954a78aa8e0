"""One search as this process knows it."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from types import CodeType
from typing import TypeVar

from narrows.engine import events
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.replica.blob_cache import BlobCache, SharedSpace
from narrows.replica.steps import Steps, timed
from narrows.store.interface import Head
from narrows.wire import pb
from narrows.wire.blobs import array_blobs
from narrows.wire.events import check_event, decode_event, opening
from narrows.wire.questions import ceiling_of
from narrows.wire.settings import decode_settings

T = TypeVar("T")

_QUICK_SECONDS = 0.004
"""Work that is expected to take longer than this goes to a thread, so that it holds up no other search."""
_QUICK_EVENTS = 64
_EVENTS_AT_ONCE = 1024
"""A long log is replayed in parts, with other requests served in between."""
_BUSY = 8
"""With more requests than this in flight, it pays to run their steps back to back."""
_ENTRY_BYTES = 500
"""Roughly what the objects made from an entry take, besides a few times its stored size."""
_RECENT_ENTRIES = 2
_RECENT_BYTES = 4096


class CachedSearch:
    """The committed log up to `head`, and perhaps events past it that are yet to be committed or dropped.

    Whoever uses one holds its `lock`. That only orders this process's own requests: the store's
    compare-and-append is what keeps replicas apart.
    """

    search: Search
    shared: SharedSpace
    settings: pb.Settings
    """As they were logged."""

    def __init__(self, search_id: str, blob_cache: BlobCache, steps: Steps) -> None:
        self.id = search_id
        self.lock = asyncio.Lock()
        self.counted: tuple[int, SharedSpace | None] = (0, None)
        """What the cache has counted for it."""
        self._blob_cache = blob_cache
        self._steps = steps
        self.reset()

    def reset(self) -> None:
        self.head = Head()
        self.recent: deque[bytes] = deque(maxlen=_RECENT_ENTRIES)
        """The last few entries, as stored."""
        self.requests: dict[str, tuple[bytes, int]] = {}
        """By request id: the request's hash, and the revision that it made."""
        self.resting: Sequence[str] = ()
        self.status = pb.Status()
        self.outcome = self.status.outcome
        self.entropy_bits = 0.0
        """As last logged."""
        self.create_time = self.update_time = 0.0
        self.log_bytes = 0
        self.belief_bytes = 0
        self.listings: dict[str, str] | None = None
        """Its places in the store's indexes, once fusion has worked them out."""
        self.contended = False
        """Whether another replica wrote last, so that it is worth looking before writing."""
        self._ends: list[int] = []
        self._tried: Sequence[pb.Event] = ()
        self._quick: dict[CodeType, bool] = {}
        self._quick_elsewhere: dict[CodeType, bool] = {}
        self._cold = False

    @property
    def identity(self) -> str:
        """Unlike its id, this is never used again after a deletion. It holds through export and import."""
        return f"{self.id}/{int(self.create_time * 1e6)}"

    @property
    def uncommitted(self) -> list[events.Event]:
        return self.search.log[self._ends[-1] if self._ends else 1 :]

    def committed(self) -> Search:
        """A search of its own, at the head."""
        return Search.replay(self.search.log[: self._ends[-1]])

    def state_at(self, revision: int) -> State:
        if revision == self.head.revision:
            return self.search.state
        return State.of(self.search.log[: self._ends[revision - 1]])

    async def begin(self, settings: pb.Settings) -> None:
        """Hold a search of these settings that has logged nothing else."""
        self.shared = await self._blob_cache.space(settings.space)
        self.settings = settings
        self.search = Search.replay([events.Created(decode_settings(settings, self.shared.space))])
        models = frozenset(player.model.name for player in settings.players)
        self._quick_elsewhere = self.shared.timings(
            (settings.policy.SerializeToString(), len(settings.players), models)
        )

    async def extend(self, stored: Sequence[bytes], head: Head, *, trusted: bool = True) -> None:
        """Take in committed entries, which lead to `head`."""
        try:
            entries = [pb.Entry.FromString(data) for data in stored]
            messages = [message for entry in entries for message in entry.events]
            if not self._ends:
                await self.begin(opening(entries))
                del messages[0]
            if self._tried == messages[: len(self._tried)]:
                del messages[: len(self._tried)]
                self._tried = ()
            elif self._tried:
                self.roll_back()
            await self._apply(messages, trusted)
        except BaseException:
            self.reset()
            raise
        self.advance(entries, stored, head)
        self.listings = None

    async def apply_uncommitted(self, messages: Sequence[pb.Event]) -> None:
        """Stand at the head followed by these events. They stay only if the next entries begin with them."""
        if self._tried:
            self.roll_back()
        try:
            await self._apply(messages, trusted=False)
        except BaseException:
            self.roll_back()
            raise
        self._tried = list(messages)

    async def _apply(self, messages: Sequence[pb.Event], trusted: bool) -> None:
        search = self.search
        ceiling, epoch = ceiling_of(search.space), search.state.epoch
        for number, message in enumerate(messages, 1):
            if number % _EVENTS_AT_ONCE == 0:
                await asyncio.sleep(0)
            if message.HasField("observed"):
                downloads = await self._blob_cache.blobs(array_blobs(message.observed))
                self.log_bytes += sum(map(len, downloads.values()))
                event = await asyncio.to_thread(decode_event, message, ceiling, downloads)
            else:
                event = decode_event(message, ceiling, {})
            if not trusted:
                check_event(search.state, event)
            search.apply(event)
        self._cold |= len(messages) > _QUICK_EVENTS or search.state.epoch != epoch

    def advance(self, entries: Sequence[pb.Entry], stored: Sequence[bytes], head: Head) -> None:
        """These entries, whose events the search already has, are committed."""
        ends = self._ends
        if not ends:
            self.create_time = entries[0].time
        end = ends[-1] if ends else 0
        for entry, data in zip(entries, stored, strict=True):
            ends.append(end := end + len(entry.events))
            if request_id := entry.request_id:
                self.requests[request_id] = entry.request_hash, len(ends)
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
        """Drop what is not committed. A thread that is still at work keeps the old search to itself."""
        self._tried = ()
        if self._ends:
            self.search = self.committed()
            self._cold = True

    async def run(self, work: Callable[[Search], T], *, heavy: bool = False) -> T:
        """Do work that needs the belief: here if the same was quick last time, and otherwise in a thread.

        "Last time" is in this search or, at first, in another with the same space, policy and models.
        """
        search, site = self.search, work.__code__
        quick = self._quick.get(site)
        if quick is None:
            quick = self._quick[site] = self._quick_elsewhere.get(site, False)
        if heavy or self._cold or not quick:
            try:
                result, seconds, self.belief_bytes = await asyncio.to_thread(_build_and_time, work, search)
            except asyncio.CancelledError:
                self.roll_back()
                raise
            self._cold = False
            self._quick_elsewhere[site] = seconds < _QUICK_SECONDS
        elif self._steps.in_flight > _BUSY:
            result, seconds, self.belief_bytes = await self._steps.soon(work, search)
        else:
            result, seconds, self.belief_bytes = timed(work, search)
        self._quick[site] = seconds < _QUICK_SECONDS
        return result


def _build_and_time(work: Callable[[Search], T], search: Search) -> tuple[T, float, int]:
    """A belief is built when it is first read, which is no part of what the work usually costs."""
    _ = search.belief
    return timed(work, search)
