"""`narrows token`: works on the store itself, so that the first token needs no other."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, TypeVar

import click

from narrows.cli.options import json_option, store_options
from narrows.cli.output import notify, print_json, print_table, printable
from narrows.cli.stores import on_store
from narrows.engine.errors import InvalidInput
from narrows.runtime.caller import Role
from narrows.runtime.tokens import TRUSTED_SECONDS, Grant, Tokens
from narrows.store.urls import sqlite_path

T = TypeVar("T")


@click.group("token")
def command() -> None:
    """Create, list and revoke access tokens. Give the same --store as to `narrows serve`."""


@command.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(Role, case_sensitive=False),
    required=True,
    help="A player answers only as NAME, and cannot read beliefs. A service creates searches and answers for "
    "its --player list. A supervisor does everything.",
)
@click.option("--player", "players", multiple=True, help="A player that a service answers for. Repeatable.")
@click.option("--days", type=click.FloatRange(0, 36_500, min_open=True), help="Expire after this many days.")
@store_options
@json_option
def create(
    name: str, role: Role, players: Sequence[str], days: float | None, as_json: bool, **store: Any
) -> None:
    """Print a new token. It is shown only this once."""
    if days is not None and math.isnan(days):
        raise InvalidInput("--days: give a number")
    seconds = None if days is None else days * 86_400
    token, grant = _run(lambda tokens: tokens.create(name, role, players, ttl_seconds=seconds), **store)
    if as_json:
        print_json({"token": token, **_plain(grant)})
    else:
        click.echo(token)


@command.command("list")
@store_options
@json_option
def list_(as_json: bool, **store: Any) -> None:
    """List the tokens that work now."""
    grants = [_plain(grant) for grant in _run(Tokens.grants, existing=True, **store)]
    if as_json:
        print_json(grants)
    else:
        rows = [(grant | {"players": ", ".join(grant["players"])}).values() for grant in grants]
        print_table(["id", "name", "role", "players", "created", "expires"], map(list, rows))


@command.command(
    help=f"Revoke a token by id, or all of a name's. It takes effect within {TRUSTED_SECONDS:g} s."
)
@click.argument("id_or_name")
@store_options
@json_option
def revoke(id_or_name: str, as_json: bool, **store: Any) -> None:
    grants = _run(lambda tokens: tokens.revoke(id_or_name), existing=True, **store)
    if as_json:
        print_json([_plain(grant) for grant in grants])
    else:
        for grant in grants:
            click.echo(f"Revoked {grant.id} ({printable(grant.name)}, {grant.role})")


def _run(
    work: Callable[[Tokens], Awaitable[T]], store: str, store_password: str | None, existing: bool = False
) -> T:
    if (path := sqlite_path(store)) and not path.exists():
        if existing:
            raise InvalidInput(f"--store: there is no store at {path.absolute()}; give the server's")
        notify(f"Making a new store at {path.absolute()}")

    return on_store(lambda opened: work(Tokens(opened)), store, store_password)


def _plain(grant: Grant) -> dict[str, Any]:
    times = {"created": _time(grant.created), "expires": _time(grant.expires)}
    return asdict(grant) | {"role": str(grant.role), **times}


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
