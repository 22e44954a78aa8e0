"""`narrows simulate`: a grid of simulated searches or surveys."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import FILE
from narrows.cli.output import print_table
from narrows.cli.running import formatted, run_experiment, run_options, with_interval

if TYPE_CHECKING:
    from narrows.experiments.results import Results


@click.command("simulate")
@click.argument("file", type=FILE)
@click.option("--trials", type=int, help="How many searches each arm plays, in place of the file's number.")
@click.option("--by-trial", is_flag=True, default=None, help="Also write a row for each trial of each arm.")
@run_options
def command(file: Path, **options: Any) -> None:
    """Play the searches that a TOML file describes. A list in place of a value sweeps it.

    \b
        trials = 1000
        [space]
        bounds = [[0, 1], [0, 1]]    # or: catalog = "animals.csv"
        tolerance = 0.01
        [[player]]
        name = "radar"
        model = { name = "symmetric", error = 0.1 }                      # what the search assumes
        follows.model = { name = "symmetric", error = [0.1, 0.2, 0.3] }  # what the player does
        [search]
        policy = ["bisection", { name = "majority", votes = [3, 5] }]
        confidence = 0.95

    With a [survey] in place of [space], simulated analysts review your detections, beside a baseline.

    \b
        [survey]
        images = "photos"                # a folder or a manifest; or a number, to generate them
        detections = "predictions.json"
        truth = "truth.csv"
        seeking = "red fox"
    """
    run_experiment("simulate", file, show, **options)


def show(results: "Results") -> None:
    if "surveys" in results.names:
        return _show_surveys(results["surveys"])
    rows = results["arms"]
    labels = list(rows[0])[: list(rows[0]).index("trials")]
    located = any(row["error"] is not None for row in rows)
    headers = ["Right", "Claimed", "Declared", "Right if so", "Questions", "Seconds"]
    print_table(
        [*labels, *headers, *(["Median error", "90% within"] if located else [])],
        (
            [
                *(row[name] for name in labels),
                with_interval(row, "right", ".1%"),
                formatted(row["probability"], ".1%"),
                formatted(row["ended_found"] + row["ended_absent"], ".1%"),
                formatted(row["right_when_declared"], ".1%"),
                with_interval(row, "questions", ".1f"),
                formatted(row["seconds"], ".1f"),
                *(formatted(row[name], ".3g") for name in ("error_median", "error_p90") if located),
            ]
            for row in rows
        ),
    )
    click.echo(
        f"{rows[0]['trials']:,} trials an arm, with 95% intervals. --json and --output give every figure."
    )


def _show_surveys(rows: list[dict[str, Any]]) -> None:
    labels = list(rows[0])[: list(rows[0]).index("trials")]
    print_table(
        [*labels, "Method", "Seconds", "Found", "Real", "Claimed", "Reached"],
        (
            [
                *(row[name] for name in labels),
                method,
                with_interval(row, f"{side}seconds", ",.0f"),
                *(formatted(row[side + name], ".1%") for name in ("recall", "precision")),
                *(formatted(row[side + name], ".0%") for name in ("claimed", "reached")),
            ]
            for row in rows
            for side, method in (("", "narrows"), ("baseline_", row["baseline"]))
        ),
    )
    click.echo(
        f"{rows[0]['trials']:,} trials an arm, with simulated analysts. Found is the share of the "
        "targets listed, and\n"
        "Real the share of the list that is right. The last two say how often the goal was claimed and met."
    )
