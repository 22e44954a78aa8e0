"""`narrows search` and `narrows player`, against a real server."""

import csv
import json

import grpc
import pytest
from click.testing import CliRunner

from narrows import Detections, Player, Scene, connect
from narrows.cli.main import main
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play


@pytest.fixture
def run(address):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), env={"NARROWS_SERVER": address})
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


def test_a_search_is_played_from_the_shell(run):
    create = [
        "search",
        "create",
        "--id",
        "line",
        "--bounds=-8:8",
        "--tolerance",
        "1",
        "--policy",
        "bisection",
    ]
    create += ["--player", "radar:symmetric,error=0.01,cost_seconds=2", "--label", "site=north", "--json"]
    assert [run(*create)["created"] for _ in range(2)] == [True, False]
    turn = run("search", "ask", "line", "radar", "--json")
    while question := turn["question"]:
        inside = any(low <= -3.3 < high for [(low, high)] in question["boxes"])
        turn = run("search", "tell", "line", question["id"], "yes" if inside else "no", "--json")
    shown = run("search", "show", "line", "--json")
    assert shown["outcome"] == "found" and shown["estimate"]["best"] == pytest.approx([-3.3], abs=1)
    assert shown["players"][0]["seconds"] == 2 * shown["answers"]
    assert "stopped found" in run("search", "watch", "line")
    assert "radar" in run("search", "show", "line")

    run("search", "retract", "line", "--question", 1)
    run("search", "reject", "line", "7")
    run("search", "reject", "line", "--absent")
    run("search", "reject", "line", "-7")
    assert run("search", "show", "line", "--json")["rejected"] == [[7], None, [-7]]
    run("search", "retract", "line", "--rejection", "7")
    run("search", "retract", "line", "--rejection")
    run("search", "confirm", "line", "2")
    run("search", "retract", "line", "--confirmation")
    run("search", "priority", "line", "-4")
    shown = run("search", "show", "line", "--json")
    assert (shown["rejected"], shown["confirmed"], shown["priority"]) == ([None], False, -4)
    run("search", "confirm", "line", "-3.3")
    (row,) = run("search", "list", "--label", "site=north", "--outcome", "found", "--json")
    assert (row["id"], row["best"], row["confirmed"]) == ("line", [-3.3], True)
    assert run("player", "show", "radar", "--json")["searches"] == 1
    assert "radar" in run("player", "list")
    run("player", "delete", "radar")
    assert "has no record" in run("player", "show", "radar", status=2)


def test_searches_are_exported_deleted_and_imported(run, address, tmp_path):
    labels = {"batch": "=1+1"}
    with connect(address) as client:
        play(client.create_search(CATALOG, [careful("ana")], id="what", labels=labels), "ana", OBJECT)
        play(client.create_search(SCENE, [careful("ana")], id="where", labels=labels), "ana", SPOT, 2)
    before = run("search", "list", "--label", "batch==1+1", "--json")
    for name in ("searches.zip", "results.csv"):
        run("search", "export", "--label", "batch==1+1", "-o", tmp_path / name)
    what, where = csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert (what["object"], what["outcome"], where["outcome"]) == (OBJECT, "found", "open")
    assert 0 < float(where["x"]) < 100 and not what["label:batch"].startswith("=")

    run("search", "delete", "what")
    assert "no search" in run("search", "delete", "what", status=2)
    imported = run("search", "import", tmp_path / "searches.zip", "--json")
    assert imported == {"imported": ["what"], "already_there": ["where"]}
    assert run("search", "list", "--label", "batch==1+1", "--json") == before
    assert "cannot be read" in run("search", "import", tmp_path / "results.csv", status=2)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--bounds", "5:1"], "inverted"),
        (["--bounds", "0:nan"], "NaN"),
        (["--bounds", "0-9"], "--bounds"),
        (["--catalog", "unheard-of"], "catalog"),
        (["--bounds", "0:1", "--player", "b:symmetric,eror=0.1"], "symmetric"),
        (["--bounds", "0:1", "--id", "a/b"], "search_id"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, named):
    assert named in run("search", "create", "--player", "a", *arguments, status=2)


def test_a_detector_that_has_sent_nothing_is_shown_as_awaited(run, address):
    run("search", "create", "--id", "waits", "--bounds=0:900,0:900", "--detector=a", "--detector=b")
    with connect(address) as client:
        client.get_search("waits").add_evidence(Detections([], player="a"))
    assert run("search", "show", "waits", "--json")["awaited"] == ["b"]
    shown = run("search", "show", "waits")
    assert "a scan by b" in shown and "\nOr " not in shown  # No place is a rival yet.


def test_a_token_counts_without_the_word_bearer(address):
    def list_with(header):
        with grpc.insecure_channel(address) as channel:
            call = channel.unary_unary("/narrows.v1.SearchService/ListSearches")
            return call(b"", metadata=[("authorization", header)])

    assert list_with("Bearer") is not None  # An empty variable, where no token is needed.
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        list_with("nrw_revoked")


def test_a_sheet_of_boxes_is_spelt_out(run, address):
    boxes = [((x, x + 10), (40, 50)) for x in range(0, 1000, 50)]
    with connect(address) as client:
        search = client.create_search(Scene([(0, 1000), (0, 100)], 5), [Player("ana", largest=20)])
        search.add_evidence(Detections(boxes, [0.1, 0.9] * 10))
    asked = run("search", "ask", search.id, "ana", "--json")["question"]["boxes"]
    _, *lines = run("search", "ask", search.id, "ana").splitlines()
    assert len(asked) > 3
    assert [[json.loads(side) for side in line.split("x")] for line in lines] == asked


def test_players_in_a_list_are_told_how_to_be_written(run):
    assert "repeat it for each" in run("search", "create", "--bounds=0:1", "--player=ana,ben", status=2)
