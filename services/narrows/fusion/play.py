"""PlayService: what players and their adapters call."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from narrows.engine import checks, events
from narrows.engine.errors import Forbidden, InvalidInput, Unavailable
from narrows.engine.evidence import ScoreMap
from narrows.engine.search import Search
from narrows.fusion import limits, metrics, questions
from narrows.fusion.dispatcher import Dispatcher, check_expiry
from narrows.fusion.log_writer import LogWriter
from narrows.fusion.searches import SearchService, revise, revision_fields
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.runtime.streams import Streams
from narrows.wire import pb
from narrows.wire.blobs import array_blobs
from narrows.wire.evidence import decode_evidence
from narrows.wire.questions import encode_question

log = logging.getLogger(__name__)


class PlayService:
    def __init__(
        self,
        writer: LogWriter,
        dispatcher: Dispatcher,
        searches: SearchService,
        draining: asyncio.Event,
        max_calls: int,
    ) -> None:
        self._writer = writer
        self._dispatcher = dispatcher
        handlers: dict[str, Callable[..., Any]] = {
            "ask": self.Ask,
            "tell": self.Tell,
            "create_search": searches.CreateSearch,
            "get_estimate": searches.GetEstimate,
        }
        self.Play = Streams(handlers, pb.PlayResponse, draining, max_calls).serve

    async def Ask(self, request: pb.AskRequest, caller: Caller) -> pb.AskResponse:
        caller.require_player(request.player)
        return await self._dispatcher.ask(request)

    async def Tell(self, request: pb.TellRequest, caller: Caller) -> pb.TellResponse:
        if not request.skip and not request.HasField("answer"):
            raise InvalidInput("answer: give one of the question's options, or set skip")
        answer = None if request.skip else checks.text("answer", request.answer)
        seconds = request.seconds if request.HasField("seconds") else None
        expiry_seconds, then = check_expiry(request.expiry_seconds), request.next

        async def step(cached: CachedSearch) -> None:
            search = cached.search
            question = questions.resolve(search, request.question)
            player = question.player
            caller.require_player(player)
            asked = search.state.open.get(player)
            alone = len(search.state.seats) == 1 and asked is not None and asked.question is question
            if answer is None:
                search.skip(question, seconds)
            else:
                await cached.run(lambda search: search.tell(question, answer, seconds))
            if then == pb.NEXT_UNSPECIFIED or (then == pb.NEXT_IF_ALONE and alone):
                await self._dispatch_next(
                    cached, player, expiry_seconds, may_stop=then == pb.NEXT_UNSPECIFIED
                )
            elif cached.uncommitted:
                search.expire(time.time())

        snapshot = await self._writer.change(request.search_id, step, request)
        player = questions.player_of(snapshot.state, request.question)
        caller.require_player(player)  # A retry runs no step.
        return pb.TellResponse(turn=questions.turn(snapshot, player))

    async def _dispatch_next(
        self, cached: CachedSearch, player: str, expiry_seconds: float, may_stop: bool
    ) -> None:
        """Whatever goes wrong here, the answer is committed, and the player's next Ask reports it."""
        try:
            await self._dispatcher.dispatch(cached, player, expiry_seconds, may_stop=may_stop)
        except Exception as error:
            metrics.SELECTOR_FAILURES.inc()
            if not isinstance(error, Unavailable):
                log.exception("no question could be chosen", extra={"search_id": cached.id})

    async def NextQuestions(
        self, request: pb.NextQuestionsRequest, caller: Caller
    ) -> pb.NextQuestionsResponse:
        caller.require_player(request.player)
        assignments = await self._dispatcher.next_questions(request)
        for assignment in assignments:
            _shown(assignment.brief, caller)
        return pb.NextQuestionsResponse(assignments=assignments)

    async def ReleaseQuestion(
        self, request: pb.ReleaseQuestionRequest, caller: Caller
    ) -> pb.ReleaseQuestionResponse:
        async def step(cached: CachedSearch) -> None:
            search = cached.search
            question = search.state.question(request.question_id)
            caller.require_player(question.player)
            if question in search.pending:
                search.apply(events.Expired(question.id))

        return pb.ReleaseQuestionResponse(
            **revision_fields(await self._writer.change(request.search_id, step, request))
        )

    async def PoseQuestion(self, request: pb.PoseQuestionRequest, caller: Caller) -> pb.PoseQuestionResponse:
        search = (await self._writer.read(request.search_id)).search
        _require_part_in(search, caller)
        question = questions.resolve(search, request.question)
        caller.require_player(question.player)
        return pb.PoseQuestionResponse(question=encode_question(question))

    async def AddEvidence(self, request: pb.AddEvidenceRequest, caller: Caller) -> pb.AddEvidenceResponse:
        _require_giver(request.evidence.player, caller)
        _require_part_in((await self._writer.read(request.search_id)).search, caller)
        downloads = await self._writer.cache.blob_cache.blobs(array_blobs(request.evidence))
        evidence = await asyncio.to_thread(decode_evidence, request.evidence, downloads)
        nbytes = evidence.scores.nbytes if isinstance(evidence, ScoreMap) else 0

        async def step(cached: CachedSearch) -> None:
            looks = cached.search.state.evidence
            if evidence.look not in looks:
                checks.at_most("look (number in one search)", len(looks) + 1, limits.LOOKS)
                checks.at_most("scores (bytes in one search)", cached.log_bytes + nbytes, limits.LOG_BYTES)
            await revise(cached, lambda search: search.add_evidence(evidence))
            cached.log_bytes += nbytes * bool(cached.uncommitted)

        return pb.AddEvidenceResponse(
            **revision_fields(await self._writer.change(request.search_id, step, request))
        )

    async def Retract(self, request: pb.RetractRequest, caller: Caller) -> pb.RetractResponse:
        def retract(search: Search) -> None:
            _require_part_in(search, caller)
            match request.WhichOneof("what"):
                case "question":
                    question = questions.resolve(search, request.question)
                    caller.require_player(question.player)
                    search.retract(question)
                case "look":
                    evidence = search.state.evidence.get(request.look)
                    if evidence:
                        _require_giver(evidence.player, caller)
                    search.retract_look(request.look)
                case "player":
                    caller.require(Role.SERVICE)
                    caller.require_player(request.player)
                    search.retract(request.player)
                case _:
                    raise InvalidInput("what: give a question, a look or a player")

        snapshot = await self._writer.change(
            request.search_id, lambda cached: revise(cached, retract), request
        )
        return pb.RetractResponse(**revision_fields(snapshot))

    async def GetBrief(self, request: pb.GetBriefRequest, caller: Caller) -> pb.GetBriefResponse:
        search = (await self._writer.read(request.search_id)).search
        _require_part_in(search, caller)
        return pb.GetBriefResponse(brief=_shown(questions.brief(request.search_id, search.state), caller))

    async def FollowSearches(
        self, request: pb.FollowSearchesRequest, caller: Caller
    ) -> AsyncIterator[pb.FollowSearchesResponse]:
        caller.require_player(request.player)
        async with aclosing(self._dispatcher.follow(request.player)) as briefs:
            async for brief in briefs:
                yield pb.FollowSearchesResponse(brief=_shown(brief, caller))


def _shown(brief: pb.Brief, caller: Caller) -> pb.Brief:
    """Labels may hold what would bias a player, such as a manifest's column of truths."""
    if caller.role is Role.PLAYER:
        brief.labels.clear()
    return brief


def _require_part_in(search: Search, caller: Caller) -> None:
    if caller.role is Role.PLAYER and caller.players.isdisjoint(search.state.seats):
        raise Forbidden(f"search_id: {caller.name!r} does not play in this search; have them added first")


def _require_giver(player: str | None, caller: Caller) -> None:
    if player:
        caller.require_player(player)
    else:
        caller.require(Role.SERVICE)
