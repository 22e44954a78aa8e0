"""Where a scene is on earth, by its coordinate system, its GeoTIFF's transform or ground control points."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput, NarrowsError
from narrows.engine.region import Point
from narrows.engine.scene.space import Scene
from narrows.formats.images import open_raster

WGS_84 = "EPSG:4326"
DECIMALS = 8
"""Of a degree, which is about a millimetre."""

_Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Georeference:
    """Converts between a scene's coordinates and places on earth. All points are [point, (x, y)].

    Attributes:
        crs: The coordinate system that the scene or its image states.
        plane: The one that `forward` leads to and `backward` from. It differs only for control points.
        centre: The scene's middle, in its own coordinates.
    """

    crs: Any
    plane: Any
    forward: _Transform
    backward: _Transform
    centre: Floats

    @classmethod
    def of(cls, scene: Scene | None) -> Self:
        if found := cls.find(scene):
            return found
        raise InvalidInput("the scene does not say where on earth it is; search a GeoTIFF, or give it a crs")

    @classmethod
    def find(cls, scene: Scene | None) -> Self | None:
        """None if the scene is no map."""
        if scene and scene.crs:
            with _gdal("crs", "give a code such as EPSG:32633"):
                crs = _crs(scene.crs)
            return cls(crs, crs, np.copy, np.copy, scene.extent.mean(axis=1))
        if not (scene and scene.image and scene.image.digest):
            return None
        if (raster := open_raster(scene.image)).format != "TIFF":
            return None
        from narrows.formats.tiff import Tiff

        assert isinstance(raster, Tiff)
        with _gdal("image", "reproject it"), raster.dataset() as dataset:
            points, crs = dataset.gcps
            if points:
                plane, onto, back = _fit(points, crs) if crs else (None, np.copy, np.copy)
            else:
                plane = crs = None if dataset.transform.is_identity else dataset.crs
                onto, back = _affine(np.reshape(dataset.transform[:6], (2, 3)))
        if not crs:
            return None
        # The file's coordinates are those of its pixels as they are stored, before they are turned upright.
        corners = np.array([(0.0, 0.0), (1, 0), (0, 1)])
        stored = raster.stored(corners * (raster.width, raster.height))
        to_stored, from_stored = _affine(_least_squares(scene.extent[:, 0] + corners * scene.sides, stored))
        centre = scene.extent.mean(axis=1)
        return cls(crs, plane, lambda at: onto(to_stored(at)), lambda at: from_stored(back(at)), centre)

    def to_earth(self, points: ArrayLike) -> Floats:
        """Longitudes from -180 to 180, and latitudes, in WGS 84."""
        with _gdal("the scene", "reproject it, or correct its crs"):
            places = _reproject(self.forward(np.reshape(points, (-1, 2)).astype(float)), self.plane, WGS_84)
            places[:, 0] = (places[:, 0] + 180) % 360 - 180
            if not (np.abs(places) <= (180, 90 + 1e-9)).all():
                raise ValueError("they lie off the earth")
        return places

    def to_scene(self, places: Floats, crs: str | None = WGS_84) -> Floats:
        """From places in a coordinate system, or in the scene's own map coordinates if that is None."""
        with _gdal("the places", "give them in WGS 84, or in the image's coordinate system"):
            flat = _reproject(places, self.crs if crs is None else _crs(crs), self.plane)
            if self.plane.is_geographic:  # A map that crosses the antimeridian counts on past 180.
                flat[:, 0] = _near(flat[:, 0], self.forward(self.centre[None])[0, 0])
            return self.backward(flat)


def to_earth(scene: Scene | None, points: Sequence[Point]) -> Floats:
    """[point, (longitude, latitude)] in WGS 84."""
    return Georeference.of(scene).to_earth(points).round(DECIMALS)


def ground_transforms(
    scenes: Mapping[str, Scene], placed: Mapping[str, tuple[float, ...]] | None = None
) -> dict[str, tuple[float, ...]]:
    """For each scene that is a map, the affine transform (a, b, c, d, e, f) onto a plane that all share.

    `placed` has the transforms of those that are in a survey already. The others join them on their plane.
    """
    references = {key: found for key, scene in scenes.items() if (found := Georeference.find(scene))}
    if not references:
        return {}
    first, transforms = next(iter(references.values())), {}
    with _gdal("images", "give them all one coordinate system"):
        shared = first.plane.is_projected and all(found.plane == first.plane for found in references.values())
        plane = first.plane if shared else _plane_about(first.to_earth(first.centre))
        for key, found in references.items():
            corners = np.array(list(product(*scenes[key].bounds)))
            ground = _reproject(found.forward(corners), found.plane, plane)
            transforms[key] = tuple(_least_squares(corners, ground).ravel().tolist())
    for key in (placed := placed or {}).keys() & transforms.keys():
        shift = _matrix(placed[key]) @ np.linalg.inv(_matrix(transforms[key]))
        others = {name: shift @ _matrix(own) for name, own in transforms.items() if name not in placed}
        return {name: tuple(matrix[:2].ravel().tolist()) for name, matrix in others.items()}
    return {} if placed else transforms


