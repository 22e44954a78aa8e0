"""`helm install`, upgrade and uninstall against a real API server on loopback. No pod runs."""

import json
import secrets
import socket
import ssl
from contextlib import ExitStack, suppress

import httpx
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from narrows.runtime.processes import Process, free_port
from tests.deploy.chart import CHART, EVERYTHING, helm, render
from tests.support.waiting import wait_for

CUSTOM = {
    **dict.fromkeys(["HTTPRoute", "GRPCRoute", "BackendTLSPolicy"], "gateway.networking.k8s.io"),
    "RayCluster": "ray.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}


class Etcd(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.url, peer = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        clients = f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"
        peers = f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"
        rest = f"--data-dir={folder}", f"--initial-cluster=default={peer}", "--unsafe-no-fsync"
        super().__init__(["etcd", *clients, *peers, *rest])

    def is_ready(self):
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self.port)) == 0


class Cluster(Process):
    def __init__(self, folder, etcd):
        port, self._token = free_port(), secrets.token_hex(16)
        self._url, self._ca = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
        key, tokens, self._config = folder / "accounts.key", folder / "tokens.csv", folder / "config"
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        key.write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(*form, serialization.NoEncryption())
        )
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")
        server = {"server": self._url, "certificate-authority": str(self._ca)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self._config.write_text(json.dumps(config))
        options = {
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "etcd-servers": etcd.url,
            "cert-dir": folder,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": self._url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/24",
        }
        super().__init__(["kube-apiserver", *(f"--{name}={value}" for name, value in options.items())])

    def is_ready(self):
        with suppress(OSError, httpx.HTTPError):
            return self._send("GET", "/readyz").is_success
        return False

    def stop(self):
        self.kill()

    def _send(self, method, path, body=None):
        context = ssl.create_default_context(cafile=self._ca)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        headers = {"authorization": f"Bearer {self._token}"}
        return httpx.request(
            method, self._url + path, json=body, headers=headers, verify=context, trust_env=False, timeout=60
        )

    def call(self, path, body=None):
        response = self._send("POST" if body else "GET", path, body)
        assert response.is_success, response.text
        return response.json()

    def serves(self, kind):
        """A new kind is taken up some time after it is defined."""
        response = self._send("GET", f"/apis/{CUSTOM[kind]}/v1")
        return response.is_success and kind in [one["kind"] for one in response.json()["resources"]]

    def named(self, path):
        return {item["metadata"]["name"]: item for item in self.call(path)["items"]}

    def helm(self, verb, *words, values=None):
        result = helm(verb, "narrows", *words, "--kubeconfig", self._config, "-n", "team", values=values)
        assert "warning" not in result.stderr.lower(), result.stderr


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(tmp_path, stack.enter_context(Etcd(tmp_path / "etcd"))))
        strict = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        cluster.call("/api/v1/namespaces", {"metadata": {"name": "team", "labels": strict}})
        cluster.call("/api/v1/namespaces/team/serviceaccounts", {"metadata": {"name": "default"}})
        yield cluster


def define_operators_kinds(cluster):
    """They accept any content, since the operators' own definitions are not at hand."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    for kind, group in CUSTOM.items():
        names = {"kind": kind, "plural": f"{kind.lower()}s".replace("ys", "ies")}
        versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
        definition = {
            "metadata": {"name": f"{names['plural']}.{group}", "annotations": approval},
            "spec": spec,
        }
        cluster.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    wait_for(lambda: all(map(cluster.serves, CUSTOM)))


def test_install_upgrade_and_uninstall(cluster):
    def data():
        found = cluster.named("/api/v1/namespaces/team/secrets")
        return {name: secret["data"] for name, secret in found.items() if name.startswith("narrows")}

    def generations():
        found = [
            cluster.named(f"/apis/apps/v1/namespaces/team/{kind}") for kind in ("deployments", "statefulsets")
        ]
        return {name: one["metadata"]["generation"] for kind in found for name, one in kind.items()}

    cluster.helm("install", CHART)
    define_operators_kinds(cluster)
    installed, first = data(), generations()
    assert set(first) == {
        f"narrows-{name}" for name in ("fusion", "selector", "console", "experiments", "redis", "blobs")
    }

    # An upgrade that changes nothing keeps every secret, and restarts nothing.
    cluster.helm("upgrade", CHART)
    assert (data(), generations()) == (installed, first)

    # New names need a new certificate, from the authority that clients already trust.
    cluster.helm("upgrade", CHART, values=EVERYTHING | {"redis": {}})
    changed = {
        (name, key)
        for name in installed
        for key in installed[name]
        if data()[name][key] != installed[name][key]
    }
    assert changed == {("narrows-tls", key) for key in ("tls.crt", "tls.key", "names")}
    assert all(generations()[name] > first[name] for name in first)
    assert "narrows-ray" in cluster.named("/apis/ray.io/v1/namespaces/team/rayclusters")

    # The test hook and Ray's pods are valid too, and all meet the restricted security standard.
    for name, pod in render(EVERYTHING).pods.items():
        body = {"metadata": {"name": name}, "spec": pod["spec"]}
        if name == "narrows-redis":
            body["spec"]["volumes"].append({"name": "data", "emptyDir": {}})
        cluster.call("/api/v1/namespaces/team/pods?dryRun=All&fieldValidation=Strict", body)

    cluster.helm("uninstall")
    assert not data() and not generations()
    assert "narrows-blobs" in cluster.named("/api/v1/namespaces/team/persistentvolumeclaims")
