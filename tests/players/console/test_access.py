"""Every route, with no token, the wrong role, and malformed and oversized input."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from types import SimpleNamespace

import httpx
import pytest

from narrows import Scene
from narrows.players.console import limits
from narrows.players.console.routes.all import routes
from narrows.runtime.caller import Role
from narrows.runtime.tokens import Tokens
from narrows.store.urls import open_store
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG, SCENE, careful
from tests.support.waiting import wait_for

ROUTES = routes(SimpleNamespace(store=None, tokens=None), None, None, [])
FOR_ANALYSTS = {
    *("/me", "/question", "/upcoming", "/presence"),
    *(f"/searches/{{id}}/{verb}" for verb in ("answer", "click", "undo")),
    *("/images/{digest}", "/images/{digest}/crop", "/images/{digest}/{level}/{column}/{row}"),
}
QUERIES = (
    "wait",
    "after",
    "text",
    "outcome",
    "player",
    "page_token",
    "label.x",
    "low",
    "high",
    "columns",
    "rows",
)
SQUARE = {"bounds": {"low": [0, 0], "high": [9, 9]}}
ODD = None, True, -1, 1e308, 10**400, "", "\0", "x" * 20_000, [], [None], [[1]], {}, {"x": []}, {"point": 3}


def each(routes):
    return pytest.mark.parametrize("route", routes, ids=lambda route: f"{route.method} {route.path}")


def path_of(route, search_id="none", other="0"):
    return re.sub(r"\{\w+\}", other, route.path.replace("{id}", search_id))


@pytest.fixture(scope="module")
def analyst(console):
    return console.invite(unique("ana"))


@pytest.fixture(scope="module")
def program(console):
    async def create():
        store = await open_store(console.store)
        token, _ = await Tokens(store).create("a program", Role.SERVICE)
        await store.close()
        return token

    return asyncio.run(create())


@each(ROUTES)
def test_a_route_needs_a_token_and_its_role(console, analyst, program, route):
    def status(token):
        return console.call(route.method, path_of(route), token).status_code

    assert [status(""), status("nrw_unknown"), status(program)] == [401, 401, 403]
    assert (status(analyst) == 403) == (route.path not in FOR_ANALYSTS)


@each(ROUTES)
def test_other_sites_and_foreign_hosts_are_turned_away(console, route):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return console.call(route.method, path_of(route), headers=named).status_code

    assert status(host="other.example") == status(host="localhost.other.example:80") == 421
    assert status(origin="https://other.example") == status(origin="null") == 403
    assert status(origin="http://127.0.0.1:1") == status(sec_fetch_site="same-site") == 403


@each(ROUTES)
def test_an_oversized_body_is_refused_before_it_is_sent(console, route):
    most = route.upload_bytes or limits.BODY_BYTES
    connection = HTTPConnection(console.url.removeprefix("http://"), timeout=60)
    headers = {"authorization": f"Bearer {console.token}", "content-length": str(most + 1)}
    connection.request(route.method, f"/api{path_of(route)}", headers=headers)
    response = connection.getresponse()
    assert (response.status, f"{most >> 20} MiB" in response.read().decode()) == (413, True)
    connection.close()


def test_a_body_of_unstated_length_is_cut_off(console):
    chunks = (b" " * 2**16 for _ in range(limits.BODY_BYTES // 2**16 + 1))
    assert console.call("POST", "/invitations", content=chunks).status_code == 413


@each(ROUTES)
def test_a_body_that_is_not_an_object_is_refused(console, route):
    for body in (b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"name": "\\ud800"}', b'{"seconds": NaN}'):
        response = console.call(route.method, path_of(route), content=body)
        assert (response.status_code, list(response.json())) == (400, ["error"])
    if route.upload_bytes:
        broken = {"content-type": "multipart/form-data; boundary=x"}
        assert console.call("POST", route.path, headers=broken, content=b"--y\r\n").status_code == 400
        for data in (b"\0\1\2\xff" * 50, b"\x89PNG\r\n\x1a\n", b"PK\x03\x04"):
            body = {"body": json.dumps({"space": {"scene": SQUARE}} if route.path == "/detections" else {})}
            response = console.call("POST", route.path, data=body, files={"file": ("odd.bin", data)})
            assert (response.status_code, "odd.bin" in response.json()["error"]) == (400, True)


@each([route for route in ROUTES if route.method == "POST" and "built-in" not in route.path])
def test_no_odd_field_is_an_internal_error(console, route):
    """Each field of a sound request is spoilt in turn, so that it is reached."""
    search = console.client.create_search(SCENE, [careful("supervisor")])
    scene = SQUARE
    sound = {
        "presence": {"search_id": search.id},
        "answer": {
            "request_id": "",
            "question_id": search.ask("supervisor").id,
            "answer": "no",
            "marks": None,
            "search_uid": None,
            "seconds": 1,
        },
        "click": {"request_id": "", "point": [1, 1], "spread": [1]},
        "undo": {"request_id": "", "question_id": 1},
        "confirm": {
            "request_id": "",
            "target": {"point": {"coordinates": [1, 1]}},
            "absent": False,
            "name": "",
        },
        "reject": {"request_id": "", "target": {"point": {"coordinates": [1, 1]}}},
        "retract": {"request_id": "", "question": {"id": 1}},
        "priority": {"request_id": "", "priority": 1},
        "detections": {"space": {"scene": scene}, "options": {}},
        "image-lists": {"images": [{"key": "a.png", "scene": scene}]},
        "accept": {"request_id": "", "accepted": {"box": {"low": [1, 1], "high": [3, 3]}}},
        "searches": {
            "search_id": "",
            "settings": {"space": {"scene": scene}},
            "analysts": ["x"],
            "detections": None,
        },
        "survey": {"search_id": ""},
        "analysts": {"analysts": ["x"]},
        "identify": {"search_id": "", "analysts": ["x"], "catalog": "none", "target": None},
        "tables": {
            "kinds": {},
            "yes": [],
            "header_row": 1,
            "names": "name",
            "encoding": "utf-8",
            "pool": True,
        },
        "catalogs": {"name": "odd", "digest": "0" * 64, "frozen": False},
    }.get(route.path.split("/")[-1], {"name": "odd"})
    table = b"name,xmin,ymin,xmax,ymax\na,1,1,3,3\nb,2,2,5,5\n"
    with httpx.Client(
        base_url=f"{console.url}/api", headers={"authorization": f"Bearer {console.token}"}
    ) as http:
        for name in sound:
            for value in ODD:
                body = {
                    key: unique("id") if old == "" and "_id" in key else old for key, old in sound.items()
                }
                text = json.dumps(body | {name: value})
                upload = {"data": {"body": text}, "files": {"file": ("t.csv", table)}}
                request = upload if route.upload_bytes else {"content": text}
                response = http.post(path_of(route, search.id), timeout=120, **request)
                assert response.status_code in (200, 400, 404, 409), (name, value, response.text)
    console.client.delete_search(search.id)


@each([route for route in ROUTES if route.method != "POST"])
def test_no_odd_path_or_query_is_an_internal_error(console, route):
    search = console.client.create_search(SCENE, [careful("x")])
    for text in ("%00", "%FF", "-1", "%2E%2E", "9" * 400, "%E2%80%AE", "nan,nan"):
        assert console.call(route.method, path_of(route, text, text)).status_code in (200, 400, 404)
        for name in (
            QUERIES if route.path.endswith(("question", "upcoming", "searches", "log", "heat")) else ()
        ):
            query = {"low": "0,0", "high": "9,9", "columns": 2, "rows": 2} | {name: text}
            address = f"{path_of(route, search.id)}?{'&'.join(f'{k}={v}' for k, v in query.items())}"
            assert console.call(route.method, address).status_code in (200, 400, 404), (name, text)


def test_an_analyst_acts_only_as_themselves(console):
    ana, ben, cy = (unique(name) for name in ("ana", "ben", "cy"))
    tokens = {name: console.invite(name) for name in (ana, ben, cy)}
    search = console.client.create_search(SCENE, [careful(ana), careful(ben)], confidence=None)

    def post(who, verb, **body):
        body.setdefault("request_id", unique("request"))
        return console.call("POST", f"/searches/{search.id}/{verb}", tokens[who], json=body).status_code

    number = console.call("GET", "/question", tokens[ana]).json()["question"]["id"]
    assert post(ben, "answer", question_id=number, answer="yes", player=ana, question={"player": ana}) == 404
    assert post(ana, "answer", question_id=number, answer="no") == 200
    assert post(ana, "click", request_id="first", point=[5, 5]) == 200
    revision = search.describe().summary.revision
    assert post(ben, "undo", question_id=number) == post(ben, "undo", click="first") == 404
    assert post(cy, "click", point=[5, 5]) == post(cy, "undo", question_id=number) == 403
    assert console.call("POST", "/presence", tokens[cy], json={"search_id": search.id}).status_code == 403
    assert search.describe().summary.revision == revision
    assert [(answer.player, answer.value) for answer in search.answers] == [(ana, "no")]


def test_an_analyst_is_sent_nothing_of_the_belief(console):
    ana = unique("ana")
    scene = Scene.read(field_with_dot(40, 40, 9, 9), prior=[[1, 2], [3, 4]])
    console.client.create_search(scene, [careful(ana)], known=(9, 9), labels={"truth": "top left"})
    turn = console.call("GET", "/question", console.invite(ana)).json()
    assert set(turn) == {
        "search_id",
        "search_uid",
        "description",
        "picture",
        "scene",
        "seeking",
        "images",
        "question",
    }
    assert set(turn["scene"]) == {"bounds", "tolerance", "image", "crs"}
    assert set(turn["question"]) == {"id", "player", "region", "text", "options"}


def test_revoking_signs_an_analyst_out(console):
    ana = unique("ana")
    token = console.invite(ana)
    assert console.call("GET", "/me", token).json()["name"] == ana
    console.call("POST", "/invitations/revoke", json={"name": ana})
    assert console.call("GET", "/me", token).status_code == 401
    assert token not in console.process.output
    assert console.token not in console.process.output


def test_one_person_cannot_hold_every_connection(console):
    ana = unique("ana")
    token = console.invite(ana)
    with ThreadPoolExecutor(limits.OPEN_REQUESTS + 1) as pool:
        polls = [
            pool.submit(console.call, "GET", "/question?wait=25", token)
            for _ in range(limits.OPEN_REQUESTS + 1)
        ]
        refused = wait_for(lambda: [poll for poll in polls if poll.done()])
        assert refused[0].result().status_code == 429
        assert console.call("GET", "/me").status_code == 200
        console.client.create_search(CATALOG, [careful(ana)])
    assert console.call("GET", "/me", token).status_code == 200


@pytest.mark.parametrize(
    "path", ["/", "/sign-in", "/static/main.js", "/static/none.js", "/api/me", "/api/none"]
)
def test_every_reply_carries_the_policy(console, path):
    response = httpx.get(console.url + path, trust_env=False)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "http" not in policy
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "set-cookie" not in response.headers
    assert (
        httpx.get(console.url + path, headers={"host": "other.example"}, trust_env=False).status_code == 421
    )


def test_only_the_static_folder_is_served(console):
    for path in ("%2E%2E/app.py", "..%2Fapp.py", "%00"):
        assert httpx.get(f"{console.url}/static/{path}", trust_env=False).status_code == 404
