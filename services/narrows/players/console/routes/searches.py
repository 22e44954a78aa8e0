"""A supervisor's view of searches, and their say in them."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import numpy as np

from narrows.client import AsyncClient, imagery
from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.estimate import Outcome
from narrows.players.console import limits
from narrows.players.console.messages import parse, whole
from narrows.players.console.presence import Presence
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Content, Route, Visit
from narrows.wire import pb
from narrows.wire.questions import encode_outcome

_PAGE = 50
_EMPTY_PAGES = 10
"""Fusion examines only so many searches for a page, and a narrow filter may pass none of them."""
_OBJECTS = 12
_ENTRIES = 2000
_OUTCOMES = {"open": None, **{str(outcome): outcome for outcome in Outcome}}
_REVISIONS = {
    "confirm": pb.ConfirmRequest,
    "reject": pb.RejectRequest,
    "retract": pb.RetractRequest,
    "objects": pb.AddObjectRequest,
}


class Searches:
    def __init__(self, client: AsyncClient, presence: Presence, tiles: Tiles) -> None:
        self._client = client
        self._presence = presence
        self._tiles = tiles

    def routes(self) -> list[Route]:
        reads = self.log, self.progress, self.heat, self.objects, self.report
        return [
            Route("GET", "/searches", Role.SUPERVISOR, self.list_page),
            Route("GET", "/searches/{id}", Role.SUPERVISOR, self.state),
            Route("DELETE", "/searches/{id}", Role.SUPERVISOR, self.delete),
            *(Route("GET", f"/searches/{{id}}/{read.__name__}", Role.SUPERVISOR, read) for read in reads),
            *(
                Route("POST", f"/searches/{{id}}/{verb}", Role.SUPERVISOR, partial(self.revise, kind))
                for verb, kind in _REVISIONS.items()
            ),
        ]

    async def list_page(self, visit: Visit) -> object:
        query = visit.query
        if search_id := query.get("id"):
            with suppress(NotFound):
                return pb.ListSearchesResponse(searches=[(await self._describe(search_id)).summary])
            return pb.ListSearchesResponse()
        request = pb.ListSearchesRequest(
            labels={key.removeprefix("label."): query[key] for key in query if key.startswith("label.")},
            player=query.get("player", ""),
            page_size=_PAGE,
            page_token=query.get("page_token", ""),
        )
        if outcome := query.get("outcome"):
            if outcome not in _OUTCOMES:
                raise InvalidInput(str(checks.unknown("outcome", outcome, _OUTCOMES)))
            request.outcome = encode_outcome(_OUTCOMES[outcome])
        for _ in range(_EMPTY_PAGES):
            page = await self._client.call(request)
            if page.searches or not page.next_page_token:
                break
            request.page_token = page.next_page_token
        return page

    async def state(self, visit: Visit) -> object:
        search = await self._describe(visit.path["id"])
        response = await self._client.call(pb.GetEstimateRequest(search_id=visit.path["id"]))
        response.estimate.ClearField("credible_region")
        response.estimate.ClearField("credible_objects")
        return {"search": search, "estimate": response.estimate}

    async def _describe(self, search_id: str) -> pb.GetSearchResponse:
        search: pb.GetSearchResponse = await self._client.call(pb.GetSearchRequest(search_id=search_id))
        if search.summary.settings.space.HasField("scene"):
            search.summary.settings.space.scene.ClearField("prior")
        return search

    async def log(self, visit: Visit) -> object:
        """The entries past a revision, waiting for one if need be; and what changes without any entry."""
        search_id, after = visit.path["id"], whole(visit.query.get("after", "0"), "after")
        wait_seconds = min(whole(visit.query.get("wait", "0"), "wait"), limits.WAIT_SECONDS)
        search = self._client.search_of(pb.Brief(search_id=search_id))
        if wait_seconds:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_seconds), aclosing(search.watch(after)) as changes:
                    await anext(changes)
        entries: list[pb.Entry] = []
        async with aclosing(search.watch(after, follow=False)) as watched:
            async for _, entry in watched:
                entries.append(_slim(entry))
                if len(entries) == _ENTRIES:
                    break
        linked = await self._client.call(pb.ListSearchesRequest(parent=search_id, page_size=5))
        return {
            "entries": entries,
            "more": len(entries) == _ENTRIES,
            "present": await self._presence.everyone(),
            "children": list(linked.searches),
        }

    async def progress(self, visit: Visit) -> object:
        return await self._client.call(pb.GetProgressRequest(search_id=visit.path["id"]))

    async def heat(self, visit: Visit) -> object:
        """Each cell's probability over the first two axes of a box, as float32, indexed [x, y]."""
        box = {edge: visit.query.get(edge, "").split(",") for edge in ("low", "high")}
        axes = len(box["low"])
        shape = [whole(visit.query.get(side, ""), side) for side in ("columns", "rows")] + [1] * axes
        request = parse(pb.GetBeliefRequest, {"box": box, "shape": shape[:axes]}, search_id=visit.path["id"])
        masses = np.array((await self._client.call(request)).raster.values[:], "<f4")
        return Content(masses.tobytes(), "application/octet-stream")

    async def objects(self, visit: Visit) -> object:
        belief = await self._client.call(pb.GetBeliefRequest(search_id=visit.path["id"], limit=_OBJECTS))
        return {"objects": list(belief.objects), "absent": belief.absent}

    async def report(self, visit: Visit) -> object:
        pyramid = await self._tiles.of_search(search_id := visit.path["id"])
        async with self._tiles.decoding:
            page = await imagery.report(self._client, search_id, decoded=pyramid)
        return Content(page.encode(), "text/html")

    async def revise(self, kind: Any, visit: Visit) -> object:
        return await self._client.call(parse(kind, visit.body, search_id=visit.path["id"]))

    async def delete(self, visit: Visit) -> object:
        return {"deleted": await self._client.delete_search(visit.path["id"])}


def _slim(entry: pb.Entry) -> pb.Entry:
    """Without what is large and never shown."""
    for event in entry.events:
        if event.HasField("created"):
            event.created.Clear()
        elif event.observed.HasField("score_map"):
            event.observed.score_map.Clear()
        elif event.observed.HasField("classification"):
            event.observed.classification.Clear()
    return pb.Entry(events=entry.events, time=entry.time, status=entry.status)