def _matrix(transform: tuple[float, ...]) -> Floats:
    return np.reshape([*transform, 0, 0, 1], (3, 3))


@contextmanager
def _gdal(field: str, remedy: str) -> Iterator[None]:
    import rasterio

    try:
        with rasterio.Env():  # Outside one, GDAL prints its errors too.
            yield
    except NarrowsError:
        raise
    except Exception as error:  # GDAL's errors have no public base class.
        raise InvalidInput(f"{field}: the coordinates cannot be used ({error}); {remedy}") from error


def _crs(text: str) -> Any:
    """From a code, WKT or a PROJ string. GDAL would also take a path or an address, and open it."""
    from rasterio.crs import CRS

    text = text.strip()
    if text.upper().endswith("CRS84"):
        return CRS.from_epsg(4326)
    if code := re.fullmatch(r"(?:urn:ogc:def:crs:)?(?:(EPSG|ESRI):(?:[\d.]*:)?)?(\d+)", text, re.IGNORECASE):
        return CRS.from_authority((code[1] or "EPSG").upper(), code[2])
    if re.search(r"grids|\+init|\+file|PARAMETERFILE|EXTENSION", text, re.IGNORECASE):
        raise ValueError("it refers to a file")
    return CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text)


def _reproject(points: Floats, source: Any, target: Any) -> Floats:
    from rasterio import warp

    return np.array(warp.transform(source, target, *points.T)).T


def _near(longitudes: Floats, reference: float) -> Floats:
    return np.asarray(reference + (longitudes - reference + 180) % 360 - 180)


def _affine(matrix: Floats) -> tuple[_Transform, _Transform]:
    """The transform of a 2 x 3 matrix, and its inverse."""
    linear, shift = matrix[:, :2].T, matrix[:, 2]
    return (lambda points: points @ linear + shift), (lambda points: (points - shift) @ np.linalg.inv(linear))


def _least_squares(sources: Floats, targets: Floats) -> Floats:
    """The matrix of the affine transform that best takes one set of points to another."""
    centre = sources.mean(axis=0)
    linear = np.linalg.lstsq(sources - centre, targets - targets.mean(axis=0))[0]
    return np.column_stack([linear.T, targets.mean(axis=0) - centre @ linear])


def _fit(points: Sequence[Any], crs: Any) -> tuple[Any, _Transform, _Transform]:
    """A plane, and the polynomials to it and from it that GDAL fits to ground control points.

    Longitude jumps at the antimeridian and curves near a pole, so points in degrees are fitted in a
    stereographic projection about their middle. Only an image that is a grid of degrees is fitted in those.
    """
    from rasterio.control import GroundControlPoint
    from rasterio.transform import GCPTransformer

    pixels = np.array([(point.col, point.row) for point in points])
    places = np.array([(point.x, point.y) for point in points])
    if crs.is_geographic:
        unwrapped = np.column_stack([_near(places[:, 0], places[0, 0]), places[:, 1]])
        # Corners at 179 and -179 could also span the earth. The reading with the squarer pixels is right.
        grids = [option for option in (places, unwrapped) if _is_grid(pixels, option)] or [places]
        places = min(grids, key=lambda option: np.linalg.cond(_least_squares(pixels, option)[:, :2]))
        if not _is_grid(pixels, places):
            plane = _plane_about(places)
            crs, places = plane, _reproject(places, crs, plane)
    fitted = GCPTransformer(
        [GroundControlPoint(*at[::-1], *to) for at, to in zip(pixels, places, strict=True)]
    )
    return (
        crs,
        lambda at: np.array(fitted.xy(at[:, 1], at[:, 0], offset="ul")).T,
        lambda to: np.array(fitted.rowcol(*to.T, op=float)).T[:, ::-1],
    )


def _plane_about(places: Floats) -> Any:
    """A stereographic projection in metres, about the middle of some longitudes and latitudes."""
    east, north = np.radians(places).T
    across = (np.cos(north) * np.exp(1j * east)).mean()
    middle = np.degrees([np.angle(across), np.arctan2(np.sin(north).mean(), abs(across))])
    return _crs("+proj=stere +lon_0={:.6f} +lat_0={:.6f} +datum=WGS84".format(*middle))


def _is_grid(pixels: Floats, places: Floats) -> bool:
    """Whether longitude and latitude are linear in the pixels, to a tenth of one.

    Any three points are, so those must also have north straight up.
    """
    matrix = _least_squares(pixels, places)
    misfit = np.abs(_affine(matrix)[0](pixels) - places).max(axis=0)
    if len(pixels) == 3:
        misfit += np.abs(matrix[[0, 1], [1, 0]]) * np.ptp(pixels, axis=0)[::-1]
    return bool((misfit <= 0.1 * np.hypot(*matrix[:, :2].T)).all())
