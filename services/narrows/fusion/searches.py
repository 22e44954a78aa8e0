"""SearchService: creates, reads and steers searches."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace

from google.protobuf.message import DecodeError

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.arrays import Bytes
from narrows.engine.errors import InvalidInput
from narrows.engine.limits import PRIORITY
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion import limits, listing, progress
from narrows.fusion.catalogs import CatalogService
from narrows.fusion.commits import put_missing
from narrows.fusion.log_writer import LogWriter, fingerprint
from narrows.fusion.players import PlayerService
from narrows.fusion.revisions import revise
from narrows.fusion.waits import Waits
from narrows.fusion.watch import watch
from narrows.replica.blob_cache import check_digest
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Store
from narrows.wire import pb
from narrows.wire.blobs import Uploads, event_blobs, referenced
from narrows.wire.geometry import decode_target, encode_target
from narrows.wire.players import decode_player, encode_player
from narrows.wire.questions import (
    encode_answer,
    encode_estimate,
    encode_question,
    encode_ranking,
)
from narrows.wire.settings import encode_settings
from narrows.wire.spaces import resolve_defaults
from narrows.wire.views import encode_belief, encode_progress, list_images


async def stored_bytes(store: Store, digests: Iterable[str]) -> int:
    return sum([await store.blob_size(check_digest(digest)) or 0 for digest in digests])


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
            uploads: Uploads = {}

            def start(search: Search) -> None:
                resolve_defaults(settings.space, search.space, uploads)
                cached.settings = encode_settings(search.settings, settings.space, {})
                search.review()

            await cached.run(start)
            await put_missing(self._writer.store, uploads)

        return await self._writer.create(search_id, fingerprint(request.settings), begin)

    async def GetSearch(self, request: pb.GetSearchRequest, caller: Caller) -> pb.GetSearchResponse:
        caller.require(Role.SERVICE)
        cached = await self._writer.read(request.search_id)
        seats = cached.search.state.seats
        summary = pb.SearchSummary(
            search_id=cached.id,
            search_uid=cached.uid,
            settings=cached.settings,
            status=cached.status,
            revision=cached.head.revision,
            create_time=cached.create_time,
            update_time=cached.update_time,
        )
        summary.settings.priority = cached.priority
        return pb.GetSearchResponse(
            summary=summary,
            players=map(encode_player, cached.search.players),
            retracted_players=[name for name, seat in seats.items() if seat.retracted],
            pending=map(encode_question, cached.search.pending),
            rejected=[encode_target(target) or pb.Target() for target in cached.search.state.rejected],
        )

    async def ListSearches(self, request: pb.ListSearchesRequest, caller: Caller) -> pb.ListSearchesResponse:
        caller.require(Role.SERVICE)
        return await listing.list_searches(self._writer.store, request)

    async def DeleteSearch(self, request: pb.DeleteSearchRequest, caller: Caller) -> pb.DeleteSearchResponse:
        caller.require(Role.SUPERVISOR)
        return pb.DeleteSearchResponse(deleted=await self._writer.delete(request.search_id))

    async def GetEstimate(self, request: pb.GetEstimateRequest, caller: Caller) -> pb.GetEstimateResponse:
        caller.require(Role.SERVICE)
        cache = self._writer.cache

        async def read(cached: CachedSearch) -> pb.GetEstimateResponse:
            await cache.refresh(cached)
            if result := cached.search.state.result:  # It is in the log, so no belief has to be built.
                estimate = await cache.workers.run(lambda: encode_estimate(result))
            else:
                estimate = await cached.run(lambda search: encode_estimate(search.estimate))
            return pb.GetEstimateResponse(
                estimate=estimate, outcome=cached.outcome, revision=cached.head.revision
            )

        return await cache.use(request.search_id, read)

    async def GetBelief(self, request: pb.GetBeliefRequest, caller: Caller) -> pb.GetBeliefResponse:
        caller.require(Role.SERVICE)
        checks.at_most("shape (cells)", math.prod(request.shape), limits.RASTER_CELLS)
        checks.at_most("limit", request.limit, limits.RANKED_OBJECTS)
        response, revision = await self._writer.compute(
            request.search_id, lambda search: encode_belief(search, request)
        )
        response.revision = revision
        return response

    async def GetProgress(self, request: pb.GetProgressRequest, caller: Caller) -> pb.GetProgressResponse:
        caller.require(Role.SERVICE)
        cached = await self._writer.read(request.search_id)
        log, revision = cached.search.log[:], cached.head.revision
        state = await self._writer.cache.workers.run(lambda: State.of(log))
        return encode_progress(await progress.replay(state), revision)

    async def ListImages(self, request: pb.ListImagesRequest, caller: Caller) -> pb.ListImagesResponse:
        caller.require(Role.SERVICE)
        response, _ = await self._writer.compute(
            request.search_id, lambda search: list_images(search, request)
        )
        return response

    async def ListAnswers(self, request: pb.ListAnswersRequest, caller: Caller) -> pb.ListAnswersResponse:
        caller.require(Role.SERVICE)
        answers = (await self._writer.read(request.search_id)).search.answers
        return await self._writer.cache.workers.run(
            lambda: pb.ListAnswersResponse(answers=map(encode_answer, answers))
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

        return pb.AddPlayerResponse(**await revise(self._writer, request, caller, add))

    async def Reject(self, request: pb.RejectRequest, caller: Caller) -> pb.RejectResponse:
        caller.require(Role.SUPERVISOR)
        target = decode_target(request.target)
        return pb.RejectResponse(
            **await revise(
                self._writer, request, caller, lambda search: search.reject(target, absent=request.absent)
            )
        )

    async def Confirm(self, request: pb.ConfirmRequest, caller: Caller) -> pb.ConfirmResponse:
        caller.require(Role.SUPERVISOR)
        target, absent = decode_target(request.target), request.absent
        return pb.ConfirmResponse(
            **await revise(
                self._writer,
                request,
                caller,
                lambda search: search.confirm(target, absent=absent, name=request.name),
            )
        )

    async def SetPriority(self, request: pb.SetPriorityRequest, caller: Caller) -> pb.SetPriorityResponse:
        """The priority is no concern of the engine's. The log writer puts it in the entry's status."""
        caller.require(Role.SUPERVISOR)
        checks.whole("priority", request.priority, -PRIORITY, PRIORITY)
        return pb.SetPriorityResponse(**await revise(self._writer, request, caller, lambda _: None))

    def WatchSearch(
        self, request: pb.WatchSearchRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchSearchResponse]:
        caller.require(Role.SERVICE)
        return watch(self._writer, self._waits, request)

    async def ImportSearch(self, request: pb.ImportSearchRequest, caller: Caller) -> pb.ImportSearchResponse:
        caller.require(Role.SUPERVISOR)
        entries = await asyncio.to_thread(_read_log, await self._writer.cache.blob_cache.blob(request.log))
        arrays = {digest for entry in entries for event in entry.events for digest in event_blobs(event)}
        checks.at_most("log (bytes)", await stored_bytes(self._writer.store, arrays), limits.LOG_BYTES)
        return pb.ImportSearchResponse(created=await self._writer.import_log(request.search_id, entries))


def _read_log(data: Bytes) -> Sequence[pb.Entry]:
    try:
        entries = pb.Log.FromString(data.tobytes()).entries
    except DecodeError:
        raise InvalidInput("log: that blob is not a serialized Log; upload one") from None
    checks.at_most("log (entries)", len(entries), limits.LOG_ENTRIES)
    for entry in entries:
        checks.number("log (a time)", entry.time, 0, 1e10)
        checks.whole("log (a priority)", entry.status.priority, -PRIORITY, PRIORITY)
        checks.number("log (a probability)", entry.status.best_probability, 0, 1)
        for digest in referenced(entry.events):
            check_digest(digest)
    return entries
