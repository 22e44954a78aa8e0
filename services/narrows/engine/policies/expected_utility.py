"""Expected utility (Cohen and Lake 2016)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Flags, Floats
from narrows.engine.policies.base import POLICIES
from narrows.engine.policies.columns import ColumnPolicy
from narrows.engine.protocols import Turn

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief


def winning_chances(objects: int, among: int) -> Floats:
    """For each rank i from 0, that no distractor outranks it: C(N - 1 - i, k - 1) / C(N - 1, k - 1)."""
    below = np.arange(objects - 1, 0, -1)
    return np.append(1.0, np.cumprod(np.maximum(below - (among - 1), 0) / below))


@POLICIES.register("expected_utility")
@dataclass(frozen=True)
class ExpectedUtility(ColumnPolicy):
    """Ask what most raises the chance of a right guess just after the answer. Scores are that rise.

    The guess is the likeliest of `among` objects: the target, and others drawn at random. The expectation
    over answers, targets and draws is exact, at the cost of a sort for each answer to each question.
    """

    among: int = 20

    def __post_init__(self) -> None:
        checks.whole("among", self.among, 2)

    def scores(self, turn: Turn["CatalogBelief"], wanted: Flags) -> Floats:
        probabilities: Floats = turn.belief.probabilities
        count = len(probabilities)
        rising = winning_chances(count, min(self.among, count))[::-1]
        chances = np.zeros(len(wanted))
        for topic in np.flatnonzero(wanted).tolist():
            joint = turn.belief.likelihood(turn.player, topic)[:, :count] * probabilities
            chances[topic] = (np.sort(joint, axis=1) @ rising).sum()
        return np.maximum(0.0, chances - float(np.sort(probabilities) @ rising))
