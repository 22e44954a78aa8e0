"""Experiments as gRPC jobs, on real servers."""

import csv
import io
import json
import os
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner
from pyarrow import parquet

from narrows import Conflict, InvalidInput, NotFound, Player, Scene, connect, models
from narrows.cli.main import main
from narrows.engine.errors import Forbidden, Unauthenticated
from narrows.experiments import Results, simulate
from narrows.runtime.processes import free_port
from narrows.wire.v1 import experiments_pb2 as pb
from tests.support.waiting import wait_for

TABLE = "name,Flies?,Swims?\nduck,yes,yes\nowl,yes,no\ncod,no,yes\ncat,no,no\n"
SWEEP = """
trials = 40
by_trial = true
space.catalog = "animals.csv"
player = { name = "ana", model = { name = "symmetric", error = [0.01, 0.1] } }
search = { policy = "information", absent = 0 }
"""
HELD = """
import os, time
from narrows import policies

class Held(policies.Information):
    '''While a file is there, it is too slow for a job to end.'''

    def choose(self, turn):
        time.sleep(0.1 * os.path.exists({hold!r}))
        return super().choose(turn)
"""
POLICY = """
from narrows import policies

class First(policies.Policy):
    def rank(self, turn):
        return [(topic, 1.0) for topic in range(len(turn.belief.space.questions))]
"""


def ended(client, job):
    return list(client.watch_experiment(job.id))[-1]


def under_way(client, job, past=0):
    return next(now for now in client.watch_experiment(job.id) if now.chunks_done > past)


def test_a_job_on_ray_gives_the_results_of_a_local_run(serve, tmp_path):
    (tmp_path / "animals.csv").write_text(TABLE)
    (tmp_path / "sweep.toml").write_text(SWEEP)
    expected, server = simulate(tmp_path / "sweep.toml", workers=0), serve("experiments", "--workers", 1)
    with connect(server.address) as client:
        job = client.submit_experiment("simulate", SWEEP, {"animals.csv": TABLE.encode()}, id="animals")
        last = ended(client, job)
        assert (last.state, last.error, last.chunks_done) == (pb.EXPERIMENT_STATE_FINISHED, "", job.chunks)
        assert Results.from_json(client.experiment_results("animals")) == expected
        trials = client.experiment_results("animals", "parquet", "trials")
        assert parquet.read_table(io.BytesIO(trials)).to_pylist() == expected["trials"]
        assert (
            client.submit_experiment("simulate", SWEEP, {"animals.csv": TABLE.encode()}, id="animals") == last
        )
        with pytest.raises(Conflict, match=r"^id:"):
            client.submit_experiment("hgr", {}, id="animals")
        assert client.list_experiments() == [last]
        assert 'narrows_experiments_total{result="finished"} 1' in server.page("/metrics")[1]
        client.delete_experiment("animals")
        with pytest.raises(NotFound):
            client.experiment_results("animals")


def test_another_replica_takes_over_and_a_cancelled_job_can_go_on(serve, redis_url, tmp_path, monkeypatch):
    long, files = (
        SWEEP.replace("information", "held:Held").replace("= 40", "= 128"),
        {"animals.csv": TABLE.encode()},
    )
    (hold := tmp_path / "hold").touch()
    (tmp_path / "held.py").write_text(HELD.format(hold=str(hold)))
    (tmp_path / "animals.csv").write_text(TABLE)
    (tmp_path / "sweep.toml").write_text(long)
    monkeypatch.setattr(sys, "path", list(sys.path))
    options = "experiments", "--store", redis_url, "--workers", 0, "--experiment-lease-seconds", 3
    start = partial(
        serve,
        *options,
        "--register",
        "held:Held",
        env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
    )
    first = start()
    with connect(first.address) as client:
        job = client.submit_experiment("simulate", long, files)
        under_way(client, job)
        cancelled = client.cancel_experiment(job.id)
        assert ended(client, job) == cancelled
        assert cancelled.state == pb.EXPERIMENT_STATE_CANCELLED
        with pytest.raises(InvalidInput, match="has not finished"):
            client.experiment_results(job.id)
        client.submit_experiment("simulate", long, files, resume=True)
        before = under_way(client, job, cancelled.chunks_done)
    first.kill()
    hold.unlink()
    with connect(start().address) as client:
        seen = list(client.watch_experiment(job.id))
        assert min(now.chunks_done for now in seen) >= before.chunks_done
        assert seen[-1].attempts > before.attempts
        assert Results.from_json(client.experiment_results(job.id)) == simulate(
            tmp_path / "sweep.toml", workers=0
        )


