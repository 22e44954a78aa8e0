import json
import os
import secrets
import subprocess

import pytest
import yaml

from tests.deploy.containers import ROOT, Container, network, start_all, strays

SECRETS = ("NARROWS_TOKEN", "SENSOR_TOKEN", "REDIS_PASSWORD", "RAY_AUTH_TOKEN")


def config(*names):
    env = {"PATH": os.environ["PATH"], **{name: secrets.token_hex(16) for name in names}}
    command = "docker-compose", "--env-file=/dev/null", "--profile=check", "config", "--format=json"
    return subprocess.run(command, cwd=ROOT / "deploy", env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    result = config(*SECRETS)
    assert result.returncode == 0 and not result.stderr, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = config(*set(SECRETS) - {missing})
    assert result.returncode and missing in result.stderr


def test_only_loopback_is_published_and_ray_and_redis_have_no_way_out(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    for name in ("redis", "ray-head", "ray-worker"):
        assert list(services[name]["networks"]) == ["inside"] and "ports" not in services[name]


def test_the_sensor_has_its_own_token_and_no_other_secret(services):
    sensor, fusion = (services[name]["environment"] for name in ("sensor", "fusion"))
    assert sensor.keys() == {"NARROWS_SERVER", "NARROWS_METRICS_LISTEN", "NARROWS_TOKEN"}
    assert json.loads(fusion["NARROWS_SERVICE_TOKENS"]) == {sensor["NARROWS_TOKEN"]: ["radar"]}
    assert not services["sensor"].get("volumes")
    assert sensor["NARROWS_TOKEN"] != fusion["NARROWS_SUPERVISOR_TOKEN"]


def test_what_it_mounts_exists_and_every_service_is_scraped(services):
    mounts = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert all(os.path.isfile(mount["source"]) for mount in mounts if mount["type"] == "bind")
    (job,) = yaml.safe_load((ROOT / "deploy/prometheus.yaml").read_text())["scrape_configs"]
    served = {f"{name}:9464" for name, service in services.items() if "serve" in (service["command"] or ())}
    assert set(job["static_configs"][0]["targets"]) == served


@pytest.mark.timeout(1800)
def test_its_own_commands_play_a_search_and_run_an_experiment(services, image, tmp_path):
    containers = {}
    for name, service in services.items():
        if name not in ("prometheus", "grafana"):
            ours = service["image"].startswith("narrows:")
            containers[name] = Container(
                name,
                [
                    *(image.entrypoint if ours else ()),
                    *(word.replace("$$", "$") for word in service["command"]),
                ],
                (image.env if ours else {}) | service["environment"],
                image.user,
                dict(image.files) if ours else {},
                dict.fromkeys(service["tmpfs"])
                | {one["target"]: tmp_path / f"{one['source']}.volume" for one in service.get("volumes", [])},
                probe=service.get("healthcheck", {}).get("test", [])[1:],
            )
    for name, container in containers.items():
        for other in services[name].get("depends_on", ()):
            container.after = containers[other]

    with network(tmp_path, containers.values()):
        check = containers["check"]
        start_all([container for container in containers.values() if container is not check])
        assert check.start().wait() == 0 and "ran on Ray" in check.output
        assert list((tmp_path / "blobs.volume").iterdir()), "the check's image should have gone there"
        search, server = ("narrows", "search"), {"NARROWS_SERVER": "http://fusion:50051"}
        check.run([*search, "create", "--id=s", "--bounds=0:9", "--known=3", "--player=radar"], server)
        assert "answered" in check.run([*search, "watch", "s"], server).stdout
        assert strays(containers.values()) == set()
