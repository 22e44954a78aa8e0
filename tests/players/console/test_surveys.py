"""Surveys in a real browser."""

import csv
import json
import re

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from narrows import Detections, Mark, Player, Scene, Survey, identify, read_detections
from narrows.engine import events
from narrows.engine.objects.evidence import Accepted
from narrows.engine.survey_evidence import gather
from narrows.formats.findings import holds
from narrows.formats.report.summary import percent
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

    expect(page.get_by_role("radio", name="Found 4")).to_be_checked()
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


def write_map(path, east, crs="EPSG:32633"):
    """A hundred metres square, with one detection in a file beside it."""
    west, north, step = (500_000, 4_000_000, 1) if crs == "EPSG:32633" else (15, 0, 1 / 111_000)
    place = {"crs": crs, "transform": rasterio.Affine(step, 0, west + east * step, 0, -step, north)}
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, dtype="uint8", **place) as file:
        file.write(np.full((1, 100, 100), east // 2 + 50, np.uint8))
    path.with_suffix(".txt").write_text("0 0.5 0.2 0.1 0.1 0.9\n")


def add_images(page, images, detections, folder=""):
    press(page, "Add images")
    page.get_by_label("Images", exact=True).set_input_files(images)
    page.get_by_label("Detections", exact=True).set_input_files(detections)
    page.get_by_label("Folder name").fill(folder)
    press(page, "Add")


def test_images_join_a_running_survey_once_with_their_detections(console, supervise, tmp_path):
    """The second night's camera names its file as the first did."""
    for name, x in (("1.png", 40), ("2.png", 60), ("later/1.png", 80)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(field_with_dot(180, 140, x, 50))
    results = [{"image_id": f"{n}.png", "category_id": 0, "bbox": [20 * n, 40, 24, 24]} for n in (1, 2)]
    (boxes := tmp_path / "predictions.json").write_text(json.dumps(results))
    (names := tmp_path / "data.yaml").write_text("names: [red dot]")
    survey = Survey.read(tmp_path / "1.png", target_size=24, seeking="red dot")
    search = console.client.create_search(survey, [Player.analyst(unique("ana"))])
    search.add_evidence(read_detections(boxes, survey, player="yolo"))

    page = supervise(f"/search/{search.id}")
    expect(page.get_by_text("reported its detections")).to_be_visible()
    add_images(page, sorted(tmp_path.glob("*.png")), [boxes, names])
    expect(page.get_by_text("Added 1 image and 1 detection.")).to_be_visible()
    add_images(page, tmp_path / "2.png", boxes)
    expect(page.get_by_text("The survey has all of these already.")).to_be_visible()
    add_images(page, tmp_path / "later/1.png", boxes)
    expect(page.get_by_role("alert")).to_contain_text("another image of this name")
    expect(page.get_by_text("so all count as weak candidates")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("Folder name").fill("night 2")
    press(page, "Add")
    page.get_by_role("dialog").wait_for(state="detached")

    expect(page.locator(".verdict dd").last).to_have_text("3")
    scenes = search.images().scenes
    assert {key: scene.target_size for key, scene in scenes.items()} == dict.fromkeys(
        ["1.png", "2.png", "night 2/1.png"], 24
    )
    looks = [event.evidence for event in search.log if isinstance(event, events.Observed)]
    assert [(look.player, look.images, look.labels) for look in looks if hasattr(look, "counts")] == [
        ("yolo", ("1.png",), ("0",)),
        ("yolo", ("2.png",), ("red dot",)),
        ("yolo", ("night 2/1.png",), ("0",)),
    ]


def test_an_added_map_lies_on_the_ground_of_the_others(console, supervise, tmp_path):
    for name, east in (("a", 0), ("b", 100), ("c", 200)):
        write_map(tmp_path / f"{name}.tif", east, "EPSG:4326")
    page = new_survey(supervise)
    page.get_by_label("Images", exact=True).set_input_files([tmp_path / "a.tif", tmp_path / "b.tif"])
    page.get_by_label("Target\u2019s size").fill("10")
    search = start(console, page, "supervisor")
    expect(page.locator(".ground polygon")).to_have_count(2)
    add_images(page, tmp_path / "c.tif", tmp_path / "c.txt")
    expect(page.locator(".ground polygon")).to_have_count(3)
    transforms = search.images().transforms
    assert transforms["c.tif"][2] - transforms["a.tif"][2] == pytest.approx(200, abs=2)


def counted_survey(console, **goals):
    """Sixty images with five boxes each, of which all are real. The function answers one question."""
    keys = [f"{number}.jpg" for number in range(60)]
    survey = Survey({key: Scene([(0, 400), (0, 300)], target_size=40) for key in keys})
    search = console.client.create_search(survey, [Player.analyst(name := unique("ana"))], seed=0, **goals)
    corners = [(20 + 75 * n, 100, 60 + 75 * n, 140) for n in range(5)]
    search.add_evidence(*gather(Detections.from_corners(corners, [0.9] * 5, image=key) for key in keys))

    def within(tiles):
        centres = [(left + 20, 120) for left, *_ in corners]
        return {(tile.image, at) for tile in tiles for at in centres if holds(tile.box, at)}

    def answer():
        if question := search.ask(name):
            places = sorted(within(question.tiles) - within(question.settled))
            search.tell(question, [Mark(at, image=key) for key, at in places])
        return question

    return search, answer


def test_a_page_is_sent_only_the_targets_that_have_changed(console, supervise):
    search, answer = counted_survey(console, recall=0.999)
    while len(search.estimate.targets) < 300:
        answer()
    path = f"/searches/{search.id}"
    first = console.call("GET", path).json()["targets"]
    assert (first["whole"], len(first["listed"]["new"])) == (True, 300)
    page = supervise(f"/search/{search.id}")
    expect(page.get_by_text("1 to 24 of 300")).to_be_visible()

    image, box, *_ = search.estimate.targets[0]
    search.add_evidence(Accepted(box, image))
    later = console.call("GET", path, params={"since": first["version"]}).json()["targets"]
    assert (later["whole"], later["listed"]["gone"]) == (False, [])
    assert [(target["image"], target["accepted"]) for target in later["listed"]["new"]] == [(image, True)]
    assert console.call("GET", path, params={"since": "another replica's"}).json()["targets"]["whole"]
    for _ in range(3):
        answer()
    targets = search.estimate.targets
    expect(page.get_by_text(f"1 to 24 of {len(targets)}")).to_be_visible()
    press(page, "Next")
    expect(page.locator("figcaption > :nth-child(2)")).to_have_text(
        [re.compile(f"^{percent(target.probability)},") for target in targets[24:48]]
    )


def test_a_rejected_target_is_no_longer_identified(console):
    survey = Survey({"1.png": Scene.read(field_with_dot(180, 140, 60, 50))}, target_size=24)
    search = console.client.create_search(survey, [Player.analyst(unique("ben"))])
    search.add_evidence(Accepted(((48, 72), (38, 62)), "1.png"))
    (target,), ana = search.estimate.targets, unique("ana")
    what, token = identify(search, CATALOG, [Player.analyst(ana)], target=target), console.invite(ana)
    assert console.call("GET", "/question", token).json()["search_id"] == what.id
    search.reject(target)
    assert console.call("GET", "/question", token).json() is None


def test_wide_tiles_are_laid_out_as_wide_cells(console, join):
    ana, scene = join(), Scene.read(field_with_dot(480, 240, -99, -99))
    survey = Survey({f"{number}.png": scene for number in range(9)}, target_size=60, seeking="red dot")
    console.client.create_search(survey, [Player.analyst(ana.name)])
    ana.asked()
    cells = [tile.bounding_box() for tile in ana.page.locator(".sheet .viewer").all()]
    assert len(cells) == 9 and min(cell["width"] for cell in cells) > 350


@pytest.mark.parametrize("goals", [{}, {"recall": 0.999}])
def test_a_survey_that_stops_on_its_count_claims_the_count(console, supervise, goals):
    search, answer = counted_survey(console, count_within=0.2, **goals)
    while answer():
        pass
    assert search.outcome == "found"
    page = supervise(f"/search/{search.id}")
    claim = "The count is right to within 20%"
    expect(page.locator(".sureness")).to_contain_text(claim)
    sureness = page.locator(".sureness strong").inner_text()
    assert float(sureness.split()[-1].rstrip("%")) >= 95
    assert f"{claim}, with probability {sureness}." in report_of(page)
    total = page.locator(".figures dd").first.inner_text()
    page = supervise(f"/searches?text={search.id}")
    expect(page.locator("tbody")).to_contain_text(f"{len(search.estimate.targets)} found, of {total}")


def test_a_survey_of_maps_is_drawn_on_the_ground(console, supervise, tmp_path):
    """Two images lie side by side, and the labels come as a file for each."""
    for name, east in (("a", 0), ("b", 100)):
        write_map(tmp_path / f"{name}.tif", east)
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
