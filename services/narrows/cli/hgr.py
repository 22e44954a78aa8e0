"""`narrows hgr`: what a human adds to a machine's search."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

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

_SHOWN = {step * 10**power for step in (1, 2, 5) for power in range(5)}
_FEW_TRIALS = 30


@click.command("hgr", cls=NumberListCommand)
@numbers("--machine-error", help="How often the machine is wrong.  [default: 0.4]")
@numbers("--kappa", help="How fast the human's errors grow near the cut (eq. 11).  [default: 1.5]")
@numbers("--mu", help="The human's advantage at a distance of 1.  [default: 0.45]")
@numbers("--delta0", help="The human's greatest advantage over guessing.  [default: 0.4]")
@numbers("--true-machine-error", help="How often the machine is really wrong, if not as the search assumes.")
@numbers("--true-kappa", help="Likewise, the human's real kappa.")
@numbers("--true-mu", help="Likewise, their real mu.")
@numbers("--true-delta0", help="Likewise, their real delta0.")
@click.option("--rounds", type=int, help="In each, the machine answers and then the human.  [default: 100]")
@click.option("--trials", type=int, help="How many searches to average over.  [default: 10000]")
@click.option(
    "--estimator",
    type=click.Choice(["weighted", "plain"]),
    help="By default weighted, which needs far fewer trials; plain where a --true option differs.",
)
@click.option("--pieces", type=int, help="How finely the line starts out.  [default: 32; 128 if kappa < 1.5]")
@run_options
def command(**options: Any) -> None:
    """Measure what a person adds to a machine's search of a line, beside the paper's bounds.

    Several values of an option sweep it: --kappa 1.5,2,3.
    """
    run_experiment("hgr", None, show, **options)


def show(results: "Results") -> None:
    every = results["rounds"]
    swept = list(every[0])[: list(every[0]).index("round")]
    for title, case in groupby(every, lambda row: ", ".join(f"{name} {row[name]:g}" for name in swept)):
        rows = [row for row in case if row["round"] in _SHOWN or row["round"] == results.settings["rounds"]]
        click.echo(f"{title}\n\nMeasured over {results.settings['trials']:,} trials, with 95% intervals:")
        print_table(
            [
                "Round",
                "MSE, machine",
                "with human",
                "with extra answers",
                "Measured gain",
                "over extra answers",
            ],
            (
                [
                    row["round"],
                    *(
                        formatted(row[f"mse_{arm}"], ".3e")
                        for arm in ("machine", "with_human", "extra_answers")
                    ),
                    with_interval(row, "measured_gain", "#.4g")
                    + " *" * (row["effective_trials"] < _FEW_TRIALS),
                    with_interval(row, "gain_over_extra_answers", "#.4g"),
                ]
                for row in rows
            ),
        )
        if any(row["effective_trials"] < _FEW_TRIALS for row in rows):
            click.echo("* A few trials carry this figure, so its interval is too narrow. Run more.")
        click.echo("\nThe paper's bounds on the MSE. Their ratio is not the gain that one measures:")
        limits = ("lower_bound_machine", "upper_bound_machine", "upper_bound_with_human")
        print_table(
            [
                "Round",
                "Theorem 3, lower",
                "Theorem 4, upper",
                "Eq. 12, upper",
                "Ratio, eq. 14",
                "Ratio, eq. 12",
            ],
            (
                [
                    row["round"],
                    *(formatted(row[name], ".3e") for name in limits),
                    *(formatted(row[name], ".5f") for name in ("bound_ratio", "optimised_bound_ratio")),
                ]
                for row in rows
            ),
        )
        if rows[0]["kappa"] < 2:
            click.echo("Eqs. 12 and 14 are derived for kappa of 2 or more; here they are an extrapolation.")
        click.echo()
