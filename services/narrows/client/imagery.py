"""Work on the images and results of searches that live in the services."""

import asyncio
import hashlib
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from narrows.client.asynchronous import AsyncClient
from narrows.client.blobs import attach, call_with, get_blobs
from narrows.client.search import AsyncSearch
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import Conflict
from narrows.engine.estimate import Located
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.formats import exports
from narrows.formats.exports.results import Result
from narrows.formats.findings import KEY_END, LOCATED, Finding, heat_shape, holds, located_place, place_label
from narrows.formats.pictures import Picture
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.outlines import cut_settings, decode_outline, outline_blobs

_AT_ONCE = 32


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
    scenes = {key: await readable(client, scene) for key, scene in found.scenes.items()}
    found = replace(found, scenes=scenes, scene=found.scene and await readable(client, found.scene))
    if not detailed or found.scenes:
        return found
    shape = heat_shape(found.scene)
    return found.with_details(await search.progress(), await search.heat_map(shape) if shape else None)


async def readable(client: AsyncClient, scene: Scene) -> Scene:
    """The same scene, able to read its image from the server."""
    if image := scene.image:
        (scene := copy(scene)).image = await attach(client.transport, image)
    return scene


def identifies(linked: pb.SearchSummary, located: Finding) -> bool:
    """Whether a linked search is about what another has located, and not a place that it has given up."""
    if not linked.settings.space.HasField("catalog"):
        return False
    image, place = located_place(linked.settings.labels)
    if located.scenes:
        listed = (target for target in located.estimate.targets if target.image[-KEY_END:] == image)
        return any(holds(target.box, place) for target in listed)
    return located.point is not None and located.same_place(place or located.point, located.point)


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
    target: Located | None = None,
    decoded: Picture | None = None,
    located: Finding | None = None,
    **settings: Any,
) -> AsyncSearch:
    """Start a catalog search that shows what a search has located. The same call again returns the same one.

    It inherits the description, the labels and the priority, unless `settings` give others. `target` is one
    of a survey's. `decoded` is the scene's image and `located` the search's finding, if the caller has them.
    """
    whole = located or await finding(client, search_id)
    one = whole.focus(target) if target else whole
    inherited = await client.transport.compute(lambda: one.identifying_options(decoded))
    place = place_label(one.point or (), target.image if target else "")
    digest = hashlib.sha256(f"{search_id} {place}".encode()).hexdigest()
    options = {"id": f"{search_id[:100]}.what-{digest[:8]}", **inherited, **settings, "parent": search_id}
    options["labels"] = {**(options["labels"] or one.labels), LOCATED: place}
    return await client.create_search(catalog, players, **options)


async def report(client: AsyncClient, search_id: str, *, decoded: Picture | None = None) -> str:
    """The HTML page about a search, and the one that identifies its target. `decoded` is as in `identify`."""
    from narrows.formats.report import render

    found = await finding(client, search_id, detailed=True)
    identity = await identity_of(client, found, detailed=True)
    return await client.transport.compute(lambda: render(found, identity, decoded))


async def result(client: AsyncClient, search_id: str) -> Result:
    """What `narrows.formats.exports` needs to know of a search."""
    found = await finding(client, search_id)
    summary = (await client.call(pb.GetSearchRequest(search_id=search_id))).summary
    linked = (
        [child async for child in client.list_searches(parent=search_id)]
        if found.scene or found.scenes
        else []
    )
    return Result(
        finding=found,
        identities=[await finding(client, child.search_id) for child in linked if identifies(child, found)],
        parent=summary.settings.parent,
        times={"created": summary.create_time, "updated": summary.update_time},
    )


async def results(client: AsyncClient, search_ids: Sequence[str]) -> list[Result]:
    found: list[Result] = []
    for start in range(0, len(search_ids), _AT_ONCE):
        found += await asyncio.gather(
            *(result(client, name) for name in search_ids[start : start + _AT_ONCE])
        )
    return found


async def export(client: AsyncClient, search_ids: Sequence[str], form: str) -> bytes:
    """The searches' results as one file: "csv", "geojson", "coco", or "yolo" for a zip file of labels."""
    found = await results(client, search_ids)
    return await client.transport.compute(lambda: exports.as_bytes(found, form))
