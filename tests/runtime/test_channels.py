"""How calls fare when the network is not as it seems."""

import signal
import socket
import time

import pytest

from narrows import Unavailable, connect
from narrows.runtime import endpoint
from tests.support.games import SCENE, careful


def test_a_frozen_server_is_noticed_by_the_ping_timeout(serve, monkeypatch):
    """The client's times are cut to a tenth. gRPC's own timeout for a ping would still be a minute."""
    server = serve("fusion")
    shorter = [
        (name, value // 10 if name.endswith("_ms") else value) for name, value in endpoint._CHANNEL_OPTIONS
    ]
    monkeypatch.setattr(
        endpoint, "_CHANNEL_OPTIONS", [(n, max(v, 100) if n.endswith("_ms") else v) for n, v in shorter]
    )
    with connect(server.address) as patient:
        search_id = patient.create_search(SCENE, [careful("ana")]).id
    with connect(server.address, retry_seconds=0) as client:
        search = client.get_search(search_id)
        server.child.send_signal(signal.SIGSTOP)
        started = time.monotonic()
        try:
            with pytest.raises(Unavailable):
                search.brief()
        finally:
            server.child.send_signal(signal.SIGCONT)
    assert time.monotonic() - started < 45


def test_services_call_each_other_without_the_environments_proxy(serve):
    """0.0.0.0 reaches this machine, but is not taken for loopback."""
    port = serve("selector").address.partition(":")[2]
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        names = ("grpc_proxy", "https_proxy", "http_proxy")
        variables = dict.fromkeys(names, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        fusion = serve("fusion", "--selector", f"http://0.0.0.0:{port}", env=variables | {"no_proxy": ""})
        with connect(fusion.address) as client:
            assert client.create_search(SCENE, [careful("ana")], policy="bisection").ask("ana")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
