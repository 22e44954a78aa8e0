"""Random subset (Cohen and Lake 2016)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Flags, Floats
from narrows.engine.policies.base import POLICIES
from narrows.engine.policies.columns import ColumnPolicy, gains_bits
from narrows.engine.protocols import Turn

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief


@POLICIES.register("random_subset")
@dataclass(frozen=True)
class RandomSubset(ColumnPolicy):
    """Ask what tells most about `size` objects, drawn afresh at each turn. Scores are in bits.

    Only the choice of question is narrowed: the search's belief stays whole.
    """

    size: int = 20

    def __post_init__(self) -> None:
        checks.whole("size", self.size, 2)

    def scores(self, turn: Turn["CatalogBelief"], wanted: Flags) -> Floats:
        probabilities = turn.belief.probabilities
        subset = turn.random().choice(len(probabilities), min(self.size, len(probabilities)), replace=False)
        masses = np.zeros(len(probabilities))
        masses[subset] = np.maximum(probabilities[subset], 1e-300)
        return gains_bits(turn, wanted, masses)
