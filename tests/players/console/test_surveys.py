"""Surveys in a real browser."""

import csv
import json

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from narrows import Mark
from tests.support.browser import check_accessibility
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG
from tests.support.pages import drag, exported, press, report_of

# Two cameras name their files alike. The detector misses the last dot, and sees one in an empty image.
DOTS = {"east/1.png": (60, 50), "east/2.png": (120, 90), "west/1.png": (90, 40), "west/2.png": (50, 80)}
EMPTY = "west/3.png"


def new_survey(supervise):
    page = supervise("/new")
    page.get_by_label("Find them all").check()
    return page


def start(console, page, analyst):
    page.get_by_label("Other analysts").fill(analyst)
    press(page, "Start the search")
    page.wait_for_url("**/search/*")
    return console.client.get_search(page.url.split("/")[-1])


def test_a_survey_is_played_from_upload_to_export(console, join, supervise, tmp_path):
    ana, folder = join(), tmp_path / "night"
    rows = ["image,xmin,ymin,xmax,ymax,score,label"]
    for name, (x, y) in {**DOTS, EMPTY: (-99, -99)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(field_with_dot(180, 140, x, y))
        if name != "west/2.png":
            rows.append(f"{name},{abs(x) - 12},{abs(y) - 12},{abs(x) + 12},{abs(y) + 12},0.6,red dot")
    (folder / "boxes.csv").write_text("\n".join(rows))
    console.client.put_catalog(catalog := unique("bits"), CATALOG)

    page = new_survey(supervise)
    page.get_by_label("Or a folder", exact=True).set_input_files(folder)
    page.get_by_label("Detections", exact=True).set_input_files(folder / "boxes.csv")
    expect(page.locator(".preview")).to_contain_text(["5 images"])
    expect(page.locator(".preview")).to_contain_text("red dot (4)")
    page.get_by_label("Seeking").fill("red dot")
    check_accessibility(page)
    search = start(console, page, ana.name)

    ana.asked()
    expect(ana.page.locator("h1")).to_have_text("Mark every red dot that you see.")
    assert len({tile.image for tile in search.pending[0].tiles}) > 1
    check_accessibility(ana.page)
    while ana.mark_every_dot():
        assert len(search.answers) < 30
    found = {target.image: np.mean(target.box, axis=1) for target in search.estimate.targets}
    assert found == {name: pytest.approx(place, abs=2) for name, place in DOTS.items()}
    expect(page.locator(".answer")).to_have_text("4 found")
    expect(page.get_by_text("4 targets marked in")).to_be_visible()
    check_accessibility(page)

    press(page, "Accept: east/1.png")
    expect(page.locator(".gallery .badge")).to_have_text("Accepted")
    for name in ("east/2.png", "west/1.png"):
        press(page, f"Reject: {name}")
    expect(page.locator(".answer")).to_have_text("2 found")
    page.get_by_role("radio", name="Rejected").check()
    press(page, "Take back: west/1.png")
    page.get_by_role("radio", name="Found").check()
    press(page, "Open: west/2.png")
    view = page.locator("dialog .viewer").bounding_box()
    drag(page, view["x"] + view["width"] / 2, view["y"] + view["height"] / 2, 40)
    press(page, "Accept this box")
    expect(page.locator(".gallery .badge")).to_have_count(2)

    press(page, "Open: east/1.png")
    press(page, "Identify this")
    page.get_by_role("combobox").select_option(catalog)
    press(page, "Start")
    expect(page.get_by_text("Likeliest objects")).to_be_visible()
    console.client.get_search(page.url.split("/")[-1]).confirm("object 3")
    page.get_by_role("link", name="Where it was found").click()
    expect(page.locator(".gallery").get_by_role("link")).to_have_text("object 3")

    report = report_of(page)
    for words in (
        "3 found in 5 images",
        "at least 90% of all",
        "What was not looked at",
        "Rejected: east/2.png",
    ):
        assert words in report
    assert page.locator(".sureness strong").inner_text() in report
    coco = json.loads(exported(page, "coco").read_text())
    names = {image["id"]: image["file_name"] for image in coco["images"]}
    boxes = {names[found["image_id"]]: found["bbox"] for found in coco["annotations"]}
    assert boxes.keys() == {"east/1.png", "west/1.png", "west/2.png"}
    assert boxes["east/1.png"] == pytest.approx([48, 38, 24, 24], abs=1) and boxes["west/2.png"][2] < 20
    assert len(list(csv.DictReader(exported(page, "csv").read_text("utf-8-sig").splitlines()))) == 3


def test_a_survey_of_maps_is_drawn_on_the_ground(console, supervise, tmp_path):
    """Two images lie side by side, and the labels come as a file for each."""
    for name, east in (("a", 0), ("b", 100)):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 500_000 + east, 0, -1, 4_000_000)}
        with rasterio.open(
            tmp_path / f"{name}.tif", "w", "GTiff", 100, 100, 1, dtype="uint8", **place
        ) as file:
            file.write(np.full((1, 100, 100), east + 50, np.uint8))
        (tmp_path / f"{name}.txt").write_text("0 0.5 0.2 0.1 0.1 0.9\n")
    page = new_survey(supervise)
    page.get_by_label("Images", exact=True).set_input_files(sorted(tmp_path.glob("*.tif")))
    page.get_by_label("Detections", exact=True).set_input_files(sorted(tmp_path.glob("*.txt")))
    search = start(console, page, "supervisor")
    search.tell(search.ask("supervisor"), [Mark((50, 20), image=f"{name}.tif") for name in "ab"])

    dots = page.locator(".ground circle")
    expect(dots).to_have_count(2)
    places = dots.evaluate_all("all => all.flatMap((dot) => [dot.cx, dot.cy].map((at) => at.baseVal.value))")
    assert places == pytest.approx([250, 100, 750, 100], abs=5)
    features = json.loads(exported(page, "geojson").read_text())["features"]
    assert len(features) >= 2


@pytest.mark.parametrize("name", ["../a.txt", "x/../../a.txt"])
def test_an_uploaded_file_is_written_nowhere_but_its_own_folder(console, name):
    body = {"space": {"scene": {"bounds": {"low": [0, 0], "high": [9, 9]}}}}
    files = [("file", (each, b"0 0.5 0.5 0.1 0.1\n")) for each in (name, "b.txt")]
    response = console.call("POST", "/detections", data={"body": json.dumps(body)}, files=files)
    assert (response.status_code, "cannot be used for a file" in response.text) == (400, True)
