"""A detector's output, shared out among the images of a manifest."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from narrows import InvalidInput
from narrows.formats.detections.options import Options
from narrows.formats.looks import LookReader
from narrows.formats.manifest import read_manifest

CAMS = Path(__file__).with_name("detections") / "cams"


def counts(manifest, detections, **options):
    """How many boxes each image gets, or None if it was not looked at."""
    shares = LookReader(Options(**options)).share_out(read_manifest(manifest, detections=detections))
    return [share.page and len(share.page.rows) for share in shares]


@pytest.fixture
def write(tmp_path):
    def write(name, content=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".png"):
            PIL.Image.fromarray(np.zeros((60, 80), np.uint8)).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


def results(*ids):
    return [{"image_id": image, "bbox": [1, 1, 9, 9], "category_id": 1} for image in ids]


def table(*images):
    return "\n".join(["image,x1,y1,x2,y2", *(f"{image},1,1,9,9" for image in images)])


def test_an_image_does_not_get_the_boxes_of_its_namesake():
    assert counts(CAMS / "manifest.csv", CAMS / "boxes.csv") == [1, 0]
    assert counts(CAMS / "manifest.csv", CAMS / "boxes.csv", missing="not-looked-at") == [1, None]
    with pytest.raises(InvalidInput, match=r"'a/001\.png' and 'b/001\.png' would share"):
        counts(CAMS / "manifest.csv", CAMS / "labels")


def test_the_folder_that_a_manifest_lies_in_tells_namesakes_apart(write):
    manifest = write("siteB/all.csv", "image\n1.png\n2.png\n3.png")
    boxes = write("boxes.csv", table("/mnt/siteA/1.png", "/mnt/siteA/2.png", *["/mnt/siteB/2.png"] * 2))
    assert counts(manifest, boxes) == [0, 2, 0]


def test_images_that_were_moved_are_refused_until_the_user_says_so(write):
    manifest, boxes = write("all.csv", "image\nnew/a.png\nnew/b.png"), write("boxes.csv", table("/old/a.png"))
    with pytest.raises(InvalidInput, match="--ignore-folders"):
        counts(manifest, boxes)
    assert counts(manifest, boxes, ignore_folders=True) == [1, 0]


@pytest.mark.parametrize(
    ("images", "ids"),
    [("a/001.png b/001.png", [1]), ("port.png bay.png", [1]), ("1.png 2.png", [1]), ("1.png 2.png", [0, 1])],
)
def test_an_id_is_not_taken_for_a_name(write, images, ids):
    manifest = write("all.csv", "\n".join(["image", *images.split()]))
    with pytest.raises(InvalidInput, match=r"only by ids.*--image-ids"):
        counts(manifest, write("results.json", results(*ids)))


def test_ids_are_mapped_by_a_data_set_or_a_column_or_are_the_numbers_in_names(write):
    found = write("results.json", results(7, 7, 9))
    images = [
        {"id": 9, "file_name": "a.png"},
        {"id": 7, "file_name": "b.png"},
        {"id": 1, "file_name": "c.png"},
    ]
    manifest = write("all.csv", "image\na.png\nb.png\nc.png\nd.png")
    assert counts(manifest, found, image_ids=write("set.json", {"images": images})) == [1, 2, 0, None]
    assert counts(write("all.csv", "image,image_id\na.png,9\nb.png,7\n7.png,1"), found) == [1, 2, 0]
    assert counts(write("all.csv", "image\n0007.png\n0008.png\n0009.png"), found) == [2, 0, 1]


def test_a_file_that_names_no_image_serves_only_one(write):
    labels = write("a.txt", "0 .5 .5 .1 .1")
    assert counts(write("all.csv", "image,description\na.png,the tug\na.png,the ferry"), labels) == [1, 1]
    with pytest.raises(InvalidInput, match="does not say which of the 2 images"):
        counts(write("all.csv", "image\na.png\nb.png"), labels)


def test_a_class_must_be_in_some_image_of_a_folder(write):
    manifest, labels = write("all.csv", "image\na.png\nb.png"), write("labels/a.txt", "3 .5 .5 .1 .1").parent
    write("labels/b.txt", "4 .5 .5 .1 .1")
    assert counts(manifest, labels, classes=[4]) == [1, 1]
    with pytest.raises(InvalidInput, match="'5' is not known"):
        counts(manifest, labels, classes=[4, 5])


def test_a_folder_column_is_part_of_the_path(write):
    write("a/1.png"), write("b/1.png")
    manifest = write("all.csv", "RelativePath,File\na,1.png\nb,1.png")
    assert counts(manifest, write("boxes.csv", table("b/1.png"))) == [0, 1]
