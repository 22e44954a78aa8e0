"""What the chart renders, and the values that it refuses."""

import tomllib
from importlib import import_module

import pytest
import yaml
from cryptography import x509

from narrows.cli.serve import command as serve
from narrows.players.sensor.spec import Spec
from tests.deploy.chart import CHART, EVERYTHING, helm, render
from tests.deploy.containers import ROOT

# A Secret that is named costs no time to make, where the chart's own keys take seconds.
GIVEN = {"tls": {"existingSecret": "my-tls"}}
GATEWAY = {"parentRefs": [{"name": "public"}], "grpcHost": "a.org"}


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def container(release, name):
    return release.pods[name]["spec"]["containers"][0]


def variables(release, name):
    return {one["name"]: one.get("value", one.get("valueFrom")) for one in container(release, name)["env"]}


def labels(release, name):
    return release.pods[f"narrows-{name}"]["metadata"]["labels"]


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_it_lints(values):
    helm("lint", "--strict", CHART, values=values)


def test_it_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    assert f"image: narrows:{version}\n" in (ROOT / "deploy/compose.yaml").read_text()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"fusion": {"replica": 3}}, "replica"),
        ({"fusion": {"replicas": "many"}}, "fusion/replicas"),
        ({"fusion": {"autoscaling": {"enabled": True, "minReplicas": 9}}}, "fusion.autoscaling"),
        ({"fusion": {"service": {"type": "NodePort"}}, "tls": {"enabled": False}}, "in the clear"),
        ({"console": {"service": {"type": "LoadBalancer"}}}, "console.url"),
        ({"redis": {"url": "sqlite:///narrows.sqlite"}}, "redis/url"),
        ({"redis": {"url": "redis://:hunter2@redis:6379"}}, "redis.existingSecret"),
        ({"redis": {"url": "redis://redis:6379", "caSecret": "ca"}}, "rediss://"),
        ({"redis": {"maxmemory": "1Gi"}}, "redis/maxmemory"),
        ({"ray": {"address": "ray://head:10001"}}, "ray.existingSecret"),
        ({"ray": {"address": "ray://head:10001", "kuberay": {"enabled": True}}}, "only one"),
        ({"tls": {"mutual": True}, "ingress": {"grpc": {"host": "a.org"}}}, "ingress-nginx cannot"),
        ({"blobs": {"url": "s3://images"}}, "needs an endpoint"),
        ({"blobs": {"url": "s3://images", "sharedClaim": "nfs"}}, "only one"),
        ({"gateway": {"grpcHost": "a.org"}}, "gateway.parentRefs"),
        ({"gateway": GATEWAY}, "gateway.caConfigMap"),
        ({"gateway": GATEWAY | {"consoleHost": "a.org"}}, "share a host"),
        ({"gateway": GATEWAY, "tls": {"mutual": True}}, "hasClientCertificate"),
        ({"sensors": [{"name": "Radar", "source": "simulated"}]}, "sensors/0/name"),
        ({"sensors": [{"name": "radar"}]}, "source"),
        ({"sensors": [{"name": "radar", "source": "grpc://radar"}]}, "with a port"),
        ({"sensors": [{"name": "radar", "source": "simulated"}] * 2}, "two are called radar"),
        ({"monitoring": {"alerts": {"enabled": True, "disabled": ["Slow"]}}}, "NarrowsSlow"),
    ],
)
def test_bad_values_are_refused_with_their_cause(values, cause):
    result = helm("template", CHART, values=GIVEN | values, check=False)
    assert result.returncode and cause in result.stderr


def test_every_argument_and_variable_is_one_that_serve_takes(everything):
    known = {option.envvar for option in serve.params}
    for one in everything.all("Deployment"):
        name = one["metadata"]["name"]
        options = serve.make_context("serve", container(everything, name)["args"][2:]).params
        assert {variable for variable in variables(everything, name) if "NARROWS" in variable} <= known
        for text in (*options["sensor"], *options["detector"]):
            assert Spec.parse(text, scans=False).name in ("radar", "sonar", "Tent finder")


def test_a_services_own_values_add_to_those_of_every_pod(everything):
    fusion, selector = variables(everything, "narrows-fusion"), variables(everything, "narrows-selector")
    assert (fusion["NARROWS_MAX_CALLS"], fusion["NARROWS_LOG_LEVEL"]) == ("900", "debug")
    assert (selector["NARROWS_MAX_CALLS"], selector["NARROWS_LOG_LEVEL"]) == ("500", "info")
    assert variables(everything, "narrows-console")["NARROWS_DRAIN_SECONDS"] == "0"
    assert "replicas" not in everything.get("Deployment", "narrows-fusion")["spec"]


