"""Printing results, for people and for programs."""

import json
from collections.abc import Iterable, Sequence

import click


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
