"""The base of every experiment: chunks of work that can run anywhere, whose results are summed in order."""

import inspect
import json
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from narrows.engine.arrays import Array
from narrows.experiments.inputs import Inputs
from narrows.experiments.keys import Table

Totals = dict[str, Array]
Row = dict[str, Any]
Tables = dict[str, list[Row]]

MOST_TRIALS = 10**9


class Experiment(ABC):
    """Its constructor takes settings and `Inputs`, and refuses whatever is wrong before any work starts.

    How it is cut into chunks, and what each gives, depend on its settings alone. So its results are the same
    however the chunks are shared out or interrupted, and its memory does not grow with their number.
    """

    kind: ClassVar[str]
    settings: Table
    """The settings, with their defaults filled in."""
    chunks: int
    seconds: float
    """Roughly how long the whole experiment takes on one core."""
    trial_type: np.dtype[Any] | None = None
    """If the chunks are rows of trials that are to be kept, their type."""

    @abstractmethod
    def run(self, chunk: int) -> Array: ...

    def run_compiled(self, chunk: int) -> Array:
        """Run a chunk in machine code alone, so that its result is the same in every process."""
        from narrows.engine.compiler import always_compile  # Numba is slow to import.

        always_compile()
        return self.run(chunk)

    @abstractmethod
    def start(self) -> Totals: ...

    @abstractmethod
    def add(self, totals: Totals, chunk: int, result: Array) -> None: ...

    @abstractmethod
    def tables(self, totals: Totals) -> Tables:
        """The results, the main table first."""

    def trial_columns(self, trials: Array) -> dict[str, Array]:
        """Rows of `trial_type`, as people read them."""
        raise NotImplementedError


@dataclass(frozen=True)
class Plan:
    """An experiment, with the files and classes that its settings name."""

    experiment: Experiment
    inputs: Inputs

    @property
    def own_modules(self) -> list[ModuleType]:
        """A researcher's modules: those of their classes, and any that were imported from beside them."""
        homes = [sys.modules[kind.__module__.partition(".")[0]] for kind in self.inputs.classes.values()]
        folders = {_folder(home) for home in homes}
        shared = {_folder(module) for module in (np, json, sys.modules["narrows"])}
        beside = [
            module
            for name, module in list(sys.modules.items())
            if "." not in name and not name.startswith("__") and _folder(module) in folders - shared - {None}
        ]
        return sorted({*homes, *beside}, key=lambda module: module.__name__)

    @property
    def fingerprint(self) -> str:
        """A hash of the settings, files and code. A run resumes only from a checkpoint with the same one."""
        experiment, files = self.experiment, self.inputs.files
        content = sha256(
            json.dumps([version("narrows"), experiment.kind, sorted(experiment.settings.items())]).encode()
        )
        for name in sorted(files):
            content.update(sha256(files[name]).digest())
        names = {module.__name__ for module in self.own_modules}
        for name in sorted(name for name in sys.modules if name.partition(".")[0] in names):
            with suppress(TypeError, OSError):  # It has no source.
                content.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
        for kind in self.inputs.classes.values():  # Those that were typed into a notebook have no file.
            for _, function in inspect.getmembers(kind, inspect.isfunction):
                code = function.__code__
                content.update(code.co_code + repr([c for c in code.co_consts if np.isscalar(c)]).encode())
        return content.hexdigest()[:32]


def _folder(module: ModuleType) -> Path | None:
    """The entry of Python's path from which a top-level module came."""
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if not (file and file.endswith(".py")):
        return None
    return Path(file).parents[1 if file.endswith("__init__.py") else 0]
