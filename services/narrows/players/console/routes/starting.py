"""Starting searches, and seating analysts in them. Every request here can be sent again."""

import asyncio

from narrows.client import AsyncClient, imagery
from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.formats.detections.reading import read_detections
from narrows.formats.tables import Upload
from narrows.players.console import limits
from narrows.players.console.messages import parse
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.spaces import decode_space

_DETECTIONS = "detections"
"""The player, and the look, that an uploaded file of boxes stands for."""
_QUESTION_SECONDS = 2.0
_TILE_SECONDS = 0.5
_VISIBLE_TOLERANCES = 60
"""In a box any wider, a target is only a few pixels across on a contact sheet, and a "no" means little."""


class Starting:
    def __init__(self, client: AsyncClient, tiles: Tiles) -> None:
        self._client = client
        self._tiles = tiles

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/detections", Role.SUPERVISOR, self.read_detections, limits.DETECTION_BYTES),
            Route("POST", "/searches", Role.SUPERVISOR, self.start),
            Route("POST", "/searches/{id}/analysts", Role.SUPERVISOR, self.add_analysts),
            Route("POST", "/searches/{id}/identify", Role.SUPERVISOR, self.identify),
        ]

    async def read_detections(self, visit: Visit) -> object:
        width, height = (checks.whole(side, visit.body.get(side), 1, 2**32) for side in ("width", "height"))
        image, label = (checks.text(name, visit.body.get(name, "")) for name in ("image", "label"))
        scene = Scene([(0, width), (0, height)], image=Image("", width, height))
        found = await asyncio.to_thread(
            read_detections, Upload(*visit.files[0]), scene, image=image or None, classes=label or None
        )
        return encode_evidence(found, {}).detections

    async def start(self, visit: Visit) -> object:
        body = visit.body
        request = parse(pb.CreateSearchRequest, {name: body.get(name) for name in ("search_id", "settings")})
        checks.name("search_id", request.search_id)
        settings = request.settings
        analysts = [_analyst(name, settings.space) for name in _names(visit)]
        if not body.get("detections"):
            settings.players.extend(analysts)
            return await self._client.call(request)
        evidence = parse(
            pb.Evidence, {"detections": body["detections"]}, look=_DETECTIONS, player=_DETECTIONS
        )
        checks.distinct("analysts", [_DETECTIONS, *_names(visit)])
        if not settings.space.HasField("scene") or settings.space.scene.HasField("prior"):
            raise InvalidInput("detections: they need a scene with no prior; start from an image")
        decode_space(settings.space, {}).check(decode_evidence(evidence, {}))  # Before anything is stored.
        # Analysts join last, or one who is waiting would be asked at once, without the detections' help.
        settings.players.add(name=_DETECTIONS, max_questions=0)
        response = await self._client.call(request)
        await imagery.add_once(self._client, request.search_id, evidence, {})
        await self._seat(request.search_id, analysts)
        return response

    async def add_analysts(self, visit: Visit) -> object:
        names, search_id = _names(visit), visit.path["id"]
        space = (await self._client.call(pb.GetSearchRequest(search_id=search_id))).summary.settings.space
        await self._seat(search_id, [_analyst(name, space) for name in names])
        return None

    async def _seat(self, search_id: str, analysts: list[pb.Player]) -> None:
        for player in analysts:
            await self._client.call(pb.AddPlayerRequest(search_id=search_id, player=player))

    async def identify(self, visit: Visit) -> object:
        catalog = checks.name("catalog", visit.body.get("catalog"))
        players = [Player(name, cost_seconds=_QUESTION_SECONDS) for name in _names(visit)]
        pyramid = await self._tiles.of_search(search_id := visit.path["id"])
        own_id = checks.name("search_id", visit.body.get("search_id"))
        search = await imagery.identify(self._client, search_id, catalog, players, decoded=pyramid, id=own_id)
        return {"search_id": search.id}


def _names(visit: Visit) -> list[str]:
    names = visit.body.get("analysts")
    if not (isinstance(names, list) and names):
        raise InvalidInput("analysts: there are none; choose at least one")
    checks.at_most("analysts", len(names), engine_limits.PLAYERS)
    return list(dict.fromkeys(checks.name("analysts", name).strip() for name in names))


def _analyst(name: str, space: pb.Space) -> pb.Player:
    """A person at this console. How they err is left to be inferred."""
    player = pb.Player(name=name, cost_seconds=_QUESTION_SECONDS)
    if space.scene.HasField("image"):
        player.tile_seconds = _TILE_SECONDS
        player.largest[:] = [_VISIBLE_TOLERANCES * length for length in space.scene.tolerance]
    return player
