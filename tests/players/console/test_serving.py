"""The console as part of `narrows serve`: its link, its names, and reaching it from another machine."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from narrows.engine.errors import InvalidInput
from narrows.players.console.site import Site
from narrows.runtime.processes import Process, free_port
from narrows.runtime.settings import Settings
from tests.support.browser import chromium_program, launch, visiting
from tests.support.games import CATALOG, careful
from tests.support.namespaces import two_machines
from tests.support.pages import agree, press
from tests.support.waiting import wait_for

NARROWS = sys.executable, "-m", "narrows"
ROOT = Path(__file__).parents[3]
FETCH = """
import httpx, ssl, sys
link, certificate = sys.argv[1:]
url, token = link.split("/sign-in#")
http = httpx.Client(verify=ssl.create_default_context(cafile=certificate), trust_env=False, timeout=60)
assert http.get(url + "/api/me").status_code == 401
http.headers["authorization"] = "Bearer " + token
print(http.get(url + "/api/me").json()["name"], http.get(url + "/api/searches").status_code)
"""


def test_the_printed_link_signs_in_and_a_long_poll_does_not_hold_up_the_exit(serve):
    server = serve("fusion", "console")
    url, token = wait_for(lambda: re.search(r"(http://127\S+)/sign-in#(\S+)", server.output)).groups()
    with (
        httpx.Client(base_url=f"{url}/api", trust_env=False, timeout=60) as http,
        ThreadPoolExecutor() as pool,
    ):
        assert http.get("/me").status_code == 401, "a token is needed even where gRPC needs none"
        http.headers["authorization"] = f"Bearer {token}"
        assert http.get("/me").json()["role"] == "supervisor"
        poll = pool.submit(http.get, "/question?wait=25")
        wait_for(lambda: "narrows_grpc_open_calls 1" in server.page("/metrics")[1])
        assert server.stop() == 0
        assert poll.result().status_code == 503
    assert '"error"' not in server.output


def test_no_link_reaches_the_log_of_a_server_that_needs_tokens(console):
    assert console.call("GET", "/me").status_code == 200
    assert "sign-in" not in console.process.output


def test_the_console_does_not_listen_beyond_loopback_in_the_clear(sqlite_url):
    words = "serve", "fusion", "console", "--store", sqlite_url, "--listen", "127.0.0.1:0"
    result = subprocess.run(
        [*NARROWS, *words, "--console-listen", "0.0.0.0:0"], capture_output=True, timeout=120
    )
    assert (result.returncode, b"--console-listen: 0.0.0.0:0 reaches beyond" in result.stderr) == (2, True)


def test_an_ingress_gives_the_console_its_name():
    settings, bound = Settings(store="", trust_network=True), ("0.0.0.0", 8051)
    site = Site.of(settings, bound, "https://Narrows.example.org/")
    assert site.sign_in_link("t").lower() == "https://narrows.example.org/sign-in#t"
    assert "narrows.example.org" in site.hosts and not site.is_local
    for url in ("narrows.example.org", "https://example.org/narrows", "ftp://example.org", "https://a@b"):
        with pytest.raises(InvalidInput, match="--console-url"):
            Site.of(settings, bound, url)


class Inviting(Process):
    def is_ready(self):
        return "NARROWS_TOKEN" in self.output


@pytest.fixture(scope="module")
def invited(tmp_path_factory):
    """Another machine, and the links that `narrows serve --invite` printed, by name."""
    folder = tmp_path_factory.mktemp("invited")
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NARROWS_")}
    env = kept | {"NARROWS_STORE": f"sqlite:///{folder}/narrows.sqlite", "XDG_CONFIG_HOME": str(folder)}
    with (
        two_machines() as (server, laptop),
        Inviting(server.command(*NARROWS, "serve", "--invite", "ana,ben"), env) as served,
    ):
        links = dict(re.findall(rf"(\w+) +(https://{server.address}:8051/sign-in#\S+)", served.output))
        yield laptop, links, re.search(r"NARROWS_CA='(.+)'", served.output)[1]


def test_an_invited_analyst_answers_over_tls_from_another_machine(invited, browser, tmp_path):
    laptop, links, certificate = invited
    address = urlsplit(links["ana"]).hostname
    assert laptop.run(sys.executable, "-c", FETCH, links["ana"], certificate).stdout == "ana 403\n"
    program = tmp_path / "chromium"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(laptop.command(chromium_program()))} "$@"\n')
    program.chmod(0o700)
    with (
        launch(browser.browser_type, program, address) as remote,
        visiting(remote, links["supervisor"]) as desk,
        visiting(remote, links["ana"]) as page,
    ):
        desk.get_by_role("link", name="Catalogs").click()
        press(desk, "Add the built-in vehicles")
        desk.get_by_role("link", name="Search vehicles").click()
        desk.get_by_role("checkbox", name="ana").check()
        press(desk, "Start the search")
        page.wait_for_selector(".analyst[data-state=ready]")
        page.locator(".answers button").first.click()
        expect(desk.locator(".roster")).to_contain_text("1 answer")


def test_a_search_is_started_and_played_in_firefox(invited, tmp_path):
    laptop, links, _ = invited
    program = sys.executable, "-m", "tests.players.console.in_firefox"
    assert (
        laptop.run(*program, "ben", links["ben"], links["supervisor"], tmp_path, cwd=ROOT).stdout
        == "played\n"
    )


def test_two_replicas_share_sign_ins_presence_and_a_revocation(console, join, visit, serve):
    listen = f"127.0.0.1:{free_port()}"
    env = {"NARROWS_STORE": console.store, "NARROWS_SUPERVISOR_TOKEN": console.token}
    serve("console", "--server", console.fusion, "--console-listen", listen, env=env)
    ana = join()
    search = console.client.create_search(CATALOG, [careful(ana.name)], confidence=None)
    page = visit(f"http://{listen}/sign-in?to=/search/{search.id}#{console.token}")
    ana.asked()
    ana.press("y")
    expect(page.locator(".roster")).to_contain_text(f"{ana.name}Here1 answer")

    page.get_by_role("link", name="Players").click()
    agree(page, f"Revoke for {ana.name}", "Revoke")
    expect(ana.page.get_by_role("alert")).to_contain_text("expired or was revoked")
    assert len(search.answers) == 1
