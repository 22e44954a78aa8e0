"""A sensor needs its own token and nothing more."""

import json

import pytest

from narrows import Forbidden, Player, Scene, connect, models
from tests.support.waiting import wait_for

SUPERVISOR, TOKEN = "the-supervisors-own-token", "the-radars-very-own-token"
SOURCE = """\
import json, os, pathlib

pathlib.Path(__file__).with_name("environment.json").write_text(json.dumps(dict(os.environ)))


def answer(question, view):
    return question.contains((31,))
"""


@pytest.fixture
def radar(tmp_path):
    (tmp_path / "radar.py").write_text(SOURCE)
    return f"--sensor=radar={tmp_path}/radar.py:answer"


def test_a_function_inherits_none_of_the_servers_secrets(serve, radar, tmp_path):
    secrets = {"NARROWS_STORE_PASSWORD": "the-stores-password", "NARROWS_SUPERVISOR_TOKEN": SUPERVISOR}
    serve("fusion", "sensor", radar, env=secrets | {"RAY_AUTH_TOKEN": "rays", "RADAR_GAIN": "7"})
    environment = json.loads((tmp_path / "environment.json").read_text())
    assert not {*secrets.values(), "rays"} & set(environment.values())
    assert environment["RADAR_GAIN"] == "7"


def test_an_adapter_with_a_token_opens_no_store_and_answers_only_for_its_player(serve, radar, tmp_path):
    tokens = {
        "NARROWS_SUPERVISOR_TOKEN": SUPERVISOR,
        "NARROWS_SERVICE_TOKENS": json.dumps({TOKEN: ["radar"]}),
    }
    fusion, unused = serve("fusion", env=tokens), tmp_path / "unused.sqlite"
    serve("sensor", radar, f"--server={fusion.address}", f"--store=sqlite:///{unused}", f"--token={TOKEN}")
    players = [Player("radar", models.Symmetric(0.1)), Player("ana")]
    with connect(fusion.address, token=SUPERVISOR) as client, connect(fusion.address, token=TOKEN) as own:
        search = client.create_search(Scene([(0, 100)], tolerance=2), players)
        assert wait_for(lambda: search.outcome) == "found"
        with pytest.raises(Forbidden):
            own.get_search(search.id).ask("ana")
        with pytest.raises(Forbidden):
            own.delete_search(search.id)
    assert not unused.exists()
