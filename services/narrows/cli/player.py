"""`narrows player`: each player's record against the truth."""

from collections.abc import Sequence
from typing import Any

import click

from narrows.cli.options import json_option, server_options
from narrows.cli.output import print_json, print_table
from narrows.client import connect
from narrows.engine.errors import NotFound
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.players import decode_record


@click.group("player")
def command() -> None:
    """Show what is known of each player, from the searches whose truth is known."""


@command.command("list")
@server_options
@json_option
def list_players(server: Endpoint, as_json: bool) -> None:
    """List the players who have a record."""
    with connect(server) as client:
        rows = [_row(player) for player in client.list_players()]
    if as_json:
        print_json(rows)
    elif rows:
        _print(rows)
    else:
        click.echo("No player has a record yet. `narrows search confirm` makes one.")


@command.command()
@click.argument("name")
@server_options
@json_option
def show(name: str, server: Endpoint, as_json: bool) -> None:
    """Show one player's record."""
    with connect(server) as client:
        row = _row(client.get_player(name))
    if as_json:
        print_json(row)
    else:
        _print([row])


@command.command()
@click.argument("name")
@server_options
def delete(name: str, server: Endpoint) -> None:
    """Forget a player's record, so that new searches take them for a stranger."""
    with connect(server) as client:
        if not client.delete_player(name):
            raise NotFound(f"name: {name!r} has no record; `narrows player list` shows those who do")


def _row(player: pb.PlayerSummary) -> dict[str, Any]:
    record = decode_record(player.record)
    return {
        "name": player.name,
        "searches": player.searches,
        "answers": round(record.answers),
        "miss_rate": _rate(record.misses, record.hits),
        "false_alarm_rate": _rate(record.false_alarms, record.correct_rejections),
        **vars(record),
    }


def _rate(wrong: float, right: float) -> float | None:
    return wrong / (wrong + right) if wrong + right > 1e-9 else None


def _print(rows: Sequence[dict[str, Any]]) -> None:
    def rate(row: dict[str, Any], name: str) -> str:
        return "" if row[name] is None else f"{row[name]:.1%}"

    print_table(
        ["PLAYER", "SEARCHES", "ANSWERS", "MISSES", "FALSE ALARMS"],
        (
            [r["name"], r["searches"], r["answers"], rate(r, "miss_rate"), rate(r, "false_alarm_rate")]
            for r in rows
        ),
    )
