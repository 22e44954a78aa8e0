"""What the policies that only play catalogs share."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine.arrays import Flags, Floats
from narrows.engine.catalog.space import Catalog
from narrows.engine.information import ranked
from narrows.engine.policies.base import Policy
from narrows.engine.protocols import Ranking, Turn
from narrows.engine.question import Topic

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief


class ColumnPolicy(Policy["CatalogBelief"]):
    """Scores each of a catalog's columns. It avoids sending two players the same one at once."""

    spaces = (Catalog,)

    @abstractmethod
    def scores(self, turn: Turn["CatalogBelief"], wanted: Flags) -> Floats:
        """One for each column; those that are not wanted are ignored."""

    def rank(self, turn: Turn["CatalogBelief"]) -> Ranking:
        wanted = turn.belief.askable(turn.player, turn.barred)
        return ranked(np.where(wanted, self.scores(turn, wanted), -np.inf))

    def choose(self, turn: Turn["CatalogBelief"]) -> Topic | None:
        worthwhile = [topic for topic, score in self.rank(turn) if score >= turn.player.min_gain]
        pending = {question.topic for question in turn.pending}
        return min(worthwhile, key=pending.__contains__, default=None)


def gains_bits(turn: Turn["CatalogBelief"], wanted: Flags, masses: Floats) -> Floats:
    """Each column's expected information, if the objects had these masses and the target were present."""
    probabilities = np.zeros(len(turn.belief.posterior.probabilities))
    probabilities[: len(masses)] = masses / masses.sum()
    return np.maximum(0.0, turn.belief.gains_bits(turn.player, wanted, probabilities=probabilities))