def test_every_pod_is_locked_down_and_has_resources(everything):
    for pod in everything.pods.values():
        (spec,) = pod["spec"]["containers"]
        assert not pod["spec"]["automountServiceAccountToken"] and not pod["spec"]["enableServiceLinks"]
        assert spec["securityContext"]["readOnlyRootFilesystem"]
        assert spec["resources"]["requests"]["cpu"] and spec["resources"]["limits"]["memory"]


def test_secrets_are_random_and_stand_nowhere_else(default, everything):
    rest = default.notes + yaml.safe_dump([one for one in default.objects if one["kind"] != "Secret"])
    for name, key in (("narrows-auth", "token"), ("narrows-redis", "password")):
        secret = default.data("Secret", name)[key]
        assert len(secret) >= 32 and secret != everything.data("Secret", name)[key]
        assert secret.decode() not in rest
    assert "narrows-authority" not in rest


def test_the_certificate_has_the_names_that_callers_use(everything):
    certificate = x509.load_pem_x509_certificate(everything.data("Secret", "narrows-tls")["tls.crt"])
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    wanted = {"narrows-fusion.team.svc", "narrows-selector.team.svc.cluster.local", "narrows.example.org"}
    assert {str(name.value) for name in names} >= wanted | {"localhost", "192.0.2.7"}


def test_with_existing_secrets_and_servers_it_makes_none():
    redis = {"url": "rediss://narrows@redis.lab:6380/1", "existingSecret": "my-redis", "caSecret": "my-ca"}
    ray = {"address": "ray://head.lab:10001", "existingSecret": "my-ray"}
    release = render(GIVEN | {"auth": {"existingSecret": "my-auth"}, "redis": redis, "ray": ray})

    assert not release.all("Secret", "StatefulSet", "RayCluster")
    given = variables(release, "narrows-experiments")
    assert given["NARROWS_STORE"] == redis["url"] + "?ssl_ca_certs=/etc/narrows/redis/ca.crt"
    secrets = {value["secretKeyRef"]["name"] for value in given.values() if isinstance(value, dict)}
    assert secrets == {"my-auth", "my-redis", "my-ray"}
    assert release.allows(labels(release, "fusion"), {}, 6380)
    assert release.allows(labels(release, "experiments"), {}, 10001)
    assert not release.allows(labels(release, "fusion"), {}, 10001)


def test_a_bucket_or_a_shared_claim_takes_the_place_of_the_blob_server(default):
    assert variables(default, "narrows-selector")["NARROWS_BLOB_SERVER"] == "narrows-blobs:50051"
    assert not default.allows({}, labels(default, "blobs"), 50051)
    s3 = {"endpoint": "https://s3.lab:9000", "existingSecret": "my-keys", "caSecret": "my-ca"}
    bucket, shared = (
        render(GIVEN | {"blobs": blobs, "sensors": EVERYTHING["sensors"]})
        for blobs in ({"url": "s3://a/b", "s3": s3, "imageRoots": ["s3://c", "/d"]}, {"sharedClaim": "nfs"})
    )
    for release, trace in ((bucket, "my-keys"), (shared, "claimName: nfs")):
        assert "narrows-blobs" not in release.pods and not release.all("PersistentVolumeClaim")
        assert trace in yaml.dump(release.pods["narrows-selector"])
        assert trace not in yaml.dump(release.pods["narrows-sensor-radar"])
    given = variables(bucket, "narrows-fusion")
    assert given.keys() - {option.envvar for option in serve.params} == {
        f"SENSOR_TOKEN_{n}" for n in range(3)
    }
    assert (given["NARROWS_BLOBS"], given["NARROWS_IMAGE_ROOT"]) == ("s3://a/b", "s3://c /d")
    assert bucket.allows(labels(bucket, "fusion"), {}, 9000)


