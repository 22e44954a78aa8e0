"""Each detection format as its tool writes it, and the files that are easy to misread."""

import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from narrows import InvalidInput, Scene, read_detections
from narrows.formats.tables import Upload

SAMPLES = Path(__file__).with_name("detections")
PORT = Scene.read(SAMPLES / "port.png")
SHIP, TILTED = [100, 50, 160, 70], [99, 50, 160, 72]
TRACKED = [[160, 120, 240, 180], [560, 270, 640, 330]]


def as_file(source):
    """From a sample's name, a file's text, or what a JSON file holds."""
    if isinstance(source, Upload | Path):
        return source
    text = source if isinstance(source, str) else json.dumps(source)
    is_sample = len(text) < 30 and (SAMPLES / text).is_file()
    return Upload(text, (SAMPLES / text).read_bytes()) if is_sample else Upload("file", text.encode())


def read(source, scene=PORT, **options):
    return read_detections(as_file(source), scene, **options)


def corners(found):
    return found.boxes.transpose(0, 2, 1).reshape(-1, 4).round(3).tolist()


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


VOC_WITH_PARTS = """<?xml version="1.0"?><annotation><filename>port.jpg</filename>
<size><width>800</width><height>600</height></size><object><name>ship</name>
<part><name>mast</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>
<bndbox><xmax>160</xmax><xmin>100</xmin><ymax>70</ymax><ymin>50</ymin></bndbox><score>0.9</score>
</object></annotation>"""
VOC_TURNED = """<annotation><object><name>ship</name><robndbox><cx>130</cx><cy>60</cy><w>20</w><h>60</h>
<angle>1.5707963</angle></robndbox></object></annotation>"""
QUAD = [100, 50, 160, 52, 159, 72, 99, 70]
SCORE_FIRST = "0 0.91 0.25 0.25 0.1 0.1"
WITH_SPECIES = {
    "detection_categories": {"1": "animal"},
    "classification_categories": {"0": "deer", "1": "fox"},
    "images": [
        {
            "file": "site\\port.png",
            "detections": [
                {
                    "category": "1",
                    "conf": 0.9,
                    "bbox": [0, 0, 0.5, 0.5],
                    "classifications": [["0", 0.2], ["1", 0.7]],
                }
            ],
        }
    ],
}
READ = [
    ("image-column.csv", {}, [SHIP], [0.9], ()),
    ("score-column.csv", {"min_score": 0.5}, [SHIP], [0.95], ()),
    ("rotated.csv", {}, [[390, 200, 410, 400]], [0.9], ()),
    ("four-corners.csv", {}, [TILTED], [0.9], ()),
    ("pose.txt", {"format": "yolo-pose"}, [[600, 465, 680, 495]], [1], ("0",)),
    ("shares-overhang.csv", {"units": "shares"}, [[80, 60, 160, 120], [640, 480, 800, 540]], [0.9, 0.8], ()),
    ("other-folder.csv", {"image": "siteB/IMG_0001.png", "missing": "nothing-seen"}, [], [], ()),
    ("other-folder.csv", {"image": "siteB/IMG_0001.png", "ignore_folders": True}, [SHIP], [1], ()),
    ("other-folder.csv", {"image": "siteA/IMG_0003.png"}, [], [], ()),
    ("track.txt", {}, TRACKED, [1, 1], ("0", "0")),
    ("track-conf.txt", {"class_names": ["ship"]}, TRACKED, [0.91, 0.4], ("ship", "ship")),
    ("null-image.json", {}, [SHIP], [0.9], ("boat",)),
    ("category-name.json", {"classes": "boat"}, [SHIP], [0.9], ("boat",)),
    ("numbered.json", {"image": 1}, [SHIP], [0.9], ("0",)),
    ("numbered.json", {"image_ids": {1: "port.png", 2: "bay.png"}}, [SHIP], [0.9], ("0",)),
    ("empty-marker.csv", {}, [], [], ()),
    ("megadetector.json", {}, [[80, 60, 240, 180]], [0.9], ("animal",)),
    (WITH_SPECIES, {"classes": "animal", "image": "port.png"}, [[0, 0, 400, 300]], [0.9], ("fox",)),
    ("ultralytics.json", {"classes": 8}, [SHIP], [0.9], ("ship",)),
    (
        [{"class": 0, "confidence": 0.5, "box": {"x1": 0, "y1": 0, "x2": 0.5, "y2": 1}}],
        {},
        [[0, 0, 400, 600]],
        [0.5],
        ("0",),
    ),
    (
        "name,class,confidence,box\nship,8,0.9,\"{'x1': 100.0, 'y1': 50.0, 'x2': 160.0, 'y2': 70.0}\"",
        {},
        [SHIP],
        [0.9],
        ("ship",),
    ),
    (
        [{"image_id": "port", "category_id": 2, "score": 0.7, "rbox": [0] * 5, "poly": QUAD}],
        {"class_names": ["tug", "ship"]},
        [TILTED],
        [0.7],
        ("ship",),
    ),
    (
        [{"image_id": 7, "file_name": "port.png", "segmentation": [QUAD], "confidence": 0.3}],
        {},
        [TILTED],
        [0.3],
        (),
    ),
    ([{"bbox": [120, 30, 20, 60], "attributes": {"rotation": 90.0}}], {}, [SHIP], [1], ()),
    ([{"bbox": [100, 50, 60, 20], "label": " Red_fox"}], {"classes": "red fox"}, [SHIP], [1], ("Red_fox",)),
    ("x1,y1,x2,y2\n-40,50,20,70", {"units": "pixels"}, [[0, 50, 20, 70]], [1], ()),
    ("frame,x1,y1,x2,y2\n0,100.000,50,160,70", {}, [SHIP], [1], ()),
    ("voc.xml", {}, [SHIP], [1], ("ship",)),
    (VOC_WITH_PARTS, {}, [SHIP], [0.9], ("ship",)),
    (VOC_TURNED, {}, [SHIP], [1], ("ship",)),
    ("boxes.geojson", {}, [SHIP], [0.9], ()),
    (
        [feature("Point", [300, 200], classification={"name": "cell"})],
        {},
        [[292, 192, 308, 208]],
        [1],
        ("cell",),
    ),
    ("dota.txt", {}, [TILTED], [1], ("ship",)),
    (
        Upload("Task1_ship.txt", b"bay 0.8 1 1 9 1 9 9 1 9\nport 0.9 100 50 160 52 159 72 99 70"),
        {},
        [TILTED],
        [0.9],
        ("ship",),
    ),
    ("bay 0.8 1 1 9 1 9 9 1 9\nport 0.9 100 50 160 52 159 72 99 70", {}, [TILTED], [0.9], ()),
    (Upload("Task2_ship.txt", b"port 0.9 100 50 160 70"), {}, [SHIP], [0.9], ("ship",)),
    ("3 130 60 60 20 0.9", {"units": "pixels"}, [SHIP], [0.9], ("3",)),
    ("x,y,w,h,p\n100,50,60,20,.4", {"columns": {"left": "x", "top": "y", "score": "p"}}, [SHIP], [0.4], ()),
    ("Bild,bbox_x1,bbox_y1,bbox_x2,bbox_y2\nport.png,100,50,160,70\nbay.png,1,1,9,9", {}, [SHIP], [1], ()),
    (
        "folder,file,x1,y1,x2,y2\na,1.png,100,50,160,70\nb,1.png,1,1,9,9",
        {"image": "a/1.png"},
        [SHIP],
        [1],
        (),
    ),
    (
        "xmin,ymin,xmax,ymax,width,height,class_id,species\n100,50,160,70,60,20,3,seal",
        {},
        [SHIP],
        [1],
        ("seal",),
    ),
    ("cx,cy,w,h,theta (rad)\n130,60,20,60,1.5707963", {}, [SHIP], [1], ()),
    ("x,y,radius\n300,200,5", {}, [[295, 195, 305, 205]], [1], ()),
    (SCORE_FIRST, {"header": "class score cx cy w h"}, [[160, 120, 240, 180]], [0.91], ("0",)),
    ("ship 0.9 100 50 160 70", {"header": "class score left top right bottom"}, [SHIP], [0.9], ("ship",)),
    (
        "bay 0.8 1 1 9 9\nport 0.9 100 50 160 70",
        {"header": "image score left top right bottom"},
        [SHIP],
        [0.9],
        (),
    ),
    (
        'port.png,100,50,160,70,"tug, small"\r\nbay.png,,,,,',
        {"header": "image,x1,y1,x2,y2,class"},
        [SHIP],
        [1],
        ("tug, small",),
    ),
    (  # KITTI
        "Car 0.00 0 -1.58 100.00 50.00 160.00 70.00 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59 0.9",
        {"header": "class - - - left top right bottom ... score"},
        [SHIP],
        [0.9],
        ("Car",),
    ),
    ([{"bbox": SHIP, "area": 1200}], {"header": "left top right bottom"}, [SHIP], [1], ()),
    ([{"bbox": [130, 60, 60, 20]}], {"header": "cx cy width height"}, [SHIP], [1], ()),
    ([{"bbox": [100, 50, 60, 20], "extra": {"score": 0.9}}], {}, [SHIP], [0.9], ()),
    (
        [{"xmin": 100, "ymin": 50, "xmax": 160, "ymax": 70, "confidence": 0.9, "class": 8, "name": "boat"}],
        {},
        [SHIP],
        [0.9],
        ("boat",),
    ),
    ("100 50 160 52 159 72 99 70 ship 0.9 0", {}, [TILTED], [0.9], ("ship",)),
    ("100 50 160 52 159 72 99 70 ship 0 0.9", {}, [TILTED], [0.9], ("ship",)),
    (
        VOC_WITH_PARTS.replace("</bndbox><score>0.9</score>", "<score>0.9</score></bndbox>"),
        {},
        [SHIP],
        [0.9],
        ("ship",),
    ),
    (  # QuPath
        [feature("Point", [300, 200], measurements={"Detection probability": 0.9, "Area": 7})],
        {},
        [[292, 192, 308, 208]],
        [0.9],
        (),
    ),
    ([feature("Point", [300, 200], scores=[0.1, 0.9])], {}, [[292, 192, 308, 208]], [0.9], ()),
    (
        {
            "images": [
                {"file": "port.png", "detections": [{"category": "1", "conf": -0.9, "bbox": [0, 0, 1, 1]}]}
            ]
        },
        {},
        [[0, 0, 800, 600]],
        [0],
        ("1",),
    ),
    ("", {"header": "class score cx cy w h"}, [], [], ()),
    ("0 .25 .25 .1 .1 .24 .26 .3 .91", {"format": "yolo-pose"}, TRACKED[:1], [0.91], ("0",)),
    ("0 .25 .25 .1 .1 .24 .26 1", {"format": "yolo-pose"}, TRACKED[:1], [1], ("0",)),
    ("0 .96 .5 .1 .1 .9", {}, [[728, 270, 800, 330]], [0.9], ("0",)),  # Darknet does not clip its boxes.
]