def test_jobs_are_listed_cancelled_watched_and_deleted_from_the_shell(serve, tmp_path):
    address = serve("experiments", "--workers", 0).address

    def run(*words, status=0):
        result = CliRunner().invoke(main, ["experiment", *map(str, words), "--server", address])
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    with connect(address) as client:
        under_way(client, client.submit_experiment("hgr", {"trials": 10**7}, id="long"))
        client.submit_experiment("simulate", SWEEP, {"animals.csv": TABLE.encode()}, id="short")
    assert [(job["id"], job["state"]) for job in run("list", "--json")] == [
        ("short", "queued"),
        ("long", "running"),
    ]
    assert "cancelled" in run("cancel", "long")
    assert "cancelled" in run("watch", "long", status=1)
    assert "40 trials an arm" in run("watch", "short", "-o", tmp_path / "out.csv")
    assert len((tmp_path / "out.trials.csv").read_text().splitlines()) == 81
    assert run("cancel", "short", "--json")["state"] == "finished"
    run("delete", "long")
    assert "long" not in run("list") and "100%" in run("list")
    for verb in ("watch", "cancel", "delete"):
        assert "long" in run(verb, "long", status=2)


def test_searches_go_on_while_ray_is_down(serve):
    server = serve("fusion", "experiments", "--ray", f"127.0.0.1:{free_port()}")
    with connect(server.address) as client:
        job = client.submit_experiment("hgr", {})
        waiting = next(now for now in client.watch_experiment(job.id) if now.error)
        assert (waiting.state, waiting.error[:4]) == (pb.EXPERIMENT_STATE_QUEUED, "ray:")
        search = client.create_search(Scene([(0, 1)], 0.1), [Player("a", models.Symmetric(0.01))], absent=0)
        while question := search.ask("a"):
            search.tell(question, question.contains(0.3))
        assert search.outcome == "found"
        assert server.is_ready()


def test_a_server_takes_only_registered_classes_and_opens_no_path(serve, tmp_path):
    for name in ("allowed", "unasked"):
        (tmp_path / f"{name}.py").write_text(POLICY + f"open({str(tmp_path / name)!r}, 'w').close()")
    (tmp_path / "animals.csv").write_text(TABLE)
    options = "experiments", "--workers", 0, "--register", "allowed:First"
    server, files = serve(*options, env={"PYTHONPATH": str(tmp_path)}), {"animals.csv": TABLE.encode()}
    with connect(server.address) as client:
        for settings, named in [
            (SWEEP.replace("information", "unasked:First"), "policy: 'unasked:First' is not known"),
            (SWEEP.replace("animals.csv", str(tmp_path / "animals.csv")), "is not among the files"),
            (SWEEP.replace("trials = 40", "trails = 40"), "'trails'"),
            (SWEEP.replace("trials = 40", "trials = 40000000"), "by_trial"),
            ("a = " + "[" * 5000, "settings.toml"),
            ("#" * 2_000_000, "settings .bytes."),
        ]:
            with pytest.raises(InvalidInput, match=named):
                client.submit_experiment("simulate", settings, files)
        assert not (tmp_path / "unasked").exists()
        assert client.list_experiments() == []

    (tmp_path / "sweep.toml").write_text(SWEEP.replace("information", "allowed:First"))
    command = [sys.executable, "-m", "narrows", "simulate", "sweep.toml", "--json", "-o", "out.csv"]
    done = subprocess.run(
        [*command, "--server", server.address], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["arms"][0]["questions"] == 2
    with (tmp_path / "out.trials.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 80


def test_every_call_checks_its_caller(serve, sqlite_url):
    def token(role):
        command = [sys.executable, "-m", "narrows", "token", "create", role, "--role", role]
        return subprocess.check_output([*command, "--store", sqlite_url], text=True).strip()

    server = serve("experiments", "--workers", 0, "--require-tokens")
    calls = [
        lambda client: client.submit_experiment("hgr", {}),
        lambda client: list(client.watch_experiment("x")),
        lambda client: client.cancel_experiment("x"),
        lambda client: client.list_experiments(),
        lambda client: client.experiment_results("x"),
        lambda client: client.delete_experiment("x"),
    ]
    for given, refused, error in [
        (None, calls, Unauthenticated),
        (token("player"), calls, Forbidden),
        (service := token("service"), calls[-1:], Forbidden),
    ]:
        with connect(server.address, token=given) as client:
            for call in refused:
                with pytest.raises(error):
                    call(client)
    with connect(server.address, token=service) as client:
        assert client.submit_experiment("joint", {}).submitter == "service"
        wait_for(lambda: client.list_experiments()[0].state == pb.EXPERIMENT_STATE_FINISHED)
