"""Results do not depend on where chunks run, or on what interrupts them. Ray starts as seldom as it can."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from narrows import NarrowsError
from narrows.engine.errors import Unavailable
from narrows.experiments import Results, Workers, hgr, joint, simulate
from narrows.runtime.processes import Process, free_port
from tests.support.namespaces import two_machines
from tests.support.waiting import is_alive, wait_for

NARROWS = sys.executable, "-m", "narrows"
HELPER = "def share(turn):\n    return 0.4 + 0.2 * turn.random().random()\n"
POLICY = """
import os, time
from contextlib import suppress
from dataclasses import dataclass

from narrows import models, policies
from {name}_helper import share

@dataclass(frozen=True)
class Wobbly(policies.Policy):
    '''It does what the files in a folder tell it to, and signs in there with its network namespace.'''

    folder: str

    def rank(self, turn):
        if not turn.answers:
            self.obey()
        return [(turn.belief.space.topic([(0, turn.belief.quantile(0, share(turn)))]), 1.0)]

    def obey(self):
        open(f"{{self.folder}}/node-{{os.stat('/proc/self/ns/net').st_ino}}", "w").close()
        for name in os.listdir(self.folder):
            if name == "die":
                with suppress(FileNotFoundError):  # The other worker took it.
                    os.rename(f"{{self.folder}}/die", f"{{self.folder}}/died")
                    os.kill(os.getpid(), 9)
            if name == "fail":
                raise ValueError("no question comes to mind")
            while name == "meet" and sum(n.startswith("node-") for n in os.listdir(self.folder)) < 2:
                time.sleep(0.05)

class Tired(models.ResponseModel):
    def __init__(self, error):
        self.error = error

    def respond(self, truth, distance):
        return models.Symmetric(self.error).respond(truth, distance)
"""
SWEEP = """
trials = 40
space = {{ bounds = [[0, 1]], tolerance = 0.02 }}
player = {{ name = "ana", model = {{ name = "{name}:Tired", error = [0.1, 0.2] }} }}
search = {{ absent = 0, policy = {{ name = "{name}:Wobbly", folder = "{folder}" }} }}
"""


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """A sweep of a researcher's own classes."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    name = re.sub(r"\W", "_", tmp_path.name)
    (tmp_path / "signs").mkdir()
    (tmp_path / f"{name}.py").write_text(POLICY.format(name=name))
    (tmp_path / f"{name}_helper.py").write_text(HELPER)
    (tmp_path / "sweep.toml").write_text(SWEEP.format(name=name, folder=tmp_path / "signs"))
    return tmp_path / "sweep.toml"


def traced(log):
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    return "strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-e", "signal=none", "-o", log


def addresses(log):
    """Every IP address that was bound, connected to or sent to."""
    found = re.findall(r'inet_addr\("(.*?)"\)|inet_pton\(AF_INET6, "(.*?)"', Path(log).read_text())
    return {(four or six).removeprefix("::ffff:") for four, six in found}


def test_two_workers_give_the_results_of_none_even_if_one_is_killed(sweep):
    signs, human = sweep.with_name("signs"), {"kappa": [1.5, 2], "rounds": 200, "trials": 1500}
    expected = simulate(sweep, workers=0, by_trial=True)
    for module in sweep.parent.glob("*.py"):
        module.unlink()
    with Workers(2) as workers:
        (signs / "die").touch()
        found = simulate(sweep, workers=workers, by_trial=True)
        assert (signs / "died").exists()
        assert (found, found["trials"]) == (expected, expected["trials"])
        assert hgr(**human, workers=workers) == hgr(**human, workers=0)
        assert joint(catalog="builtin", size=3, workers=workers) == joint(
            catalog="builtin", size=3, workers=0
        )

        typed = {"__name__": "__main__"}  # As in a notebook.
        exec("from narrows import policies\nclass Typed(policies.Majority): pass", typed)
        settings = {"search": {"policy": typed["Typed"](5)}, "player": {"name": "ana", "fresh": True}}
        assert simulate(sweep, workers=workers, **settings) == simulate(sweep, workers=0, **settings)

        ray = psutil.Process(workers.driver.pid).children(recursive=True)
        (signs / "fail").touch()
        with pytest.raises(NarrowsError, match="no question comes to mind"):
            simulate(sweep, workers=workers)
    wait_for(lambda: not any(map(is_alive, ray)))


