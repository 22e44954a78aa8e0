"""Who can reach a server from another machine."""

import json
import os
import sys
from contextlib import ExitStack

import pytest

from narrows.runtime.processes import Process
from tests.support.certificates import Authority
from tests.support.namespaces import two_machines

NARROWS = sys.executable, "-m", "narrows"
# Clients retry an unreachable server for a while, so the plain question is put to the socket.
CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 30)"


class Served(Process):
    def is_ready(self):
        return '"serving"' in self.output


@pytest.fixture(scope="module")
def machines():
    with two_machines() as pair:
        yield pair


@pytest.fixture
def environment(tmp_path, sqlite_url):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NARROWS_")}
    return kept | {"NARROWS_STORE": sqlite_url, "XDG_CONFIG_HOME": str(tmp_path)}


@pytest.fixture
def serve_on(environment):
    with ExitStack() as stack:
        yield lambda machine, *words: stack.enter_context(
            Served(machine.command(*NARROWS, "serve", *words), environment)
        )


def test_by_default_every_port_is_on_loopback(machines, serve_on):
    server, laptop = machines
    serve_on(server)
    listeners = [line.split()[3] for line in server.run("ss", "-Hltn").stdout.splitlines()]
    assert listeners
    assert all(address.startswith(("127.0.0.1:", "[::1]:", "[::ffff:127.0.0.1]:")) for address in listeners)
    assert "refused" in laptop.run(sys.executable, "-c", CONNECT, server.address, 50051, check=False).stderr


def test_listening_in_the_clear_needs_the_opt_out(machines, serve_on, environment):
    server, laptop = machines
    refused = server.run(*NARROWS, "serve", "--listen", "0.0.0.0:50051", check=False, env=environment)
    assert refused.returncode == 2
    assert "--trust-network" in refused.stderr
    serve_on(server, "fusion", "--listen", "0.0.0.0:50051", "--trust-network")
    laptop.run(*NARROWS, "search", "list", "--server", f"http://{server.address}:50051", env=environment)


def test_tls_and_tokens_from_another_machine(machines, serve_on, environment, tmp_path):
    server, laptop = machines
    authority = Authority(tmp_path)
    cert, key = authority.issue("server", server.address)
    served = serve_on(
        server,
        "fusion",
        "--listen",
        "0.0.0.0:50051",
        "--tls-cert",
        cert,
        "--tls-key",
        key,
        "--log-level",
        "debug",
    )
    token = server.run(
        *NARROWS, "token", "create", "lab", "--role", "service", env=environment
    ).stdout.strip()
    search_list = (
        *NARROWS,
        "search",
        "list",
        "--json",
        "--server",
        f"{server.address}:50051",
        "--ca",
        authority.ca,
    )
    assert json.loads(laptop.run(*search_list, env=environment | {"NARROWS_TOKEN": token}).stdout) == []
    stranger = laptop.run(*search_list, check=False, env=environment)
    assert (stranger.returncode, "token" in stranger.stderr) == (1, True)
    assert token not in served.output
