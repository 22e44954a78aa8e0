"""GeoJSON: points and polygons, in longitude and latitude, in a stated coordinate system, or in pixels."""

from collections.abc import Iterator
from typing import Any

from narrows.formats.detections import fields
from narrows.formats.detections.listing import Listing, Row, class_of, identifier, number, reading
from narrows.formats.detections.options import Options

UNSTATED = "unstated"
"""The `crs` of a file that states none. RFC 7946 says that it is in degrees, but many tools write pixels."""
_FOOTPRINTS = ("searched", "cleared")


def read(name: str, content: Any, options: Options) -> Listing:
    listing = Listing("geojson")
    with reading(name, "GeoJSON", "give a FeatureCollection of points or polygons") as cursor:
        whole = content if isinstance(content, dict) else {"features": content}
        crs = str(whole["crs"]["properties"]["name"]) if whole.get("crs") else UNSTATED
        for at, feature in enumerate([whole] if whole.get("type") == "Feature" else whole["features"], 1):
            cursor.place = f"feature {at}"
            properties = _flat(given := feature.get("properties") or {})
            if properties.get("kind") in _FOOTPRINTS:  # An export of narrows' own has these too.
                continue
            image = fields.find("image", properties, options)
            page = listing.page(identifier(properties[image]) if image else "", name)
            page.crs = crs
            score = fields.score_in(given, options)
            classes = class_of(*(properties[key] for key in fields.labels(properties, options)))
            page.rows += [
                Row(cursor.place, outline, score, classes) for outline in _outlines(feature["geometry"])
            ]
    return listing


def _flat(properties: dict[str, Any]) -> dict[str, Any]:
    """QuPath puts the class in an object of its own."""
    flat = {key: value for key, value in properties.items() if not isinstance(value, dict | list)}
    if isinstance(properties.get("classification"), dict):
        flat["class"] = properties["classification"].get("name")
    return flat


def _outlines(geometry: dict[str, Any] | None) -> Iterator[list[float]]:
    """Each of a MultiPoint's points is a detection. The parts of any other geometry are one."""
    if geometry is None:
        return
    if geometry["type"] == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _outlines(part)
    elif geometry["type"] == "MultiPoint":
        yield from (list(_positions(point)) for point in geometry["coordinates"])
    elif outline := list(_positions(geometry["coordinates"])):
        yield outline + outline[:2] if len(outline) == 4 else outline  # Four numbers would be a box's edges.


def _positions(coordinates: list[Any]) -> Iterator[float]:
    if coordinates and not isinstance(coordinates[0], list):
        yield from (number(coordinates[0]), number(coordinates[1]))
    else:
        for part in coordinates:
            yield from _positions(part)
