"""Work on the images and results of searches that live in the services."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from narrows.client.asynchronous import AsyncClient
from narrows.client.blobs import attach, call_with
from narrows.client.search import AsyncSearch
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import Conflict
from narrows.engine.image import Image
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.engine.scoring import Contribution
from narrows.formats import geo
from narrows.formats.findings import LOCATED, Finding, heat_shape
from narrows.formats.pictures import Picture
from narrows.wire import pb
from narrows.wire.blobs import Uploads, decode_image
from narrows.wire.geometry import decode_boxes, decode_target
from narrows.wire.questions import decode_outcome
from narrows.wire.spaces import decode_scene

_KINDS = {
    "score_map": "ScoreMap",
    "detections": "Detections",
    "click": "Click",
    "classification": "Classification",
}


async def add_once(
    client: AsyncClient, search_id: str, evidence: pb.Evidence, uploads: Uploads, search_uid: str = ""
) -> None:
    """Add a look for a job that may be run again. If the look has since been retracted, it stays so."""
    request_id = "look-" + hashlib.sha256(evidence.look.encode()).hexdigest()[:24]
    request = pb.AddEvidenceRequest(
        search_id=search_id, search_uid=search_uid, request_id=request_id, evidence=evidence
    )
    try:
        await call_with(client.transport, request, uploads)
    except Conflict:
        if evidence.player in (await client.call(pb.GetSearchRequest(search_id=search_id))).retracted_players:
            raise
        raise Conflict(
            f"look: {evidence.look!r} was sent with other content; give this one its own id"
        ) from None


async def finding(client: AsyncClient, search_id: str, *, detailed: bool = False) -> Finding:
    """Where a search stands. No image, raster or catalog is downloaded."""
    brief = (await client.call(pb.GetBriefRequest(search_id=search_id))).brief
    search = client.search_of(brief)
    status = (await search.describe()).summary.status
    scene = decode_scene(brief.scene, {}) if brief.HasField("scene") else None
    found = Finding(
        id=search_id,
        scene=scene,
        description=brief.description,
        labels=dict(brief.labels),
        picture=decode_image(brief.picture, "picture"),
        outcome=decode_outcome(status.outcome),
        confirmed=status.confirmed,
        truth=decode_target(status.result.target) if status.confirmed else None,
        estimate=await search.estimate(),
        detections=decode_boxes(brief.candidates, "candidates"),
    )
    if not detailed:
        return found
    looks = {
        event.observed.look: (event.observed.player or None, _KINDS[str(event.observed.WhichOneof("kind"))])
        async for _, entry in search.watch(follow=False)
        for event in entry.events
        if event.HasField("observed")
    }
    parts = (await search.progress()).contributions
    return replace(
        found,
        contributions={
            p.player: Contribution(p.player, p.answers, p.skips, p.seconds, p.gain_bits) for p in parts
        },
        looks=[looks[look] for look in brief.looks],
        heat=await search.heat_map(shape) if (shape := heat_shape(scene)) else None,
    )


def identifies(linked: pb.SearchSummary, located: Finding) -> bool:
    """Whether a linked search is about what another has located, and not a place that it has given up."""
    if located.point is None or not linked.settings.space.HasField("catalog"):
        return False
    place = located.point
    with suppress(KeyError, ValueError):  # One that was linked by hand need not say.
        place = tuple(map(float, dict(linked.settings.labels)[LOCATED].split(",")))
    return located.same_place(place, located.point)


async def identity_of(client: AsyncClient, located: Finding, *, detailed: bool = False) -> Finding | None:
    """The newest search that identifies what this one has located."""
    if located.point is None:
        return None
    for summary in [summary async for summary in client.list_searches(parent=located.id)]:
        if identifies(summary, located):
            return await finding(client, summary.search_id, detailed=detailed)
    return None


async def identify(
    client: AsyncClient,
    search_id: str,
    catalog: Catalog | str,
    players: Iterable[Player],
    *,
    decoded: Picture | None = None,
    **settings: Any,
) -> AsyncSearch:
    """Start a catalog search that shows what a search has located. The same call again returns the same one.

    It inherits the description, the labels and the priority, unless `settings` give others. `decoded` is the
    scene's image, if the caller has it.
    """
    located = await finding(client, search_id)
    if decoded is None:
        located = await _with_image(client, located)
    crop = await client.transport.compute(lambda: located.close_up(decoded))
    assert located.point
    brief = (await client.call(pb.GetBriefRequest(search_id=search_id))).brief
    place = ",".join(f"{coordinate:.12g}" for coordinate in located.point)
    defaults = {
        "id": f"{search_id[:100]}.what-{hashlib.sha256(f'{search_id} {place}'.encode()).hexdigest()[:8]}",
        "description": located.description,
        "priority": brief.priority,
    }
    labels = {**(settings.pop("labels", None) or located.labels), LOCATED: place}
    return await client.create_search(
        catalog, players, **defaults | settings, labels=labels, picture=crop, parent=search_id
    )


async def report(client: AsyncClient, search_id: str, *, decoded: Picture | None = None) -> str:
    """The HTML page about a search, and the one that identifies its target. `decoded` is as in `identify`."""
    from narrows.formats.report import render

    found = await finding(client, search_id, detailed=True)
    identity = await identity_of(client, found, detailed=True)
    found = replace(await _with_image(client, found), picture=await _attached(client, found.picture))
    return await client.transport.compute(lambda: render(found, identity, decoded))


async def features(client: AsyncClient, search_id: str) -> list[dict[str, Any]]:
    """The result of a search of a GeoTIFF, as GeoJSON features."""
    found = await _with_image(client, await finding(client, search_id))
    identity = await identity_of(client, found)
    return await client.transport.compute(lambda: geo.features(found, identity))


async def _with_image(client: AsyncClient, found: Finding) -> Finding:
    if found.scene is None:
        return found
    image = await _attached(client, found.scene.image)
    return replace(found, scene=Scene(found.scene.bounds, found.scene.tolerance, image=image))


async def _attached(client: AsyncClient, image: Image | None) -> Image | None:
    return image and await attach(client.transport, image)
