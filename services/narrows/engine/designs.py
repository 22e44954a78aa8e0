"""Joint designs: one question for each of M players, all asked at once (Theorems 1 and 2)."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.information import entropy_bits
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.region import Region
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search

if TYPE_CHECKING:
    from narrows.engine.catalog.belief import CatalogBelief
    from narrows.engine.scene.belief import SceneBelief

MOST_ANSWERS = 1 << 22
"""The ways in which a design may be answered."""

FIGURE_3_LEFT = ([[(0, math.sqrt(0.5)), (0, math.sqrt(0.5))]],)
FIGURE_3_RIGHT = (
    [[(0, 0.75), (0, 0.5)], [(0.25, 0.75), (0.5, 0.75)]],
    [[(0.25, 1), (0.5, 1)], [(0.25, 0.75), (0.25, 0.5)]],
)
"""The paper's designs on the unit square: each player's boxes."""


def joint_gain_bits(masses: Floats, channels: Sequence[Floats]) -> float:
    """Eq. 3, the information in all the answers together, in M 2^M steps for yes-or-no answers.

    Args:
        masses: Of the 2^M parts. Bit m of a part's index is set if it lies in player m's region.
        channels: For each player, P(answer | truth) as [(outside, inside), answer].
    """
    parts = said = masses.reshape((2,) * len(channels)).T
    noise = 0.0
    for axis, channel in enumerate(channels):
        noise += float(np.moveaxis(parts, axis, 0).reshape(2, -1).sum(axis=1) @ entropy_bits(channel))
        said = np.tensordot(said, channel, axes=(0, 0))
    return float(entropy_bits(said.ravel())) - noise


def part_masses(search: Search, questions: Sequence[Question]) -> Floats:
    """A scene search's belief in each part that the questions cut, indexed as `joint_gain_bits` wants."""
    posterior = cast("SceneBelief", search.belief).posterior
    _, probabilities, groups = posterior.parts(posterior.probabilities, questions)
    return np.bincount(np.append(groups, 0), probabilities, 2 ** len(questions)).astype(np.float64)


def channel(player: Player) -> Floats:
    """[(outside, inside), answer], for a player whose errors are the same all over a region."""
    model = player.response
    if model.uses_distance:
        raise InvalidInput(
            f"model: eq. 3 needs error rates that are constant on each part, and those of {player.name!r} "
            "vary with distance; use a model such as symmetric or detector"
        )
    return np.asarray(model.regimes @ model.graded(np.array([0.0, 1.0])))


def regions_gain_bits(search: Search, questions: Sequence[Question]) -> float:
    """What different players' answers to these questions about a scene would add to a search."""
    return joint_gain_bits(
        part_masses(search, questions), [channel(one) for one in _players(search, questions)]
    )


def columns_gain_bits(search: Search, questions: Sequence[Question]) -> float:
    """What different players' answers to these questions from a catalog would add to a search."""
    belief = cast("CatalogBelief", search.belief)
    joint, noise = belief.posterior.probabilities[None], 0.0
    for player, question in zip(_players(search, questions), questions, strict=True):
        likelihood = belief.likelihood(player, belief.space.topic(question.topic))
        noise += float(entropy_bits(likelihood.T) @ belief.posterior.probabilities)
        joint = (joint[:, None] * likelihood).reshape(-1, joint.shape[1])
    return float(entropy_bits(joint.sum(axis=1))) - noise


def _players(search: Search, questions: Sequence[Question]) -> list[Player]:
    checks.at_most("answers to a design", math.prod(len(one.options) for one in questions), MOST_ANSWERS)
    return [search.state.seat(question.player).player for question in questions]


def optimal_design(scene: Scene, players: Sequence[Player]) -> list[Region]:
    """Regions that cut the prior into 2^M parts of equal mass: the best design for symmetric players."""
    search = Search(scene, players, policy="joint", confidence=None, absent=0, seed=0)
    return [question.region for player in players if (question := search.ask(player))]