@pytest.mark.parametrize(("source", "options", "boxes", "scores", "labels"), READ, ids=range(len(READ)))
def test_a_file_gives_its_boxes_scores_and_labels(source, options, boxes, scores, labels):
    found = read(source, **options)
    assert (corners(found), found.scores.tolist(), found.labels) == (boxes, scores, labels)


REFUSED = [
    ("pose.txt", {}, "could be poses, or oriented boxes"),
    ("other-size.csv", {}, "an image of 400 x 300 pixels"),
    ("shares-overhang.csv", {}, "from 0 to 1.*--units shares"),
    ("xmin,ymin,xmax,ymax\n10.4501,49.7501,10.4504,49.7503", {}, "smaller than a pixel.*--units degrees"),
    ("lon,lat\n10.45,49.75", {}, "does not say where on earth"),
    ([feature("Point", [10.45, 49.75])], {}, "could be longitudes and latitudes"),
    ("other-folder.csv", {"image": "siteB/IMG_0001.png"}, "it has no boxes for 'siteB/IMG_0001.png'"),
    ("image-column.csv", {"image": "prot.png"}, "'prot.png' is not known.*--missing nothing-seen"),
    ("numbered.json", {}, "only by ids.*--image-id"),
    ("numbered.json", {"image": 3, "missing": "not-looked-at"}, "was not looked at"),
    ("megadetector.json", {"image": "b.png"}, r"'b.png' was not looked at \(could not be read\)"),
    ("category-name.json", {"classes": [0]}, "'0' is not known"),
    ("1 .5 .5 .1 .1\n2 .2 .2 .1 .1", {"classes": [0]}, "'0' is not known"),
    ("ultralytics.json", {"classes": ["ship", "tankr"]}, "'tankr' is not known"),
    ("four-corners.csv", {"classes": "ship"}, "'ship' is not known"),
    ("voc.xml", {"min_score": 0.5}, "object 1: it has no score"),
    ([{"bbox": SHIP, "category_id": 1}], {"class_names": ["tug", "ship"]}, "--first-class"),
    ("5 .5 .5 .1 .1", {"class_names": ["tug", "ship"]}, "class 5 is not among the 2"),
    ([{"bbox": [130, 60, 20, 60, 1.5]}], {}, "--angles"),
    ([{"bbox": SHIP, "bbox_mode": 0}], {}, "bbox_mode"),
    ("cx,cy,w,h,angle\n130,60,20,60,1.5", {}, "radians or degrees"),
    ("left,top,width,height,rotation\n130,60,20,60,30", {}, "its corner or its centre"),
    ("x1,y1,x2,y2,x3,y3\n1,1,9,1,9,9", {}, "'x3' is part of a shape"),
    ("x,y,obj_width,obj_height\n100,50,60,20", {}, "'obj_width' is part of a shape"),
    ("x1 (m),y1 (m),x2 (m),y2 (m)\n100,50,160,70", {}, "not in pixels"),
    ("x1,y1,x2,y2,Sicherheit\n100,50,160,70,0.9", {}, "'Sicherheit' may be the score"),
    ("x1,y1,x2,y2,det_score,cls_score\n100,50,160,70,.9,.2", {}, "could each be the score"),
    ("site,x1,y1,x2,y2\nport,100,50,160,70\nbay,1,1,9,9", {}, "'site' may name the images"),
    ("site,file,x1,y1,x2,y2\na,1.png,1,1,9,9\nb,1.png,1,1,9,9", {"image": "b/1.png"}, "may name the folders"),
    ("x1,y1,x2,y2\n-40,50,20,70", {}, "outside the image.*--units pixels"),
    (
        [feature("Point", [1, 2], image="port.png"), feature("Point", [3, 4])],
        {},
        "feature 2: it names no image",
    ),
    ("orig_w,orig_h,x1,y1,x2,y2\n400,300,50,25,80,35", {}, "an image of 400 x 300 pixels"),
    ([{"bbox": SHIP, "image_width": 400, "image_height": 300}], {}, "an image of 400 x 300 pixels"),
    ("x1,y1,x2,y2,tile_x,tile_y\n100,50,160,70,256,0", {}, "'tile_x' may be an offset"),
    ("x1,y1,x2,y2,value\n100,50,160,70,1.5e-3", {}, "'value' may be the score"),
    ("0 .5 .5 .1 .1 1.2", {}, "neither a score nor a track's id"),
    (SCORE_FIRST, {}, "--header 'class score cx cy width height'"),
    (SCORE_FIRST, {"format": "yolo", "units": "shares"}, "--header 'class score cx cy width height'"),
    (
        "0 .8 .5 .3 .1 .1\n0 .7 .3 .4 .1 .2\n0 .5 .6 .2 .2 .1\n0 .4 .4 .5 .1 .2",
        {},
        "--header 'class score cx cy width height'",
    ),
    ("0 .4 .4 .5 .5\n0 .2 .3 .3 .4\n0 .7 .2 .75 .3", {}, "--header 'class left top right bottom'"),
    ("ship 0.9 100 50 160 70", {}, "--header 'class score left top right bottom'"),
    ("ship 0.9 100 50 160 70", {"units": "pixels"}, "0.9 seems to be a score"),
    ("0 .9 .1 .1 .3 .1 .3 .2 .1 .2", {}, "a score seems to come before the vertices"),
    ("0 .9 .1 .1 .2 .08 .3 .1 .3 .2 .2 .22 .1 .2", {}, "a score seems to come before the vertices"),
    ("0 .25 .25 .1 .1 .9 .8", {}, "boxes with other numbers"),
    ("0 .25 .25 .1 .1 .24 .26 .9", {"format": "yolo-pose"}, "the box's score or part of a keypoint"),
    ("port.png,100,50,160,70,ship", {}, "If it has no header.*--header"),
    (SCORE_FIRST, {"header": "class cx cy w h"}, "line 1: it has 6 words, and the header names 5"),
    (SCORE_FIRST, {"header": "class score ..."}, "it names no box"),
    ("0 .5 .5 .2 .1 30", {"header": "class cx cy w h angle"}, "in shares of the sides cannot be turned"),
    ("0.16 0.5 0.2 0.1 0.1 0", {}, "0.16 is no class.*--header"),
    ([{"bbox": SHIP, "area": 1200}], {}, "--header 'left top right bottom'"),
    ([{"bbox": [x, 50, x + 60, 70]} for x in range(100, 350, 50)], {}, "--header 'left top right bottom'"),
    (
        "<annotation><objects><object><points/></object></objects></annotation>",
        {},
        "not where Pascal VOC has",
    ),
    (Upload("boxes.xlsx", b""), {}, "boxes.xlsx"),
    ("<annotations><image/></annotations>", {}, "does not begin Pascal VOC"),
    ('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', {}, "plain XML"),
]


