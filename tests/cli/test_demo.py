import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from narrows.demo import camp, detector
from narrows.formats.images import read_pixels


def demo(*options, cwd):
    command = [sys.executable, "-m", "narrows", "demo", "--seed", "2", *options]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_demo_shows_the_belief_narrow_and_saves_only_its_report(tmp_path):
    lines = {line.split()[0]: line for line in demo(cwd=tmp_path).splitlines() if line.strip()}
    assert "found" in lines["Outcome"]
    assert lines["Estimate"].split()[1] == lines["Truth"].split()[1]
    assert "marks" in lines
    assert max(map(int, lines["scan"].split()[1:9])) < 15
    assert [path.name for path in tmp_path.iterdir()] == ["narrows-demo.html"]
    assert camp.CREDIT in (tmp_path / "narrows-demo.html").read_text(encoding="utf-8")


def test_the_split_demo_finds_its_target(tmp_path):
    result = json.loads(demo("--json", "--split", "--report", "found.html", cwd=tmp_path))
    assert result["outcome"] == "found"
    assert np.abs(np.subtract(result["estimate"]["best"], result["truth"])).max() <= 5
    assert (tmp_path / result["report"]).exists()


def test_the_survey_demo_lists_most_of_the_tents_and_little_else(tmp_path):
    result = json.loads(demo("--json", "--survey", cwd=tmp_path))
    truth, listed = result["truth"], result["estimate"]["targets"]
    assert result["outcome"] == "found"
    assert truth["found"] >= max(0.9 * truth["count"], 0.95 * len(listed))
    assert (tmp_path / result["report"]).exists()


@pytest.mark.parametrize("seed", range(5))
def test_the_detector_sees_every_tent_and_cannot_tell_them_apart(seed):
    scene, _, target = camp.pitch(np.random.default_rng(seed))
    seen = detector.detect(SimpleNamespace(pixels=read_pixels(scene.image)))
    assert len(seen.boxes) == camp.TENTS
    assert np.abs(seen.boxes.mean(axis=2) - target).max(axis=1).min() <= 5
    assert seen.scores.min() > 0.75 * seen.scores.max()
