"""What the baselines share that are whole methods, with an estimate of their own."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from narrows.engine.player import Player
from narrows.engine.policies.base import Policy
from narrows.engine.question import Answer
from narrows.engine.region import Point
from narrows.engine.scale import LEANING
from narrows.engine.scene.geometry import Geometry
from narrows.engine.scene.space import Scene

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief  # noqa: F401


class Estimating(Policy["SceneBelief"]):
    """A search's belief and stopping rule stay its own. Experiments can score this estimate instead."""

    spaces = (Scene,)

    @abstractmethod
    def estimate(self, scene: Geometry, players: Sequence[Player], answers: Sequence[Answer]) -> Point:
        """Where the method itself would say that the target is."""


def vote(answer: Answer) -> int:
    """1 for yes, -1 for no and 0 for neither."""
    leaning = LEANING.get(answer.value, 0.5)
    return (leaning > 0.5) - (leaning < 0.5)


def can_repeat(player: Player) -> bool:
    """Whether a scene search may ask them the same thing twice."""
    return player.dependence is None
