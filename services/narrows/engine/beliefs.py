"""The belief for each kind of space."""

from typing import Any

from narrows.engine.belief import Belief
from narrows.engine.catalog.belief import CatalogBelief
from narrows.engine.catalog.space import Catalog
from narrows.engine.scene.belief import SceneBelief
from narrows.engine.state import State
from narrows.engine.weights import RULED_OUT


def starting_belief(state: State) -> Belief[Any]:
    """The belief from a search's prior, evidence and rejections, before any answer."""
    space = state.settings.space
    belief = CatalogBelief(space, state) if isinstance(space, Catalog) else SceneBelief(space, state)
    if state.rejected:
        belief.all_rejected = (belief.weights.log_prior + belief.weights.log_stated).max() < RULED_OUT / 2
    return belief
