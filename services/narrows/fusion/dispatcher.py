"""Hands out questions, in one search or across a player's, and waits when there are none."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, nullcontext

from narrows.engine import checks
from narrows.engine.errors import NotFound, Unavailable
from narrows.engine.search import Search
from narrows.engine.turns import Choice
from narrows.fusion import indexes, limits, metrics, questions
from narrows.fusion.log_writer import LogWriter, Snapshot
from narrows.fusion.selection import RemoteSelector
from narrows.fusion.waits import Waits
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller
from narrows.store.interface import Listed
from narrows.wire import pb

log = logging.getLogger(__name__)

_PAGE = 1000


def check_expiry(seconds: float) -> float:
    return seconds and checks.number("expiry_seconds", seconds, 0, limits.EXPIRY_SECONDS)


def _until(wait_seconds: float) -> float:
    return time.monotonic() + checks.number("wait_seconds", wait_seconds, 0, limits.WAIT_SECONDS)


@contextmanager
def _passing_over_faults(search_id: str) -> Iterator[None]:
    """One search that cannot be read, or cannot go on, must not keep its players from their others."""
    try:
        yield
    except NotFound:
        pass  # It has just been deleted.
    except Unavailable:
        raise
    except Exception:
        log.exception("a search was passed over", extra={"search_id": search_id})


@contextmanager
def _keeping_the_answer(search_id: str) -> Iterator[None]:
    """If no next question can be chosen, the answer is still committed. The player's next Ask reports why."""
    try:
        yield
    except Exception as error:
        metrics.SELECTOR_FAILURES.inc()
        if not isinstance(error, Unavailable):
            log.exception("no question could be chosen", extra={"search_id": search_id})


