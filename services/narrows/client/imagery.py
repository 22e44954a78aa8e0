"""Work on the images and results of searches that live in the services."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from narrows.client.asynchronous import AsyncClient
from narrows.client.blobs import attach, call_with, get_blobs
from narrows.client.search import AsyncSearch
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import Conflict
from narrows.engine.player import Player
from narrows.formats import geo
from narrows.formats.findings import LOCATED, Finding, heat_shape
from narrows.formats.pictures import Picture
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.outlines import cut_settings, decode_outline, outline_blobs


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
    """As `Finding.of`, but no catalog or raster is downloaded, and images are read only where needed."""
    search = await client.get_search(search_id)
    cut_settings(settings := (await search.describe()).summary.settings)
    messages = [event async for _, entry in search.watch(follow=False) for event in entry.events]
    downloads = await get_blobs(client.transport, outline_blobs(settings, messages))
    log = await client.transport.compute(lambda: decode_outline(settings, messages[1:], downloads))
    found = replace(Finding.from_log(log, await search.estimate()), id=search_id)
    if found.picture:
        found = replace(found, picture=await attach(client.transport, found.picture))
    if found.scene and found.scene.image:
        (scene := copy(found.scene)).image = await attach(client.transport, found.scene.image)
        found = replace(found, scene=scene)
    if not detailed:
        return found
    shape = heat_shape(found.scene)
    return found.with_details(await search.progress(), await search.heat_map(shape) if shape else None)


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
    inherited = await client.transport.compute(lambda: located.identifying_options(decoded))
    place = ",".join(f"{coordinate:.12g}" for coordinate in located.point or ())
    digest = hashlib.sha256(f"{search_id} {place}".encode()).hexdigest()
    options = {"id": f"{search_id[:100]}.what-{digest[:8]}", **inherited, **settings, "parent": search_id}
    options["labels"] = {**(options["labels"] or located.labels), LOCATED: place}
    return await client.create_search(catalog, players, **options)


async def report(client: AsyncClient, search_id: str, *, decoded: Picture | None = None) -> str:
    """The HTML page about a search, and the one that identifies its target. `decoded` is as in `identify`."""
    from narrows.formats.report import render

    found = await finding(client, search_id, detailed=True)
    identity = await identity_of(client, found, detailed=True)
    return await client.transport.compute(lambda: render(found, identity, decoded))


async def features(client: AsyncClient, search_id: str) -> list[dict[str, Any]]:
    """The result of a search of a GeoTIFF, as GeoJSON features."""
    found = await finding(client, search_id)
    identity = await identity_of(client, found)
    return await client.transport.compute(lambda: geo.features(found, identity))
