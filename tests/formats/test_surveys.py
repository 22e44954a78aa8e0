"""From a folder of images and a detector's output to every target, in the user's own formats."""

import json

import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO

import narrows
from narrows import Accepted, InvalidInput, Player, Scene, Search, Survey, read_detections
from tests.formats.test_exports import KINDS, read_map, read_table
from tests.formats.test_geo import UTM_33, geotiff

NAMES = ["north/IMG_2.jpg", "north/IMG_10.jpg", "south/IMG_2.jpg"]


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(NAMES):
        (path := tmp_path / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(np.random.default_rng(seed).integers(0, 255, (60, 80), np.uint8)).save(path)
    (tmp_path / "images/north/._IMG_2.jpg").write_bytes(b"what macOS leaves")
    (tmp_path / "labels/north").mkdir(parents=True)
    (tmp_path / "labels/north/IMG_2.txt").write_text("0 .25 .5 .25 .5 .9\n1 .75 .5 .25 .5 .4")
    return tmp_path


def test_a_folder_and_its_labels_are_read_at_once(folder):
    survey = Survey.read(folder / "images", target_size=20, seeking="red fox")
    assert list(survey.scenes) == NAMES
    assert {(scene.target_size, scene.image.data) for scene in survey.scenes.values()} == {(20, None)}
    found = read_detections(folder / "labels", survey, class_names=["Red_fox", "deer"], player="yolo")
    assert (found.images, found.counts.tolist(), found.labels) == (
        tuple(NAMES),
        [2, 0, 0],
        ("red fox", "deer"),
    )
    assert found.boxes[0].tolist() == [[10, 30], [15, 45]]
    unseen = read_detections(folder / "labels", survey, class_names=["fox", "deer"], missing="not-looked-at")
    assert unseen.images == (NAMES[0],)
    with pytest.raises(InvalidInput, match="none is known to be 'red fox'"):
        read_detections(folder / "labels", survey)


def test_a_manifest_gives_labels_and_evidence(folder):
    rows = [f"images/{name},{name[:5]},labels" for name in NAMES]
    (folder / "all.csv").write_text("\n".join(["image,site,detections", *rows]))
    survey = Survey.read(folder / "all.csv")
    assert survey.labels["images/south/IMG_2.jpg"] == {"site": "south"}
    (found,) = survey.read_evidence(min_score=0.5)
    assert found.counts.tolist() == [1, 0, 0]


def test_no_image_is_left_out_in_silence(folder):
    (folder / "images/broken.jpg").write_bytes(b"")
    with pytest.raises(InvalidInput, match=r"broken\.jpg: the file is empty"):
        Survey.read(folder / "images")
    (folder / "images/broken.jpg").rename(folder / "images/other.heic")
    with pytest.raises(InvalidInput, match=r"other\.heic: convert it"):
        Survey.read(folder / "images")


def test_a_real_results_file_is_one_look_at_all_its_images(data):
    names = [line.split(",")[0] for line in (data / "camera_traps/images.csv").read_text().splitlines()[1:]]
    survey = Survey(dict.fromkeys(names, Scene([(0, 2400), (0, 1350)], target_size=150)), seeking="red fox")
    found = read_detections(data / "camera_traps/predictions.json", survey)
    written = json.loads((data / "camera_traps/predictions.json").read_text())
    assert (len(found.images), len(found.boxes)) == (2512, len(written))
    assert found.labels.count("red fox") == sum(item["category_id"] == 13 for item in written)


def test_every_target_is_exported_and_can_be_identified(folder):
    search = Search(Survey.read(folder / "images", target_size=20, seeking="boat"), [Player.analyst("ana")])
    boxes = {NAMES[0]: [((10, 30), (15, 35)), ((50, 70), (15, 35))], NAMES[2]: [((5, 25), (30, 50))]}
    for name, some in boxes.items():
        for box in some:
            search.add_evidence(Accepted(box, image=name))
    chosen = next(target for target in search.estimate.targets if target.image == NAMES[2])
    what = narrows.identify(search, KINDS, [Player("ben")], target=chosen)
    what.confirm("tug")
    narrows.export(search, folder / "all.csv", identity=[what])
    rows = sorted((row["image"], float(row["left"]), row["object"]) for row in read_table(folder / "all.csv"))
    assert rows == [(NAMES[0], 10, ""), (NAMES[0], 50, ""), (NAMES[2], 5, "tug")]
    narrows.export(search, folder / "all.json", identity=[what])
    coco = COCO(folder / "all.json")
    found = [(coco.imgs[a["image_id"]]["file_name"], a["bbox"], a["category_id"]) for a in coco.anns.values()]
    assert sorted(found) == [
        (NAMES[0], [10, 15, 20, 20], 1),
        (NAMES[0], [50, 15, 20, 20], 1),
        (NAMES[2], [5, 30, 20, 20], 2),
    ]


def test_a_lone_map_has_a_ground_that_later_ones_can_join(tmp_path):
    (tmp_path / "a.tif").write_bytes(
        geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, 4e5, 6e6, 0)).image.data
    )
    survey = Survey.read(tmp_path, target_size=10)
    assert survey.transforms["a.tif"] == pytest.approx((10, 0, 4e5, 0, -10, 6e6), abs=1e-6)


def test_overlapping_maps_share_one_ground_and_one_file_of_places(tmp_path):
    (tmp_path / "maps").mkdir()
    for name, east in (("a.tif", 400_000), ("b.tif", 401_500)):
        scene = geotiff(UTM_33, scale=(10, 10, 0), ties=(0, 0, 0, east, 6e6, 0))
        (tmp_path / "maps" / name).write_bytes(scene.image.data)
    survey = Survey.read(tmp_path / "maps", target_size=10)
    assert survey.transforms["b.tif"] == pytest.approx((10, 0, 401_500, 0, -10, 6e6), abs=1e-6)
    found = read_detections(b"easting,northing\n400200,5999500\n401700,5999500", survey)
    assert found.counts.tolist() == [2, 1]
    assert found.boxes[2] == pytest.approx(np.array([[15, 25], [45, 55]]))
    search = Search(survey, [Player.analyst("ana")])
    search.add_evidence(Accepted(((15, 25), (45, 55)), image="a.tif"))
    search.tell(search.question("ana", [("b.tif", ((100, 200), (0, 100)))]), [])
    narrows.export(search, tmp_path / "found.geojson")
    kinds = [(feature["kind"], feature["image"]) for feature in read_map(tmp_path / "found.geojson")]
    assert kinds == [("target", "a.tif"), ("searched", "a.tif"), ("searched", "b.tif"), ("cleared", "b.tif")]