def test_a_local_run_uses_only_loopback(sweep, tmp_path):
    with two_machines() as (machine, _):  # It has another address, which Ray would use if it were let.
        done = machine.run(*traced(tmp_path / "calls"), *NARROWS, "simulate", sweep, "--workers=1", "--json")
    assert {"127.0.0.1"} <= addresses(tmp_path / "calls") <= {"127.0.0.1", "::1"}
    assert Results.from_json(done.stdout) == simulate(sweep, workers=0)


class Node(Process):
    def is_ready(self):
        return "Ray runtime started" in self.output

    def stop(self):
        """strace does not pass a signal on."""
        family = psutil.Process(self.child.pid).children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):  # Some end with their parents.
                process.kill()
        return super().stop()


def test_a_cluster_of_two_nodes(sweep, tmp_path):
    expected, signs = simulate(sweep, workers=0), sweep.with_name("signs")
    with two_machines() as (head, other), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        environment = os.environ | {"RAY_AUTH_TOKEN": "a secret for this test", "PYTHONUNBUFFERED": "1"}
        roles = {
            "head": ["--head", "--ray-client-server-port=10001"],
            "other": [f"--address={head.address}:6379"],
        }
        for (name, role), machine in zip(roles.items(), (head, other), strict=True):
            options = f"--node-ip-address={machine.address}", f"--temp-dir={folder}/{name[0]}", "--num-cpus=1"
            node = sys.executable, "-m", "narrows.experiments.node", "--object-store-memory=100000000"
            command = machine.command(*traced(tmp_path / name), *node, *options, *role)
            stack.enter_context(Node(command, environment | {"TMPDIR": folder}))
        for address in (f"{head.address}:6379", f"ray://{head.address}:10001"):
            for sign in signs.iterdir():
                sign.unlink()
            (signs / "meet").touch()  # No trial ends until both nodes have begun one.
            run = *traced(tmp_path / "driver"), *NARROWS, "simulate", sweep, "--json", "--ray", address
            assert Results.from_json(other.run(*run, env=environment).stdout) == expected
            assert len(list(signs.glob("node-*"))) == 2
            reached = set().union(*(addresses(tmp_path / name) for name in (*roles, "driver")))
            assert reached <= {head.address, other.address, "127.0.0.1", "::1", "0.0.0.0", "::"}


def test_a_cluster_that_is_down_is_reported():
    with pytest.raises(Unavailable, match=r"^ray: 127\.0\.0\.1:\d+ cannot be used"):
        hgr(ray=f"127.0.0.1:{free_port()}")


def test_an_interrupted_run_goes_on_from_its_checkpoint(sweep, tmp_path, monkeypatch):
    expected, seen = simulate(sweep, workers=0, by_trial=True), []

    def interrupt(done, chunks):
        if done == 7:
            raise KeyboardInterrupt

    def first_chunk(**settings):
        seen.clear()
        results = simulate(
            sweep, workers=0, by_trial=True, on_progress=lambda n, _: seen.append(n), **settings
        )
        return seen[0], results

    with pytest.raises(KeyboardInterrupt):
        simulate(sweep, workers=0, by_trial=True, on_progress=interrupt)
    assert first_chunk(seed=1)[0] == 0
    helper = next(tmp_path.glob("*_helper.py"))
    helper.write_text(HELPER + "# Edited.")
    assert first_chunk()[0] == 0
    helper.write_text(HELPER)
    start, found = first_chunk()
    assert 0 < start <= 7
    assert (found, found["trials"]) == (expected, expected["trials"])
    assert not list((tmp_path / "cache").rglob("*.*"))


def test_a_killed_command_goes_on_from_its_checkpoint(tmp_path):
    command = [*NARROWS, "hgr", "--trials=20000", "--workers=0", "--json", f"--checkpoints={tmp_path}"]
    # Its results overfill a pipe that nobody reads, so it cannot finish before it is killed.
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as first:
        wait_for(lambda: list(tmp_path.glob("*.npz")))
        first.kill()
    second = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Going on from an earlier run" in second.stderr
    assert json.loads(second.stdout)["rounds"] == hgr(trials=20_000, workers=0)["rounds"]
