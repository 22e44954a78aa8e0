"""Exports, read back by pycocotools, by GDAL and by narrows itself."""

import csv
import json
import zipfile
from io import BytesIO

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pycocotools.coco import COCO
from rasterio import warp

import narrows
from narrows import Catalog, Detections, InvalidInput, Mark, Player, Scene, Search, models
from narrows.formats import exports
from narrows.formats.exports.results import Result
from narrows.formats.findings import Finding
from tests.formats.test_geo import DEGREES, UTM_33, from_utm, geotiff

MAP = geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0))
ANA = Player("ana", models.Symmetric(0.2))
KINDS = Catalog.from_values(["barge", "tug"], ["Is it long?"], [[1], [-1]])


def search_of(scene, name, box=None, *, ended=True):
    """One that has found a box, or else that its target is absent."""
    search = Search(scene, [ANA], labels={"image": name}, absent=0.2)
    search.add_evidence(Detections.from_corners([box] if box else []))
    if ended:
        search.confirm(np.reshape(box, (2, 2)).mean(axis=0) if box else None, absent=not box)
    return search


@pytest.fixture(scope="module")
def batch():
    return [
        search_of(MAP, "day/a.tif", (150, 20, 170, 40.5)),
        search_of(MAP, "day/a.tif", (10, 10, 30, 20)),
        search_of(MAP, "empty.tif"),
        search_of(MAP, "open.tif", (5, 5, 9, 9), ended=False),
    ]


def read_map(path):
    """Each feature's properties, with its geometry, as GDAL reads them."""
    meta, _, geometries, columns = pyogrio.raw.read(path)
    assert meta["crs"] == "EPSG:4326"
    shapes = shapely.from_wkb(geometries)
    assert shapely.is_valid(shapes).all()
    rows = zip(*columns, shapes, strict=True)
    return [dict(zip([*meta["fields"], "shape"], row, strict=True)) for row in rows]


def read_table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_pycocotools_reads_the_same_boxes_and_no_guess(batch, tmp_path):
    narrows.export(batch, path := tmp_path / "found.json", class_name="ship")
    coco = COCO(path)
    boxes = {image["file_name"]: [a["bbox"] for a in coco.imgToAnns[n]] for n, image in coco.imgs.items()}
    assert boxes == {"day/a.tif": [[150, 20, 20, 20.5], [10, 10, 20, 10]], "empty.tif": []}
    assert coco.cats == {1: {"id": 1, "name": "ship"}}
    assert len(coco.loadRes(json.loads(path.read_text())["annotations"]).anns) == 2
    found = narrows.read_detections(path, MAP, image="a.tif")
    assert (found.boxes[0].tolist(), found.labels) == ([[150, 170], [20, 40.5]], ("ship", "ship"))


def test_annotations_take_the_numbers_of_a_data_set(batch, tmp_path):
    naming = {
        "class_name": "ship",
        "class_names": ["buoy", "Ship"],
        "image_ids": {7: "a.tif", 9: "empty.tif"},
    }
    narrows.export(batch, tmp_path / "found.json", **naming)
    first = COCO(tmp_path / "found.json").anns[1]
    assert (first["image_id"], first["category_id"]) == (7, 2)
    with pytest.raises(InvalidInput, match=r"'target' is not known.*--class-name"):
        narrows.export(batch, tmp_path / "labels", class_names=["buoy"])
    assert not (tmp_path / "labels").exists()


def test_yolo_labels_read_back_and_overwrite_nothing(batch, tmp_path):
    narrows.export(batch, labels := tmp_path / "labels", class_name="ship", class_names=["buoy", "ship"])
    written = {path.relative_to(labels).as_posix(): path.read_text() for path in labels.rglob("*.txt")}
    assert written.keys() == {"classes.txt", "day/a.txt", "empty.txt"} and not written["empty.txt"]
    assert list(map(float, written["day/a.txt"].split()[:5])) == [1, 0.8, 0.3025, 0.1, 0.205]
    found = narrows.read_detections(labels, MAP, image="day/a.tif")
    np.testing.assert_allclose(found.boxes, [[(150, 170), (20, 40.5)], [(10, 30), (10, 20)]])
    assert found.labels == ("ship", "ship")
    with pytest.raises(InvalidInput, match="give a new folder"):
        narrows.export(batch, labels)


def test_a_name_cannot_lead_out_of_the_folder_of_labels():
    names = "../../up.png", "/etc/x.png", "C:\\data\\y.jpg"
    results = [Result(finding=Finding.of(search_of(MAP, name))) for name in names]
    archive = zipfile.ZipFile(BytesIO(exports.as_bytes(results, "yolo")))
    assert archive.namelist() == ["classes.txt", "up.txt", "etc/x.txt", "data/y.txt"]


