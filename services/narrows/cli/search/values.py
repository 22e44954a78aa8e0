"""Searches' parts as they are typed on a command line."""

from dataclasses import fields
from typing import Any

import click

from narrows.cli.options import stack
from narrows.client.asynchronous import OPEN
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.marks import Mark, Tile
from narrows.engine.models import MODELS
from narrows.engine.player import Player
from narrows.formats.pairs import pairs, typed

_PLAYER_FIELDS = {field.name for field in fields(Player)} - {"name", "model", "record"}


def numbers(text: str, option: str, separator: str = ",") -> list[float]:
    try:
        return [float(part) for part in text.strip("() ").split(separator)]
    except ValueError:
        raise InvalidInput(f"{option}: {text!r} is not numbers; separate them with {separator!r}") from None


def tile(text: str, option: str) -> Tile:
    """From [IMAGE:]LEFT,TOP,RIGHT,BOTTOM."""
    image, _, place = text.rpartition(":")
    if len(edges := numbers(place, option)) != 4:
        raise InvalidInput(f"{option}: {text!r} is not a box; write [IMAGE:]LEFT,TOP,RIGHT,BOTTOM")
    return Tile(image, ((edges[0], edges[2]), (edges[1], edges[3])))


def mark(text: str) -> Mark:
    """From [IMAGE:]X,Y, or from a box, whose centre is then the point."""
    image, _, place = text.rpartition(":")
    if len(point := numbers(place, "--mark")) != 4:
        return Mark(tuple(point), image=image)
    box = tile(text, "--mark").box
    return Mark(tuple((low + high) / 2 for low, high in box), box, image)


def player(text: str, imagery: bool = False) -> Player:
    """From NAME[:MODEL][,KEY=VALUE...], where a key is a field of `Player` or a parameter of the model.

    In imagery they are an analyst, unless a model, `fresh=true` or `points=false` shows them to be a sensor.
    """
    head, *rest = text.split(",")
    if rest and not any("=" in part for part in rest):
        raise InvalidInput(
            f"--player: cannot read {text!r}; repeat it for each player, or write NAME,KEY=VALUE"
        )
    name, _, model = (part.strip() for part in head.partition(":"))
    given = {key: _value(key, value) for key, value in pairs(rest, "--player").items()}
    own = {key: given.pop(key) for key in _PLAYER_FIELDS & given.keys()}
    is_analyst = imagery and not model and not own.get("fresh") and own.get("points", True)
    return (Player.analyst if is_analyst else Player)(
        name, model=MODELS.create(model or "learned", given), **own
    )


def _value(key: str, text: str) -> Any:
    value = typed(text)
    return numbers(text, f"--player {key}")[0] if isinstance(value, str) else value


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda _context, _option, texts: pairs(texts, "--label"),
    help="A label. Repeat it for more.",
)

# The arguments of `Client.list_searches`.
filter_options = stack(
    label_option,
    click.option("--outcome", type=click.Choice([OPEN, *map(str, Outcome)]), help="Only with this outcome."),
    click.option("--player", default="", help="Only where this player takes part."),
    click.option(
        "--parent", default="", metavar="ID", help="Only those that identify what this one located."
    ),
)
