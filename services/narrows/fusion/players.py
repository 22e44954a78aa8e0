"""PlayerService, and the records behind it.

A record sums one credit for each search whose truth is known. It is kept under the search's identity, and
is replaced in the same append that changes the truth or the answers, so it is never lost and never doubled.
"""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import astuple

from narrows.engine import checks, scoring
from narrows.engine.errors import NotFound
from narrows.engine.record import Record
from narrows.fusion.commits import has_truth
from narrows.fusion.records import read_page, reader
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Store, Write
from narrows.wire import pb
from narrows.wire.players import decode_record, encode_record

_PLAYERS, _CREDITS = "players", "credits"


class PlayerService:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read = reader(store, _PLAYERS)

    async def fill_in(self, players: Sequence[pb.Player]) -> None:
        """Give their record to those who were not given one."""
        unrecorded = [player for player in players if not player.HasField("record")]
        names = [checks.name("name", player.name) for player in unrecorded]
        for player, value in zip(unrecorded, await asyncio.gather(*map(self._read, names)), strict=True):
            if value:
                player.record.CopyFrom(pb.StoredPlayer.FromString(value).record)

    async def learn(self, cached: CachedSearch) -> list[Write]:
        earned: dict[str, Record] = {}
        if has_truth(cached.search.state):
            records = await cached.run(lambda search: scoring.records(search.state))
            earned = {name: record for name, record in records.items() if record.answers}
        (stored,) = await self._store.get(_CREDITS, [cached.identity])
        before, after = pb.StoredCredits.FromString(stored or b"").players, pb.StoredCredits()
        names = sorted({*earned, *before})
        if not names:
            return []
        writes = []
        for name, value in zip(names, await self._store.get(_PLAYERS, names), strict=True):
            player = pb.StoredPlayer.FromString(value or b"")
            player.stamp = secrets.token_hex(8)
            player.generation = player.generation or player.stamp
            total = decode_record(player.record)
            if name in before and before[name].generation == player.generation:
                total = _without(total, decode_record(before[name].record))
                player.searches -= 1
            if name in earned:
                total += earned[name]
                player.searches += 1
                after.players[name].record.CopyFrom(encode_record(earned[name]))
                after.players[name].generation = player.generation
            player.record.CopyFrom(encode_record(total))
            writes.append(
                Write(_PLAYERS, name, player.SerializeToString() if player.searches else None, value)
            )
        return [*writes, Write(_CREDITS, cached.identity, after.SerializeToString() or None)]

    async def GetPlayer(self, request: pb.GetPlayerRequest, caller: Caller) -> pb.GetPlayerResponse:
        if caller.role is Role.PLAYER:
            caller.require_player(request.name)
        (value,) = await self._store.get(_PLAYERS, [checks.name("name", request.name)])
        if value is None:
            raise NotFound(f"name: {request.name!r} has no record; confirm a search that they answered in")
        return pb.GetPlayerResponse(player=_summary(request.name, value))

    async def ListPlayers(self, request: pb.ListPlayersRequest, caller: Caller) -> pb.ListPlayersResponse:
        caller.require(Role.SERVICE)
        page, token = await read_page(self._store, _PLAYERS, request)
        return pb.ListPlayersResponse(players=map(_summary, page, page.values()), next_page_token=token)

    async def DeletePlayer(self, request: pb.DeletePlayerRequest, caller: Caller) -> pb.DeletePlayerResponse:
        caller.require(Role.SUPERVISOR)
        (value,) = await self._store.get(_PLAYERS, [checks.name("name", request.name)])
        await self._store.write([Write(_PLAYERS, request.name, None)])
        return pb.DeletePlayerResponse(deleted=value is not None)


def _without(total: Record, part: Record) -> Record:
    """Rounding must not take a count below zero."""
    return Record(*(max(0.0, a - b) for a, b in zip(astuple(total), astuple(part), strict=True)))


def _summary(name: str, value: bytes) -> pb.PlayerSummary:
    player = pb.StoredPlayer.FromString(value)
    return pb.PlayerSummary(name=name, record=player.record, searches=player.searches)
