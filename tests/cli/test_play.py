"""`narrows play`, answered through its pipes."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from narrows import Catalog, connect
from narrows.cli.main import main

WORDS = ("n", "pn", "u", "p", "y")
TABLE = "name,Does it fly?,Does it swim?,Is it big?\nduck,yes,yes,no\nwhale,no,yes,yes\nant,no,no,no\n"


def think_of(catalog, target, *arguments):
    """Play as the catalog's own row would, and return the result."""
    command = [sys.executable, "-m", "narrows", "play", "--json", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as game:
        line = ""
        while letter := game.stderr.read(1):
            line = "" if letter == "\n" else line + letter
            if guess := re.search(r"Is it (.*)\? \[y/n\] $", line):
                reply = "y" if guess[1] == target else "n"
            elif (asked := re.fullmatch(r"\d+\. (.*) ", line)) and asked[1] in catalog.questions:
                topic = catalog.topic(asked[1])
                share = catalog.columns[topic].levels[catalog.cells[catalog.row(target), topic], 1]
                reply = WORDS[int(np.rint(4 * share))]
            else:
                continue
            print(reply, file=game.stdin, flush=True)
        result = json.loads(game.stdout.read())
    assert game.returncode == 0
    return result


def test_the_built_in_catalog_is_the_default():
    catalog = Catalog.builtin()
    result = think_of(catalog, catalog.objects[17])
    assert (result["outcome"], result["estimate"]["best"]) == ("found", catalog.objects[17])


@pytest.mark.parametrize("served", [False, True])
def test_intel218(data, serve, served):
    path = data / "intel218/intel218.csv"
    catalog, where = Catalog.read(path), ["--server", serve("fusion").address] if served else []
    result = think_of(catalog, catalog.objects[400], path, *where)
    assert (result["outcome"], result["estimate"]["best"]) == ("found", catalog.objects[400])


def test_a_wrong_word_is_asked_again_and_undo_and_skip_work(tmp_path):
    (path := tmp_path / "animals.csv").write_text(TABLE)
    result = CliRunner().invoke(main, ["play", str(path), "--json"], input="blue\nY\nundo\nskip\n No \n")
    assert "'blue' is not an option" in result.stderr
    assert re.findall(r"^(\d)\. ", result.stderr, re.MULTILINE)[:5] == ["1", "1", "2", "1", "2"]
    assert (result.exit_code, json.loads(result.stdout)["answers"]) == (0, 1)


def test_a_stored_catalog_is_taught_what_it_missed(serve):
    server = serve("fusion")
    with connect(server.address) as client:
        client.put_catalog("animals", Catalog.read(TABLE.encode()))
        arguments = ["play", "animals", "--server", server.address, "--max-questions", "2"]
        result = CliRunner().invoke(main, arguments, input="y\nn\nn\nbat\ny\n")
        assert result.exit_code == 0, result.output
        assert "bat" in client.get_catalog("animals").objects


def test_help_and_everyday_words_are_understood():
    result = CliRunner().invoke(main, ["play", "--json"], input="help\n\nmaybe\ndon't know\nexit\nyes\n")
    assert "not an option" not in result.stderr and result.stderr.count("You can also type") == 3
    assert json.loads(result.stdout)["answers"] == 1
