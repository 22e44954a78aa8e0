"""Printing results, for people and for programs."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Timer

import click

_PATIENCE_SECONDS = 2
_COMPILING = "After an install, the first large search compiles for up to half a minute."


def notify(text: str) -> None:
    """Tell the person something that is no part of the result."""
    click.echo(printable(text), err=True)


@contextmanager
def explaining_delay(reason: str = _COMPILING) -> Iterator[None]:
    """If a step takes long, tell a person at a terminal the likely reason."""
    timer = Timer(_PATIENCE_SECONDS, notify, [f"Still working. {reason}"])
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def sending(images: int) -> str:
    """The reason for a delay while a server takes in images."""
    return f"The server is taking in {images:,} images." if images > 1 else _COMPILING


def print_json(value: object) -> None:
    """Print one value on one line, so that a stream of them is JSON Lines."""
    click.echo(json.dumps(value, allow_nan=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. No cell is cut or wrapped, so that ids can be copied and lines searched."""
    from rich.cells import cell_len, set_cell_size

    lines = [list(headers), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        click.secho("  ".join(map(set_cell_size, line, widths)).rstrip(), bold=number == 0 or None)


def printable(value: object) -> str:
    """Text that cannot move the cursor or recolour the terminal, whoever wrote it. None is blank."""
    text = "" if value is None else str(value)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
