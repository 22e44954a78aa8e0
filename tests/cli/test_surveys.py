"""Marks and surveys from the shell, against a real server."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
from click.testing import CliRunner

from narrows import Mark, Player
from narrows.cli.main import main
from narrows.engine.survey_evidence import SurveyDetections

FOX = "20,10,40,30"
CREATE = "create --id night --survey night --detections boxes.csv --seeking fox --player ana --player ben"


@pytest.fixture
def run(address, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night").mkdir()
    photograph("a", "b", "c")

    def run(command, status=0):
        result = CliRunner().invoke(main, ["search", *command.split()], env={"NARROWS_SERVER": address})
        assert result.exit_code == status, result.output or result.exception
        return json.loads(result.stdout) if "--json" in command else result.output

    return run


def photograph(*names):
    """The detector sees a fox in every image."""
    for name in names:
        PIL.Image.fromarray(np.full((90, 120), ord(name), np.uint8)).save(f"night/{name}.png")
    rows = (f"{path.name},{FOX},0.9,Fox\n" for path in sorted(Path("night").iterdir()))
    Path("boxes.csv").write_text("image,xmin,ymin,xmax,ymax,score,label\n" + "".join(rows))


def play(run, search_id, players, holding):
    """Mark the fox wherever a tile shows its centre, and it is not settled."""
    while asked := [q for name in players if (q := run(f"ask {search_id} {name} --json")["question"])]:
        for question in asked:
            shown = {
                tile["image"]
                for tile in question["tiles"]
                if all(low <= at < high for at, (low, high) in zip((30, 20), tile["box"], strict=True))
            }
            fresh = shown & holding - {place["image"] for place in question["settled"]}
            marks = " ".join(f"--mark {key}:30,20" for key in fresh)
            run(f"tell {search_id} {question['id']} {marks or 'none'}")


def test_an_image_is_searched_by_pointing(run, client):
    run("create --id one --image night/a.png --target-size 20 --player ana --player eye:symmetric,error=0.1")
    search = client.get_search("one")
    assert search.space.target_size == 20
    assert search.players[0] == Player.analyst("ana") and not search.players[1].points
    assert "tile 0,0," in run("ask one ana")
    assert "far from every tile" in run("tell one 1 --mark 900,900", status=2)
    run(f"tell one 1 --mark {FOX}")
    assert search.answers[0].marks == (Mark((30, 20), ((20, 40), (10, 30))),)
    play(run, "one", ["ana"], {""})
    assert "answered 1: (30, 20)" in run("watch one")
    run("accept one 21,11,41,31")
    assert "Box      21,11,41,31" in run("show one")


def test_one_image_is_surveyed_from_the_start_or_from_what_a_search_has_seen(run, client):
    run("create --id whole --survey night/b.png --detections boxes.csv --player ana")
    (look,) = client.get_search("whole").state.evidence.values()
    assert (look.images, len(look.boxes)) == (("b.png",), 1)
    run("create --id one --image night/a.png --target-size 20 --player ana")
    run("ask one ana")
    run("tell one 1 --mark 30,20 --mark 90,60")
    assert "2 things were marked" in run("show one")
    assert run("find-all one") == run("find-all one") == "one-all\n"
    (answer,) = client.get_search("one-all").answers
    assert answer.marks == (Mark((30, 20), image="a.png"), Mark((90, 60), image="a.png"))


def test_a_survey_is_started_played_shown_and_corrected(run, client):
    assert run(f"{CREATE} --recall 0.7 --json") == {"id": "night", "created": True}
    assert run(f"{CREATE} --recall 0.7 --json") == {"id": "night", "created": False}
    search = client.get_search("night")
    (look,) = search.state.evidence.values()
    assert (search.settings.recall, look.recall, look.labels) == (0.7, 0.8, ("fox",) * 3)
    play(run, "night", ["ana", "ben"], {"a.png", "c.png"})
    shown = run("show night --targets")
    assert "Found    2\n" in shown and "sure that at least 70% of the targets" in shown
    assert f"a.png:{FOX}" in shown
    counts = run("show night --by image --json")["counts"]
    assert [round(counts[key]["expected"]) for key in ("a.png", "b.png", "c.png")] == [1, 0, 1]
    run(f"reject night a.png:{FOX}")
    run("accept night b.png:60,40,80,60")
    listed = run("show night --json")["estimate"]["targets"]
    assert {(target["image"], target["accepted"]) for target in listed} == {("b.png", True), ("c.png", False)}


def test_an_export_says_when_its_results_are_not_final(run):
    run(CREATE)
    assert "night is still open" in run("export night -o night.csv")
    play(run, "night", ["ana", "ben"], {"a.png", "c.png"})
    assert run("export night -o night.csv") == "Wrote 1 search to night.csv.\n"


def test_a_survey_with_nothing_to_tell_its_targets_size_says_so(run):
    assert "--target-size" in run("create --survey night --player ana")
    for remedy in ("--target-size 20", "--detections boxes.csv", "--detector eye"):
        assert "--target-size" not in run(f"create --survey night --player ana {remedy}")


def test_an_empty_sheet_is_logged_as_none(run):
    run("create --id one --image night/a.png --target-size 20 --player ana --max-questions 1")
    run("ask one ana")
    run("tell one 1 none")
    assert "answered 1: none" in run("watch one")


def test_only_new_images_and_their_detections_are_added(run, client):
    run(CREATE)
    photograph("d")
    for added in (1, 0):
        assert run("add-images night night --detections boxes.csv --json") == {"added": added, "images": 4}
    run("evidence night --detections boxes.csv --by second")
    looks = [
        look
        for look in client.get_search("night").state.evidence.values()
        if isinstance(look, SurveyDetections)
    ]
    assert [len(look.images) for look in looks] == [3, 1, 4]
    PIL.Image.new("L", (120, 90)).save("night/a.png")
    assert "another image of this name" in run("add-images night night", status=2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--survey night --known 1,2", "--known"),
        ("--survey night --target-size 0", "target_size"),
        ("--survey night --recall 90", "recall"),
        ("--image night/a.png --seeking fox", "--seeking"),
    ],
)
def test_a_mistaken_option_is_named_and_starts_nothing(run, client, options, named):
    assert named in run(f"create --player ana {options}", status=2)
    assert list(client.list_searches()) == []


@pytest.mark.parametrize("added", [["c"], ["c", "d"]], ids=str)
def test_maps_that_are_added_lie_on_the_ground_of_the_first(run, client, added):
    """They are in degrees, and each starts where the last one ends."""
    for folder, names in (("old", ["a", "b"]), ("new", added)):
        Path(folder).mkdir()
        for name in names:
            place = rasterio.Affine(1e-5, 0, 10 + 1e-3 * "abcd".index(name), 0, -1e-5, 50)
            with rasterio.open(
                f"{folder}/{name}.tif", "w", "GTiff", 100, 100, 1, "EPSG:4326", place, "uint8"
            ) as file:
                file.write(np.full((1, 100, 100), ord(name), np.uint8))
    run("create --id maps --survey old --target-size 10 --player ana")
    run("add-images maps new")
    transforms = client.get_search("maps").images().transforms
    ground = {key[0]: rasterio.Affine(*transform) for key, transform in transforms.items()}
    assert ground.keys() == {"a", "b", *added}
    assert ground["c"] @ (0, 50) == pytest.approx(ground["b"] @ (100, 50), abs=0.01)


def test_a_survey_with_no_target_has_none_to_identify(run):
    run(CREATE)
    assert "has listed no target" in run("identify night --catalog any --player ana", status=2)


def test_both_of_a_surveys_goals_are_shown(run):
    run(f"{CREATE} --recall 0.8 --count-within 0.2")
    shown = run("show night")
    assert "at least 80% of the targets" in shown and "right to within 20%" in shown


def test_a_class_that_the_detector_never_named_is_pointed_out(run):
    assert "No detection is labelled 'foxx'. Their labels include 'Fox'." in run(
        CREATE.replace("fox", "foxx")
    )
