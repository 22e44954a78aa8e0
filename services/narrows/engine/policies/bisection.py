"""Probabilistic bisection, sequential and joint (Tsiligkaridis, Sadler and Hero 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from narrows.engine import checks, limits
from narrows.engine.catalog.space import Catalog
from narrows.engine.player import Player
from narrows.engine.policies.base import POLICIES, Policy, Ranking, Turn
from narrows.engine.policies.information import Information
from narrows.engine.question import Topic
from narrows.engine.scene.space import Scene

_STARTS = [step * 0.618034 % 0.5 for step in range(32)]
"""Where the half begins, as a share of the mass.

All but the first stand in for a barred question. A person is given each in turn, since halves that begin
alike soon differ by only a sliver, and the answers would then be echoes.
"""


@POLICIES.register("bisection")
@dataclass(frozen=True)
class Bisection(Policy):
    """Ask about half of the belief; in one dimension, everything below the median.

    While other questions are pending, the region holds half of each part that they cut the scene into.
    A detection cannot be halved, so where there are any it asks as `Information` does. Scores are in bits.
    """

    spaces: ClassVar[tuple[type, ...]] = (Scene,)
    heeded: ClassVar[int] = 4
    """The most pending questions that it allows for. Each one doubles the boxes in a region."""

    def choose(self, turn: Turn) -> Topic | None:
        if not _can_halve(turn):
            return Information().choose(turn)
        pending, first = turn.pending[-self.heeded :], 0
        if turn.player.name in turn.belief.seen.people:
            first = len(turn.answers) % len(_STARTS)
        for start in _STARTS[first:] + _STARTS[:first]:
            region = turn.belief.half(pending, start)
            if region and not (turn.barred and region in turn.barred):
                return region  # type: ignore[no-any-return]
        return None

    def rank(self, turn: Turn) -> Ranking:
        if not _can_halve(turn):
            return Information().rank(turn)
        region = self.choose(turn)
        return [] if region is None else [(region, turn.belief.gain_bits(turn.player, region, turn.pending))]


@POLICIES.register("joint")
@dataclass(frozen=True)
class Joint(Bisection):
    """Give M players a round of questions at once, which cut 2^M parts of equal mass (Theorem 2).

    In a catalog, each player gets the column that adds most to those chosen before it.
    """

    spaces = (Scene, Catalog)
    in_rounds = True
    heeded = limits.JOINT_PLAYERS - 1

    def check(self, space: Catalog | Scene, players: Sequence[Player]) -> None:
        checks.at_most("players in a joint search", len(players), limits.JOINT_PLAYERS)


def _can_halve(turn: Turn) -> bool:
    return isinstance(turn.belief.space, Scene) and not len(turn.belief.specks)
