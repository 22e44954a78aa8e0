"""`narrows hgr`, `joint` and `simulate`, and what they refuse."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from narrows.cli.main import main
from narrows.experiments import Workers

EXAMPLES = Path(__file__).parents[2] / "examples" / "experiments"
GOOD = """
trials = 3
[space]
bounds = [[0, 1]]
tolerance = 0.1
[[player]]
name = "radar"
model = { name = "symmetric", error = 0.1 }
follows = { repeats = 0 }
[search]
policy = "bisection"
confidence = 0.9
"""


@pytest.fixture
def narrows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(Workers, "results", lambda *_: pytest.fail("work began"))


def test_hgr_prints_json_and_sweeps(narrows):
    result = narrows("hgr", "--kappa", 1.5, 2, "--kappa", "3,4", "--rounds=3", "--trials=50", "--json")
    rows = json.loads(result.stdout)["rounds"]
    assert [(row["kappa"], row["round"]) for row in rows] == [
        (k, n) for k in (1.5, 2, 3, 4) for n in (1, 2, 3)
    ]
    gains = {"measured_gain", "measured_gain_low", "measured_gain_high", "bound_ratio"}
    assert rows[0].keys() >= {"mse_machine", "mse_with_human", *gains}


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("hgr --rounds 10 --trials 50 --kappa 1.5,2", "1.01560"),
        ("joint --players 10 --errors 0.11", "optimal        10       5.000"),
        ("joint --dimensions 3 --trials 4", "sequential"),
        (f"joint {EXAMPLES}/designs.toml", "crossed halves"),
        ("joint --catalog builtin --errors 0.1", "greedy"),
        *(
            (
                f"simulate {file} --trials 2 --workers 0",
                "Reached" if "[survey]" in file.read_text() else "Right",
            )
            for file in sorted(EXAMPLES.glob("*.toml"))
            if "`narrows joint`" not in file.read_text()
        ),
    ],
)
def test_commands_print_write_and_draw(narrows, words, shown):
    drawn = "simulate" not in words or "baselines" in words
    result = narrows(*words.split(), "-o", "out.csv", *(["--plot", "out.svg"] if drawn else []))
    assert shown in result.stdout, result.output
    assert len(Path("out.csv").read_text().splitlines()) > 1
    assert not drawn or "<svg" in Path("out.svg").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(narrows, encoding):
    Path("plain.toml").write_text(GOOD)
    Path("saved.toml").write_text(GOOD, encoding, newline="\r\n")
    assert narrows("simulate", "saved.toml").stdout == narrows("simulate", "plain.toml").stdout != ""


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("trials", "trails", "'trails' is not a key here; did you mean 'trials'?"),
        ("trials = 3", "trials = 0", "trials:"),
        ("trials = 3", "trials = ", "line 2"),
        ("trials = 3", "by_trial = true", "--output"),
        ("tolerance", "tolerence", "'tolerence'"),
        ("tolerance = 0.1", "tolerance = [0.1, -1]", "space.tolerance:"),
        ("tolerance = 0.1", "tolerance = []", "space.tolerance:"),
        ("tolerance = 0.1", "prior = 'none.npy'", "space.prior:"),
        ("tolerance = 0.1", "prior = 'sweep.toml'", "space.prior:"),
        ("tolerance = 0.1", "scan = { cells = [2, 2], separation = 1 }", "space.scan.cells:"),
        ("bounds = [[0, 1]]", "catalog = 'builtin'", "'tolerance'"),
        ("bounds = [[0, 1]]\ntolerance = 0.1", "catalog = 'none.csv'", "space.catalog:"),
        ("bounds = [[0, 1]]\ntolerance = 0.1", "catalog = 'builtin'", "search.policy:"),
        ("[[player]]", "[[players]]", "did you mean 'player'?"),
        ('name = "radar"', "", "player.name:"),
        ('name = "radar"', 'name = "radar"\ncost = 1', "'cost'"),
        ('name = "radar"', 'name = "radar"\nfresh = "no"', "radar.fresh:"),
        ('name = "radar"', 'name = "radar"\ncount = 0', "player:"),
        ("symmetric", "symetric", "radar.model: 'symetric'"),
        ("error = 0.1", "eror = 0.1", "eror"),
        ("error = 0.1", "error = [0.1, 0.7]", "error: 0.7"),
        ("error = 0.1", "error = nan", "error: nan"),
        ("repeats = 0", "repeat = 0", "'repeat'"),
        ("repeats = 0", "repeats = 2", "radar.follows.repeats:"),
        ('"bisection"', '"bisect"', "search.policy: 'bisect'"),
        ('"bisection"', '"nowhere:Policy"', "'nowhere:Policy'"),
        ('"bisection"', '{ name = "majority", votes = 4 }', "votes:"),
        ("confidence = 0.9", "confidence = 95", "search.confidence:"),
        ("confidence = 0.9", "confidence = 2027-01-01", "confidence:"),
        ("confidence = 0.9", f"max_questions = {[*range(99)]}\nabsent = {[0] * 99}", "arms:"),
    ],
)
def test_a_bad_file_is_refused_by_name_before_any_work(narrows, no_work, old, new, named):
    Path("sweep.toml").write_text(GOOD.replace(old, new))
    result = narrows("simulate", "sweep.toml")
    assert (result.exit_code, named in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("hgr --machine-error 0.5", "machine_error:"),
        ("hgr --kappa 2,1", "kappa:"),
        ("hgr --kappa two", "--kappa"),
        ("hgr --true-delta0 0.6", "true_delta0:"),
        ("hgr --true-mu 0.1 --estimator weighted", "estimator:"),
        ("hgr --rounds 0", "rounds:"),
        ("hgr --seed -1", "seed:"),
        ("hgr --workers -1", "workers:"),
        ("hgr --ray somewhere", "ray:"),
        ("hgr -o out.xlsx", "--output:"),
        ("hgr --plot no/such/folder.png", "--plot:"),
        ("joint --errors " + ",".join(["0.1"] * 11), "players:"),
        ("joint --errors 0,0 --trials 5 --rounds 500", "rounds:"),
        ("joint --catalog builtin --size 4", "size:"),
        ("joint --size 3", "'size'"),
    ],
)
def test_a_bad_option_is_refused_by_name_before_any_work(narrows, no_work, words, named):
    result = narrows(*words.split())
    assert (result.exit_code, named in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("module", "words", "extra"),
    [
        ("ray", "--workers 2", "ray"),
        ("pyarrow", "-o out.parquet", "parquet"),
        ("matplotlib", "--plot", "plot"),
    ],
)
def test_a_missing_extra_is_named(narrows, no_work, monkeypatch, module, words, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'narrows[{extra}]'" in narrows("hgr", *words.split()).stderr


def test_a_long_run_needs_no_ray(narrows, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr("narrows.experiments.workers._WORTH_RAY_SECONDS", 0)
    result = narrows("hgr", "--rounds=3", "--trials=50", "--json")
    assert len(json.loads(result.stdout)["rounds"]) == 3
    assert "one core" in result.stderr


def test_workers_that_were_typed_override_the_servers_variable(narrows, monkeypatch):
    Path("sweep.toml").write_text(GOOD)
    monkeypatch.setenv("NARROWS_SERVER", "no address")
    assert narrows("simulate", "sweep.toml", "--workers=0").exit_code == 0
    both = narrows("simulate", "sweep.toml", "--workers=0", "--server=no address")
    assert both.exit_code == 2 and "leave one out" in both.stderr
