import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from narrows import Conflict, Detections, InvalidInput, Scene, ScoreMap, Search, connect
from narrows.client import blocking, imagery
from narrows.engine.any_search import AnySearch
from narrows.engine.errors import Unavailable
from narrows.engine.image import Image
from narrows.formats.findings import Finding
from narrows.runtime.processes import free_port
from narrows.wire import pb
from tests.support import deployments
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with deployments.embedded(tmp_path_factory.mktemp("server")) as process:
        yield process


@pytest.fixture
def client(server):
    with connect(server.address) as client:
        yield client


def calls(server):
    lines = server.page("/metrics")[1].splitlines()
    return sum(
        float(line.split()[-1]) for line in lines if line.startswith("narrows_grpc_call_seconds_count")
    )


def test_an_answer_takes_one_call(server, client, monkeypatch):
    monkeypatch.setattr("narrows.client.search._FRESH_SECONDS", 600)
    search = client.create_search(SCENE, [careful("ana")], policy="bisection")
    before = calls(server)
    assert len(play(search, "ana", SPOT)) + 1 == calls(server) - before


def test_a_client_loads_no_compiler(server):
    program = f"""
import sys
from narrows import Catalog, Player, Scene, connect
for space in (Scene([(0, 1)]), Catalog.builtin()):
    search = connect({server.address!r}).create_search(space, [Player("ana")])
    search.tell(search.ask("ana"), "yes")
    assert search.estimate and search.settings and search.answers
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_threads_share_a_client(client):
    def find(target):
        play(search := client.create_search(CATALOG, [careful("ana")], policy="information"), "ana", target)
        return search.estimate.best

    with ThreadPoolExecutor(4) as pool:
        assert tuple(pool.map(find, CATALOG.objects)) == CATALOG.objects


def test_a_wrong_address_is_named():
    address = f"127.0.0.1:{free_port()}"
    with connect(address, retry_seconds=0.1) as client, pytest.raises(Unavailable, match=address):
        client.get_search("any")


def test_a_search_moves_to_another_store_with_its_blobs(client, serve, redis_url, tmp_path):
    random = np.random.default_rng(0)
    image = Image.of(random.bytes(3 << 20), 100, 100)
    scene = Scene(SCENE.bounds, 2, random.random((100, 100)), image)
    where = client.create_search(scene, [careful("ana")], policy="bisection")
    where.add_evidence(ScoreMap(random.random((1500, 1500)), look="larger than a message"))
    what = client.create_search(CATALOG, [careful("ana")], policy="information", parent=where.id)
    play(where, "ana", SPOT, 3)
    play(what, "ana", OBJECT, 3)
    client.export_searches([where.id, what.id], path := tmp_path / "moved.zip")
    with connect(serve("fusion", "--store", redis_url).address) as other:
        assert other.import_searches(path) == {where.id: True, what.id: True}
        assert other.get_blob(image.digest) == image.data
        assert len(other.next_questions("ana", limit=9)) == 2
        for search, target in ((where, SPOT), (what, OBJECT)):
            moved = other.get_search(search.id)
            assert moved.log == search.log
            assert moved.estimate.probability == pytest.approx(search.estimate.probability)
            play(moved, "ana", target)
            assert moved.outcome == "found"
        assert other.import_searches(path) == {where.id: False, what.id: False}
        other.delete_search(what.id)
        other.create_search(SCENE, [careful("ana")], id=what.id)
        with pytest.raises(Conflict, match="another log"):
            other.import_searches(path)


@pytest.mark.parametrize(
    ("named", "damage"),
    [
        ("format", lambda log: setattr(log.entries[0], "format", 3)),
        ("created", lambda log: log.entries.pop(0)),
        ("question", lambda log: log.entries.pop(1)),
        ("question", lambda log: setattr(log.entries[1].events[0].asked.question, "column", 10**6)),
        ("answer", lambda log: setattr(log.entries[2].events[0].answered, "value", "maybe")),
        ("estimate", lambda log: setattr(log.entries[-1].events[-1].estimate, "absent", float("nan"))),
        ("rejection", lambda log: log.entries[-1].events.add(retracted={"rejection": 0})),
        ("status", lambda log: log.entries[-1].events.pop()),
    ],
)
def test_a_damaged_log_is_refused(client, named, damage):
    search = client.create_search(CATALOG, [careful("ana")], policy="information")
    play(search, "ana", OBJECT)
    log = pb.Log(entries=[entry for _, entry in search.watch(follow=False)])
    damage(log)
    with pytest.raises(InvalidInput, match=named):
        client.call(pb.ImportSearchRequest(search_id="damaged", log=client.put_blob(log.SerializeToString())))
    assert not client.delete_search("damaged")


def test_a_failed_export_keeps_the_old_file(client, tmp_path):
    (path := tmp_path / "kept.zip").write_text("precious")
    with pytest.raises(InvalidInput, match="search_id"):
        client.export_searches(["no-such-search"], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_the_protocol_has_all_that_a_local_search_offers_its_users():
    """mypy checks both kinds of search against the protocol, and `tests/contract` plays them."""
    for_services = {"start", "replay", "apply", "review", "needs_question", "waits_for_round"}
    for_services |= {"choose", "accept", "expire", "belief", "fork", "drafted"}
    assert {name for name in dir(Search) if not name.startswith("_")} - for_services <= set(dir(AnySearch))


def test_a_finding_is_the_same_from_a_server(client):
    scene = Scene(SCENE.bounds, 2, np.random.default_rng(0).random((100, 100)))
    options = {"policy": "bisection", "seed": 1, "priority": 3, "labels": {"site": "north"}}
    search, local = (make(scene, [careful("ana")], **options) for make in (client.create_search, Search))
    for either in (search, local):
        either.add_evidence(ScoreMap(np.eye(100), look="map", player="net"))
        either.add_evidence(Detections([[(28, 34), (74, 80)]], [0.9]))
        either.retract(play(either, "ana", SPOT, 2)[0])
        either.reject((5, 5))
        either.confirm(absent=True, name="a buoy")
    remote = blocking.run(search, lambda core: imagery.finding(core, search.id, detailed=True))
    for name, value in vars(Finding.of(local, detailed=True)).items():
        if name not in ("id", "scene"):
            np.testing.assert_equal(getattr(remote, name), value, name)