class Dispatcher:
    """Without a `selector` it chooses in this process, on the belief that fusion already holds."""

    def __init__(self, writer: LogWriter, selector: RemoteSelector | None, waits: Waits) -> None:
        self._writer = writer
        self._store = writer.store
        self._selector = selector
        self._waits = waits

    async def dispatch(
        self,
        cached: CachedSearch,
        player: str,
        expiry_seconds: float,
        *,
        skip_round: bool = False,
        may_stop: bool = True,
        reply: Callable[[Search], None] | None = None,
    ) -> None:
        """Within a step: give the player a question, if they need one and there is one.

        `reply` logs their answer first. It is passed in so that one trip to a worker thread does both.
        """
        search = cached.search
        guard = _keeping_the_answer(cached.id) if reply else nullcontext()

        def wanted() -> bool:
            search.expire(time.time())
            return search.needs_question(player) and (skip_round or not search.waits_for_round(player))

        def accept(choice: Choice) -> None:
            if may_stop or not choice.outcome:
                search.accept(choice, time.time() + expiry_seconds if expiry_seconds else None)

        def reply_and_choose(search: Search) -> None:
            if reply:
                reply(search)
            with guard:
                if wanted():
                    accept(search.choose(player))

        if self._selector is None:
            if reply or wanted():
                await cached.run(reply_and_choose)
            return
        if reply:
            await cached.run(reply)
        with guard:
            if wanted():
                choice = await self._selector.choose(cached, player)
                if choice.outcome:  # Ending a search logs its estimate, which may be slow to work out.
                    await cached.run(lambda _: accept(choice))
                else:
                    accept(choice)

    async def ask(self, request: pb.AskRequest, caller: Caller) -> pb.AskResponse:
        player, until = request.player, _until(request.wait_seconds)
        expiry_seconds = check_expiry(request.expiry_seconds)

        async def step(cached: CachedSearch) -> None:
            cached.search.state.seat(player)
            await self.dispatch(cached, player, expiry_seconds, skip_round=request.skip_round)

        def settled(snapshot: Snapshot) -> bool:
            return bool(player in snapshot.state.open or snapshot.state.outcome or time.monotonic() >= until)

        snapshot = await self._writer.change(request, caller, step)
        if settled(snapshot):
            return pb.AskResponse(turn=questions.turn(snapshot, player))
        async with self._store.subscribe(indexes.log_topic(request.search_id)) as changes:
            while not settled(snapshot := await self._writer.change(request, caller, step)):
                deadline = indexes.next_deadline(snapshot.state) or math.inf
                await self._waits.wait(changes, min(until - time.monotonic(), deadline - time.time()))
            return pb.AskResponse(turn=questions.turn(snapshot, player))

    async def next_questions(self, request: pb.NextQuestionsRequest, caller: Caller) -> list[pb.Assignment]:
        until = _until(request.wait_seconds)
        checks.name("player", request.player)
        checks.at_most("limit", request.limit, limits.ASSIGNMENTS)
        checks.at_most("except_search_ids", len(request.except_search_ids), limits.LISTED_IDS)
        check_expiry(request.expiry_seconds)
        found, _ = await self._gather(request, caller)
        if found or not request.wait_seconds:
            return found
        async with self._store.subscribe(indexes.work(request.player)) as changes:
            while True:
                found, deadline = await self._gather(request, caller)
                if found or time.monotonic() >= until:
                    return found
                await self._waits.wait(changes, min(until - time.monotonic(), deadline - time.time()))

    async def _gather(
        self, request: pb.NextQuestionsRequest, caller: Caller
    ) -> tuple[list[pb.Assignment], float]:
        """What there is now, and when a deadline next makes it worth looking again."""
        wanted, passed = request.limit or 1, set(request.except_search_ids)
        found: list[pb.Assignment] = []
        deadline, after = math.inf, None
        while (room := wanted - len(found)) and deadline == math.inf:
            page = await self._store.page(indexes.work(request.player), after=after, limit=room + len(passed))
            due = []
            for after in page:
                if (
                    after.position.startswith(indexes.PARKED)
                    and indexes.time_of(after.position) > time.time()
                ):
                    deadline = indexes.time_of(after.position)
                    break
                if after.log not in passed:
                    due.append(after)
                    if len(due) == room:
                        break
            if not due:
                break
            for assignment in await asyncio.gather(*(self._assign(item, request, caller) for item in due)):
                if assignment:
                    found.append(assignment)
                    passed.add(assignment.brief.search_id)
        return found, deadline

    async def _assign(
        self, item: Listed, request: pb.NextQuestionsRequest, caller: Caller
    ) -> pb.Assignment | None:
        player = request.player

        async def step(cached: CachedSearch) -> str | None:
            search = cached.search
            search.state.seat(player)
            if indexes.listed_as_free(item.position) and indexes.is_taken(search.state, player):
                return None  # Somebody has just taken it, and moved it to later in the index.
            await self.dispatch(cached, player, request.expiry_seconds)
            return player if search.needs_question(player) else None

        with _passing_over_faults(item.log):
            snapshot = await self._writer.change(pb.AskRequest(search_id=item.log), caller, step)
            if player in snapshot.state.open:
                brief = questions.brief(item.log, snapshot, caller)
                return pb.Assignment(brief=brief, turn=questions.turn(snapshot, player))
        return None

    async def follow(self, player: str, caller: Caller) -> AsyncGenerator[pb.Brief, None]:
        index = indexes.seated(checks.name("player", player))
        sent: set[Listed] = set()
        async with self._store.subscribe(index) as changes:
            while True:
                listed = await self._whole_index(index)
                for item in listed:
                    if item not in sent:
                        with _passing_over_faults(item.log):
                            yield questions.brief(
                                item.log, Snapshot.of(await self._writer.read(item.log)), caller
                            )
                sent = set(listed)
                # Each pass reads the whole index, so the longer that is, the more news gathers for the next.
                await asyncio.sleep(len(listed) / 20_000)
                await self._waits.wait(changes)

    async def _whole_index(self, index: str) -> list[Listed]:
        listed = await self._store.page(index, limit=_PAGE)
        while listed and (page := await self._store.page(index, after=listed[-1], limit=_PAGE)):
            listed += page
        return listed
