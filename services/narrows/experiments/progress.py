"""How far a run has got, in a form that can be stored and taken up again."""

from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np

from narrows.engine.arrays import Array
from narrows.experiments.experiment import Experiment, Totals


@dataclass
class Progress:
    totals: Totals
    done: int = 0
    """The chunks in the totals, which are always the first ones."""
    trial_bytes: int = 0
    """How much of the stored trials goes with them."""

    def add(self, experiment: Experiment, result: Array) -> bytes:
        """Count the next chunk, and return its trials if they are kept."""
        experiment.add(self.totals, self.done, result)
        trials = b"" if experiment.trial_type is None else result.tobytes()
        self.done, self.trial_bytes = self.done + 1, self.trial_bytes + len(trials)
        return trials

    def dump(self) -> bytes:
        data = BytesIO()
        np.savez_compressed(data, allow_pickle=False, _counts=[self.done, self.trial_bytes], **self.totals)
        return data.getvalue()

    @classmethod
    def load(cls, data: bytes) -> Self:
        totals = dict(np.load(BytesIO(data), allow_pickle=False))
        counts = totals.pop("_counts").tolist()
        return cls(totals, *counts)
