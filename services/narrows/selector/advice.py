"""SelectorService: chooses, ranks and designs rounds, at any position in a search."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TypeVar

from google.protobuf.message import DecodeError
from prometheus_client import Gauge

from narrows.engine import checks, limits, turns
from narrows.engine.errors import Conflict, InvalidInput, Unavailable
from narrows.engine.question import Question
from narrows.engine.search import Search
from narrows.replica.cached_search import CachedSearch
from narrows.replica.search_cache import SearchCache, no_such_search
from narrows.runtime.caller import Caller, Role
from narrows.runtime.streams import Streams
from narrows.store.interface import Head
from narrows.wire import pb
from narrows.wire.questions import encode_outcome, encode_question, encode_ranking

T = TypeVar("T")

CACHE_BYTES = Gauge("narrows_selector_cache_bytes", "The estimated size of the searches held in memory.")

_UNCOMMITTED_EVENTS = 10_000
_QUIET_SECONDS = 2.0


class SelectorService:
    def __init__(self, cache: SearchCache, draining: asyncio.Event, max_calls: int) -> None:
        self._cache = cache
        self._used: dict[str, int] = {}
        """The searches that were asked about in this period, and their revisions."""
        self._streams = Streams({"choose": self.Choose}, pb.ChooseManyResponse, draining, max_calls)

    async def Choose(self, request: pb.ChooseRequest, caller: Caller) -> pb.ChooseResponse:
        def choose(search: Search) -> pb.ChooseResponse:
            seats = search.state.seats
            search.state.seat(request.player)
            topics, outcome = (
                turns.Choice(outcome=search.outcome) if search.outcome else search.choose(request.player)
            )
            questions = [
                encode_question(search.space.pose(seats[name].player, topic)) for name, topic in topics
            ]
            return pb.ChooseResponse(questions=questions, outcome=encode_outcome(outcome))

        return await self._at(request.position, caller, choose)

    def ChooseMany(
        self, requests: AsyncIterator[pb.ChooseManyRequest], caller: Caller
    ) -> AsyncIterator[pb.ChooseManyResponse]:
        caller.require(Role.SERVICE)
        return self._streams.serve(requests, caller)

    async def Rank(self, request: pb.RankRequest, caller: Caller) -> pb.RankResponse:
        ranking = await self._at(request.position, caller, lambda search: search.rank(request.player))
        return pb.RankResponse(questions=encode_ranking(ranking[: request.limit or None]))

    async def DesignRound(self, request: pb.DesignRoundRequest, caller: Caller) -> pb.DesignRoundResponse:
        checks.at_most("players", len(request.players), limits.PLAYERS)
        checks.distinct("players", request.players)

        def design(search: Search) -> list[Question]:
            state = search.state
            names = request.players or [name for name in state.seats if name not in state.open]
            pending = search.pending
            for seat in map(state.seat, names):
                topic = turns.next_topic(state, search.belief, seat, pending)
                if topic is not None:
                    pending.append(search.space.pose(seat.player, topic))
            return pending[len(state.open) :]

        questions = await self._at(request.position, caller, design)
        return pb.DesignRoundResponse(questions=map(encode_question, questions))

    async def drop_finished(self) -> None:
        """Nobody asks about a search that has stopped, so look once at each that has fallen quiet."""
        while True:
            earlier, self._used = self._used, {}
            await asyncio.sleep(_QUIET_SECONDS)
            quiet = [log for log in earlier.items() if log[0] not in self._used]
            with suppress(Unavailable, DecodeError):
                for (search_id, _), tail in zip(
                    quiet, await asyncio.gather(*map(self._cache.read, quiet)), strict=True
                ):
                    if not tail.head.revision or (
                        tail.entries and pb.Entry.FromString(tail.entries[-1]).status.outcome
                    ):
                        self._cache.forget(search_id)

    async def _at(self, position: pb.Position, caller: Caller, work: Callable[[Search], T]) -> T:
        """Run work on a search as it stands at a position."""
        caller.require(Role.SERVICE)
        checks.at_most("uncommitted", len(position.uncommitted), _UNCOMMITTED_EVENTS)

        async def run(cached: CachedSearch) -> T:
            if position.head.revision:
                await self._reach(
                    cached, Head(position.head.revision, position.head.hash), position.recent[:]
                )
            else:
                await self._cache.refresh(cached)
            self._used[cached.id] = cached.head.revision
            await cached.apply_uncommitted(position.uncommitted)
            return await cached.run(work)

        return await self._cache.use(position.search_id, run)

    async def _reach(self, cached: CachedSearch, head: Head, recent: list[bytes]) -> None:
        """Bring a search to a head, whose hash vouches for the caller's entries and the store's alike."""
        if cached.head == head:
            return
        behind = head.revision - cached.head.revision
        if 0 < behind <= len(recent) and cached.head.after(recent[-behind:]) == head:
            try:
                await cached.extend(recent[-behind:], head, trusted=False)
            except DecodeError:
                raise InvalidInput("recent: these are not entries; give them as they are stored") from None
            return
        while True:
            stored, entries = await self._cache.read((cached.id, cached.head.revision))
            if not stored.revision:
                raise no_such_search(cached.id)
            entries = entries[: max(0, head.revision - cached.head.revision)]
            if entries and cached.head.after(entries) == head:
                await cached.extend(entries, head)
                return
            if not cached.head.revision:
                raise Conflict("head: the log does not hold it; read the log again")
            cached.reset()
