"""Every example, run as its comments say."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from narrows import Player, Scene, connect, models
from narrows.runtime.processes import free_port
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def output(*command, cwd):
    return subprocess.run(
        list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def test_a_detector_is_wrapped_in_under_thirty_lines(serve):
    assert len((EXAMPLES / "detector.py").read_text().splitlines()) < 30
    pixels = np.random.default_rng(0).rayleigh(900, (200, 300)).astype(np.uint16)
    pixels[50:62, 100:140] += 9000
    server = serve("fusion", "sensor", "--detector", f"radar={EXAMPLES}/detector.py:detect,contrast=2")
    with connect(server.address) as client:
        search = client.create_search(Scene.read(pixels), [Player("radar", max_questions=0), Player("ana")])
        assert np.allclose(wait_for(lambda: search.estimate.box), ((100, 140), (50, 62)), atol=3)


@pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])
def test_locating_and_then_identifying(remote, serve, tmp_path):
    address = [serve("fusion").address] if remote else []
    printed = output(sys.executable, EXAMPLES / "locate_then_identify.py", *address, cwd=tmp_path)
    assert "Where: ((400.0, 470.0), (90.0, 110.0))" in printed
    assert "What: ferry" in printed
    assert '<p class="answer">ferry</p>' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A folder that holds nothing of the project but the Node.js examples and the protos."""
    root = tmp_path_factory.mktemp("node")
    shutil.copytree(ROOT / "protos", root / "protos")
    folder = shutil.copytree(
        EXAMPLES / "node", root / "examples/node", ignore=shutil.ignore_patterns("node_modules")
    )
    output(
        "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", "--no-update-notifier", cwd=folder
    )
    return folder


def test_a_node_client_plays_a_search(node, serve):
    result = json.loads(output("node", "client.js", serve("fusion").address, cwd=node))
    assert result["outcome"] == "OUTCOME_FOUND"
    assert np.allclose(result["best"], result["truth"], atol=10)


def test_a_node_sensor_scans_and_answers_and_may_start_late(node, serve):
    address = f"127.0.0.1:{free_port()}"
    server = serve(
        "fusion", "sensor", f"--sensor=radar=grpc://{address}", f"--detector=spotter=grpc://{address}"
    )
    radar = Player("radar", models.Symmetric(0.1))
    with connect(server.address) as client:
        asked = client.create_search(Scene([(0, 400), (0, 300)], tolerance=2), [radar])
        pixels = np.zeros((1500, 2000), np.uint16)  # More than gRPC takes in one message.
        scanned = client.create_search(Scene.read(pixels), [Player("spotter", max_questions=0)])
        wait_for(lambda: server.output.count("unreachable") >= 2)
        with subprocess.Popen(["node", "sensor.js", address], cwd=node) as sensor:
            try:
                wait_for(lambda: asked.outcome and scanned.brief().looks)
            finally:
                sensor.kill()
        assert asked.outcome == "found"
        assert np.allclose(asked.estimate.best, (123, 234), atol=2)
        assert scanned.estimate.box == ((30, 50), (30, 50))


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_installs_what_narrows_does_not(example):
    text = example.read_text()
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", text, re.MULTILINE))
    for name in imported - {*sys.stdlib_module_names, "narrows", "numpy", "PIL"}:
        assert f"pip install {name}" in text
