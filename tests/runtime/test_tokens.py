"""Tokens, their roles, and `narrows token`."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from narrows.cli.main import COMMANDS, main
from narrows.cli.output import printable
from narrows.engine.errors import Forbidden, Unauthenticated
from narrows.runtime import tokens
from narrows.runtime.caller import ANYONE, Role
from narrows.runtime.tokens import Tokens
from tests.support.waiting import eventually


async def test_roles(store):
    keeper = Tokens(store)
    player, service, supervisor = [
        await keeper.identify((await keeper.create(*grant))[0])
        for grant in [("ana", Role.PLAYER), ("ben", Role.SERVICE, ["radar"]), ("cy", Role.SUPERVISOR)]
    ]
    player.require_player("ana")
    service.require_player("radar")
    supervisor.require_player("anyone at all")
    supervisor.require(Role.SERVICE)
    for refused in (
        lambda: player.require_player("radar"),
        lambda: player.require(Role.SERVICE),
        lambda: service.require_player("ben"),
        lambda: service.require(Role.SUPERVISOR),
    ):
        with pytest.raises(Forbidden):
            refused()


async def test_the_store_holds_nothing_that_lets_anyone_in(store):
    token, _ = await Tokens(store).create("ana", Role.PLAYER)
    ((key, value),) = (await store.records("tokens")).items()
    assert token.encode() not in value
    for stolen in (key, json.loads(value)["sha256"]):
        with pytest.raises(Unauthenticated):
            await Tokens(store).identify(stolen)


async def test_every_token_is_listed_however_many_pages_they_take(store, monkeypatch):
    monkeypatch.setattr("narrows.runtime.records._PAGE", 2)
    keeper, made = Tokens(store), []
    for name in "abcde":
        made.append((await keeper.create(name, Role.PLAYER))[1])
        assert await keeper.grants() == made


async def test_a_token_is_checked_even_where_none_is_required(store):
    keeper = Tokens(store, required=False)
    assert await keeper.identify(None) is ANYONE
    with pytest.raises(Unauthenticated):
        await keeper.identify("nrw_unknown")


async def test_expiry_and_revocation_reach_other_replicas(store, monkeypatch):
    monkeypatch.setattr(tokens, "TRUSTED_SECONDS", 0.05)
    here, there = Tokens(store), Tokens(store)
    brief, _ = await here.create("ana", Role.PLAYER, ttl_seconds=0.05)
    revoked, grant = await here.create("ben", Role.PLAYER)
    await there.identify(revoked)
    await here.revoke(grant.id)

    async def refused(token):
        try:
            await there.identify(token)
        except Unauthenticated:
            return True

    await eventually(lambda: refused(brief))
    await eventually(lambda: refused(revoked))


def test_the_token_command(store_url):
    def token(*arguments):
        return CliRunner().invoke(main, ["token", *arguments], env={"NARROWS_STORE": store_url})

    made = token("create", "ana", "--role", "player", "--days", "1").stdout.strip()
    assert made.startswith(tokens.PREFIX)
    service = json.loads(token("create", "lab", "--role", "service", "--player", "radar", "--json").stdout)
    listed = json.loads(token("list", "--json").stdout)
    assert [(row["name"], row["role"], row["players"]) for row in listed] == [
        ("ana", "player", ["ana"]),
        ("lab", "service", ["radar"]),
    ]
    assert made not in token("list").stdout
    assert token("revoke", service["id"]).exit_code == token("revoke", "ana").exit_code == 0
    for bad in (
        ["revoke", "ana"],
        ["create", " ", "--role", "player"],
        ["create", "ana", "--role", "player", "--player", "ben"],
        ["create", "ana", "--role", "player", "--days", "nan"],
        ["create", "ana"],
    ):
        assert token(*bad).exit_code == 2
    assert json.loads(token("list", "--json").stdout) == []


def test_a_failure_exits_with_one(start_redis):
    server = start_redis()
    server.kill()
    result = CliRunner().invoke(main, ["token", "list", "--store", server.url])
    assert (result.exit_code, result.stderr[:20]) == (1, "Error: store: Redis ")


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "narrows", "--help"], capture_output=True, text=True
    )
    assert all(name in result.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "grpc", "redis", "asyncio"}


def test_names_cannot_steer_the_terminal():
    assert printable("Zoë\x1b[2J\n") == r"Zoë\x1b[2J\n"
