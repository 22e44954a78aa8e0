"""Whatever writes a file refuses a missing folder in the same way."""

import pytest
from click.testing import CliRunner

import narrows
from narrows.cli.main import main
from tests.support import deployments
from tests.support.games import CATALOG


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with deployments.embedded(tmp_path_factory.mktemp("server")) as server:
        with narrows.connect(server.address) as client:
            client.create_search(CATALOG, [narrows.Player("ana")], id="one")
        yield server.address


@pytest.mark.parametrize(
    "words",
    [
        "search report one -o missing/one.html",
        "search export one -o missing/one.zip",
        "search export one -o missing/one.csv",
        "catalog export --output missing/one.csv",
        "demo --report missing/one.html",
        "experiment watch one -o missing/one.csv",
    ],
)
def test_from_the_shell(address, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, words.split(), env={"NARROWS_SERVER": address})
    assert result.exit_code == 2
    assert result.output.startswith("Error: --") and "make the folder 'missing'" in result.output


@pytest.mark.parametrize(("name", "remedy"), [("missing/file", "make the folder"), ("", "not a folder")])
def test_from_python(address, tmp_path, name, remedy):
    search = narrows.Search(CATALOG, [narrows.Player("ana")])
    with narrows.connect(address) as client:
        for write in (
            lambda path: narrows.report(search, path),
            lambda path: client.export_searches(["one"], path),
            narrows.Catalog.builtin().write,
        ):
            with pytest.raises(narrows.InvalidInput, match=f"^path: .*{remedy}"):
                write(tmp_path / name)