def test_gdal_reads_a_feature_for_each_target_and_the_footprints_apart(batch, tmp_path):
    narrows.export(batch, path := tmp_path / "found.geojson")
    features = read_map(path)
    assert [f["kind"] for f in features] == ["target", "target", "guess", *["searched"] * 4]
    corners = shapely.get_coordinates(features[0]["shape"]).T
    east, north = warp.transform("EPSG:4326", "EPSG:32633", *corners)
    assert (min(east), max(east)) == pytest.approx((401_500, 401_700), abs=0.01)
    assert (min(north), max(north)) == pytest.approx((5_999_595, 5_999_800), abs=0.01)
    assert features[3]["shape"].contains(features[0]["shape"])
    found = narrows.read_detections(path, MAP, image="a.tif")
    np.testing.assert_allclose(found.boxes, [[(150, 170), (20, 40.5)], [(10, 30), (10, 20)]], atol=1e-3)


def test_what_was_cleared_is_what_a_player_said_no_to(tmp_path):
    search = Search(Scene([(10, 12), (50, 51)], crs="EPSG:4326"), [ANA])
    for west, said in ((10, "no"), (10.25, "no"), (11, "yes"), (11.5, "no")):
        search.tell(search.question("ana", ((west, west + 0.5), (50, 51))), said)
    search.retract(search.answers[-1])
    narrows.export(search, tmp_path / "map.geojson")
    guess, searched, cleared = read_map(tmp_path / "map.geojson")
    assert searched["shape"].equals(shapely.box(10, 50, 12, 51))
    assert cleared["shape"].equals(shapely.box(10, 50, 10.75, 51))
    assert 11 <= guess["longitude"] <= 11.5


def test_shapes_are_cut_at_the_antimeridian_and_closed_over_a_pole(tmp_path):
    dateline = geotiff(DEGREES, scale=(0.001, 0.001, 0), ties=(0, 0, 0, 179.845, 5, 0))
    pole = Scene([(-3e5, 1e5), (-1e5, 2e5)], crs="EPSG:3413")
    searches = search_of(dateline, "a", (150, 20, 170, 40)), search_of(pole, "b")
    narrows.export(searches, tmp_path / "map.geojson")
    target, _, cap = (feature["shape"] for feature in read_map(tmp_path / "map.geojson"))
    assert sorted(part.bounds for part in target.geoms) == [
        (-180, 4.96, -179.985, 4.98),
        (179.995, 4.96, 180, 4.98),
    ]
    assert all(part.exterior.is_ccw for part in target.geoms)
    points = np.random.default_rng(0).uniform(-4e5, 4e5, (2, 300))
    inside = shapely.contains_xy(cap, *warp.transform("EPSG:3413", "EPSG:4326", *points))
    assert inside.tolist() == shapely.contains_xy(shapely.box(-3e5, -1e5, 1e5, 2e5), *points).tolist()


def test_the_table_has_places_on_earth_seconds_and_absences(batch, tmp_path):
    timed = Search(MAP, [ANA, Player("radar", fresh=True)])
    for player in ("ana", "radar", "ana"):
        timed.tell(timed.ask(player), "no", seconds=2.5)
    narrows.export([*batch, timed], tmp_path / "results.csv")
    found, _, absent, _, last = read_table(tmp_path / "results.csv")
    place = float(found["longitude"]), float(found["latitude"])
    assert place == pytest.approx(from_utm(401_600, 5_999_697.5, 33), abs=5e-8)
    assert (absent["outcome"], absent["x"], absent["latitude"], absent["image"]) == (
        "absent",
        "",
        "",
        "empty.tif",
    )
    assert float(absent["probability"]) == float(absent["absent"]) == batch[2].estimate.absent
    assert (last["answers"], last["seconds"]) == ("3", "5.0")


def test_a_class_is_given_only_once_its_identification_has_settled(batch, tmp_path):
    what = narrows.identify(batch[0], KINDS, [ANA], max_questions=1)
    what.tell(what.ask("ana"), "yes")

    def exported():
        narrows.export(batch[0], tmp_path / "results.csv", identity=what)
        (row,) = read_table(tmp_path / "results.csv")
        target = narrows.geojson(batch[0], identity=what)["features"][0]["properties"]
        return row["object"], row["object_outcome"], target["class"]

    assert exported() == ("", "budget", None)
    what.confirm("barge")
    assert exported() == ("barge", "found", "barge")


@pytest.mark.parametrize(
    ("confirmed", "box"),
    [(None, [100, 40, 60, 30]), ((110, 45), [100, 40, 60, 30]), ((30, 50), [10, 30, 40, 40])],
)
def test_a_sized_target_has_the_box_that_was_drawn_on_it_and_no_other(confirmed, box, tmp_path):
    search = Search(Scene([(0, 200), (0, 100)], tolerance=2, target_size=40), [Player.analyst("ana")])
    search.add_evidence(Detections.from_corners([(90, 30, 170, 80)]))
    search.tell(search.ask("ana"), [Mark((130, 55), ((100, 160), (40, 70)))])
    search.confirm(confirmed)
    narrows.export(search, tmp_path / "found.json")
    assert [annotation["bbox"] for annotation in COCO(tmp_path / "found.json").anns.values()] == [box]
