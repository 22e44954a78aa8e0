"""Puts one player's questions, from all its searches, to a sensor."""

import asyncio
import logging
import time
from contextlib import suppress

from narrows.client import AsyncClient
from narrows.client.search import new_request_id
from narrows.engine.errors import Conflict, InvalidInput, NarrowsError, NotFound
from narrows.players.sensor.base import ATTEMPTS, Fault, Sensor, Unreachable, pause_seconds, persist
from narrows.wire import pb

log = logging.getLogger(__name__)

_POLL_SECONDS = 30.0
_TURN_SECONDS = 1.0
"""How long it stays with one search before it looks for a more urgent one."""
_QUICK_SECONDS, _QUICK_SEARCHES = 0.01, 64
"""A sensor that is quicker than fusion is given more searches than it can answer at once, to keep it busy."""
_MOST_FAILING = 512


class Answering:
    def __init__(self, client: AsyncClient, sensor: Sensor) -> None:
        self._client, self._sensor, self._spec = client, sensor, sensor.spec
        self._expiry_seconds = 2 * sensor.spec.deadline_seconds
        self._busy: dict[str, asyncio.Task[None]] = {}
        self._failing: dict[str, tuple[int, float]] = {}
        """By search: the sensor's failures there in a row, and when to try it again."""
        self._changed = asyncio.Event()
        self._calls = asyncio.Semaphore(sensor.spec.concurrency)
        self._quick = False

    async def run(self) -> None:
        try:
            await persist(self._take_work)
        finally:
            for task in self._busy.values():
                task.cancel()

    async def _take_work(self) -> None:
        while True:
            self._changed.clear()
            room = max(self._spec.concurrency, _QUICK_SEARCHES * self._quick) - len(self._busy)
            if room <= 0:
                await self._changed.wait()
                continue
            for assignment in await self._poll(room, 0) or await self._poll_until_changed(room):
                self._busy[assignment.brief.search_id] = asyncio.create_task(self._serve_search(assignment))

    async def _poll(self, room: int, wait_seconds: float) -> list[pb.Assignment]:
        now = time.monotonic()
        paused = {search_id: until for search_id, (_, until) in self._failing.items() if until > now}
        return await self._client.next_questions(
            self._spec.name,
            limit=room,
            wait_seconds=min([wait_seconds, *(until - now for until in paused.values())]),
            expiry_seconds=self._expiry_seconds,
            except_search_ids=[*self._busy, *paused],
        )

    async def _poll_until_changed(self, room: int) -> list[pb.Assignment]:
        """A poll that is cut short loses nothing: an open question is handed out again."""
        poll, changed = (
            asyncio.create_task(self._poll(room, _POLL_SECONDS)),
            asyncio.create_task(self._changed.wait()),
        )
        try:
            await asyncio.wait((poll, changed), return_when=asyncio.FIRST_COMPLETED)
            return poll.result() if poll.done() else []
        finally:
            poll.cancel()
            changed.cancel()

    async def _serve_search(self, assignment: pb.Assignment) -> None:
        search_id = assignment.brief.search_id
        try:
            await self._answer(assignment.brief, assignment.turn)
        except (NotFound, Conflict):
            pass  # It was deleted, the player was retracted, or another replica answered first.
        except Exception as error:
            self._count_failure(search_id)
            details = {"sensor": self._spec.name, "search_id": search_id, "detail": error}
            log.warning("an answer was lost", extra=details, exc_info=not isinstance(error, NarrowsError))
        finally:
            del self._busy[search_id]
            self._changed.set()

    async def _answer(self, brief: pb.Brief, turn: pb.Turn) -> None:
        search_id, until = brief.search_id, time.monotonic() + _TURN_SECONDS
        del brief.candidates[:], brief.looks[:]  # They would travel with every question.
        try:
            answerer = await self._sensor.answerer(self._client, brief)
            while turn.HasField("question"):
                async with self._calls:
                    began = time.monotonic()
                    reply = await answerer(turn)
                seconds = time.monotonic() - began
                self._quick, request = seconds < _QUICK_SECONDS, self._tell(search_id, turn, seconds)
                if reply.skip:
                    request.skip = True
                elif reply.HasField("marks"):
                    request.marks.CopyFrom(reply.marks)
                else:
                    request.answer = reply.answer  # Fusion refuses one that is blank or is no option.
                if time.monotonic() > until:
                    request.next = pb.NEXT_NEVER
                turn = (await self._client.call(request)).turn
                self._sensor.succeeded(seconds)
                self._failing.pop(search_id, None)
        except (NotFound, Conflict):
            raise
        except (Fault, TimeoutError, InvalidInput) as error:
            self._quick = False
            self._sensor.failed(search_id, error)
            await self._release(search_id, turn, isinstance(error, Unreachable))
            await self._sensor.recover()

    async def _release(self, search_id: str, turn: pb.Turn, unreachable: bool) -> None:
        """Give the question back, so that no other player waits for it. Skip one that keeps failing."""
        with suppress(Conflict):
            if not unreachable and self._count_failure(search_id) % ATTEMPTS == 0:
                request = self._tell(search_id, turn, 0)
                request.skip, request.next = True, pb.NEXT_NEVER
                await self._client.call(request)
            else:
                release = pb.ReleaseQuestionRequest(
                    search_id=search_id,
                    search_uid=turn.search_uid,
                    request_id=new_request_id(),
                    question_id=turn.question.id,
                )
                await self._client.call(release)

    def _tell(self, search_id: str, turn: pb.Turn, seconds: float) -> pb.TellRequest:
        return pb.TellRequest(
            search_id=search_id,
            search_uid=turn.search_uid,
            on_behalf_of=self._spec.name,
            request_id=new_request_id(),
            question=pb.Question(id=turn.question.id),
            seconds=seconds,
            expiry_seconds=self._expiry_seconds,
        )

    def _count_failure(self, search_id: str) -> int:
        failures = self._failing.pop(search_id, (0, 0.0))[0] + 1
        self._failing[search_id] = failures, time.monotonic() + pause_seconds(failures, most=30)
        if len(self._failing) > _MOST_FAILING:
            del self._failing[next(iter(self._failing))]
        return failures
