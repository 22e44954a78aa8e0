"""Random questions: a baseline."""

from dataclasses import dataclass

import numpy as np

from narrows.engine.catalog.space import Catalog
from narrows.engine.policies.base import POLICIES, Policy, Ranking, Turn
from narrows.engine.policies.information import ranked


@POLICIES.register("random")
@dataclass(frozen=True)
class RandomQuestions(Policy):
    """Ask about any column, or about everything below a cut that falls anywhere along any axis."""

    def rank(self, turn: Turn) -> Ranking:
        space, random = turn.belief.space, turn.random()
        if isinstance(space, Catalog):
            wanted = turn.belief.askable(turn.player, turn.barred)
            return ranked(np.where(wanted, random.random(len(wanted)), -np.inf))
        box, axis = space.extent.copy(), random.integers(space.dimensions)
        box[axis, 1] -= random.random() * space.sides[axis]
        return [(space.region(box[None]), 1.0)]
