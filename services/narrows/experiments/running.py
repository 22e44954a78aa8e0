"""Running an experiment from this machine, with checkpoints on its disk."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from narrows.engine.arrays import Array
from narrows.experiments.experiment import Experiment, Plan
from narrows.experiments.progress import Progress, run_chunks
from narrows.experiments.results import Results
from narrows.experiments.workers import Workers

_BATCH_TRIALS = 65_536


class Checkpoint:
    """A run's progress and trials, in files named after its fingerprint."""

    def __init__(self, stack: ExitStack, folder: Path, plan: Plan) -> None:
        name = plan.fingerprint
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / f"{name}.lock", timeout=0))
        except (Timeout, OSError):  # The same run is under way elsewhere, or the folder is read-only.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="narrows-")))
        self._path = folder / f"{name}.npz"
        self.trials = self._path.with_suffix(".trials").open("a+b")
        self.progress = Progress(plan.experiment.start())
        with suppress(FileNotFoundError, BadZipFile, ValueError, EOFError):
            saved = Progress.load(self._path.read_bytes())
            if saved.trial_bytes <= self.trials.seek(0, os.SEEK_END):
                self.progress = saved
        self.trials.truncate(self.progress.trial_bytes)

    def save(self, trials: bytes) -> None:
        self.trials.write(trials)
        self.trials.flush()
        os.fsync(self.trials.fileno())
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(self.progress.dump())
        draft.replace(self._path)

    def discard(self) -> None:
        """The trials can still be read, until their file is closed."""
        for suffix in (".npz", ".trials", ".lock"):
            self._path.with_suffix(suffix).unlink(missing_ok=True)


def run(
    plan: Plan,
    workers: Workers,
    checkpoints: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, chunks: None,
    deliver: Callable[[Results], None] = lambda results: None,
) -> Results:
    """Run a plan, resuming from its checkpoint if it has one. That is kept until `deliver` has returned."""
    workers.check(plan)
    experiment = plan.experiment
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with ExitStack() as stack:
        checkpoint = Checkpoint(stack, checkpoints or cache / "narrows" / "checkpoints", plan)
        progress = checkpoint.progress
        closer = stack.enter_context(ExitStack())
        closer.enter_context(checkpoint.trials)
        for trials in stack.enter_context(
            closing(run_chunks(plan, workers, progress, on_progress=on_progress))
        ):
            checkpoint.save(trials)
        results = Results.of(experiment, progress.totals, lambda: _batches(experiment, checkpoint.trials))
        deliver(results)
        checkpoint.discard()
        if experiment.trial_type is not None:
            weakref.finalize(results, closer.pop_all().close)
        return results


def _batches(experiment: Experiment, file: IO[bytes]) -> Iterator[dict[str, Array]]:
    assert experiment.trial_type is not None
    size, offset = _BATCH_TRIALS * experiment.trial_type.itemsize, 0
    while data := os.pread(file.fileno(), size, offset):
        yield experiment.trial_columns(np.frombuffer(data, experiment.trial_type))
        offset += len(data)
