import asyncio
import csv
import json

import pytest
from click.testing import CliRunner

from narrows.cli.main import main
from narrows.store.urls import open_store
from narrows.study.storage import StudyStore
from tests.support.participants import ideal_move


async def take_part(url, participant):
    store = await open_store(url)
    studies = StudyStore(store)
    study = await studies.study("pilot")
    screen = (await studies.session(study, participant))[0].screen()
    while screen["stage"] != "finished":
        move = ideal_move(study.design.catalog, screen) | {"revision": screen["revision"]}
        screen = (await studies.play(study, participant, move)).screen()
    await store.close()


def test_a_study_from_start_to_figures(sqlite_url, tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["study", *map(str, arguments)], env={"NARROWS_STORE": sqlite_url})
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    assert "no store" in run("list", status=2)
    assert (
        len(run("generate", "pilot", "--games", 2, "--depths", "0,2,4", "--seed", 1, "--json")["one_shot"])
        == 3
    )
    assert "/sign-in?to=/study/pilot#" in run("invite", "pilot", "ana", "--json")["ana"]
    assert "nobody has played" in run("analyse", "pilot", status=2)
    for participant in ("=ana", "ben"):
        asyncio.run(take_part(sqlite_url, participant))
    assert run("list", "--json") == [{"name": "pilot", "participants": 2}]
    assert [(one["played"], one["games"]) for one in run("show", "pilot", "--json")] == [(5, 5), (5, 5)]

    found = run("analyse", "pilot", "--json")
    assert found["overall"]["information"]["rho"] == pytest.approx(1)
    assert found["overall"]["context_insensitive"]["rho"] < 1
    assert (found["choices"], found["accuracy"]["information"]) == (12, 1)
    assert "familiarity" in found["individual"]

    run("export", "pilot", tmp_path / "data")
    assert "there already" in run("export", "pilot", tmp_path / "data", status=2)
    assert run("analyse", tmp_path / "data", "--json") == found
    moves = list(csv.DictReader((tmp_path / "data/moves.csv").read_text().splitlines()))
    assert {move["participant"] for move in moves} == {"'=ana", "ben"}
    assert "thrifty" in run("analyse", tmp_path / "data", "--output", tmp_path / "out", "--policy", "thrifty")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "figure-2.png",
        "figure-3.png",
        "table-2.csv",
    ]

    run("delete", "pilot")
    assert run("list", "--json") == []