@pytest.mark.parametrize(("source", "options", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_what_is_in_doubt_is_refused_with_its_cause_and_remedy(source, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(source, **options)


def test_a_workbook_saved_by_libreoffice_gives_what_it_shows():
    """It has a title, a formula, scores shown as percentages, and an image's name merged over two rows."""
    found = read(SAMPLES / "boxes.xlsx")
    assert corners(found) == [[100.125, 50, 160, 70], [500, 400, 560, 420]]
    assert (found.scores.tolist(), found.labels) == ([0.9, 0.3], ("ship", "tug"))


def yolo_file(random, form, scored, tracked):
    """A file as Ultralytics' `save_txt` writes it, and its boxes and scores."""
    lines, boxes, scores = [], [], []
    keypoints, width = random.choice([1, 2, 4, 5, 17]), random.choice([2, 3])
    for track in range(1, random.integers(2, 5)):
        size = random.uniform(0.03, 0.4, 2)
        centre = random.uniform(0.71 * size.max(), 1 - 0.71 * size.max(), 2)
        if form == "obb":
            ring = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
            ring = (ring.real * size[0] + 1j * ring.imag * size[1]) / 2 * np.exp(1j * random.uniform(0, 3))
        else:
            count = random.integers(4, 30)
            turns = (np.arange(count) + random.uniform(0, 0.8, count)) / count
            ring = random.uniform(0.3, 0.5, count) * size.max() * np.exp(2j * np.pi * turns)
        points = centre + np.stack([ring.real, ring.imag], axis=1)
        values, box = [*points.flat], [*points.min(axis=0), *points.max(axis=0)]
        if form in ("box", "pose"):
            values, box = [*centre, *size], [*(centre - size / 2), *(centre + size / 2)]
        if form == "pose":
            inside = centre + size * random.uniform(-0.5, 0.5, (keypoints, 2))
            values += [*np.column_stack([inside, random.uniform(0.1, 1, keypoints)])[:, :width].flat]
        scores.append(round(random.uniform(0.05, 0.99), 4) if scored else 1)
        lines.append(
            " ".join(f"{value:g}" for value in [0, *values, *[scores[-1]] * scored, *[track] * tracked])
        )
        boxes.append(np.multiply(box, (800, 600, 800, 600)))
    return "\n".join(lines), boxes, scores, form == "pose" and keypoints * width <= 4


@pytest.mark.parametrize("form", ["box", "obb", "segment", "pose"])
def test_yolo_files_of_every_task_are_read_rightly_or_refused(form):
    random, refused = np.random.default_rng(0), 0
    for trial in range(400):
        text, boxes, scores, short = yolo_file(random, form, trial % 2, trial // 2 % 2)
        try:
            found = read(text)
        except InvalidInput as error:
            assert "--format" in str(error) or "--header" in str(error), text
            refused += not short
            header = "class cx cy w h ..." + " score" * (trial % 2) + " -" * (trial // 2 % 2)
            try:
                found = read(text, format=f"yolo-{form}")
            except InvalidInput:
                found = read(text, header=header)
        np.testing.assert_allclose(corners(found), boxes, atol=0.01, err_msg=text)
        assert found.scores.tolist() == scores, text
    assert refused <= (0 if form in ("box", "obb") else 40)


def test_one_file_of_a_folder_shows_that_the_score_comes_first_in_all(tmp_path):
    (tmp_path / "port.txt").write_text("0 0.6 0.25 0.25 0.1 0.1")
    assert read(tmp_path).scores.tolist() == [0.1], "nothing speaks against YOLO's order"
    (tmp_path / "bay.txt").write_text(SCORE_FIRST)
    with pytest.raises(InvalidInput, match="--header 'class score cx cy width height'"):
        read(tmp_path)
    assert corners(read(tmp_path, header="class score cx cy width height")) == TRACKED[:1]


def test_a_folder_shows_whether_a_pose_ends_in_a_score_or_a_second_keypoint(tmp_path):
    (tmp_path / "port.txt").write_text("0 .7 .7 .4 .4 .6 .6 .8 .75")
    with pytest.raises(InvalidInput, match="score or part of a keypoint"):
        read(tmp_path, format="yolo-pose")
    (tmp_path / "bay.txt").write_text("0 .2 .2 .1 .1 .2 .2 .9 .8\n0 .5 .2 .1 .1 .5 .2 .9 .7")
    assert read(tmp_path, format="yolo-pose").scores.tolist() == [0.75]


def test_a_folder_is_read_by_the_images_names(tmp_path):
    (tmp_path / "classes.txt").write_text("tug\nship\n")
    (tmp_path / "bay.txt").write_text("1 .5 .5 .2 .2 .45 .45 2 .55 .55 2 .45 .55 1")
    assert corners(read(tmp_path)) == [], "Ultralytics writes no file where it saw nothing"
    (tmp_path / "port.txt").write_bytes((SAMPLES / "pose.txt").read_bytes())
    found = read(tmp_path)
    assert (corners(found), found.labels) == ([[600, 465, 680, 495]], ("tug",)), (
        "bay.txt shows they are poses"
    )
    (tmp_path / "data.yaml").write_text("names:\n  0: no\n  1: yes\n")
    assert read(tmp_path, class_names=tmp_path / "data.yaml").labels == ("no",)
    (tmp_path / "port.xml").write_text(VOC_TURNED)
    with pytest.raises(InvalidInput, match=r"port\.txt and port\.xml"):
        read(tmp_path)


def test_a_folder_that_holds_a_results_file_is_never_read_as_nothing_seen(tmp_path):
    results = [{"image_id": name, "category_id": 0, "bbox": [100, 50, 60, 20]} for name in ("port", "bay")]
    (tmp_path / "predictions.json").write_text(json.dumps(results))
    (tmp_path / "classes.txt").write_text("ship")
    assert (corners(found := read(tmp_path)), found.labels) == ([SHIP], ("ship",))
    (tmp_path / "results.csv").write_text("epoch,loss\n1,0.5")
    with pytest.raises(InvalidInput, match=r"predictions\.json.*give it alone"):
        read(tmp_path, missing="nothing-seen")


def test_a_folder_of_dota_results_has_a_file_for_each_class(tmp_path):
    (tmp_path / "Task1_ship.txt").write_text("port 0.9 100 50 160 52 159 72 99 70\nbay 0.8 1 1 9 1 9 9 1 9")
    (tmp_path / "Task1_plane.txt").write_text("port 0.2 1 1 9 1 9 9 1 9")
    assert read(tmp_path).labels == ("plane", "ship")


def test_a_file_that_is_written_again_is_read_again(tmp_path):
    for left in (1, 2):
        (tmp_path / "boxes.csv").write_text(f"x1,y1,x2,y2\n{left},1,9,9")
        assert corners(read(tmp_path / "boxes.csv")) == [[left, 1, 9, 9]]


def test_a_real_results_file_gives_every_box_to_its_image(data):
    path, scene = data / "camera_traps/predictions.json", Scene([(0, 2400), (0, 1350)])
    names = [line.split(",")[0] for line in (data / "camera_traps/images.csv").read_text().splitlines()[1:]]
    found = [read(path, scene, image=name) for name in names]
    assert (sum(len(look.boxes) for look in found), sum(not look.labels for look in found)) == (10_458, 176)
    assert (corners(found[0])[0], found[0].labels[0]) == ([864.375, 1.172, 1346.25, 908.438], "human")


def damaged(data, chance):
    words = [
        b"",
        b"nan",
        b"-1",
        b"1e999",
        b"1e300",
        b"null",
        b"[]",
        b"{}",
        b"true",
        b'"',
        b"\n",
        b",",
        b" ",
        b"0",
    ]
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        piece = chance.choice(
            [chance.choice(words), chance.randbytes(1), data[chance.randrange(start + 1) : start]]
        )
        data = data[:start] + piece + data[start + chance.choice([0, 1, 1, 2, 3, 8, 1000]) :]
    return data


def replaced(content, chance):
    """The same JSON with one of its parts swapped for a value of another type."""
    if isinstance(content, dict | list) and content and chance.random() < 0.85:
        key = chance.choice(list(content) if isinstance(content, dict) else range(len(content)))
        content[key] = replaced(content[key], chance)
        return content
    return chance.choice(
        [None, "", "x", -1, 1e308, 10**400, True, [], {}, [[]], [1], {"a": 1}, "\ud800", "\u00b2"]
    )


@pytest.mark.filterwarnings("error")
def test_damaged_files_raise_only_invalid_input(rounds=60):
    chance = random.Random(1)
    for source, options, *_ in READ:
        name, data = as_file(source)
        for trial in range(rounds):
            is_json = trial % 2 and data.startswith((b"[", b"{"))
            changed = (
                json.dumps(replaced(json.loads(data), chance)).encode() if is_json else damaged(data, chance)
            )
            with suppress(InvalidInput):
                PORT.check(read(Upload(name, changed), **options))
