"""`narrows serve` as an operator sees it: its exit status, its probes, its metrics and its log."""

import json
import subprocess
import sys

import pytest

from narrows import InvalidInput, Player, Scene, connect
from narrows.runtime.processes import ServeProcess
from tests.support.waiting import wait_for


def test_a_life_with_redis_coming_and_going(start_redis):
    redis = start_redis("--requirepass", "redis-secret")
    redis.kill()
    secrets = {
        "NARROWS_STORE": redis.url.replace("//", "//:redis-secret@"),
        "NARROWS_SUPERVISOR_TOKEN": "supervisor-secret",
    }
    server = ServeProcess("fusion", "--log-level", "debug", env=secrets)
    server.start(wait=False)
    try:
        wait_for(lambda: '"serving"' in server.output)
        assert [server.page(path)[0] for path in ("/livez", "/readyz", "/other")] == [200, 503, 404]
        assert "narrows_store_up 0.0" in server.page("/metrics")[1]
        redis.start()
        server.wait_until_ready()
        assert "narrows_ready 1.0" in server.page("/metrics")[1]
    finally:
        assert server.stop() == 0
    lines = [json.loads(line) for line in server.output.splitlines()]
    assert [line["level"] for line in lines[:1]] == ["warning"]
    assert lines[-1]["message"] == "draining"
    assert "secret" not in server.output


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--appendfsync", "everysec"], "`appendfsync always`"),
        (["--requirepass", "other"], "--store-password"),
    ],
)
def test_an_unsuitable_redis_is_bad_input(start_redis, options, remedy):
    command = [
        sys.executable,
        "-m",
        "narrows",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--store",
        start_redis(*options).url,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    assert remedy in result.stderr.splitlines()[-1]


def test_a_server_runs_only_the_code_that_its_operator_registered(serve, tmp_path, monkeypatch):
    (tmp_path / "site_models.py").write_text(
        "from narrows import models\nclass Listed(models.Symmetric): pass\n"
        "class Unlisted(models.Symmetric): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from site_models import Listed, Unlisted

    monkeypatch.chdir(tmp_path)
    server = serve("fusion", "--register", "site_models:Listed", env={"PYTHONSAFEPATH": "1"})
    scene = Scene([(0, 100)], tolerance=1)
    with connect(server.address) as client:
        assert client.create_search(scene, [Player("radar", Listed(0.1))]).ask("radar")
        with pytest.raises(InvalidInput, match="Unlisted"):
            client.create_search(scene, [Player("radar", Unlisted(0.1))])
