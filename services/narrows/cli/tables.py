"""Options that settle an ambiguous table, for every command that reads one."""

from collections.abc import Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import Command, stack
from narrows.cli.output import notify
from narrows.formats.pairs import pairs

if TYPE_CHECKING:
    from narrows.formats.tables import Reading


def _kinds(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    return {
        header: kind.lower() for header, kind in pairs(texts, "--kind", "HEADER=KIND", at_last=True).items()
    }


_OPTIONS: dict[str, dict[str, Any]] = {
    "names": {"metavar": "HEADER", "help": "The column that names the objects."},
    "kinds": {
        "metavar": "HEADER=KIND",
        "multiple": True,
        "callback": _kinds,
        "help": "Read a column as yes/no, signed, percent, rating, category, number or ignore. * is all.",
    },
    "yes": {"metavar": "WORD", "multiple": True, "help": "Another word for yes."},
    "no": {"metavar": "WORD", "multiple": True, "help": "Another word for no."},
    "unknown": {"metavar": "WORD", "multiple": True, "help": "Another word for a blank."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "header_row": {"type": click.IntRange(1), "help": "The header's row number."},
    "sheet": {"metavar": "NAME", "help": "A workbook's sheet."},
    "encoding": {"metavar": "NAME", "help": "A text file's encoding."},
    "pool": {"default": True, "help": "Whether rows with one name are cases of one object."},
    "frequency": {"is_flag": True, "help": "Weigh each object's prior by its number of rows."},
}
_FLAGS = {"kinds": "--kind", "header_row": "--header-row", "pool": "--pool/--no-pool"}


def table_options(command: Command) -> Command:
    """Gives the command one argument, `table`, for `read_tables`."""

    @wraps(command)
    def with_table(*args: Any, **given: Any) -> Any:
        table = {name: given.pop(f"table_{name}") for name in _OPTIONS}
        return command(*args, table=table, **given)

    options = (
        click.option(_FLAGS.get(n, f"--{n}"), f"table_{n}", **details) for n, details in _OPTIONS.items()
    )
    return stack(*options)(with_table)


def read_tables(paths: Sequence[str], table: dict[str, Any]) -> "Reading":
    """The files' catalog, or with none the built-in one. Warnings go to standard error."""
    from narrows.formats.tables import BUILTIN, read_table

    reading = read_table(list(paths) or BUILTIN, **table)
    for warning in reading.warnings:
        notify(f"Warning: {warning}")
    return reading
