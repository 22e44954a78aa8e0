"""`narrows joint`: questions that several players answer at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import FILE
from narrows.cli.output import print_table
from narrows.cli.running import (
    NumberListCommand,
    formatted,
    numbers,
    run_experiment,
    run_options,
    with_interval,
)

if TYPE_CHECKING:
    from narrows.experiments.results import Results


@click.command("joint", cls=NumberListCommand)
@click.argument("file", type=FILE, required=False)
@numbers("--errors", "--error", help="Each player's error rate, for up to 10.  [default: 0.3,0.3]")
@click.option("--players", type=click.IntRange(1, 10), help="This many players, all with one error rate.")
@click.option("--dimensions", type=click.IntRange(1, 6), help="Search a unit cube, not the unit square.")
@click.option("--trials", type=int, help="Also simulate this many joint searches, and as many sequential.")
@click.option("--rounds", type=int, help="How long each of those is.  [default: 5]")
@click.option("--catalog", metavar="FILE", help="Find this catalog's best questions instead; or 'builtin'.")
@click.option("--size", type=int, help="How many of its questions are asked at once: 2 or 3.  [default: 2]")
@click.option("--top", type=int, help="How many of the best sets to list.  [default: 10]")
@run_options
def command(file: Path | None, players: int | None, dimensions: int | None, **options: Any) -> None:
    """Evaluate joint designs by eq. 3, or find the best questions of a catalog to ask at once.

    FILE holds settings in TOML, such as designs of your own. Options replace its keys.
    """
    errors = options["errors"] or [0.3]
    if players:
        if len(errors) not in (1, players):
            raise click.UsageError(f"--errors: give one rate, or one for each of the {players} players")
        options["errors"] = errors * (players // len(errors))
    if options["catalog"] and options["errors"]:
        if len(set(errors)) > 1 or players:
            raise click.UsageError("--errors: with a catalog give one rate, and give --size for the players")
        options |= {"errors": None, "model": {"name": "symmetric", "error": errors[0]}}
    if file and options["catalog"] not in (None, "builtin"):
        options["catalog"] = Path(options["catalog"]).resolve()
    run_experiment("joint", file, show, bounds=dimensions and [[0, 1]] * dimensions, **options)


def show(results: "Results") -> None:
    if "sets" in results.tables:
        rows = results["sets"]
        questions = [name for name in rows[0] if name.startswith("question_")]
        print_table(
            [
                "Method",
                "Bits",
                "Of the best",
                *(name.replace("question_", "Question ") for name in questions),
            ],
            (
                [row["method"], formatted(row["gain_bits"], ".4f"), formatted(row["share_of_best"], ".1%")]
                + [row[name] for name in questions]
                for row in rows
            ),
        )
        return
    print_table(
        ["Design", "Players", "Bits, eq. 3", "Capacity", "Least part", "Greatest part"],
        ([formatted(value, ".6f") for value in row.values()] for row in results["designs"]),
    )
    if rows := results.tables.get("simulation", []):
        click.echo(
            f"\nAfter {rows[0]['rounds']} rounds, over {rows[0]['trials']:,} trials, with 95% intervals:"
        )
        print_table(
            ["Scheme", "Bits a round", "Capacity", "MSE", "Theorem 3, lower"],
            (
                [
                    row["scheme"],
                    with_interval(row, "gain_bits", ".4f"),
                    formatted(row["capacity_bits"], ".4f"),
                    with_interval(row, "mse"),
                    formatted(row["lower_bound"], ".3g"),
                ]
                for row in rows
            ),
        )
