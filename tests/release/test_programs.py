"""The programs in the first release's manual still run, and their searches end as they did."""

import json
from pathlib import Path

import pytest

from tests.release import programs

RELEASE = Path(__file__).with_name("0.1.0")
ENDINGS = json.loads((RELEASE / "endings.json").read_text())
TOLERANCE = 10
"""That of every scene that these programs finish searching. Two right answers may be twice it apart."""


@pytest.mark.parametrize("name", ENDINGS)
def test_a_released_program_ends_as_it_did(name, serve, tmp_path, monkeypatch):
    source = (RELEASE / "programs" / f"{name}.txt").read_text()
    if "localhost:50051" in source:
        source = source.replace("localhost:50051", serve("fusion").address)
    monkeypatch.chdir(tmp_path)
    for now, then in zip(programs.endings(source), ENDINGS[name], strict=True):
        assert now.keys() == then.keys()
        for variable, ending in then.items():
            assert now[variable]["outcome"] == ending["outcome"], variable
            if ending["outcome"] == "found":
                assert now[variable]["best"] == pytest.approx(ending["best"], abs=2 * TOLERANCE), variable
