"""PlayService: what players and their adapters call."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from narrows.engine import checks, events
from narrows.engine.errors import InvalidInput
from narrows.engine.marks import Mark
from narrows.engine.search import Search
from narrows.fusion import access, limits, questions
from narrows.fusion.dispatcher import Dispatcher, check_expiry
from narrows.fusion.log_writer import LogWriter, Snapshot
from narrows.fusion.revisions import revise_from_draft, revision_fields
from narrows.fusion.searches import SearchService, stored_bytes
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.runtime.streams import Streams
from narrows.wire import pb
from narrows.wire.blobs import evidence_blobs
from narrows.wire.evidence import decode_evidence
from narrows.wire.geometry import decode_target
from narrows.wire.marks import decode_marks
from narrows.wire.questions import encode_question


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
        return await self._dispatcher.ask(request, caller)

    async def Tell(self, request: pb.TellRequest, caller: Caller) -> pb.TellResponse:
        caller = access.acting_for(request.on_behalf_of, caller)
        answer = _reply(request)
        seconds = request.seconds if request.HasField("seconds") else None
        expiry_seconds, then = check_expiry(request.expiry_seconds), request.next

        async def step(cached: CachedSearch) -> None:
            search = cached.search
            question = questions.resolve(search, request.question)
            player = question.player
            caller.require_player(player)
            asked = search.state.open.get(player)
            alone = len(search.state.seats) == 1 and asked is not None and asked.question is question

            def reply(search: Search) -> None:
                if answer is None:
                    search.skip(question, seconds)
                else:
                    search.tell(question, answer, seconds)

            if (may_stop := then == pb.NEXT_UNSPECIFIED) or (then == pb.NEXT_IF_ALONE and alone):
                await self._dispatcher.dispatch(
                    cached, player, expiry_seconds, may_stop=may_stop, reply=reply
                )
            else:
                await cached.run(reply)
                if cached.uncommitted:
                    search.expire(time.time())

        snapshot = await self._writer.change(request, caller, step)
        player = questions.player_of(snapshot.state, request.question)
        caller.require_player(player)  # A retry runs no step.
        return pb.TellResponse(turn=questions.turn(snapshot, player))

    async def NextQuestions(
        self, request: pb.NextQuestionsRequest, caller: Caller
    ) -> pb.NextQuestionsResponse:
        caller.require_player(request.player)
        return pb.NextQuestionsResponse(assignments=await self._dispatcher.next_questions(request, caller))

    async def ReleaseQuestion(
        self, request: pb.ReleaseQuestionRequest, caller: Caller
    ) -> pb.ReleaseQuestionResponse:
        async def step(cached: CachedSearch) -> None:
            search = cached.search
            question = search.state.question(request.question_id)
            caller.require_player(question.player)
            if question in search.pending:
                search.apply(events.Expired(question.id))

        return pb.ReleaseQuestionResponse(**revision_fields(await self._writer.change(request, caller, step)))

    async def PoseQuestion(self, request: pb.PoseQuestionRequest, caller: Caller) -> pb.PoseQuestionResponse:
        search = (await self._writer.read(request.search_id)).search
        access.require_member(search.state, caller)
        question = questions.resolve(search, request.question)
        caller.require_player(question.player)
        return pb.PoseQuestionResponse(question=encode_question(question))

    async def AddEvidence(self, request: pb.AddEvidenceRequest, caller: Caller) -> pb.AddEvidenceResponse:
        caller = access.acting_for(request.on_behalf_of, caller)
        access.require_giver(request.evidence.player, caller)
        digests = evidence_blobs(request.evidence)
        nbytes = await stored_bytes(self._writer.store, digests)

        def check_room(cached: CachedSearch) -> None:
            looks = cached.search.state.evidence
            if request.evidence.look not in looks:
                checks.at_most("look (number in one search)", len(looks) + 1, limits.LOOKS)
                checks.at_most("scores (bytes in one search)", cached.log_bytes + nbytes, limits.LOG_BYTES)

        # These checks come first too, so that nothing is downloaded for a request that would be refused.
        cached = await self._writer.read(request.search_id)
        access.require_member(cached.search.state, caller)
        check_room(cached)
        downloads = await self._writer.cache.blob_cache.blobs(digests)
        evidence = await asyncio.to_thread(decode_evidence, request.evidence, downloads)
        access.require_default_trust(evidence, caller)

        async def step(cached: CachedSearch) -> None:
            check_room(cached)
            await cached.run(lambda search: search.add_evidence(evidence))
            if cached.uncommitted:
                cached.log_bytes += nbytes
                cached.search.expire(time.time())

        return pb.AddEvidenceResponse(**revision_fields(await self._writer.change(request, caller, step)))

    async def Retract(self, request: pb.RetractRequest, caller: Caller) -> pb.RetractResponse:
        caller = access.acting_for(request.on_behalf_of, caller)

        def retract(search: Search) -> None:
            match request.WhichOneof("what"):
                case "question":
                    question = questions.resolve(search, request.question)
                    caller.require_player(question.player)
                    search.retract(question)
                case "look":
                    evidence = search.state.evidence.get(request.look)
                    if evidence:
                        access.require_giver(evidence.player, caller)
                    search.retract_look(request.look)
                case "player":
                    caller.require(Role.SERVICE)
                    caller.require_player(request.player)
                    search.retract(request.player)
                case "rejection":
                    caller.require(Role.SUPERVISOR)
                    search.retract_rejection(
                        decode_target(request.rejection.target), absent=request.rejection.absent
                    )
                case "confirmation" if request.confirmation:
                    caller.require(Role.SUPERVISOR)
                    search.retract_confirmation()
                case _:
                    raise InvalidInput(
                        "what: give a question, a look, a player, a rejection or the confirmation"
                    )

        return pb.RetractResponse(**await revise_from_draft(self._writer, request, caller, retract))

    async def GetBrief(self, request: pb.GetBriefRequest, caller: Caller) -> pb.GetBriefResponse:
        snapshot = Snapshot.of(await self._writer.read(request.search_id))
        access.require_member(snapshot.state, caller)
        return pb.GetBriefResponse(brief=questions.brief(request.search_id, snapshot, caller))

    async def FollowSearches(
        self, request: pb.FollowSearchesRequest, caller: Caller
    ) -> AsyncIterator[pb.FollowSearchesResponse]:
        caller.require_player(request.player)
        async with aclosing(self._dispatcher.follow(request.player, caller)) as briefs:
            async for brief in briefs:
                yield pb.FollowSearchesResponse(brief=brief)


def _reply(request: pb.TellRequest) -> str | tuple[Mark, ...] | None:
    """The word or the marks that a player gave, or None for a skip."""
    if request.HasField("answer"):
        return checks.text("answer", request.answer)
    if not (request.skip or request.HasField("marks")):
        raise InvalidInput("answer: give one of the question's options or some marks, or set skip")
    return decode_marks(request)
