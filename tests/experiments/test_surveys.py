"""`narrows simulate` with a `[survey]`."""

import json
from pathlib import Path

import PIL.Image
import pytest
from click.testing import CliRunner

from narrows import InvalidInput
from narrows.cli.main import main
from narrows.experiments import kinds, library, simulate
from narrows.experiments.inputs import Inputs

FLAWLESS = {"miss": 0, "clutter_miss": 0, "hard": 0, "fooled": 0, "stray": 0}
OWN = """
trials = 1
[survey]
images = "photos"
detections = "seen.csv"
truth = "truth.csv"
seeking = "fox"
target_size = 30
[analyst]
""" + "\n".join(f"{name} = 0" for name in FLAWLESS)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Twelve images. Six hold a fox, of which the detector sees five, and three hold a cow."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number in range(12):
        PIL.Image.new("L", (300, 200), number).save(f"photos/{number}.png")
    rows = [f"{number}.png,50,50,80,80,{'fox' if number < 6 else 'cow'}" for number in range(9)]
    Path("truth.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax,label", *rows]))
    Path("seen.csv").write_text(
        "\n".join(["image,xmin,ymin,xmax,ymax,label,score", *(f"{row},0.9" for row in rows[1:])])
    )
    Path("own.toml").write_text(OWN)


def test_a_users_own_files_are_replayed_on_both_sides(own):
    result = CliRunner().invoke(main, "simulate own.toml --workers 0 -o out.json --plot out.png")
    assert "ranked images" in result.output and Path("out.png").exists()
    tables = json.loads(Path("out.json").read_text())
    (row,) = tables["surveys"]
    assert (row["recall"], row["precision"], row["baseline_recall"], row["reached"]) == (1, 1, 1, 1)
    assert row["baseline_seconds"] == pytest.approx(12 * (2 + 300 * 200 / 240**2) + 6 * 0.5)
    assert row["seconds_ratio"] == pytest.approx(row["seconds"] / row["baseline_seconds"])
    assert tables["progress"][0]["baseline_recall"] < tables["progress"][-1]["baseline_recall"] == 1


def test_a_server_gets_the_same_result_from_files_without_pixels(own):
    plan = library.prepare("simulate", "own.toml", {})
    assert not any(data.startswith(b"\x89PNG") for data in plan.inputs.files.values())
    there = kinds.plan("simulate", plan.experiment.settings, Inputs(None, plan.inputs.files))
    assert there.experiment.run(0) == pytest.approx(plan.experiment.run(0), nan_ok=True)
    with pytest.raises(InvalidInput, match="not among the files"):
        kinds.plan("simulate", plan.experiment.settings, Inputs(None))


def test_generated_surveys_give_the_same_results_on_ray(tmp_path):
    settings = {"survey": {"images": 6, "width": 400, "height": 300}, "search": {"count_within": [0.2, 0.4]}}
    here, on_ray = (
        simulate(**settings, trials=2, workers=workers, checkpoints=tmp_path) for workers in (0, 2)
    )
    assert here.tables == on_ray.tables
    assert [(row["count_within"], row["baseline"]) for row in here["surveys"]] == [
        (0.2, "DISCount"),
        (0.4, "DISCount"),
    ]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"survey": {"images": "photos"}}, "survey.truth"),
        ({"survey": {"images": "photos", "truth": "truth.csv", "seeking": "wolf"}}, "survey.truth"),
        ({"survey": {"images": 0}}, "survey.images"),
        ({"survey": {}, "analyst": {"miss": 2}}, "analyst.miss"),
        ({"survey": {}, "search": {"recall": 90}}, "search.recall"),
    ],
)
def test_a_mistake_is_named_before_any_work(own, settings, named):
    with pytest.raises(InvalidInput, match=f"^{named}"):
        library.prepare("simulate", None, settings)
