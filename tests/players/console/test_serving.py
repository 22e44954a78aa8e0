"""The console as part of `narrows serve`: its link, its names, and reaching it from another machine."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from narrows.engine.errors import InvalidInput
from narrows.players.console.site import Site
from narrows.runtime.processes import Process
from narrows.runtime.settings import Settings
from tests.support.namespaces import two_machines
from tests.support.waiting import wait_for

NARROWS = sys.executable, "-m", "narrows"
FETCH = """
import httpx, ssl, sys
link, certificate = sys.argv[1:]
url, token = link.split("/sign-in#")
http = httpx.Client(verify=ssl.create_default_context(cafile=certificate), trust_env=False, timeout=60)
assert "main.js" in http.get(link).text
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


def test_invited_analysts_join_over_tls_from_another_machine(tmp_path, sqlite_url):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NARROWS_")}
    env = kept | {"NARROWS_STORE": sqlite_url, "XDG_CONFIG_HOME": str(tmp_path)}
    with (
        two_machines() as (server, laptop),
        Inviting(server.command(*NARROWS, "serve", "--invite", "ana,ben"), env) as served,
    ):
        links = dict(re.findall(rf"(\w+) +(https://{server.address}:8051/sign-in#\S+)", served.output))
        certificate = re.search(r"NARROWS_CA='(.+)'", served.output)[1]
        said = [laptop.run(sys.executable, "-c", FETCH, link, certificate).stdout for link in links.values()]
    assert said == ["ana 403\n", "ben 403\n", "supervisor 200\n"]
