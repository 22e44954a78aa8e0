"""Results as a table, with a row for each target, or one for a search that has none."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.formats.exports.results import Result, Target
from narrows.formats.geo import DECIMALS, Georeference

_OF_A_PLANE = (
    *("left", "top", "right", "bottom", "object_probability", "object_search", "object_outcome"),
    *("image", "latitude", "longitude"),
)
_OF_A_SURVEY = ("targets", "count", "count_low", "count_high")


def rows(results: Sequence[Result]) -> list[list[Any]]:
    """The header comes first. A search that identifies another's target shares that target's row."""
    dimensions = {scene.dimensions for result in results for scene in result.scenes.values()}
    most = max(dimensions, default=0)
    axes = list("xyz"[:most]) if most <= 3 else [f"axis_{axis}" for axis in range(most)]
    records = [record for result in results for record in _records(result, axes)]
    folded = {record.get("object_search") for record in records} - {""}
    records = [record for record in records if record["id"] not in folded]
    header = [
        *("id", "outcome", "confirmed", "probability", "object", *axes),
        *(_OF_A_PLANE if 2 in dimensions else ()),
        *(_OF_A_SURVEY if any(result.is_survey for result in results) else ()),
        *("absent", "answers", "seconds", "description", "parent", "created", "updated"),
        *sorted({name for record in records for name in record if name.startswith("label:")}),
    ]
    return [header, *([record.get(name) for name in header] for record in records)]


def _records(result: Result, axes: Sequence[str]) -> Iterator[dict[str, Any]]:
    finding, count = result.finding, result.finding.estimate.count
    search = {
        **{
            name: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}" for name, at in result.times.items()
        },
        "parent": result.parent,
        "id": finding.id,
        "outcome": result.outcome,
        "confirmed": finding.confirmed,
        "probability": finding.probability,
        "object": finding.target if isinstance(finding.target, str) and not result.scenes else None,
        "absent": finding.estimate.absent,
        "answers": len(finding.answers),
        "seconds": round(finding.seconds, 3),
        "description": finding.description,
    }
    if count:
        search |= dict(zip(_OF_A_SURVEY, (len(result.targets), *count), strict=True))
    if not result.targets:
        yield search | result.labels("") | ({"image": result.name("")} if "" in result.scenes else {})
    for image, targets in result.by_image().items():
        for target, place in zip(targets, _on_earth(result, image, targets), strict=True):
            own = {"image": result.name(image), **dict(zip(axes, target.point, strict=False))}
            yield search | result.labels(image) | own | place | _of_target(target)


def _on_earth(result: Result, image: str, targets: Sequence[Target]) -> list[dict[str, float]]:
    try:
        reference = Georeference.find(result.scenes[image])
        places = reference.to_earth([target.point for target in targets]) if reference else None
    except InvalidInput:  # The rest of the row is still right, and the map's export says what is wrong.
        places = None
    if places is None:
        return [{}] * len(targets)
    return [{"longitude": east, "latitude": north} for east, north in places.round(DECIMALS).tolist()]


def _of_target(target: Target) -> dict[str, Any]:
    record: dict[str, Any] = {"probability": target.probability, "object": target.object}
    if len(target.box) == 2:
        (record["left"], record["right"]), (record["top"], record["bottom"]) = target.box
    if identity := target.identity:
        record["object_search"], record["object_outcome"] = identity.id, str(identity.outcome or "open")
        record["object_probability"] = identity.probability if target.object else None
    return record
