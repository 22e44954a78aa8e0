"""Stores and archives that the first release wrote still open, and say what that release said of them.

An old log keeps every event and its outcome. Stated models give the same numbers as before. A default
player's answers are weighed by the present model, so only the conclusions of those searches are compared.
"""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import redis

from narrows import Forbidden, Player, Scene, Search, connect
from narrows.runtime.processes import PrivateRedis, ServeProcess
from tests.release import reports

RELEASE = Path(__file__).with_name("0.1.0")
REPORTED = json.loads((RELEASE / "reported.json").read_text())
STATED = sorted(name for name in REPORTED["facts"] if name.startswith("stated"))
DEFAULT = sorted(REPORTED["facts"].keys() - STATED)
SPOT, TOLERANCE = (123, 61), 4


@contextmanager
def old_store(kind, folder):
    """The URL of a copy of the release's store. For an archive, it is an empty store."""
    if kind == "redis":
        shutil.copy(RELEASE / "dump.rdb", folder)
        # Redis ignores a dump if it starts with the append-only file turned on.
        with PrivateRedis(folder, "--appendonly", "no") as server:
            with redis.Redis("127.0.0.1", server.port) as client:
                client.config_set("appendonly", "yes")
            yield server.url
    else:
        if kind == "sqlite":
            shutil.copy(RELEASE / "sqlite.db", folder / "narrows.sqlite")
        yield f"sqlite:///{folder}/narrows.sqlite"


@pytest.fixture(scope="module", params=["sqlite", "redis", "archive"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def url(kind, tmp_path_factory):
    with old_store(kind, tmp_path_factory.mktemp(kind)) as url:
        yield url


@pytest.fixture(scope="module")
def server(url):
    with ServeProcess("fusion", "--store", url) as server:
        yield server


@pytest.fixture(scope="module")
def client(kind, server):
    with connect(server.address) as client:
        if kind == "archive":
            assert client.import_searches(RELEASE / "searches.zip") == dict.fromkeys(REPORTED["facts"], True)
        yield client


whole_stores = pytest.mark.parametrize("kind", ["sqlite", "redis"], indirect=True)


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        if isinstance(value, str | None):
            assert found[name] == value, name
        else:
            np.testing.assert_allclose(found[name], value, rtol=1e-5, atol=1e-7, err_msg=name)


def test_the_fixtures_hold_every_kind_of_event():
    assert len({event for facts in REPORTED["facts"].values() for event in facts["events"].split()}) == 11


def test_every_search_keeps_its_events_outcome_and_images(client):
    for name, facts in REPORTED["facts"].items():
        assert reports.facts(client, client.get_search(name)) == facts, name


def test_searches_are_listed_and_filtered(client):
    def listed(**filters):
        return {summary.search_id for summary in client.list_searches(**filters)}

    facts = REPORTED["facts"]
    assert listed() == facts.keys()
    for outcome in ("found", "absent", "budget", None):
        assert listed(outcome=outcome or "open") == {
            name for name in facts if facts[name]["outcome"] == outcome
        }
    assert listed(labels={"site": "north"}) == {"default-rejection"}
    assert listed(parent="default-image") == {"default-identified"}


@pytest.mark.parametrize("name", STATED)
def test_stated_models_give_the_same_numbers(client, name):
    now, then = reports.numbers(client.get_search(name)), REPORTED["numbers"][name]
    if then["probability"] < 0.1:  # The belief is flat, so many points are equally good.
        now |= {"best": then["best"], "probability": then["probability"]}
    assert_close(now, then)


@pytest.mark.parametrize("name", DEFAULT)
def test_default_players_reach_the_same_conclusion(client, name):
    now, then = reports.numbers(client.get_search(name)), REPORTED["numbers"][name]
    assert sum(now["belief"]) + now["absent"] == pytest.approx(1, abs=1e-4)
    if REPORTED["facts"][name]["outcome"] == "absent":
        assert now["absent"] > 0.5
    elif isinstance(then["best"], str):
        assert now["best"] == then["best"]
    else:
        assert now["best"] == pytest.approx(then["best"], abs=TOLERANCE) and now["probability"] > 0.5


@whole_stores
def test_records_and_learned_catalogs_are_kept(client):
    assert_close(reports.records(client), REPORTED["records"])
    catalogs = reports.catalogs(client)
    assert catalogs.keys() == REPORTED["catalogs"].keys()
    for name, then in REPORTED["catalogs"].items():
        for part, value in then.items():
            if isinstance(value, dict):
                assert_close(catalogs[name][part], value)
            else:
                assert catalogs[name][part] == value


@whole_stores
def test_a_study_and_a_token_are_kept(kind, url, server):
    assert reports.study(url) == REPORTED["study"]
    with connect(server.address, token=REPORTED["tokens"][kind]) as ana:
        assert ana.get_player("ana").searches == REPORTED["records"]["ana"][0]
        with pytest.raises(Forbidden):
            ana.get_player("ben")


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_work_goes_on_where_the_release_left_it(store, tmp_path):
    with (
        old_store(store, tmp_path) as url,
        ServeProcess("fusion", "--store", url) as server,
        connect(server.address) as client,
    ):
        search = client.get_search("stated-retractions")
        assert search.pending == [search.ask("radar")]
        while question := search.ask("radar"):
            search.tell(question, question.contains(SPOT))
        assert search.outcome == "found" and search.estimate.best == pytest.approx(SPOT, abs=TOLERANCE)

        # Taking back an old confirmation takes back what it added to a record and taught a catalog.
        client.get_search("stated-lesson").reject("canary")
        assert "cy" not in reports.records(client) or not any(reports.records(client)["cy"])
        assert reports.catalogs(client)["pets"]["lessons"] == REPORTED["catalogs"]["pets"]["lessons"] - 1

        # An image that two searches share outlives either of them.
        client.delete_search("stated-detections")
        server.stop()
        server.start()
        assert reports.facts(client, client.get_search("default-image")) == REPORTED["facts"]["default-image"]
        assert Search.replay(search.log).outcome == "found"

        (ana,) = client.create_search(Scene([(0, 1)]), [Player("ana")]).players
        assert reports.counts(ana.record) == pytest.approx(REPORTED["records"]["ana"][1:])
