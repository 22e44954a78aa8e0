"""The experiments, from Python. Their keyword arguments are the keys of their settings."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.experiments import keys, kinds, running
from narrows.experiments.experiment import Plan
from narrows.experiments.inputs import Inputs
from narrows.experiments.results import Results
from narrows.experiments.workers import Workers

File = str | PathLike[str]


def prepare(kind: str, file: File | None, settings: Mapping[str, Any]) -> Plan:
    """The plan in a file, if there is one, with these settings in place of its own."""
    if file is None:
        return kinds.plan(kind, settings, Inputs(Path.cwd()))
    path = Path(file).resolve()
    if not path.exists() or path.is_dir():
        raise InvalidInput(f"file: there is none at {str(file)!r}; give a TOML file")
    return kinds.plan(kind, keys.parse(path.name, path.read_bytes()) | dict(settings), Inputs(path.parent))


def run(
    kind: str,
    file: File | None = None,
    *,
    workers: int | Workers | None = None,
    ray: str | None = None,
    checkpoints: File | None = None,
    on_progress: Callable[[int, int], None] = lambda done, chunks: None,
    **settings: Any,
) -> Results:
    """Run an experiment, or go on with the same one if it was interrupted.

    Args:
        file: Its settings, in TOML or JSON. Keyword arguments replace the file's keys.
        workers: How many, as for `Workers`; or `Workers` that several runs share.
        ray: A cluster's address.
        checkpoints: The folder for unfinished runs; by default, in the user's cache.
        on_progress: Called with the chunks that are done, and how many there are.
    """
    plan = prepare(kind, file, settings)
    if isinstance(workers, Workers) and ray:
        raise InvalidInput("ray: these workers already have their place; give the address to Workers")
    with nullcontext(workers) if isinstance(workers, Workers) else Workers(workers, ray) as pool:
        return running.run(plan, pool, None if checkpoints is None else Path(checkpoints), on_progress)


def hgr(file: File | None = None, **arguments: Any) -> Results:
    """Measure what a human adds to a machine's search. The arguments are those of `run`."""
    return run("hgr", file, **arguments)


def joint(file: File | None = None, **arguments: Any) -> Results:
    """Evaluate questions that several players answer at once. The arguments are those of `run`."""
    return run("joint", file, **arguments)


def simulate(file: File | None = None, **arguments: Any) -> Results:
    """Play many searches on a grid of settings. The arguments are those of `run`."""
    return run("simulate", file, **arguments)
