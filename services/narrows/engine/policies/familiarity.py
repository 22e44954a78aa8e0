"""Familiarity (Cohen and Lake 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Flags, Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.policies.base import POLICIES
from narrows.engine.policies.columns import ColumnPolicy
from narrows.engine.protocols import Turn

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief


@POLICIES.register("familiarity")
@dataclass(frozen=True)
class Familiarity(ColumnPolicy):
    """Ask what has been `seen` most often, by its text. It is a control for analyses, and a poor player."""

    seen: Mapping[str, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seen, Mapping):
            raise InvalidInput("seen: give a count for each question, by its text")
        counts = {checks.text("seen", text): checks.number("seen", n, 0) for text, n in self.seen.items()}
        checks.settle(self, seen=counts)

    def scores(self, turn: Turn["CatalogBelief"], wanted: Flags) -> Floats:
        return np.array([self.seen.get(text, 0.0) for text in turn.belief.space.questions])
