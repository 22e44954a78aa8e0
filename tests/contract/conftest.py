"""`start(space, players, **settings)` gives a search of each kind in turn."""

import asyncio
import inspect
from functools import partial

import pytest

from narrows import Search, connect
from narrows.client import RemoteSearch, connect_async
from tests.support import deployments


class Awaited:
    """An asyncio search, with each call run to its end."""

    def __init__(self, runner, search):
        self._runner, self._search = runner, search

    def __getattr__(self, name):
        member = getattr(self._search, name)

        def call(*args, **kwargs):
            return self._runner.run(member(*args, **kwargs))

        return call() if isinstance(inspect.getattr_static(RemoteSearch, name), property) else call


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    with deployments.embedded(tmp_path_factory.mktemp("embedded")) as process:
        yield process.address


@pytest.fixture(scope="package")
def split(tmp_path_factory):
    with deployments.split(tmp_path_factory.mktemp("split")) as process:
        yield process.address


@pytest.fixture(params=["local", "blocking, one process", "blocking, split", "asyncio, split"])
def start(request):
    if request.param == "local":
        yield Search
        return
    address = request.getfixturevalue("split" if "split" in request.param else "embedded")
    if "blocking" in request.param:
        with connect(address) as client:
            yield partial(_forgetful, client.create_search, client.delete_player)
        return

    async def open_client():
        return connect_async(address)

    with asyncio.Runner() as runner:
        client = runner.run(open_client())
        yield partial(
            _forgetful,
            lambda *args, **settings: Awaited(runner, runner.run(client.create_search(*args, **settings))),
            lambda name: runner.run(client.delete_player(name)),
        )
        runner.run(client.close())


def _forgetful(create, forget, *args, **settings):
    """A deployment remembers players from earlier tests, and a local search does not."""
    for name in ("ana", "bo", "cy"):
        forget(name)
    return create(*args, **settings)
