"""A supervisor's view of searches, and their say in them."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from narrows.client import AsyncClient, imagery
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.findings import located_place, own_labels
from narrows.formats.report.summary import Summary, name_of, percent
from narrows.formats.report.survey import SurveySummary
from narrows.players.console import limits
from narrows.players.console.identifications import Identifications
from narrows.players.console.messages import parse, whole
from narrows.players.console.routes.listing import row
from narrows.players.console.routes.people import People
from narrows.players.console.standings import Standings
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Content, Route, Visit
from narrows.wire import pb
from narrows.wire.geometry import decode_box, decode_target

_OBJECTS = 12
_ENTRIES = 2000
_IDENTIFICATIONS = 50
_MAPPED_IMAGES = 5000
_REVISIONS = {
    "confirm": pb.ConfirmRequest,
    "reject": pb.RejectRequest,
    "retract": pb.RetractRequest,
    "priority": pb.SetPriorityRequest,
}


class Searches:
    def __init__(
        self, client: AsyncClient, people: People, identifications: Identifications, tiles: Tiles
    ) -> None:
        self._client = client
        self._people = people
        self._identifications = identifications
        self._tiles = tiles
        self._standings = Standings(client)

    def routes(self) -> list[Route]:
        reads = (
            self.log,
            self.progress,
            self.heat,
            self.objects,
            self.names,
            self.images,
            self.report,
            self.export,
        )
        return [
            Route("GET", "/searches/{id}", Role.SUPERVISOR, self.state),
            Route("POST", "/searches/{id}/accept", Role.SUPERVISOR, self.accept),
            Route("POST", "/searches/{id}/percents", Role.SUPERVISOR, self.percents),
            Route("DELETE", "/searches/{id}", Role.SUPERVISOR, self.delete),
            *(Route("GET", f"/searches/{{id}}/{read.__name__}", Role.SUPERVISOR, read) for read in reads),
            *(
                Route("POST", f"/searches/{{id}}/{verb}", Role.SUPERVISOR, partial(self.revise, kind))
                for verb, kind in _REVISIONS.items()
            ),
        ]

    async def state(self, visit: Visit) -> object:
        """The targets come as changes since the version that the page has, or else `whole`."""
        search = await self._describe(visit.path["id"])
        earlier = self._standings.kept(visit.query.get("since", ""))
        standing = await self._standings.read(search.summary)
        finding = standing.finding
        if is_survey := finding.estimate.count is not None:
            self._standings.keep(standing)
            brief = (await self._client.call(pb.GetBriefRequest(search_id=visit.path["id"]))).brief
            search.summary.settings.space.survey.image_count = brief.survey.image_count  # With those added.
        return {
            "search": search,
            "labels": own_labels(finding.labels),
            "summary": asdict(SurveySummary.of(finding) if is_survey else Summary.of(finding)),
            "targets": {"version": standing.version, "whole": not earlier, **standing.changes(earlier)},
            "entropy_bits": finding.estimate.entropy_bits,
        }

    async def percents(self, visit: Visit) -> object:
        """How likely each of the `tiles` on screen is to be real, or None if it is no longer a target."""
        standing = self._standings.kept(checks.text("version", visit.body.get("version")))
        standing = standing or await self._standings.read((await self._describe(visit.path["id"])).summary)
        tiles = parse(pb.Estimate, {"targets": visit.body.get("tiles")}).targets
        return [standing.percent_at((tile.image, decode_box(tile.box, "tiles"))) for tile in tiles]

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
        settings = (await self._describe(search_id)).summary.settings
        entries = []
        async with aclosing(search.watch(after, follow=False)) as watched:
            async for _, entry in watched:
                entries.append(_shown(entry, settings.space))
                if len(entries) == _ENTRIES:
                    break
        return {
            "entries": entries,
            "more": len(entries) == _ENTRIES,
            "people": await self._people.reachable(),
            "identifications": await self._linked(search_id),
            "abandoned": bool(settings.parent) and await self._identifications.is_abandoned(search_id),
        }

    async def _linked(self, search_id: str) -> list[dict[str, object]]:
        """Its identifications, newest first. The first that is `current` is the one in the report."""
        request = pb.ListSearchesRequest(parent=search_id, page_size=_IDENTIFICATIONS)
        children = (await self._client.call(request)).searches
        if not (linked := [child for child in children if child.settings.space.HasField("catalog")]):
            return []
        located = await self._identifications.located(search_id)
        rows = []
        for child in linked:
            image, place = located_place(child.settings.labels)
            rows.append(
                row(child) | {"current": imagery.identifies(child, located), "image": image, "place": place}
            )
        return rows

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
        """The likeliest, and last, with no name, the chance that the target is none of the catalog's."""
        belief = await self._client.call(pb.GetBeliefRequest(search_id=visit.path["id"], limit=_OBJECTS))
        shares = [(guess.target.object, guess.probability) for guess in belief.objects]
        return [
            {"name": name, "probability": share, "percent": percent(share)}
            for name, share in [*shares, ("", belief.absent)]
        ]

    async def names(self, visit: Visit) -> object:
        """Every object of the search's catalog."""
        space = (await self._describe(visit.path["id"])).summary.settings.space
        if not space.HasField("catalog"):
            raise InvalidInput("search_id: it has no catalog; give a search that has one")
        return list(pb.Catalog.FromString(await self._client.get_blob(space.catalog.digest)).objects)

    async def images(self, visit: Visit) -> object:
        """The survey's image that has a `key`, or else its first ones."""
        keys = [visit.query["key"]] if "key" in visit.query else []
        request = pb.ListImagesRequest(search_id=visit.path["id"], keys=keys, page_size=_MAPPED_IMAGES)
        return await self._client.call(request)

    async def export(self, visit: Visit) -> object:
        data = await imagery.export(self._client, [visit.path["id"]], visit.query.get("format", ""))
        return Content(data, "application/octet-stream")

    async def accept(self, visit: Visit) -> object:
        """Vouch for a target's box, or correct it."""
        ids = {name: visit.body.get(name) for name in ("request_id", "search_uid")}
        evidence = {"look": f"accepted-{ids['request_id']}", "accepted": visit.body.get("accepted")}
        return await self._client.call(
            parse(pb.AddEvidenceRequest, ids, evidence=evidence, search_id=visit.path["id"])
        )

    async def report(self, visit: Visit) -> object:
        pyramid = await self._tiles.of_search(search_id := visit.path["id"])
        async with self._tiles.decoding:
            page = await imagery.report(self._client, search_id, decoded=pyramid)
        return Content(page.encode(), "text/html")

    async def revise(self, kind: Any, visit: Visit) -> object:
        response = await self._client.call(parse(kind, visit.body, search_id=visit.path["id"]))
        self._identifications.forget()
        return response

    async def delete(self, visit: Visit) -> object:
        return {"deleted": await self._client.delete_search(visit.path["id"])}


def _shown(entry: pb.Entry, space: pb.Space) -> dict[str, object]:
    """An entry without what is large and never shown, and with the name of each event's target."""
    names = []
    for event in entry.events:
        event.ClearField("result")
        if event.HasField("created"):
            event.created.Clear()
        elif (kind := event.observed.WhichOneof("kind")) not in (None, "detections", "click", "accepted"):
            getattr(event.observed, str(kind)).Clear()
        clicked = tuple(event.observed.click.point.coordinates)
        target = decode_target(event.rejected) or decode_target(event.confirmed.target) or clicked
        names.append(name_of(target, space.scene.tolerance) if target else "")
    return {"events": list(entry.events), "names": names, "time": entry.time, "status": entry.status}