def test_a_sensor_has_its_own_token_and_no_other_secret():
    redis = {"url": "rediss://redis.lab:6380", "existingSecret": "my-redis", "caSecret": "my-ca"}
    release = render(GIVEN | {"sensors": EVERYTHING["sensors"], "redis": redis})
    given = variables(release, "narrows-sensor-tents")
    secrets = [value["secretKeyRef"] for value in given.values() if isinstance(value, dict)]
    assert secrets == [{"name": "narrows-tokens", "key": "tents"}] and "NARROWS_STORE" not in given
    volumes = release.pods["narrows-sensor-tents"]["spec"]["volumes"]
    assert [one["secret"]["items"] for one in volumes if "secret" in one] == [
        [{"key": "ca.crt", "path": "ca.crt"}]
    ]
    assert len(set(release.data("Secret", "narrows-tokens").values())) == 3

    fusion = variables(release, "narrows-fusion")
    assert fusion["SENSOR_TOKEN_2"] == given["NARROWS_TOKEN"]
    assert yaml.safe_load(fusion["NARROWS_SERVICE_TOKENS"])["$(SENSOR_TOKEN_2)"] == ["Tent finder"]
    sensor = labels(release, "sensor-tents")
    assert release.allows(sensor, labels(release, "fusion"), 50051)
    assert not release.allows(sensor, {}, 6380) and not release.allows(
        sensor, labels(release, "selector"), 50051
    )


def test_policies_keep_strangers_from_redis_and_ray_and_pods_from_the_world(everything):
    def allowed(source, target, port):
        ends = (labels(everything, name) if name else {} for name in (source, target))
        return everything.allows(*ends, port)

    assert allowed("", "fusion", 50051) and allowed("", "console", 8051) and allowed("", "selector", 9464)
    assert not allowed("", "redis", 6379) and not allowed("", "sensor-radar", 50051)
    assert not allowed("", "ray-head", 10001) and not allowed("fusion", "ray-head", 10001)
    assert not allowed("fusion", "", 443) and not allowed("ray-worker", "", 80)
    assert allowed("sensor-sonar", "", 6000) and allowed("sensor-tents", "", 443)


def test_only_an_exposed_service_is_open_beyond_its_namespace(default, everything):
    def callers(release):
        return release.get("NetworkPolicy", "narrows-fusion")["spec"]["ingress"][-1].get("from")

    assert callers(default) == [{"podSelector": {}}]
    assert callers(everything) is None
    listed = render(
        GIVEN | {"networkPolicy": {"clients": [{"podSelector": {"matchLabels": {"app": "mine"}}}]}}
    )
    assert listed.allows({"app": "mine"}, labels(listed, "fusion"), 50051)
    assert listed.allows(labels(listed, "console"), labels(listed, "fusion"), 50051)
    assert not listed.allows({}, labels(listed, "fusion"), 50051)


def test_the_ingress_sends_each_grpc_service_to_its_own_pods(everything):
    paths = everything.get("Ingress", "narrows-grpc")["spec"]["rules"][0]["http"]["paths"]
    routes = {path["path"]: path["backend"]["service"]["name"] for path in paths}
    for module, backend in (("selector_service", "narrows-selector"), ("experiments", "narrows-experiments")):
        (service,) = import_module(f"narrows.wire.v1.{module}_pb2").DESCRIPTOR.services_by_name.values()
        assert routes[f"/{service.full_name}"] == backend
    assert routes["/"] == "narrows-fusion"
    assert "https://narrows.example.org" in container(everything, "narrows-console")["args"]


def test_the_gateway_routes_as_the_ingress_does_and_checks_every_backends_certificate(everything):
    paths = everything.get("Ingress", "narrows-grpc")["spec"]["rules"][0]["http"]["paths"]
    grpc, console = (everything.all(kind)[0]["spec"]["rules"] for kind in ("GRPCRoute", "HTTPRoute"))
    assert {
        "/" + (rule["matches"][0]["method"]["service"] if "matches" in rule else ""): rule["backendRefs"][0][
            "name"
        ]
        for rule in grpc
    } == {path["path"]: path["backend"]["service"]["name"] for path in paths}

    tls = everything.data("Secret", "narrows-tls")
    for (backend,) in (rule["backendRefs"] for rule in (*grpc, *console)):
        assert everything.get("Service", backend["name"])["spec"]["ports"][0]["port"] == backend["port"]
        policy = everything.get("BackendTLSPolicy", backend["name"])["spec"]
        assert policy["targetRefs"][0]["name"] == backend["name"]
        assert policy["validation"]["hostname"].encode() in tls["names"].split()
        authority = everything.data("ConfigMap", policy["validation"]["caCertificateRefs"][0]["name"])
        assert authority == {"ca.crt": tls["ca.crt"]}


def test_long_names_stay_valid_and_distinct():
    values = GIVEN | {"sensors": [{"name": "s" * 20, "source": "simulated"}]}
    first, second = (
        {one["metadata"]["name"] for one in render(values, "a" * 50 + end).objects} for end in "bc"
    )
    assert max(map(len, first)) <= 63 and not first & second
