"""Who can reach a server from another machine."""

import json
import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from narrows.runtime.processes import Process
from tests.support.certificates import Authority
from tests.support.namespaces import two_machines
from tests.support.waiting import wait_for

NARROWS = sys.executable, "-m", "narrows"
# Clients retry an unreachable server for a while, so the plain question is put to the socket.
CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 30)"
SEARCH = """
from narrows import Player, Scene, connect
from narrows.runtime.processes import ServeProcess
import os
with ServeProcess("--store", os.environ["NARROWS_STORE"]) as server:
    client = connect(server.address.replace("127.0.0.1", "localhost"))
    search = client.create_search(Scene([(0, 9)], tolerance=1), [Player("a")])
    search.tell(search.ask("a"), "yes")
"""
VISIT = """
import shutil, sys
from playwright.sync_api import sync_playwright
from tests.support.browser import visiting
link, server = sys.argv[1:]
only_the_server = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {server}"
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_the_server])
    with visiting(browser, link) as page:
        page.get_by_text("Zoë").first.wait_for()
        print(page.inner_text("body"))
"""
ME = """
import ssl, sys, urllib.request as web
address, token, ca = sys.argv[1:]
request = web.Request(f"{address}/api/me", headers={"Authorization": f"Bearer {token}"})
tls = web.HTTPSHandler(context=ssl.create_default_context(cafile=ca))
print(web.build_opener(web.ProxyHandler({}), tls).open(request).read().decode())
"""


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


def test_a_served_search_contacts_no_other_host(machines, environment, tmp_path):
    trace = tmp_path / "trace"
    strace = "strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmmsg", "--output", trace
    machines[0].run(*strace, sys.executable, "-c", SEARCH, env=environment)
    hosts = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert hosts
    assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_invited_analysts_join_from_another_machine(machines, serve_on, environment):
    server, laptop = machines
    served = serve_on(server, "--invite", "ana, Zoë", "--log-level", "debug")
    wait_for(lambda: "NARROWS_TOKEN" in served.output)
    links = dict(re.findall(r"^(\w+) +(https://\S+)$", served.output, re.MULTILINE))
    assert list(links) == ["ana", "Zoë", "supervisor"]
    assert all(link.startswith(f"https://{server.address}:") for link in links.values())
    assert not any("nrw_" in line for line in served.output.splitlines() if line.startswith("{"))

    exports = dict(re.findall(r"export (\w+)='?([^'\n]+)", served.output))
    laptop.run(*NARROWS, "search", "list", env=environment | exports)
    page = laptop.run(
        sys.executable, "-c", VISIT, links["Zoë"], server.address, cwd=Path(__file__).parents[2]
    ).stdout
    assert "Zoë" in page

    def me(name):
        address, token = links[name].split("/sign-in#")
        return laptop.run(sys.executable, "-c", ME, address, token, exports["NARROWS_CA"], check=False)

    assert json.loads(me("ana").stdout).items() >= {"name": "ana", "role": "player"}.items()
    server.run(*NARROWS, "token", "revoke", "ana", env=environment)
    wait_for(lambda: "401" in me("ana").stderr)
