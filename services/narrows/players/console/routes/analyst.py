"""An analyst's questions and replies. They act only as themselves, and are sent nothing of the belief."""

from hashlib import sha256

from narrows.client import AsyncClient
from narrows.engine import checks
from narrows.engine.errors import Conflict, Forbidden, NotFound
from narrows.formats.findings import LOCATED
from narrows.players.console import limits
from narrows.players.console.identifications import Identifications
from narrows.players.console.messages import parse, whole
from narrows.players.console.presence import Presence
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb

_EXPIRY_SECONDS = 120.0
"""After this the others stop counting on somebody who has walked away. A late answer still counts."""
_AHEAD_PAGE = 1000


class Analyst:
    """Each reply carries the page's own request id, so that sending it again changes nothing."""

    def __init__(
        self, client: AsyncClient, presence: Presence, identifications: Identifications, tiles: Tiles
    ) -> None:
        self._client = client
        self._presence = presence
        self._tiles = tiles
        self._identifications = identifications

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/question", Role.PLAYER, self.question),
            Route("GET", "/upcoming", Role.PLAYER, self.upcoming),
            Route("POST", "/presence", Role.PLAYER, self.presence),
            Route("POST", "/searches/{id}/answer", Role.PLAYER, self.answer),
            Route("POST", "/searches/{id}/click", Role.PLAYER, self.click),
            Route("POST", "/searches/{id}/undo", Role.PLAYER, self.undo),
        ]

    async def question(self, visit: Visit) -> object:
        return await self._next(visit, min(whole(visit.query.get("wait", "0"), "wait"), limits.WAIT_SECONDS))

    async def _next(self, visit: Visit, wait_seconds: float = 0.0) -> object:
        for assignment in await self._client.next_questions(
            visit.caller.name,
            wait_seconds=wait_seconds,
            expiry_seconds=_EXPIRY_SECONDS,
            except_search_ids=await self._identifications.passed_over(),
        ):
            brief = assignment.brief
            if LOCATED in brief.labels and await self._identifications.is_abandoned(brief.search_id):
                return await self._next(visit)
            for image in assignment.turn.images:
                if image.key.lower().endswith((".jpg", ".jpeg")) and image.scene.HasField("image"):
                    self._tiles.expect(image.scene.image.digest)
            return {
                "search_id": brief.search_id,
                "search_uid": brief.search_uid,
                "description": brief.description,
                "picture": brief.picture if brief.HasField("picture") else None,
                "scene": brief.scene if brief.HasField("scene") else None,
                "seeking": brief.survey.seeking,
                "images": list(assignment.turn.images),
                "question": assignment.turn.question,
            }
        return None

    async def upcoming(self, visit: Visit) -> object:
        """The image of the search that comes after this one, for the page to have ready."""
        request = pb.ListSearchesRequest(
            player=visit.caller.name, outcome=pb.OUTCOME_UNSPECIFIED, page_size=_AHEAD_PAGE
        )
        others = [
            s for s in (await self._client.call(request)).searches if s.search_id != visit.query.get("after")
        ]
        first = min(
            others,
            key=lambda s: (-s.settings.priority, -s.status.best_probability, s.create_time),
            default=pb.SearchSummary(),
        )
        scene = first.settings.space.scene
        return scene.image if scene.HasField("image") else None

    async def presence(self, visit: Visit) -> object:
        """Note what they are looking at, and say whether its question still needs an answer."""
        search_id = checks.text("search_id", visit.body.get("search_id", ""))
        standing = await self._standing(visit, search_id) if search_id else {}
        await self._presence.mark(visit.caller.name, search_id)
        return standing

    async def answer(self, visit: Visit) -> object:
        reply = {
            name: visit.body[name] for name in ("answer", "marks", "skip", "seconds") if name in visit.body
        }
        request = parse(pb.TellRequest, reply, question=_own(visit), next="NEXT_NEVER", **_ids(visit))
        return await self._send(visit, request)

    async def click(self, visit: Visit) -> object:
        click = {"point": {"coordinates": visit.body.get("point")}, "spread": visit.body.get("spread")}
        look = _look(visit, visit.body.get("request_id"))
        evidence = {"look": look, "player": visit.caller.name, "click": click}
        return await self._send(visit, parse(pb.AddEvidenceRequest, {}, evidence=evidence, **_ids(visit)))

    async def undo(self, visit: Visit) -> object:
        """Take back the answer to `question_id`, or the click whose request id was `click`."""
        if "click" in visit.body:
            request = parse(pb.RetractRequest, {}, look=_look(visit, visit.body["click"]), **_ids(visit))
        else:
            request = parse(pb.RetractRequest, {}, question=_own(visit), **_ids(visit))
        return await self._send(visit, request)

    async def _send(
        self, visit: Visit, request: pb.TellRequest | pb.AddEvidenceRequest | pb.RetractRequest
    ) -> object:
        """Return the next question, or else why the search is closed to them, if that is why it refuses."""
        try:
            response = await self._client.call(request)
        except (Conflict, Forbidden, NotFound):
            if "closed" in (standing := await self._standing(visit, request.search_id)):
                return standing
            raise
        if isinstance(request, pb.RetractRequest):
            return {}
        outcome = response.turn.outcome if isinstance(request, pb.TellRequest) else response.outcome
        return {"finished": bool(outcome), "next": await self._next(visit)}

    async def _standing(self, visit: Visit, search_id: str) -> dict[str, object]:
        """Whether a search has finished, or why it is closed to this analyst and takes nothing from them."""
        try:
            search: pb.GetSearchResponse = await self._client.call(pb.GetSearchRequest(search_id=search_id))
        except NotFound:
            return {"closed": "deleted"}
        if visit.body.get("search_uid") not in (None, search.summary.search_uid):
            return {"closed": "deleted"}
        if visit.caller.name in search.retracted_players:
            return {"closed": "retracted"}
        if visit.caller.name not in (player.name for player in search.players):
            raise Forbidden("search_id: you do not play in this search; ask a supervisor to add you")
        if search.summary.status.confirmed:
            return {"closed": "confirmed"}
        abandoned = search.summary.settings.parent and await self._identifications.is_abandoned(search_id)
        return {"finished": bool(search.summary.status.outcome or abandoned)}


def _ids(visit: Visit) -> dict[str, object]:
    """Fusion then allows the request no more than it would allow the analyst's own token."""
    return {
        "search_id": visit.path["id"],
        "search_uid": visit.body.get("search_uid"),
        "request_id": checks.name("request_id", visit.body.get("request_id")),
        "on_behalf_of": visit.caller.name,
    }


def _own(visit: Visit) -> dict[str, object]:
    """Fusion refuses a question's id beside another player's name."""
    number = checks.whole("question_id", visit.body.get("question_id"), 1, 2**32 - 1)
    return {"id": number, "player": visit.caller.name}


def _look(visit: Visit, request_id: object) -> str:
    """Made from the caller's name, so that nobody can name another's click."""
    both = f"{visit.caller.name}\n{checks.name('request_id', request_id)}"
    return f"click-{sha256(both.encode()).hexdigest()[:16]}"
