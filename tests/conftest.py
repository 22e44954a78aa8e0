"""Fixtures for every test: real stores, real `narrows serve` processes, and the public data."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis
from hypothesis import HealthCheck, settings

from narrows.runtime.processes import PrivateRedis, ServeProcess
from narrows.store.urls import open_store
from tests.support.seaweed import Seaweed

# Where `make tools` puts programs, so that pytest finds them without make too.
os.environ["PATH"] += os.pathsep + str(Path(__file__).resolve().parent.parent / ".tools" / "bin")

settings.register_profile(
    "narrows", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("narrows")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure, as CI does")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("NARROWS_TEST_DATA")
    if not folder:
        pytest.skip("NARROWS_TEST_DATA does not name a folder of the public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with PrivateRedis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(shared_redis):
    """An empty, durable Redis. A test that kills or configures one takes `start_redis`."""
    with redis.Redis(host="127.0.0.1", port=shared_redis.port) as client:
        client.flushall()
    return shared_redis.url


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server. Each test takes a prefix of its own from `s3.url()`."""
    with Seaweed(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/narrows.sqlite"


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
async def store(store_url):
    opened = await open_store(store_url)
    yield opened
    await opened.close()


@pytest.fixture
def start_redis(tmp_path_factory):
    """`start_redis(*redis_server_options)` gives a `PrivateRedis` of the test's own."""
    with ExitStack() as stack:
        yield lambda *options: stack.enter_context(PrivateRedis(tmp_path_factory.mktemp("redis"), *options))


@pytest.fixture
def serve(start_redis, sqlite_url):
    """`serve(*arguments, env=None)` gives a ready `ServeProcess`, on SQLite unless `--store` says otherwise.

    It depends on `start_redis` so that services stop before their Redis does.
    """
    with ExitStack() as stack:

        def start(*arguments, env=None):
            process = ServeProcess(*map(str, arguments), env={"NARROWS_STORE": sqlite_url, **(env or {})})
            stack.enter_context(process)
            stack.callback(lambda: print(process.output))  # pytest shows it if the test failed.
            return process

        yield start
