"""From a manifest of images to a table, a map and a report, against a real server."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from click.testing import CliRunner

from narrows import Accepted, Player, Survey
from narrows.cli.main import main

ANA = "--player=ana:symmetric,error=0.05"


@pytest.fixture
def run(address, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["search", *arguments], env={"NARROWS_SERVER": address})
        assert result.exit_code == status, result.output or result.exception
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


def draw(path, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(np.random.default_rng(seed).integers(0, 255, (40, 60), np.uint8)).save(path)


def exported(run):
    run("export", "-o", "results.csv")
    return list(csv.DictReader(Path("results.csv").read_text(encoding="utf-8-sig").splitlines()))


def test_a_manifest_of_500_images_runs_once_however_it_is_moved_or_saved(run, client):
    rows = [f"images/{n}.png,site {n % 7},{n % 3}" for n in range(500)]
    for n in range(500):
        draw(f"job/images/{n}.png", n)
    Path("job/all.csv").write_text("\n".join(["image,site,priority", *rows]))
    Path("boxes.json").write_text(
        json.dumps([{"image_id": n, "bbox": [n % 50, 5, 10, 10]} for n in range(490)])
    )
    options = "--detections=boxes.json", ANA
    first = run("create", "--manifest=job/all.csv", *options, "--json")
    assert sum(row["created"] for row in first) == 500
    client.get_search(first[0]["id"]).retract_look("detections")
    revisions = {summary.search_id: summary.revision for summary in client.list_searches()}

    shutil.move("job", "moved")
    again = "\r\n".join(["Night shift", "Image;site;Priority ", *rows[::-1], ";;"])
    Path("moved/all.csv").write_text(again.replace(",", ";").replace("/", "\\"), encoding="utf-16")
    printed = run("create", "--manifest=moved/all.csv", *options)
    assert "Created 0; 500 were already there" in printed
    assert "leave out 10 of the images" in printed
    assert {summary.search_id: summary.revision for summary in client.list_searches()} == revisions

    table = {row["label:image"]: row for row in exported(run)}
    assert len(table) == 500
    row = table["images/123.png"]
    assert (row["label:site"], row["outcome"], row["left"], row["x"]) == ("site 4", "open", "23.0", "28.0")


def test_every_fault_of_a_manifest_is_named_and_nothing_is_started(run, client):
    for name in ("good", "cut", "boxed", "scored"):
        draw(f"{name}.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:-200])
    Path("far.csv").write_text("xmin,ymin,xmax,ymax\n100,100,120,120")
    np.save("turned.npy", np.ones((60, 40)))
    rows = ["good.png", "cut.png", "gone.png", "boxed.png,far.csv", "scored.png,,turned.npy", "good.png"]
    Path("all.csv").write_text("\n".join(["image,detections,scores", *rows]))
    printed = run("create", "--manifest=all.csv", ANA, status=2)
    for words in (
        "row 3: cut.png: this PNG file is corrupt",
        "row 4: gone.png: No such file",
        "row 5: far.csv, row 2: the box (100, 100, 120, 120) is outside the image",
        "row 6: turned.npy: scores: 60 rows by 40 columns is not the shape",
        "row 7: it repeats all.csv, row 2",
    ):
        assert words in printed
    Path("all.csv").write_text("image,detection\ngood.png,far.csv")
    assert "is the column 'detection' 'detections'?" in run("create", "--manifest=all.csv", ANA, status=2)
    assert not list(client.list_searches())


def test_a_changed_row_is_refused_and_a_run_that_was_cut_short_is_completed(run, client):
    draw("a.png", 1)
    draw("b  2.png", 2)
    Path("all.csv").write_text("image,id,tolerance\na.png,first,3\n")
    run("create", "--manifest=all.csv", ANA)
    Path("labels").mkdir()
    Path("labels/a.txt").write_text("0 .5 .5 .2 .2")
    run("create", "--manifest=all.csv", "--detections=labels", ANA)
    assert client.get_search("first").brief().looks == ["detections"]
    Path("all.csv").write_text("image,id,tolerance\na.png,first,4\nb  2.png,second,\n")
    assert "row 2" in run("create", "--manifest=all.csv", ANA, status=2)
    assert [summary.search_id for summary in client.list_searches()] == ["second", "first"]


def test_a_file_of_evidence_counts_once(run, client):
    draw("a.png")
    run("create", "--image=a.png", "--picture=a.png", "--id=a", ANA)
    scores = np.full((20, 30), np.nan)
    scores[:, :15], scores[5, 10] = 0, 1
    np.save("scores.npy", scores)
    assert [run("evidence", "a", "--scores=scores.npy", "--json")["new"] for _ in range(2)] == [True, False]
    search = client.get_search("a")
    assert search.estimate.best == pytest.approx((21, 11), abs=1.1)
    left, right = search.heat_map((2, 1))[:, 0]
    assert left == pytest.approx(right)


def test_from_a_geotiff_to_its_class_a_row_a_map_and_a_report(run, client):
    keys = (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326))
    tags = [(33550, "d", 3, (0.01, 0.01, 0)), (33922, "d", 6, (0, 0, 0, 10, 50, 0)), keys]
    tifffile.imwrite("map.tif", np.arange(2400, dtype=np.uint16).reshape(40, 60), extratags=tags)
    Path("boxes.csv").write_text("xmin,ymin,xmax,ymax\n10,10,20,20\n40,20,50,30")
    Path("kinds.csv").write_text("name,Is it long?\nbarge,yes\ntug,no")
    run("create", "--image=map.tif", "--detections=boxes.csv", "--id=port", ANA)
    identify = "identify", "port", "--catalog=kinds.csv", ANA, "--json"
    assert "nothing yet" in run(*identify[:-1], status=2)

    run("confirm", "port", "15,15")
    wrong = run(*identify)
    run("confirm", wrong["id"], "tug")
    run("confirm", "port", "45,25")
    run("report", "port")
    assert "tug" not in Path("port.html").read_text(encoding="utf-8").split("</style>")[1].split("<svg")[0]

    right = run(*identify)
    assert right["created"] and not run(*identify)["created"]
    assert client.get_search(right["id"]).settings.parent == "port"
    run("confirm", right["id"], "barge")
    run("delete", wrong["id"])
    (row,) = exported(run)
    assert (row["id"], row["object"], row["x"], row["bottom"]) == ("port", "barge", "45.0", "30.0")
    run("export", "-o", "found.geojson")
    target = json.loads(Path("found.geojson").read_text())["features"][0]["properties"]
    assert (target["longitude"], target["latitude"], target["class"]) == (10.45, 49.75, "barge")
    assert (row["latitude"], row["object_outcome"]) == ("49.75", "found")
    run("export", "-o", "labels")
    assert Path("labels/classes.txt").read_text() == "barge\n"
    assert Path("labels/map.txt").read_text().startswith("0 0.75000000 0.62500000 ")
    run("report", "port", "-o", "final.html")
    page = Path("final.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("49.750000° N, 10.450000° E", ">barge<", "1 scan"))


def test_a_numbered_image_is_named_from_the_shell(run, client):
    samples = Path(__file__).parents[1] / "formats/detections"
    create = "create", f"--image={samples}/port.png", f"--detections={samples}/numbered.json", "--id=a", ANA
    assert "--image-id" in run(*create, status=2)
    run(*create, "--image-id=2")
    assert client.get_search("a").estimate.box == ((500, 560), (400, 420))


def test_a_scene_with_a_coordinate_system_exports_as_a_map(run, client):
    create = "create", "--bounds=10:12,50:51", "--id=a", ANA
    assert "crs:" in run(*create, "--crs=EPSG:1", status=2)
    run(*create, "--crs=EPSG:4326")
    Path("places.csv").write_text("lon,lat\n11.5,50.25")
    run("evidence", "a", "--detections=places.csv")
    (row,) = exported(run)
    assert (float(row["longitude"]), float(row["latitude"])) == pytest.approx((11.5, 50.25))
    run("confirm", "a", "--absent")
    assert "Best" not in run("show", "a")
    run("export", "-o", "map.geojson")
    (searched,) = json.loads(Path("map.geojson").read_text())["features"]
    assert np.ptp(searched["geometry"]["coordinates"][0], axis=0).tolist() == [2, 1]


def test_every_target_of_a_survey_is_identified_and_exported(run, client):
    draw("images/a.png", 1)
    draw("images/b.png", 2)
    search = client.create_search(Survey.read("images", target_size=10), [Player.analyst("ana")], id="all")
    for name in ("a.png", "b.png"):
        search.add_evidence(Accepted(((10, 20), (10, 20)), image=name))
    Path("kinds.csv").write_text("name,Is it long?\nbarge,yes\ntug,no")
    started = run("identify", "all", "--catalog=kinds.csv", ANA).split()
    (second,) = (
        name for name in started if client.get_search(name).settings.labels["located"].endswith("b.png")
    )
    run("confirm", second, "tug")
    rows = sorted(
        (row["image"], row["object"], row["object_outcome"], row["targets"]) for row in exported(run)
    )
    assert rows == [("a.png", "", "open", "2"), ("b.png", "tug", "found", "2")]
    assert search._repr_png_().startswith(b"\x89PNG")


def test_a_classifier_counts_although_the_catalog_lacks_one_of_its_classes(run, client):
    Path("kinds.csv").write_text("name,Is it long?\nbarge,yes\nTug,no\nferry,yes")
    Path("said.txt").write_text("0.70 tug\n0.25 submarine\n0.05 barge")
    printed = run("create", "--catalog=kinds.csv", "--classification=said.txt", "--id=a", ANA)
    assert "lacks 1 of the classifier's classes, such as 'submarine'" in printed
    run("create", "--catalog=kinds.csv", "--id=b", ANA)
    run("evidence", "b", "--classification=said.txt")
    assert client.get_search("a").estimate.best == client.get_search("b").estimate.best == "Tug"
