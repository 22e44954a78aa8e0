"""Grids of simulated searches, and their files."""

import csv
import json

import numpy as np
import pytest
from pyarrow import parquet

from narrows import Catalog, Player, Scene, models, policies
from narrows.experiments import Results, library, simulate

LINE = {"bounds": [[0, 256]], "tolerance": 0.5}
SENSOR = {"name": "sensor", "model": {"name": "symmetric", "error": 0.1}}
PAPER = {"policy": "bisection", "absent": 0}


def run(**settings):
    return simulate(workers=0, **{"space": LINE, "player": SENSOR, "search": PAPER, "trials": 60, **settings})


def labels(**settings):
    given = {"space": LINE, "player": SENSOR, **settings}
    return library.prepare("simulate", None, {k: v for k, v in given.items() if v}).experiment.labels


def test_lists_sweep_and_lists_by_nature_do_not():
    assert labels(space={"bounds": [[0, 1], [0, 2]], "tolerance": {"value": [0.1, 0.2]}}) == {}
    assert labels(space={"bounds": {"sweep": [[[0, 1]], [[0, 2]]]}}) == {
        "space.bounds": ["[[0, 1]]", "[[0, 2]]"]
    }
    search = {"policy": ["random", {"name": "majority", "votes": [1, 3]}], "confidence": [0.9, False]}
    assert labels(search=search) == {
        "policy": ["random"] * 2 + ["majority"] * 4,
        "confidence": ["0.9", "false"] * 3,
        "policy.votes": [None, None, 1, 1, 3, 3],
    }
    teams = [{"name": "alone", "player": [SENSOR]}, {"player": [SENSOR, {"name": "ana", "count": [1, 2]}]}]
    assert labels(player=None, team=teams) == {"team": ["alone", "#2", "#2"], "ana.count": [None, 1, 2]}


def test_what_players_follow_is_apart_from_what_is_assumed():
    follows = {"model": {"name": "symmetric", "error": [0.1, 0.2, 0.3]}}
    rows = run(player=SENSOR | {"follows": follows}, trials=80)["arms"]
    right = [row["right_when_declared"] for row in rows]
    assert right[0] > 0.9 > right[1] > 0.5 > right[2]
    assert all(row["probability"] > 0.95 for row in rows)


def test_a_missing_target():
    space = LINE | {"missing": 1}
    never, allowed = run(space=space, search=PAPER | {"absent": [0, 0.3], "max_questions": 150})["arms"]
    assert (never["right"], never["error"]) == (0, None)
    assert allowed["right"] == allowed["ended_absent"] > 0.85


def test_answers_can_come_from_another_table():
    values = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    catalog = Catalog.from_values(list("abcd"), list("xyz"), values)
    truth = Catalog.from_values(list("bacz"), list("zyx"), values[:, ::-1])
    player = {"name": "ana", "model": models.Symmetric(0.001)}
    results = run(
        space={"catalog": catalog, "truth": truth}, player=player, search={"absent": 0}, by_trial=True
    )
    assert results["arms"][0]["right"] == pytest.approx(0.25, abs=0.15)
    assert np.mean([row["present"] for row in results["trials"]]) == pytest.approx(0.75, abs=0.15)


def test_arms_share_their_luck():
    results = run(search=PAPER | {"confidence": [0.95, 0.95, 0.99]})
    same, surer = results["differences"]
    assert same["questions_difference_low"] == same["questions_difference_high"] == 0
    first = results["arms"][0]
    paired = surer["questions_difference_high"] - surer["questions_difference_low"]
    assert surer["questions_difference_low"] > 0
    assert paired < first["questions_high"] - first["questions_low"]


def test_the_summary_is_that_of_the_trials():
    results = run(search=PAPER | {"max_questions": [8, 100]}, by_trial=True, trials=101)
    for arm in results["arms"]:
        trials = [row for row in results["trials"] if row["arm"] == arm["arm"]]
        assert [row["trial"] for row in trials] == list(range(101))
        for name in ("right", "questions", "seconds", "error", "probability"):
            assert arm[name] == pytest.approx(np.mean([row[name] for row in trials]))
        assert arm["questions_median"] == np.median([row["questions"] for row in trials])
        assert arm["error_p90"] == pytest.approx(sorted(row["error"] for row in trials)[90], rel=0.006)
        assert arm["ended_budget"] == np.mean([row["outcome"] == "budget" for row in trials])
        bands = [row for row in results["calibration"] if row["arm"] == arm["arm"]]
        assert sum(band["trials"] * band["right"] for band in bands) == pytest.approx(101 * arm["right"])


def test_the_seed_decides():
    assert run(seed=1) == run(seed=1)
    assert run(seed=1).tables != run(seed=2).tables


def test_python_objects_are_settings_and_the_recorded_ones_run_again():
    scene = Scene([(0, 4), (0, 4)], (0.5, 1))
    player = Player("ana", models.Matrix(((0.9, 0.2), (0.1, 0.8))), coverage=[(0, 4), (0, 4)])
    results = run(space=scene, player=[player], search={"policy": [policies.Majority(1), "random"]}, trials=5)
    assert len(results["arms"]) == 2
    assert simulate(workers=0, **Results.from_json(results.to_json()).settings) == results


def test_a_prior_and_a_scan_save_questions():
    square = {"bounds": [[0, 8], [0, 8]], "tolerance": 0.5}
    spaces = [square, square | {"prior": np.eye(8)}, square | {"scan": {"cells": [8, 8], "separation": 3}}]
    flat, *others = run(space=spaces, search={"policy": "review_by_rank", "absent": 0}, trials=12)["arms"]
    assert all(arm["questions"] < flat["questions"] / 2 for arm in others)


def test_files_hold_the_tables_and_how_they_were_made(tmp_path):
    results = run(space=[LINE | {"name": "=1+1"}, LINE | {"name": "é"}], by_trial=True, trials=5, seed=7)
    for suffix in ("parquet", "csv", "json"):
        results.write(tmp_path / f"out.{suffix}")
    for name in results.names:
        table = parquet.read_table(tmp_path / f"out.{name}.parquet".replace(".arms", ""))
        assert table.to_pylist() == results[name]
        assert json.loads(table.schema.metadata[b"narrows"]) == results.about
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["space"] for row in rows] == ["'=1+1", "é"]
    assert float(rows[1]["questions"]) == results["arms"][1]["questions"]
    assert json.loads((tmp_path / "out.settings.json").read_text())["seed"] == 7
    assert Results.from_json((tmp_path / "out.json").read_text()) == results


def test_intel218_after_10_20_and_40_questions(data):
    search = {
        "policy": ["information", "random"],
        "max_questions": [10, 20, 40],
        "confidence": False,
        "absent": 0,
    }
    space, player = {"catalog": data / "intel218" / "intel218.csv"}, {"name": "ana", "model": "cohen_lake"}
    rows = run(space=space, player=player, search=search, trials=150)["arms"]
    for row, wanted in zip(rows, [0.21, 0.64, 0.94, 0.07, 0.22, 0.55], strict=True):
        assert row["right_low"] - 0.03 < wanted < row["right_high"] + 0.03
