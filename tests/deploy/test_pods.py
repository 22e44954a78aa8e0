"""The rendered chart's own commands, settings and secrets, run as local processes with nothing changed."""

import json
import re
import shlex
import signal
from contextlib import contextmanager

import pytest

from tests.deploy import monitoring
from tests.deploy.chart import containers_of, fetch, probe_command, render
from tests.deploy.containers import network, start_all, strays
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(1800)

SENSORS = [
    {"name": "radar", "source": "simulated", "options": {"error": 0.02}},
    {
        "name": "lidar",
        "source": "lidar.py:answer",
        "options": {"concurrency": 1},
        "files": {"lidar.py": "def answer(question, view):\n    return question.contains((31, 77))\n"},
    },
]


@contextmanager
def running(release, image, folder):
    with network(folder, containers_of(release, image, folder)) as pods:
        start_all([pod for name, pod in pods.items() if name != "narrows-check"])
        yield pods
        assert strays(pods.values()) == set()
        by_address = {pod.machine.address: pod for pod in pods.values()}
        for pod in pods.values():
            for host, port in pod.destinations:
                # Port 0 is the resolver sorting addresses, which sends nothing.
                if port and (other := by_address.get(host, pod)) is not pod:
                    assert release.allows(pod.labels, other.labels, port), (pod.name, other.name, port)


def helm_test(pods):
    hook = pods["narrows-check"].start()
    assert hook.wait() == 0, hook.output
    return hook.output


def follow_notes(release, fusion):
    """Run the notes' `narrows` commands where `kubectl port-forward` leads, and return their output."""
    token, ca = re.findall(r"get secret (\S+) -o jsonpath='\{\.data\.(.+?)\}'", release.notes)
    (fusion.writable["/tmp"] / "ca").write_bytes(release.data("Secret", ca[0])[ca[1].replace("\\", "")])
    env = f"NARROWS_TOKEN={release.data('Secret', token[0])[token[1]].decode()}", "NARROWS_CA=/tmp/ca"
    outputs = [
        fusion.run(
            ["env", "-i", f"PATH={fusion.env['PATH']}", "PYTHONPATH=/opt/narrows/source", *env, *words]
        )
        for words in map(shlex.split, re.findall(r"^  (narrows .*)", release.notes, re.MULTILINE))
    ]
    outputs.append(fusion.run(shlex.split(re.findall(r" exec \S+ -- (.*)", release.notes)[0])))
    return [result.stdout.strip() for result in outputs]


def test_the_default_install_works(image, tmp_path):
    release = render({"sensors": SENSORS})
    token = release.data("Secret", "narrows-auth")["token"].decode()
    with running(release, image, tmp_path) as pods:
        fusion, redis = pods["narrows-fusion"], pods["narrows-redis"]

        def probe(pod, kind):
            return pod.run(probe_command(release.pods[pod.name], kind), check=False).returncode == 0

        def search(*words):
            return fusion.run(["narrows", "search", *words], {"NARROWS_TOKEN": token}).stdout.strip()

        output = helm_test(pods)
        assert "found its target" in output and "ran on Ray" in output and "console listed" in output
        assert list((pods["narrows-blobs"].writable["/data"] / "blobs").iterdir()), "the image went elsewhere"

        created, listed, new_token = follow_notes(release, fusion)
        assert created in listed and new_token

        team = [word for name in ("radar", "lidar") for word in ("--player", f"{name}:symmetric,error=0.05")]
        search(
            "create", "--id", "sensed", "--bounds", "0:100,0:100", "--known", "31,77", "--absent", "0", *team
        )
        log = search("watch", "sensed")
        assert "radar" in log and "lidar" in log and "found" in log

        # The alerts and the dashboard name nothing that these servers do not export.
        services = [pod for pod in pods.values() if "serve" in pod.command]
        pages = [pod.run(["bash", "-c", fetch(9464, "/metrics")]).stdout for pod in services]
        assert monitoring.named() - monitoring.exported(page.partition("\n\n")[2] for page in pages) == set()

        # Without Redis a pod is unready but live. Redis comes back from its volume with everything.
        before = search("show", "sensed", "--json")
        redis.kill()
        wait_for(lambda: not probe(fusion, "readinessProbe"))
        assert probe(fusion, "livenessProbe") and not probe(redis, "livenessProbe")
        redis.start().wait_until_ready()
        fusion.kill()
        fusion.start().wait_until_ready()
        assert search("show", "sensed", "--json") == before
        assert probe(redis, "livenessProbe")

        for pod in services:
            pod.send(signal.SIGTERM)
        for pod in services:
            assert pod.wait() == 0, pod.output
            assert all(json.loads(line) for line in pod.output.splitlines())
            assert token not in pod.output
            assert compiled(pod.writable["/tmp"] / "kernels") == compiled(image.kernels), pod.name


def compiled(cache):
    return {path.relative_to(cache) for path in cache.rglob("*.nbc")}


def test_kuberay_and_mutual_tls_work(image, tmp_path):
    release = render({"ray": {"kuberay": {"enabled": True, "workers": {"cpus": 1}}}, "tls": {"mutual": True}})
    with running(release, image, tmp_path) as pods:
        assert "ran on Ray" in helm_test(pods)
        worker = pods["narrows-ray-worker"]
        # KubeRay's init container does this in a login shell, whose /etc/profile resets PATH.
        worker.run(
            ["bash", "-lc", "ray health-check --address narrows-ray-head-svc:6379"], {"PATH": "/usr/bin:/bin"}
        )
        assert (pods["narrows-ray-head"].machine.address, 6379) in worker.destinations
        for name in ("narrows-ray-head", "narrows-ray-worker"):
            pods[name].run(probe_command(release.pods[name], "livenessProbe"))
        assert compiled(worker.writable["/tmp"] / "kernels") == compiled(image.kernels)


def test_a_mesh_goes_without_tls_and_keeps_tokens(image, tmp_path):
    release = render({"tls": {"enabled": False}, "experiments": {"enabled": False}})
    with running(release, image, tmp_path) as pods:
        assert "no token was refused" in helm_test(pods)
