"""Starting searches, and seating analysts in them. Every request here can be sent again."""

from narrows.client import AsyncClient, handover, imagery
from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Located
from narrows.engine.player import Player
from narrows.players.console.messages import parse
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb
from narrows.wire.evidence import decode_evidence
from narrows.wire.geometry import decode_box
from narrows.wire.spaces import decode_space

_DETECTIONS = "detections"
"""The player, and the look, that an uploaded file of boxes stands for."""


class Starting:
    def __init__(self, client: AsyncClient, tiles: Tiles) -> None:
        self._client = client
        self._tiles = tiles

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/searches", Role.SUPERVISOR, self.start),
            Route("POST", "/searches/{id}/analysts", Role.SUPERVISOR, self.add_analysts),
            Route("POST", "/searches/{id}/identify", Role.SUPERVISOR, self.identify),
            Route("POST", "/searches/{id}/survey", Role.SUPERVISOR, self.go_on_as_survey),
        ]

    async def start(self, visit: Visit) -> object:
        body = visit.body
        request = parse(pb.CreateSearchRequest, {name: body.get(name) for name in ("search_id", "settings")})
        checks.name("search_id", request.search_id)
        settings = request.settings
        analysts = [_analyst(name, settings.space) for name in _names(visit)]
        if not body.get("detections"):
            settings.players.extend(analysts)
            return await self._client.call(request)
        evidence = parse(pb.Evidence, body["detections"], look=_DETECTIONS, player=_DETECTIONS)
        checks.distinct("analysts", [_DETECTIONS, *_names(visit)])
        if settings.space.HasField("scene") and evidence.HasField("detections"):
            decode_space(settings.space, {}).check(
                decode_evidence(evidence, {})
            )  # Before anything is stored.
        elif not (settings.space.HasField("survey") and evidence.HasField("survey_detections")):
            raise InvalidInput("detections: they are not for this kind of search; choose the file again")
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
        players = [Player.analyst(name) for name in _names(visit)]
        pyramid = await self._tiles.of_search(search_id := visit.path["id"])
        own_id = checks.name("search_id", visit.body.get("search_id"))
        search = await imagery.identify(
            self._client, search_id, catalog, players, target=_target(visit), decoded=pyramid, id=own_id
        )
        return {"search_id": search.id}

    async def go_on_as_survey(self, visit: Visit) -> object:
        """Start a survey of a scene's image, from all that its search has seen."""
        own_id = checks.name("search_id", visit.body.get("search_id"))
        return {"search_id": (await handover.as_survey(self._client, visit.path["id"], own_id)).id}


def _names(visit: Visit) -> list[str]:
    names = visit.body.get("analysts")
    if not (isinstance(names, list) and names):
        raise InvalidInput("analysts: there are none; choose at least one")
    checks.at_most("analysts", len(names), engine_limits.PLAYERS)
    return list(dict.fromkeys(checks.name("analysts", name).strip() for name in names))


def _target(visit: Visit) -> Located | None:
    """In a survey, which target is to be identified."""
    if not visit.body.get("target"):
        return None
    tile = parse(pb.Tile, visit.body["target"])
    return Located(tile.image, decode_box(tile.box, "target"), 1.0)


def _analyst(name: str, space: pb.Space) -> pb.Player:
    """A scene with no image has nothing to point at."""
    return pb.Player(name=name, analyst=not space.HasField("scene") or space.scene.HasField("image"))
