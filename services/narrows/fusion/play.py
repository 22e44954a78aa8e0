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
from narrows.fusion.dealer import Dealer, check_expiry
from narrows.fusion.ledger import Ledger
from narrows.fusion.searches import SearchService, revise, where
from narrows.replica.copy import Copy
from narrows.runtime.caller import Caller, Role
from narrows.runtime.streams import Streams
from narrows.wire import pb
from narrows.wire.blobs import array_blobs
from narrows.wire.evidence import decode_evidence
from narrows.wire.questions import encode_question

log = logging.getLogger(__name__)


class PlayService:
    def __init__(
        self, ledger: Ledger, dealer: Dealer, searches: SearchService, draining: asyncio.Event, max_calls: int
    ) -> None:
        self._ledger = ledger
        self._dealer = dealer
        handlers: dict[str, Callable[..., Any]] = {
            "ask": self.Ask,
            "tell": self.Tell,
            "create_search": searches.CreateSearch,
            "get_estimate": searches.GetEstimate,
        }
        self.Play = Streams(handlers, pb.PlayResponse, draining, max_calls).serve

    async def Ask(self, request: pb.AskRequest, caller: Caller) -> pb.AskResponse:
        caller.require_player(request.player)
        return await self._dealer.ask(request)

    async def Tell(self, request: pb.TellRequest, caller: Caller) -> pb.TellResponse:
        if not request.skip and not request.HasField("answer"):
            raise InvalidInput("answer: give one of the question's options, or set skip")
        answer = None if request.skip else checks.text("answer", request.answer)
        seconds = request.seconds if request.HasField("seconds") else None
        expiry_seconds, then = check_expiry(request.expiry_seconds), request.next

        async def step(copy: Copy) -> None:
            search = copy.search
            question = questions.recognise(search, request.question)
            player = question.player
            caller.require_player(player)
            asked = search.state.open.get(player)
            alone = len(search.state.seats) == 1 and asked is not None and asked.question is question
            if answer is None:
                search.skip(question, seconds)
            else:
                await copy.run(lambda search: search.tell(question, answer, seconds))
            if then == pb.NEXT_UNSPECIFIED or (then == pb.NEXT_IF_ALONE and alone):
                await self._deal_next(copy, player, expiry_seconds, may_stop=then == pb.NEXT_UNSPECIFIED)
            elif copy.uncommitted:
                search.expire(time.time())

        moment = await self._ledger.change(request.search_id, step, request)
        player = questions.player_of(moment.state, request.question)
        caller.require_player(player)  # A retry runs no step.
        return pb.TellResponse(turn=questions.turn(moment, player))

    async def _deal_next(self, copy: Copy, player: str, expiry_seconds: float, may_stop: bool) -> None:
        """Whatever goes wrong here, the answer is committed, and the player's next Ask reports it."""
        try:
            await self._dealer.deal(copy, player, expiry_seconds, may_stop=may_stop)
        except Exception as error:
            metrics.SELECTOR_FAILURES.inc()
            if not isinstance(error, Unavailable):
                log.exception("no question could be chosen", extra={"search_id": copy.id})

    async def NextQuestions(
        self, request: pb.NextQuestionsRequest, caller: Caller
    ) -> pb.NextQuestionsResponse:
        caller.require_player(request.player)
        assignments = await self._dealer.next_questions(request)
        for assignment in assignments:
            _shown(assignment.brief, caller)
        return pb.NextQuestionsResponse(assignments=assignments)

    async def ReleaseQuestion(
        self, request: pb.ReleaseQuestionRequest, caller: Caller
    ) -> pb.ReleaseQuestionResponse:
        async def step(copy: Copy) -> None:
            search = copy.search
            question = search.state.question(request.question_id)
            caller.require_player(question.player)
            if question in search.pending:
                search.apply(events.Expired(question.id))

        return pb.ReleaseQuestionResponse(
            **where(await self._ledger.change(request.search_id, step, request))
        )

    async def PoseQuestion(self, request: pb.PoseQuestionRequest, caller: Caller) -> pb.PoseQuestionResponse:
        search = (await self._ledger.look(request.search_id)).search
        _require_part_in(search, caller)
        question = questions.recognise(search, request.question)
        caller.require_player(question.player)
        return pb.PoseQuestionResponse(question=encode_question(question))

    async def AddEvidence(self, request: pb.AddEvidenceRequest, caller: Caller) -> pb.AddEvidenceResponse:
        _require_giver(request.evidence.player, caller)
        _require_part_in((await self._ledger.look(request.search_id)).search, caller)
        downloads = await self._ledger.copies.shelf.blobs(array_blobs(request.evidence))
        evidence = await asyncio.to_thread(decode_evidence, request.evidence, downloads)
        nbytes = evidence.scores.nbytes if isinstance(evidence, ScoreMap) else 0

        async def step(copy: Copy) -> None:
            looks = copy.search.state.evidence
            if evidence.look not in looks:
                checks.at_most("look (number in one search)", len(looks) + 1, limits.LOOKS)
                checks.at_most("scores (bytes in one search)", copy.log_bytes + nbytes, limits.LOG_BYTES)
            await revise(copy, lambda search: search.add_evidence(evidence))
            copy.log_bytes += nbytes * bool(copy.uncommitted)

        return pb.AddEvidenceResponse(**where(await self._ledger.change(request.search_id, step, request)))

    async def Retract(self, request: pb.RetractRequest, caller: Caller) -> pb.RetractResponse:
        def retract(search: Search) -> None:
            _require_part_in(search, caller)
            match request.WhichOneof("what"):
                case "question":
                    question = questions.recognise(search, request.question)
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

        moment = await self._ledger.change(request.search_id, lambda copy: revise(copy, retract), request)
        return pb.RetractResponse(**where(moment))

    async def GetBrief(self, request: pb.GetBriefRequest, caller: Caller) -> pb.GetBriefResponse:
        search = (await self._ledger.look(request.search_id)).search
        _require_part_in(search, caller)
        return pb.GetBriefResponse(brief=_shown(questions.brief(request.search_id, search.state), caller))

    async def FollowSearches(
        self, request: pb.FollowSearchesRequest, caller: Caller
    ) -> AsyncIterator[pb.FollowSearchesResponse]:
        caller.require_player(request.player)
        async with aclosing(self._dealer.follow(request.player)) as briefs:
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
