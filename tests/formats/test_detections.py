"""Detections as detectors write them, and as people save them again."""

import json

import numpy as np
import pytest

from narrows import InvalidInput, Scene, read_detections
from narrows.formats.tables import Upload

SCENE = Scene.read(np.zeros((1000, 2000), np.uint8))
BOXES = [[[100, 300], [50, 150]], [[1500, 1600], [800, 1000]]]
COCO = [
    {"image_id": 1, "category_id": 3, "bbox": [100, 50, 200, 100], "score": 0.9},
    {"image_id": 1, "category_id": 5, "bbox": [1500, 800, 100, 200], "score": 0.4},
]
DATA_SET = {
    "images": [
        {"id": 1, "file_name": "day1/port.png", "width": 2000, "height": 1000},
        {"id": 2, "file_name": "day2/port.png"},
        {"id": 3, "file_name": "bay.png", "width": 640, "height": 640},
    ],
    "categories": [{"id": 3, "name": "ship"}, {"id": 5, "name": "buoy"}],
    "annotations": COCO,
}
YOLO = "3 0.1 0.1 0.1 0.1 0.9\n5 0.775 0.9 0.05 0.2 0.4\n"
CSV = "xmin,ymin,xmax,ymax,score,label\n100,50,300,150,0.9,ship\n1500,800,1600,1000,0.4,buoy\n"


def read(content, **options):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return read_detections(text.encode() if isinstance(text, str) else text, SCENE, **options)


@pytest.mark.parametrize(
    "content",
    [
        YOLO,
        YOLO.replace("\n", "\r\n\r\n").replace(" ", "\t").encode("utf-16"),
        "3 .05 .05 .15 .05 .15 .15 .05 .15 .9\n5 .75 .8 .8 .8 .8 1 .75 1 .4",
        COCO,
        json.dumps(COCO, indent=2).encode("utf-8-sig"),
        CSV,
        "Run of 3 May\n\nLeft (px);Top (px);Width;Height;Confidence\n"
        "100,0;50;200;100;0,9\n;;;;\n1 500;800;100;200;40%",
        "x_center\ty_center\tw\th\tconf\n200\t100\t200\t100\t.9\n1550\t900\t100\t200\t4e-1",
        ",filename,width,height,x1,y1,x2,y2,score\n0,a.png,2000,1000,100,50,300,150,.9\n"
        '1,a.png,2000,1000,"1,500",800,1600,1000,.4',
    ],
    ids=range(9),
)
def test_every_form_gives_the_same_boxes(content):
    found = read(content)
    np.testing.assert_allclose(found.boxes, BOXES)
    np.testing.assert_allclose(found.scores, [0.9, 0.4])


@pytest.mark.parametrize("content", ["", "\n", [], "xmin,ymin,xmax,ymax\n", "image,x1,y1,x2,y2\na.png,,,,\n"])
def test_a_file_with_no_boxes_means_nothing_seen(content):
    assert len(read(content).boxes) == 0


def test_one_image_is_chosen_from_several():
    assert len(read(DATA_SET, image="/data/day1/port.png").boxes) == 2
    assert len(read(DATA_SET, image="C:\\data\\day2\\port.png").boxes) == 0
    assert len(read([COCO[0], COCO[1] | {"image_id": 42}], image="000042.jpg").boxes) == 1
    assert len(read(COCO, image="port.png").boxes) == 2
    assert len(read([COCO[0], COCO[1] | {"image_id": 2.0}], image="2.png").boxes) == 1


def test_boxes_are_chosen_by_class_and_score():
    for found in (
        read(CSV, classes=["Ship"]),
        read(YOLO, classes=[3]),
        read(DATA_SET, image="day1/port.png", classes="ship"),
        read(COCO, min_score=0.5),
    ):
        np.testing.assert_allclose(found.boxes, BOXES[:1])
    assert len(read(YOLO, classes=[7]).boxes) == 0


def test_a_box_that_runs_a_little_over_the_edge_is_clipped_and_a_point_is_a_pixel():
    found = read("x1,y1,x2,y2\n-3,980,40,1004\n7,8,7,8")
    assert found.boxes.tolist() == [[[0, 40], [980, 1000]], [[7, 8], [8, 9]]]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (
            CSV + "2100,5,2150,20,.5,ship",
            {},
            r"row 4: the box \(2100, 5, 2150, 20\) is outside the image of 2000",
        ),
        (CSV + "1900,5,2090,20,.5,ship", {}, "outside the image"),
        (CSV + "30,5,10,20,.5,ship", {}, "row 4: .* inverted"),
        (CSV + "30,5,,20,.5,ship", {}, "row 4, xmax: '' is not a number"),
        (CSV + "30,5,nan,20,.5,ship", {}, "not a number"),
        (CSV + "30,5,40,20,0,5,ship", {}, "more cells than the header"),
        ("x1;y1;x2;y2\n1.200;5;1.300;20", {}, "could be a fraction or thousands"),
        ("x1,y1,x2,y2\n.1,.1,.2,.2", {}, "give them in pixels"),
        ("x,y,w,h\n1,2,3,4", {}, "corner or its centre"),
        ("100,50,300,150", {}, "no row names the columns"),
        (CSV, {"classes": ["shp"]}, "'shp' is not known"),
        (YOLO, {"classes": ["ship"]}, "'ship' is not known"),
        (YOLO + "0 200 100 50 50", {}, "line 3: 200 is outside the image"),
        (YOLO + "0 1.2 .5 .1 .1", {}, "line 3: .* outside the image"),
        (YOLO + "0 .5 .5 .1", {}, "line 3: give class"),
        (json.dumps(COCO)[:-9], {}, "not whole JSON"),
        ([{"score": 1}], {}, "detection 1: it lacks 'bbox'"),
        ([{"bbox": [1, 2, 3]}], {}, "not in the form of COCO"),
        (DATA_SET, {}, "3 images"),
        (DATA_SET, {"image": "port.png"}, "could be"),
        (DATA_SET, {"image": "dock.png"}, "'dock.png' is not known"),
        (DATA_SET, {"image": "bay.png"}, "640 x 640"),
        ("image,x1,y1,x2,y2\na.png,1,2,3,4", {"image": "b.png"}, "'b.png' is not known"),
        (YOLO * 2600, {}, "past the limit"),
    ],
    ids=range(24),
)
def test_a_wrong_or_ambiguous_file_is_refused_with_its_cause(content, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content, **options)


def test_an_empty_table_is_not_taken_for_nothing_seen():
    with pytest.raises(InvalidInput, match=r"boxes\.csv"):
        read_detections(Upload("boxes.csv", b""), SCENE)
