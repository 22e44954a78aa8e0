"""PlayerService: each player's record of right and wrong answers, which `learning` keeps up to date."""

import asyncio
from collections.abc import Sequence

from narrows.engine import checks
from narrows.engine.errors import NotFound
from narrows.fusion.learning import PLAYERS
from narrows.fusion.records import read_page, reader
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Store, Write
from narrows.wire import pb


class PlayerService:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read = reader(store, PLAYERS)

    async def fill_in(self, players: Sequence[pb.Player]) -> None:
        """Give each player their stored record, unless the caller gave one."""
        unrecorded = [player for player in players if not player.HasField("record")]
        names = [checks.name("name", player.name) for player in unrecorded]
        for player, value in zip(unrecorded, await asyncio.gather(*map(self._read, names)), strict=True):
            if value:
                player.record.CopyFrom(pb.StoredPlayer.FromString(value).record)

    async def GetPlayer(self, request: pb.GetPlayerRequest, caller: Caller) -> pb.GetPlayerResponse:
        if caller.role is Role.PLAYER:
            caller.require_player(request.name)
        (value,) = await self._store.get(PLAYERS, [checks.name("name", request.name)])
        if value is None:
            raise NotFound(f"name: {request.name!r} has no record; confirm a search that they answered in")
        return pb.GetPlayerResponse(player=_summary(request.name, value))

    async def ListPlayers(self, request: pb.ListPlayersRequest, caller: Caller) -> pb.ListPlayersResponse:
        caller.require(Role.SERVICE)
        page, token = await read_page(self._store, PLAYERS, request)
        return pb.ListPlayersResponse(players=map(_summary, page, page.values()), next_page_token=token)

    async def DeletePlayer(self, request: pb.DeletePlayerRequest, caller: Caller) -> pb.DeletePlayerResponse:
        caller.require(Role.SUPERVISOR)
        (value,) = await self._store.get(PLAYERS, [checks.name("name", request.name)])
        await self._store.write([Write(PLAYERS, request.name, None)])
        return pb.DeletePlayerResponse(deleted=value is not None)


def _summary(name: str, value: bytes) -> pb.PlayerSummary:
    player = pb.StoredPlayer.FromString(value)
    return pb.PlayerSummary(name=name, record=player.record, searches=player.searches)
