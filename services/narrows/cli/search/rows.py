"""Searches' results, as the rows of a table or the features of a map."""

import asyncio
from collections.abc import Sequence
from typing import Any

from narrows.cli.search.read import summary_json
from narrows.client import AsyncClient, imagery
from narrows.client.asynchronous import OPEN
from narrows.engine.errors import InvalidInput
from narrows.formats import geo
from narrows.wire import pb

_AT_ONCE = 32
_BOX = ["left", "top", "right", "bottom"]
_IDENTITY = ["object_probability", "object_search"]


async def table(client: AsyncClient, summaries: Sequence[pb.SearchSummary]) -> list[list[Any]]:
    """A header, and a row for each search. One that identifies another's target shares that one's row."""
    axes = max((len(summary.settings.space.scene.bounds.low) for summary in summaries), default=0)
    axis_names = list("xyz"[:axes]) if axes <= 3 else [f"axis_{axis}" for axis in range(axes)]
    rows: list[dict[str, Any]] = []
    for start in range(0, len(summaries), _AT_ONCE):
        some = summaries[start : start + _AT_ONCE]
        rows += await asyncio.gather(*(_row(client, summary, axis_names) for summary in some))
    folded = {row.get("object_search") for row in rows}
    rows = [row for row in rows if row["id"] not in folded]
    images = any(summary.settings.space.scene.HasField("image") for summary in summaries)
    header = [
        *("id", "outcome", "confirmed", "probability", "object", *axis_names),
        *([*_BOX, *_IDENTITY] if images else []),
        *("answers", "description", "parent", "created", "updated"),
        *sorted({name for row in rows for name in row if name.startswith("label:")}),
    ]
    return [header, *([row.get(name) for name in header] for row in rows)]


async def _row(client: AsyncClient, summary: pb.SearchSummary, axis_names: Sequence[str]) -> dict[str, Any]:
    row = summary_json(summary)
    row |= {f"label:{key}": value for key, value in row["labels"].items()}
    image = summary.settings.space.scene.HasField("image")
    if summary.status.outcome == pb.OUTCOME_ABSENT:
        return row | {"probability": None}
    if image or row["outcome"] is None:
        found = await imagery.finding(client, summary.search_id)
        row |= {"outcome": found.outcome or OPEN, "best": found.target, "probability": found.probability}
        if image and found.point:
            (row["left"], row["right"]), (row["top"], row["bottom"]) = found.box_at(found.point)
            if identity := await imagery.identity_of(client, found):
                told = identity.outcome and identity.target
                row |= {"object": told, "object_probability": told and identity.probability}
                row["object_search"] = identity.id
    best = row["best"]
    return row | (
        {"object": best} if isinstance(best, str) else dict(zip(axis_names, best or (), strict=False))
    )


async def feature_collection(client: AsyncClient, summaries: Sequence[pb.SearchSummary]) -> dict[str, Any]:
    """One that identifies another's target lends it its class."""
    features, ids = [], {summary.search_id for summary in summaries}
    for summary in summaries:
        if summary.settings.parent not in ids or summary.settings.space.HasField("scene"):
            try:
                features += await imagery.features(client, summary.search_id)
            except InvalidInput as error:
                raise InvalidInput(f"{summary.search_id}: {error}") from None
    return geo.collection(features)
