"""From a GeoTIFF's pixels to longitude and latitude in WGS 84. It needs the `geo` extra."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput, NarrowsError
from narrows.engine.region import Point
from narrows.engine.scene.space import Scene
from narrows.formats.findings import Finding
from narrows.formats.images import TIFF, read_file

_DECIMALS = 8
"""About a millimetre."""


def to_earth(scene: Scene | None, points: Sequence[Point]) -> Floats:
    """[point, (longitude, latitude)], by the GeoTIFF's transform or else by its ground control points."""
    data = read_file(scene.image)[1] if scene and scene.image else b""
    if not (scene and scene.image and data.startswith(TIFF)):
        raise InvalidInput("image: only a GeoTIFF says where on earth it is; search one")
    try:
        import rasterio
        from rasterio import transform, warp
    except ImportError:
        raise NarrowsError("GeoTIFF coordinates need the geo extra: pip install 'narrows[geo]'") from None

    size = scene.image.width, scene.image.height
    columns, rows = ((np.array(points) - scene.extent[:, 0]) / scene.sides * size).T
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.MemoryFile(data) as file, file.open(driver="GTiff") as image:
                mapping, system = image.gcps if image.gcps[0] else (image.transform, image.crs)
                placed = system and (image.gcps[0] or not image.transform.is_identity)
        if placed:
            east, north = transform.xy(mapping, rows, columns, offset="ul")
            places = np.array(warp.transform(system, "EPSG:4326", east, north)).T
            places[:, 0] = (places[:, 0] + 180) % 360 - 180
    except Exception as error:  # GDAL's errors have no public base class.
        raise InvalidInput(f"image: its coordinates cannot be used ({error}); reproject it") from error
    if not (placed and (np.abs(places) <= (180, 90)).all()):
        raise InvalidInput("image: this TIFF does not say where on earth it is; give a georeferenced one")
    return np.asarray(places.round(_DECIMALS))


def features(finding: Finding, identity: Finding | None = None) -> list[dict[str, Any]]:
    """GeoJSON features for the target's point and its box. An absent target has one, with no geometry."""
    identity = identity if identity and identity.outcome else None
    properties = {
        "id": finding.id or None,
        "outcome": str(finding.outcome or "open"),
        "confirmed": finding.confirmed,
        "probability": finding.probability,
        "class": identity and identity.target,
        "class_probability": identity and identity.probability,
        "description": finding.description,
        **{f"label:{key}": value for key, value in sorted(finding.labels.items())},
    }
    if (point := finding.point) is None:
        to_earth(finding.scene, [(0.0, 0.0)])
        return [{"type": "Feature", "geometry": None, "properties": {"shape": "point", **properties}}]
    corners = [(x, y) for x in finding.box_at(point)[0] for y in finding.box_at(point)[-1]]
    places = to_earth(finding.scene, [point, *corners] if len(point) == 2 else [])
    ring = places[[1, 2, 4, 3, 1]]
    ring[:, 0] -= 360 * np.rint((ring[:, 0] - places[0, 0]) / 360)  # Not the long way round the earth.
    (east, north), (east_next, north_next) = (ring[:-1] - ring[0]).T, (ring[1:] - ring[0]).T
    anticlockwise = ring if east @ north_next > east_next @ north else ring[::-1]
    return [
        {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": {"shape": shape, **properties},
        }
        for shape, kind, coordinates in (
            ("point", "Point", places[0].tolist()),
            ("box", "Polygon", [anticlockwise.tolist()]),
        )
    ]


def collection(members: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": members}
