"""GeoJSON, against the TIFF's own tags and a textbook's inverse of the UTM projection."""

import io
import json
import math

import numpy as np
import pytest
import tifffile
from rasterio import warp

import narrows
from narrows import Click, Detections, InvalidInput, Player, Scene, Search, models
from narrows.engine.simulation import World, play
from narrows.formats import geo


def from_utm(east, north, zone):
    """Krüger's series on WGS 84, for the northern hemisphere. It is good to about a millimetre."""
    n = 1 / (2 * 298.257223563 - 1)
    radius = 0.9996 * 6378137 / (1 + n) * (1 + n**2 / 4 + n**4 / 64)
    place = complex(north, east - 500_000) / radius
    betas = n / 2 - 2 * n**2 / 3 + 37 * n**3 / 96, n**2 / 48 + n**3 / 15, 17 * n**3 / 480
    place -= sum(beta * np.sin(2 * j * place) for j, beta in enumerate(betas, 1))
    chi = math.asin(math.sin(place.real) / math.cosh(place.imag))
    deltas = 2 * n - 2 * n**2 / 3 - 2 * n**3, 7 * n**2 / 3 - 8 * n**3 / 5, 56 * n**3 / 15
    latitude = chi + sum(delta * math.sin(2 * j * chi) for j, delta in enumerate(deltas, 1))
    longitude = math.atan2(math.sinh(place.imag), math.cos(place.real))
    return 6 * zone - 183 + math.degrees(longitude), math.degrees(latitude)


def geotiff(keys, **tags):
    codes = {"scale": 33550, "ties": 33922, "matrix": 34264}
    extra = [(codes[name], "d", len(values), values) for name, values in tags.items()]
    directory = [1, 1, 0, len(keys), *(word for key in sorted(keys) for word in (key, 0, 1, keys[key]))]
    extra += [(34735, "H", len(directory), directory)] if keys else []
    tifffile.imwrite(file := io.BytesIO(), np.zeros((100, 200), np.uint16), extratags=extra)
    return Scene.read(file.getvalue())


UTM_33 = {1024: 1, 1025: 1, 3072: 32633}
DEGREES = {1024: 2, 1025: 1, 2048: 4326}


def located(scene):
    search = Search(scene, [Player("ana")])
    search.add_evidence(Detections.from_corners([(150, 20, 170, 40)]))
    search.add_evidence(Click((155, 25), player="ana"))
    return search


def geometries(search):
    target = narrows.geojson(search)["features"][0]
    point = target["properties"]["longitude"], target["properties"]["latitude"]
    return point, np.array(target["geometry"]["coordinates"][0])


def test_a_search_of_a_real_geotiff_lands_on_its_tree(data):
    path = data / "aerial/OSBS_029.tif"
    scene = Scene.read(path)
    search = Search(scene, [Player("ana", models.Symmetric(0.05))])
    search.add_evidence(narrows.read_detections(data / "aerial/OSBS_029.csv", scene))
    play(search, World(scene, (215, 78.5), 1))
    with tifffile.TiffFile(path) as file:
        tags = file.geotiff_metadata
    assert tags["ProjectedCSTypeGeoKey"] == 32617
    (width, height, _), (*_, east, north, _) = tags["ModelPixelScale"], tags["ModelTiepoint"]
    expected = from_utm(east + 215 * width, north - 78.5 * height, 17)
    assert geometries(search)[0] == pytest.approx(expected, abs=5e-8)  # Half a centimetre.
    assert f"{expected[1]:.6f}° N, {-expected[0]:.6f}° W" in narrows.report(search)


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0)), from_utm(401_600, 5_999_700, 33)),
        (
            geotiff(UTM_33 | {1025: 2}, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0)),
            from_utm(401_595, 5_999_705, 33),
        ),
        (
            geotiff(UTM_33, matrix=(8, 6, 0, 4e5, -6, 8, 0, 6e6, 0, 0, 0, 0, 0, 0, 0, 1)),
            from_utm(4e5 + 8 * 160 + 6 * 30, 6e6 - 6 * 160 + 8 * 30, 33),
        ),
        (geotiff(DEGREES, scale=(0.001, 0.001, 0), ties=(0, 0, 0, -70, -33, 0)), (-69.84, -33.03)),
        (geotiff(DEGREES, scale=(0.001, 0.001, 0), ties=(0, 0, 0, 179.945, 5, 0)), (-179.895, 4.97)),
        (
            geotiff(DEGREES, ties=(0, 0, 0, 10, 50, 0, 200, 0, 0, 12, 50, 0, 0, 100, 0, 10, 49, 0)),
            (11.6, 49.7),
        ),
    ],
    ids=["utm", "pixels are points", "rotated and mirrored", "degrees", "date line", "control points"],
)
def test_the_point_and_the_box_land_where_the_tags_say(scene, expected):
    point, ring = geometries(located(scene))
    assert point == pytest.approx(expected, abs=5e-8)
    assert ring[:4].mean(axis=0) == pytest.approx(expected, abs=1e-6)
    assert ring[0].tolist() == ring[-1].tolist()
    (a, b), (c, d) = ring[1] - ring[0], ring[2] - ring[1]
    assert a * d > b * c, "an outer ring runs anticlockwise"


