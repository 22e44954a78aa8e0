import json

from click.testing import CliRunner

from narrows import Catalog, Player, connect
from narrows.cli.main import main

TABLE = "Animal;Is it big?;Weight;Colour\ncat;no;4.500;black\nrat;no;4.500;black\ncow;yes;600;\n"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["catalog", *map(str, arguments)])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def test_show_names_the_option_and_then_says_how_it_read(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    assert "cell C2" in run("show", tmp_path / "t.csv", status=2)
    found = run("show", tmp_path / "t.csv", "--decimal", ".", "--json")
    assert [(c["kind"], c["blank"]) for c in found["columns"]] == [
        ("yes/no", 0),
        ("number", 0),
        ("category", 1),
    ]
    assert found["indistinguishable"] == [["cat", "rat"]]
    assert "tells apart:\n  cat, rat" in run("show", tmp_path / "t.csv", "--kind", "weight=ignore")
    assert "not known" in run("show", tmp_path / "t.csv", "--kind", "Height=number", status=2)


def test_the_built_in_catalog_is_shown_and_exported(tmp_path):
    assert run("show", "--json")["indistinguishable"] == []
    run("export", "-o", tmp_path / "v.csv")
    assert Catalog.read(tmp_path / "v.csv") == Catalog.builtin()


def test_fit(tmp_path):
    (tmp_path / "t.csv").write_text("object,A\na,1\na,1\nb,0\nb,0\n")
    assert run("fit", tmp_path / "t.csv", "--json") == {"table": [[1, 0], [0, 1]], "options": ["no", "yes"]}


def test_a_servers_catalog_learns_and_keeps_its_versions(serve, tmp_path):
    address = str(serve().address)
    server = ("--server", address)
    (tmp_path / "t.csv").write_text("object,Big?,Flies?\nbat,no,\ncow,yes,no\n")
    assert run("create", "pets", tmp_path / "t.csv", *server, "--json")["version"] == 1
    with connect(address) as client:
        first, second = (client.create_search("pets", [Player("ana")], confidence=None) for _ in range(2))
        for search in (first, second):
            search.tell(search.question("ana", "Flies?"), "yes")
        first.confirm("bat")
        assert run("add", "crow", "--search", second.id, *server, "--json")["objects"] == 3
        assert second.space == Catalog.read(tmp_path / "t.csv")
    assert [(c["name"], c["version"], c["lessons"]) for c in run("list", *server, "--json")] == [
        ("pets", 3, 2)
    ]
    assert [c["blank"] for c in run("show", "pets", *server, "--json")["columns"]] == [1, 0]
    assert Catalog.read(run("export", "pets", *server).encode()).objects == ("bat", "cow", "crow")
    assert Catalog.read(run("export", "pets", "--version", 1, *server).encode()) == Catalog.read(
        tmp_path / "t.csv"
    )
    run("delete", "pets", *server)
    assert "not known" in run("delete", "pets", *server, status=2)
