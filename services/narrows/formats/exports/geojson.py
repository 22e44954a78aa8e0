"""Results as a map in WGS 84, by RFC 7946: a feature for each target, and footprints apart from those."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.region import Box
from narrows.formats.exports.results import Result, Target
from narrows.formats.geo import DECIMALS, Georeference

_STEPS = 32
"""A straight edge in a scene is curved in degrees, so a footprint's side is cut into this many pieces."""
_LONGEST_STEP_DEGREES = 1.0
_HALVINGS = 12


def collection(results: Sequence[Result]) -> dict[str, Any]:
    """Targets come first. A search that identifies another's target lends that target its class."""
    lent = {identity.id for result in results for identity in result.identities} - {""}
    features: list[dict[str, Any]] = []
    for result in (result for result in results if result.finding.id not in lent):
        try:
            features += _features(result)
        except InvalidInput as error:
            raise InvalidInput(f"{result.finding.id or 'search'}: {error}") from None
    features.sort(key=lambda feature: feature["properties"]["kind"] in ("searched", "cleared"))
    return {"type": "FeatureCollection", "features": features}


def _features(result: Result) -> Iterator[dict[str, Any]]:
    if not result.scenes:
        raise InvalidInput("a catalog's objects are nowhere on earth; give a search of a map")
    finding, targets, cleared = result.finding, result.by_image(), result.cleared()
    for image, scene in result.scenes.items():
        try:
            reference = Georeference.of(scene)
        except InvalidInput as error:
            raise InvalidInput(f"{image}: {error}" if image else str(error)) from None
        shared = {
            "id": finding.id or None,
            "image": result.name(image) or None,
            "outcome": result.outcome,
            "confirmed": finding.confirmed,
            "description": finding.description,
            **result.labels(image),
        }
        found = targets.get(image, [])
        shapes = [(_rectangle(target.box), _of_target(target, result, reference)) for target in found]
        step = scene.sides.max() / _STEPS
        whole = shapely.segmentize(_rectangle(scene.bounds), step)
        shapes.append((whole, {"kind": "searched", "absent": finding.estimate.absent}))
        empty = shapely.union_all([_rectangle(box) for box in cleared.get(image, ())])
        empty -= shapely.union_all([_rectangle(target.box) for target in found if target.found])
        if empty.area:
            shapes.append((shapely.segmentize(empty, step), {"kind": "cleared"}))
        for shape, own in shapes:
            yield {"type": "Feature", "geometry": _on_earth(shape, reference), "properties": own | shared}


def _of_target(target: Target, result: Result, reference: Georeference) -> dict[str, Any]:
    longitude, latitude = reference.to_earth(target.point)[0].round(DECIMALS).tolist()
    return {
        "kind": "target" if target.found else "guess",
        "probability": target.probability,
        "longitude": longitude,
        "latitude": latitude,
        "class": target.object or result.finding.seeking or None,
        "class_probability": target.identity.probability if target.identity and target.object else None,
    }


def _rectangle(box: Box) -> shapely.Polygon:
    (left, right), (top, bottom) = box
    return shapely.box(left, top, right, bottom)


def _on_earth(shape: shapely.Geometry, reference: Georeference) -> dict[str, Any]:
    """A shape in the scene as a GeoJSON geometry, whose outer rings run anticlockwise."""
    parts = []
    for polygon in shapely.get_parts(shape):
        outer, *holes = (_enclosed(_trace(ring, reference)) for ring in shapely.get_rings(polygon))
        parts.append(shapely.difference(outer, shapely.union_all(holes)) if holes else outer)
    whole = shapely.set_precision(shapely.union_all(parts), 10.0**-DECIMALS)
    return dict(shapely.orient_polygons(whole).__geo_interface__)


def _trace(ring: shapely.Geometry, reference: Georeference) -> Floats:
    """A ring's longitudes and latitudes, with more vertices wherever the longitude turns fast."""
    points = shapely.get_coordinates(ring)
    for _ in range(_HALVINGS):
        places = reference.to_earth(points)
        places[:, 0] = np.unwrap(places[:, 0], period=360)
        if not len(long := np.flatnonzero(np.abs(np.diff(places[:, 0])) > _LONGEST_STEP_DEGREES)):
            break
        points = np.insert(points, long + 1, (points[long] + points[long + 1]) / 2, axis=0)
    return places


def _enclosed(places: Floats) -> shapely.Geometry:
    """What a ring encloses, cut at the antimeridian. A ring that goes round the earth encloses a pole."""
    if abs(places[-1, 0] - places[0, 0]) > 180:
        pole = np.copysign(90, places[:, 1].mean())
        places = np.vstack([places, (places[-1, 0], pole), (places[0, 0], pole)])
    area = shapely.make_valid(shapely.Polygon(places), method="structure", keep_collapsed=False)
    if np.abs(places[:, 0]).max() <= 180:
        return area
    world = shapely.box(-180, -90, 180, 90)
    pieces = shapely.get_parts([translate(area, turns * 360) & world for turns in range(-2, 3)])
    return shapely.union_all([piece for piece in pieces if piece.area], grid_size=10.0**-DECIMALS)
