"""What `hgr`, `joint` and `simulate` share: where they run, their progress, and their output."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from narrows.cli.options import json_option, optional_server_options, setting, stack
from narrows.cli.output import notify

if TYPE_CHECKING:
    from narrows.experiments.results import Results
    from narrows.runtime.endpoint import Endpoint

_NUMBERS = re.compile(r"\d*\.?\d+([eE]-?\d+)?(,.*)?")
_PATH = click.Path(path_type=Path)


class Numbers(click.ParamType):  # type: ignore[type-arg]
    name = "number[,...]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[float]:
        words: list[Any] = str(value).replace(",", " ").split()
        return [click.FLOAT(word, param, ctx) for word in words]


class NumberListCommand(click.Command):
    """Takes `--kappa 1.5 2` as well as `--kappa 1.5,2` and `--kappa 1.5 --kappa 2`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for param in self.params if isinstance(param.type, Numbers) for flag in param.opts}
        joined: list[str] = []
        for word in args:
            if len(joined) > 1 and joined[-2] in flags and _NUMBERS.fullmatch(word):
                joined[-1] += f",{word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def numbers(*declarations: str, help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def flatten(_: click.Context, __: click.Parameter, lists: Sequence[list[float]]) -> list[float] | None:
        return [number for some in lists for number in some] if lists else None

    return click.option(*declarations, type=Numbers(), multiple=True, callback=flatten, help=help)


output_options = stack(
    click.option("--output", "-o", type=_PATH, help="Write the results, as .csv, .parquet or .json."),
    click.option(
        "--plot",
        type=_PATH,
        is_flag=False,
        flag_value="narrows.png",
        help="Draw the results, as .png, .svg or .pdf; in narrows.png if no file is named.",
    ),
    json_option,
)
run_options = stack(
    click.option("--seed", type=int, help="The same seed gives the same results.  [default: 0]"),
    output_options,
    setting("--workers", "How many run at once: by default one a core, and with 0 no Ray is used.", type=int),
    setting("--ray", "A Ray cluster to run on, as HOST:PORT or ray://HOST:PORT.", metavar="ADDRESS"),
    setting("--checkpoints", "The folder for unfinished runs; by default in your cache.", type=_PATH),
    optional_server_options,
)


class Output:
    """Where results go. The files are checked here, so that a bad path is refused before any work."""

    def __init__(self, output: Path | None, plot: Path | None, as_json: bool) -> None:
        from narrows.experiments.results import FORMATS, PICTURES, check_destination

        self._output = output and check_destination("--output", output, FORMATS)
        self._plot = plot and check_destination("--plot", plot, PICTURES)
        self._as_json = as_json

    def write(self, results: "Results", show: Callable[["Results"], None]) -> None:
        written = results.write(self._output) if self._output else []
        if self._plot:
            results.plot(self._plot)
            written.append(self._plot)
        click.echo(results.to_json()) if self._as_json else show(results)
        for path in written:
            notify(f"Wrote {path}")


def run_experiment(
    kind: str,
    file: Path | None,
    show: Callable[["Results"], None],
    *,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    workers: int | None,
    ray: str | None,
    checkpoints: Path | None,
    server: "Endpoint | None",
    **settings: Any,
) -> None:
    """Check everything, run the experiment here or on a server, and give its results."""
    from narrows.experiments import library, running
    from narrows.experiments.workers import Workers

    if server and (local := [name for name in ("workers", "ray", "checkpoints") if _typed(name)]):
        if _typed("server"):
            raise click.UsageError(f"--{local[0]}: a server decides where its jobs run; leave one out")
        server = None  # NARROWS_SERVER gives way to what was typed.
    plan = library.prepare(kind, file, {name: value for name, value in settings.items() if value is not None})
    if not output and plan.experiment.trial_type is not None:
        raise click.UsageError("by_trial: the trials go in a file; give --output")
    destination = Output(output, plot, as_json)

    with progress_bar(kind) as (on_progress, clear):

        def deliver(results: "Results") -> None:
            clear()
            destination.write(results, show)

        if server:
            from narrows.client import connect
            from narrows.experiments import remote

            with connect(server) as client:
                deliver(remote.run(plan, client, on_progress, notify))
        else:
            with Workers(workers, ray) as pool:
                if pool.lacks_ray(plan):
                    notify("This runs on one core. To use them all, run pip install 'narrows[ray]'.")
                running.run(plan, pool, checkpoints, on_progress, deliver)


def _typed(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE


@contextmanager
def progress_bar(
    title: str, resuming: bool = True
) -> Iterator[tuple[Callable[[int, int], None], Callable[[], None]]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task, first = bar.add_task(f"{title}: starting (a first run compiles)", total=None), resuming

        def update(done: int, chunks: int) -> None:
            nonlocal first
            if first and done:
                console.print(
                    f"Going on from an earlier run, which was {done / chunks:.0%} done.", highlight=False
                )
            first = False
            bar.update(task, completed=done, total=chunks, description=title if done else None)

        try:
            yield update, lambda: None if bar.disable else bar.stop()
        except KeyboardInterrupt:
            console.print("Interrupted. The same command goes on from here.")
            raise


def formatted(value: object, style: str = ".4g") -> object:
    return format(value, style) if isinstance(value, float) else value


def with_interval(row: Mapping[str, Any], name: str, style: str = ".3g") -> str:
    value, low, high = (row[f"{name}{end}"] for end in ("", "_low", "_high"))
    if value is None:
        return "-"
    return f"{value:{style}}" + ("" if low is None or high is None else f" [{low:{style}}, {high:{style}}]")
