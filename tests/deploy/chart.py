"""Rendering the chart, and reading its objects as Kubernetes would."""

import base64
import json
import re
import subprocess
from dataclasses import dataclass

import yaml

from tests.deploy.containers import OWN_ADDRESS, ROOT, Container

CHART = ROOT / "helm/narrows"
# Every optional part that can be on at once.
EVERYTHING = yaml.safe_load((ROOT / "tests/deploy/everything.yaml").read_text())


def helm(*words, values=None, check=True):
    """It never reads the user's own cluster's settings. A test that has a cluster gives `--kubeconfig`."""
    given = () if values is None else ("--values", "-")
    command = ["helm", "--kubeconfig", "/dev/null", *map(str, words), *given]
    result = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=240)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


@dataclass
class Release:
    objects: list
    notes: str

    def all(self, *kinds):
        return [one for one in self.objects if one["kind"] in kinds]

    def get(self, kind, name):
        (found,) = [one for one in self.all(kind) if one["metadata"]["name"] == name]
        return found

    def data(self, kind, name):
        """A Secret's or a ConfigMap's, as bytes."""
        decode = base64.b64decode if kind == "Secret" else str.encode
        return {key: decode(value) for key, value in self.get(kind, name)["data"].items()}

    @property
    def pods(self):
        """One for each workload, by name. Ray's have the labels that KubeRay gives them."""
        pods = {one["metadata"]["name"]: one for one in self.all("Pod")}
        pods |= {
            one["metadata"]["name"]: one["spec"]["template"] for one in self.all("Deployment", "StatefulSet")
        }
        for cluster in self.all("RayCluster"):
            name, spec = cluster["metadata"]["name"], cluster["spec"]
            for role, group in (("head", spec["headGroupSpec"]), ("worker", spec["workerGroupSpecs"][0])):
                pods[f"{name}-{role}"] = group["template"] | {
                    "metadata": {"labels": {"ray.io/cluster": name}}
                }
        return pods

    def allows(self, source, target, port):
        """Whether the network policies let a pod with some labels call one with others, in one namespace."""

        def admits(own, other, direction, peers):
            policies = [
                one["spec"] for one in self.all("NetworkPolicy") if selects(one["spec"]["podSelector"], own)
            ]
            return not policies or any(
                port in [entry["port"] for entry in rule.get("ports", [{"port": port}])]
                and any(selects(peer.get("podSelector", {}), other) for peer in rule.get(peers, [{}]))
                for policy in policies
                for rule in policy[direction]
            )

        return admits(source, target, "egress", "to") and admits(target, source, "ingress", "from")


def selects(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items()


def render(values=None, name="narrows"):
    words = "install", name, CHART, "--namespace", "team", "--dry-run=client", "--output", "json"
    release = json.loads(helm(*words, values=values or {}).stdout)
    text = "\n---\n".join([release["manifest"], *(hook["manifest"] for hook in release["hooks"])])
    return Release(list(filter(None, yaml.safe_load_all(text))), release["info"]["notes"])


def containers_of(release, image, folder):
    """What the kubelet, the cluster's DNS and KubeRay would make of each pod."""
    made = {name: _container(release, name, pod, image, folder) for name, pod in release.pods.items()}
    for service in release.all("Service"):
        if service["spec"].get("clusterIP") != "None":
            selector, (port,) = {"matchLabels": service["spec"]["selector"]}, service["spec"]["ports"]
            (pod,) = [one for one in made.values() if selects(selector, one.labels)]
            assert _ports(release.pods[pod.name])[port["targetPort"]] == port["port"]
            pod.hostnames.append(service["metadata"]["name"])
    for cluster in release.all("RayCluster"):
        name = cluster["metadata"]["name"]
        made[f"{name}-head"].hostnames.append(f"{name}-head-svc")
        made[f"{name}-worker"].after = made[f"{name}-head"]
    return list(made.values())


def _ports(pod):
    return {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0].get("ports", [])}


def _container(release, name, pod, image, folder):
    (spec,) = pod["spec"]["containers"]
    ours = spec["image"].startswith("narrows:")
    env = {}
    for variable in spec["env"]:
        env[variable["name"]] = _expand(_value(release, variable), env)
    words = [*spec.get("command", image.entrypoint), *spec["args"]]
    container = Container(
        name,
        [_expand(word, env) for word in words],
        (image.env if ours else {}) | env,
        pod["spec"]["securityContext"]["runAsUser"],
        dict(image.files) if ours else {},
        labels=pod["metadata"]["labels"],
        directory=spec.get("workingDir", "/tmp"),
        probe=probe_command(pod, "readinessProbe"),
    )
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    for mount in spec["volumeMounts"]:
        volume = volumes.get(mount["name"], {})  # Else it is a StatefulSet's claim.
        if "secret" in volume or "configMap" in volume:
            source = ("Secret", volume["secret"]["secretName"]) if "secret" in volume else None
            files = container.files[mount["mountPath"]] = folder / f"{name}.{mount['name']}"
            files.mkdir()
            for key, data in release.data(*source or ("ConfigMap", volume["configMap"]["name"])).items():
                if key in [item["key"] for item in volume.get("secret", {}).get("items", [{"key": key}])]:
                    (files / key).write_bytes(data)
        else:
            container.writable[mount["mountPath"]] = None
    return container


def _expand(text, env):
    return re.sub(r"\$\((\w+)\)", lambda match: env.get(match[1], match[0]), text)


def _value(release, variable):
    match variable:
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return release.data("Secret", name)[key].decode()
        case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
            return OWN_ADDRESS
    return variable["value"]


def probe_command(pod, kind):
    """A probe as a command to run inside the pod. The kubelet calls the pod's address, never loopback."""
    match pod["spec"]["containers"][0].get(kind):
        case {"exec": {"command": command}}:
            return command
        case {"tcpSocket": {"port": port}}:
            return ["bash", "-c", f": < /dev/tcp/$HOSTNAME/{port}"]
        case {"httpGet": {"path": path, "port": port}}:
            return ["bash", "-c", f"{fetch(_ports(pod)[port], path)} | head -1 | grep -q ' 200 '"]
    return None


def fetch(port, path):
    return rf"exec 3<> /dev/tcp/$HOSTNAME/{port} && printf 'GET {path} HTTP/1.0\r\n\r\n' >&3 && cat <&3"
