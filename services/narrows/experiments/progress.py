"""How far a run has got, and the loop that runs its chunks and says when to save a checkpoint."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np

from narrows.experiments.experiment import Plan, Totals
from narrows.experiments.workers import Workers

_SAVE_SECONDS = 1.0
_WORK_TO_SAVING = 20
"""Work goes on for at least this many times as long as the last checkpoint took to save."""


@dataclass
class Progress:
    totals: Totals
    done: int = 0
    """How many chunks are in the totals. They are always the first ones."""
    trial_bytes: int = 0
    """The size of those chunks' trials, if trials are kept."""

    def dump(self) -> bytes:
        data = BytesIO()
        np.savez_compressed(data, allow_pickle=False, _counts=[self.done, self.trial_bytes], **self.totals)
        return data.getvalue()

    @classmethod
    def load(cls, data: bytes) -> Self:
        totals = dict(np.load(BytesIO(data), allow_pickle=False))
        counts = totals.pop("_counts").tolist()
        return cls(totals, *counts)


def run_chunks(
    plan: Plan,
    workers: Workers,
    progress: Progress,
    *,
    on_progress: Callable[[int, int], None] = lambda done, chunks: None,
    stopped: Callable[[], bool] = lambda: False,
    least_seconds: Callable[[], float] = lambda: 0.0,
) -> Generator[bytes, None, None]:
    """Add the remaining chunks to `progress`, and yield whenever it should be saved.

    What is yielded is the trials that have been added since the last time. It yields after the first chunk,
    after the last, and in between no more often than `least_seconds`.
    """
    experiment, trials, due = plan.experiment, bytearray(), 0.0
    on_progress(progress.done, experiment.chunks)
    with closing(workers.results(plan, progress.done)) as results:
        for result in results:
            if stopped():
                return
            if result is None:
                continue
            experiment.add(progress.totals, progress.done, result)
            progress.done += 1
            if experiment.trial_type is not None:
                trials += result.tobytes()
            if (began := time.monotonic()) >= due or progress.done == experiment.chunks:
                progress.trial_bytes += len(trials)
                yield bytes(trials)
                trials.clear()
                now = time.monotonic()
                due = now + max(_SAVE_SECONDS, _WORK_TO_SAVING * (now - began), least_seconds())
            on_progress(progress.done, experiment.chunks)
