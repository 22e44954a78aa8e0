"""SearchService: creates, reads and steers searches."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.fusion import beliefs, limits, listing
from narrows.fusion.catalogs import CatalogService
from narrows.fusion.log_writer import LogWriter, Snapshot, fingerprint
from narrows.fusion.players import PlayerService
from narrows.fusion.waits import Waits
from narrows.fusion.watch import watch
from narrows.replica.blob_cache import check_digest
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.wire import pb
from narrows.wire.blobs import referenced
from narrows.wire.geometry import decode_target
from narrows.wire.players import decode_player, encode_player
from narrows.wire.questions import encode_estimate, encode_outcome, encode_question, encode_ranking
from narrows.wire.settings import encode_settings


async def revise(cached: CachedSearch, work: Callable[[Search], None]) -> None:
    """A step that may rebuild the belief."""
    await cached.run(work, heavy=True)
    if cached.uncommitted:
        cached.search.expire(time.time())


def revision_fields(snapshot: Snapshot) -> dict[str, Any]:
    """The fields of every reply to a revision."""
    return {"revision": snapshot.revision, "outcome": encode_outcome(snapshot.state.outcome)}


class SearchService:
    def __init__(
        self, writer: LogWriter, waits: Waits, catalogs: CatalogService, players: PlayerService
    ) -> None:
        self._writer = writer
        self._waits = waits
        self._catalogs = catalogs
        self._players = players

    async def CreateSearch(self, request: pb.CreateSearchRequest, caller: Caller) -> pb.CreateSearchResponse:
        caller.require(Role.SERVICE)
        checks.at_most("players", len(request.settings.players), engine_limits.PLAYERS)
        search_id = request.search_id or secrets.token_hex(8)

        async def begin(cached: CachedSearch) -> None:
            settings = pb.Settings()
            settings.CopyFrom(request.settings)
            if settings.space.HasField("catalog"):
                settings.space.catalog.CopyFrom(await self._catalogs.resolve(settings.space.catalog))
            for digest in referenced([pb.Event(created=settings)]):
                check_digest(digest)
            await self._players.fill_in(settings.players)
            await cached.begin(settings)
            if isinstance(space := cached.search.space, Scene):
                settings.space.scene.tolerance[:] = space.tolerance
            cached.settings = encode_settings(cached.search.settings, settings.space, {})
            await cached.run(Search.review)

        created = await self._writer.create(search_id, fingerprint(request.settings), begin)
        return pb.CreateSearchResponse(search_id=search_id, created=created)

    async def GetSearch(self, request: pb.GetSearchRequest, caller: Caller) -> pb.GetSearchResponse:
        caller.require(Role.SERVICE)
        cached = await self._writer.read(request.search_id)
        seats = cached.search.state.seats
        return pb.GetSearchResponse(
            summary=pb.SearchSummary(
                search_id=cached.id,
                settings=cached.settings,
                status=cached.status,
                revision=cached.head.revision,
                create_time=cached.create_time,
                update_time=cached.update_time,
            ),
            players=map(encode_player, cached.search.players),
            retracted_players=[name for name, seat in seats.items() if seat.retracted],
            pending=map(encode_question, cached.search.pending),
        )

    async def ListSearches(self, request: pb.ListSearchesRequest, caller: Caller) -> pb.ListSearchesResponse:
        caller.require(Role.SERVICE)
        return await listing.list_searches(self._writer.store, request)

    async def DeleteSearch(self, request: pb.DeleteSearchRequest, caller: Caller) -> pb.DeleteSearchResponse:
        caller.require(Role.SUPERVISOR)
        return pb.DeleteSearchResponse(deleted=await self._writer.delete(request.search_id))

    async def GetEstimate(self, request: pb.GetEstimateRequest, caller: Caller) -> pb.GetEstimateResponse:
        caller.require(Role.SERVICE)
        (estimate, outcome), revision = await self._writer.compute(
            request.search_id, lambda search: (search.estimate, search.outcome), heavy=False
        )
        return pb.GetEstimateResponse(
            estimate=encode_estimate(estimate), outcome=encode_outcome(outcome), revision=revision
        )

    async def GetBelief(self, request: pb.GetBeliefRequest, caller: Caller) -> pb.GetBeliefResponse:
        caller.require(Role.SERVICE)
        response, revision = await self._writer.compute(
            request.search_id, lambda search: beliefs.picture(search, request)
        )
        response.revision = revision
        return response

    async def GetProgress(self, request: pb.GetProgressRequest, caller: Caller) -> pb.GetProgressResponse:
        caller.require(Role.SERVICE)
        cached = await self._writer.read(request.search_id)
        revision = cached.head.revision
        response = await asyncio.to_thread(beliefs.progress, cached.committed())
        response.revision = revision
        return response

    async def ListAnswers(self, request: pb.ListAnswersRequest, caller: Caller) -> pb.ListAnswersResponse:
        caller.require(Role.SERVICE)
        answers = (await self._writer.read(request.search_id)).search.answers
        return pb.ListAnswersResponse(
            answers=(
                pb.Answer(question=encode_question(question), value=value, seconds=seconds)
                for question, value, seconds in answers
            )
        )

    async def RankQuestions(
        self, request: pb.RankQuestionsRequest, caller: Caller
    ) -> pb.RankQuestionsResponse:
        caller.require(Role.SERVICE)
        ranking, _ = await self._writer.compute(request.search_id, lambda search: search.rank(request.player))
        return pb.RankQuestionsResponse(questions=encode_ranking(ranking[: request.limit or None]))

    async def AddPlayer(self, request: pb.AddPlayerRequest, caller: Caller) -> pb.AddPlayerResponse:
        caller.require(Role.SUPERVISOR)
        message = pb.Player()
        message.CopyFrom(request.player)
        await self._players.fill_in([message])
        player = decode_player(message)

        def add(search: Search) -> None:
            seat = search.state.seats.get(player.name)
            # Their record may have grown since they joined, which does not make them someone else.
            rejoins = seat and not seat.retracted and not request.player.HasField("record")
            search.add_player(replace(player, record=seat.player.record) if seat and rejoins else player)

        return pb.AddPlayerResponse(**await self._revise(request, add))

    async def Reject(self, request: pb.RejectRequest, caller: Caller) -> pb.RejectResponse:
        caller.require(Role.SUPERVISOR)
        target = decode_target(request.target)
        return pb.RejectResponse(**await self._revise(request, lambda search: search.reject(target)))

    async def Confirm(self, request: pb.ConfirmRequest, caller: Caller) -> pb.ConfirmResponse:
        caller.require(Role.SUPERVISOR)
        target, absent = decode_target(request.target), request.absent
        return pb.ConfirmResponse(
            **await self._revise(request, lambda search: search.confirm(target, absent=absent))
        )

    async def _revise(self, request: Any, work: Callable[[Search], None]) -> dict[str, Any]:
        return revision_fields(
            await self._writer.change(request.search_id, lambda cached: revise(cached, work), request)
        )

    def WatchSearch(
        self, request: pb.WatchSearchRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchSearchResponse]:
        caller.require(Role.SERVICE)
        return watch(self._writer, self._waits, request)

    async def ImportSearch(self, request: pb.ImportSearchRequest, caller: Caller) -> pb.ImportSearchResponse:
        caller.require(Role.SUPERVISOR)
        try:
            entries = pb.Log.FromString(
                (await self._writer.cache.blob_cache.blob(request.log)).tobytes()
            ).entries
        except DecodeError:
            raise InvalidInput("log: that blob is not a serialized Log; upload one") from None
        checks.at_most("log (entries)", len(entries), limits.LOG_ENTRIES)
        for entry in entries:
            checks.number("log (a time)", entry.time, 0, 1e10)
            for digest in referenced(entry.events):
                check_digest(digest)
        return pb.ImportSearchResponse(created=await self._writer.import_log(request.search_id, entries))
