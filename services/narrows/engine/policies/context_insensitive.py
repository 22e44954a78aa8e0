"""Context insensitive (Cohen and Lake 2016)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from narrows.engine.arrays import Flags, Floats
from narrows.engine.policies.base import POLICIES
from narrows.engine.policies.columns import ColumnPolicy, gains_bits
from narrows.engine.protocols import Turn

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief


@POLICIES.register("context_insensitive")
@dataclass(frozen=True)
class ContextInsensitive(ColumnPolicy):
    """Ask what would tell most at the start, whatever has been answered. Scores are in bits."""

    def scores(self, turn: Turn["CatalogBelief"], wanted: Flags) -> Floats:
        return gains_bits(turn, wanted, turn.belief.space.prior)