def test_an_absent_target_has_no_place():
    search = located(geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0)))
    search.confirm(absent=True)
    (feature,) = narrows.geojson(search)["features"]
    assert (feature["properties"]["kind"], feature["properties"]["outcome"]) == ("searched", "absent")


@pytest.mark.parametrize(
    "scene", [geotiff({}), geotiff(UTM_33), Scene.read(np.zeros((100, 200))), Scene([(0, 200), (0, 100)])]
)
def test_an_image_that_is_no_map_is_refused(scene):
    with pytest.raises(InvalidInput, match="where on earth"):
        narrows.geojson(located(scene))


def with_control_points(place, columns, rows):
    """An image whose control points, in degrees, are on a grid. `place` gives a pixel's true place."""
    pixels = [(x, y) for x in np.linspace(0, 200, columns) for y in np.linspace(0, 100, rows)]
    return geotiff(DEGREES, ties=[value for pixel in pixels for value in (*pixel, 0, *place(*pixel), 0)])


def on_a_grid(crs, east, north, metres):
    return lambda x, y: np.ravel(warp.transform(crs, "EPSG:4326", [east + x * metres], [north - y * metres]))


def metres_apart(first, second):
    across = ((first[0] - second[0] + 180) % 360 - 180) * math.cos(math.radians(first[1]))
    return 111_000 * math.hypot(across, first[1] - second[1])


@pytest.mark.parametrize("grid", [(2, 2), (5, 4)])
@pytest.mark.parametrize(
    ("place", "metres"),
    [
        (lambda x, y: ((359.5 + x / 200) % 360 - 180, 10 - y / 200), 0.01),
        (lambda x, y: (10 + x / 50, 80 - y / 100), 0.01),
        (on_a_grid("EPSG:32633", 450_000, 8_900_000, 500), 5),
        (on_a_grid("EPSG:32660", 520_000, 8_900_000, 500), 5),
        (on_a_grid("EPSG:3413", -60_000, 20_000, 500), 5),
        (on_a_grid("EPSG:3031", 300_000, -900_000, 500), 100),
    ],
    ids=["antimeridian", "degrees at 80 N", "UTM at 80 N", "both", "the pole", "Antarctica"],
)
def test_control_points_hold_across_the_antimeridian_and_near_the_poles(place, metres, grid):
    scene = with_control_points(place, *grid)
    for pixel in ((80, 30), (150, 70), (10, 95)):
        assert metres_apart(geo.to_earth(scene, [pixel])[0], place(*pixel)) < metres
        found = narrows.read_detections("lon,lat\n{:.9f},{:.9f}".format(*place(*pixel)).encode(), scene)
        assert found.boxes[0].mean(axis=1) == pytest.approx(pixel, abs=0.2)


def test_detections_on_a_map_are_placed_in_the_image():
    scene = geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0))
    ring = [(401_500, 5_999_800), (401_700, 5_999_800), (401_700, 5_999_600), (401_500, 5_999_600)]
    elsewhere = [(east + 9000, north) for east, north in ring]

    def read(rings, crs=None, **options):
        features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [r]}} for r in rings]
        crs = crs and {"type": "name", "properties": {"name": crs}}
        content = {"type": "FeatureCollection", "crs": crs, "features": features}
        return narrows.read_detections(json.dumps(content).encode(), scene, **options).boxes

    for boxes in (
        read([[from_utm(*corner, 33) for corner in corners] for corners in (ring, elsewhere)]),
        read([ring], "urn:ogc:def:crs:EPSG::32633"),
        read([ring], units="map"),
        read([[(150, 20), (170, 20), (170, 40)]], units="pixels"),
    ):
        np.testing.assert_allclose(boxes, [[(150, 170), (20, 40)]], atol=1e-3)
    with pytest.raises(InvalidInput, match="lie in this image too"):
        narrows.read_detections("x,y\n{},{}".format(*from_utm(*ring[0], 33)).encode(), scene)
    with pytest.raises(InvalidInput, match="not longitudes and latitudes"):
        read([ring])
    with pytest.raises(InvalidInput, match="none of its places is in the image"):
        read([[(150, 20), (170, 20), (170, 40)]])
