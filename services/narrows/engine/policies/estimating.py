"""What the baselines share that are whole methods, with an estimate of their own."""

from abc import abstractmethod
from collections.abc import Sequence

from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.policies.base import Policy
from narrows.engine.question import Answer
from narrows.engine.scale import LEANING
from narrows.engine.scene.region import Point
from narrows.engine.scene.space import Scene


class Estimating(Policy):
    """A search's belief and stopping rule stay its own. Experiments can score this estimate instead."""

    spaces = (Scene,)

    @abstractmethod
    def estimate(self, scene: Scene, players: Sequence[Player], answers: Sequence[Answer]) -> Point:
        """Where the method itself would say that the target is."""


def vote(answer: Answer) -> int:
    """1 for yes, -1 for no and 0 for neither."""
    leaning = LEANING.get(answer.value, 0.5)
    return (leaning > 0.5) - (leaning < 0.5)


def can_repeat(player: Player) -> bool:
    """Whether a scene search may ask them the same thing twice."""
    return player.fresh or not isinstance(player.model, Learned)
