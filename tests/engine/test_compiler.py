"""Cached machine code is never stale, and having nowhere to keep it is no error."""

import json
import os
import subprocess
import sys

import pytest

FILES = {
    "settings": "SCALE = 1\n",
    "inner": "from narrows.engine.arrays import kernel\n\n@kernel\ndef step(x):\n    return x + 1\n",
    "outer": """\
from narrows.engine.arrays import kernel
from inner import step
from settings import SCALE

@kernel
def run(x):
    return step(x) * SCALE

print(run(1), sum(run.stats.cache_hits.values()))
""",
}


def run(folder, program="import narrows.engine.compiler as c; c.always_compile(); import outer", **env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(
        command, cwd=folder, env=inherited | env, capture_output=True, text=True, check=True
    )


def install(folder):
    for name, source in FILES.items():
        (folder / f"{name}.py").write_text(source)


@pytest.mark.slow
def test_an_upgrade_of_another_file_reaches_a_cached_kernel(tmp_path):
    install(tmp_path)
    assert run(tmp_path).stdout == "2 0\n"
    assert run(tmp_path).stdout == "2 1\n"
    (tmp_path / "inner.py").write_text(FILES["inner"].replace("x + 1", "x + 2"))
    assert run(tmp_path).stdout == "3 0\n"
    (tmp_path / "settings.py").write_text("SCALE = 10\n")
    assert run(tmp_path).stdout == "30 0\n"


def test_kernels_run_with_nowhere_to_write(tmp_path):
    install(tmp_path)
    # A file stands where each folder would be made, which stops root too.
    (blocked := tmp_path / "__pycache__").touch()
    result = run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert result.stdout == "2 0\n" and result.stderr.count("NUMBA_CACHE_DIR") == 1


def test_small_work_runs_without_compiling_and_large_work_compiles(tmp_path):
    install(tmp_path)
    program = "from outer import run; import numpy; print(run.signatures); run(numpy.ones(10**6)); "
    program += "print(len(run.signatures))"
    assert run(tmp_path, program).stdout.splitlines() == ["2 0", "[]", "1"]


SEARCHES = """
import json
import numpy as np
from narrows import *
from narrows.engine import compiler

compiler._seconds_to_interpret = SECONDS
random, numbers = np.random.default_rng(0), []
scene = Scene([(0, 100), (0, 80)], 2, random.random((10, 8)))
corners = random.uniform(0, 70, (6, 2))
looks = [Detections.from_corners(np.c_[corners, corners + 5]), Click((31, 17))]
looks.append(ScoreMap(random.random((20, 16))))
team = [Player("ana"), Player("ben", largest=30), Player("eye", models.Human(2, 0.4, 0.3, length=50))]
for space, evidence, players in [(scene, looks, team), (Catalog.builtin(), [], team[:2])]:
    search = Search(space, players, confidence=None)
    for look in evidence:
        search.add_evidence(look)
    for turn, player in enumerate(players[:2] * 2 + players[2:]):
        about = np.sort(random.uniform(0, 80, (2, 2))) if evidence else turn
        search.tell(search.question(player, about), search.question(player, about).options[-(turn % 2)])
    numbers += [search.rank("ana")[0][1], search.estimate.probability, search.estimate.entropy_bits]
print(json.dumps(numbers))
"""


@pytest.mark.slow
def test_kernels_give_the_same_in_python_as_in_machine_code(tmp_path):
    in_python = run(
        tmp_path, SEARCHES.replace("SECONDS", "1e9"), NUMBA_CACHE_DIR=str(tmp_path), PYTHONWARNINGS="error"
    )
    in_machine_code = run(tmp_path, SEARCHES.replace("SECONDS", "0"))
    assert json.loads(in_python.stdout) == pytest.approx(json.loads(in_machine_code.stdout), rel=1e-4)
    assert not list(tmp_path.rglob("partition.*.nbi"))
