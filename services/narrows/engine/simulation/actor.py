"""A simulated player in one search."""

from bisect import bisect_right

import numpy as np

from narrows.engine.models import ResponseModel
from narrows.engine.question import Question
from narrows.engine.region import Region
from narrows.engine.scale import LEANING
from narrows.engine.simulation.behaviour import Behaviour
from narrows.engine.simulation.world import World


class Actor:
    """Answers as `behaviour` says. The same world, name and question id always give the same answer."""

    def __init__(self, world: World, behaviour: Behaviour | ResponseModel, name: str = "") -> None:
        self.world, self.name = world, name
        self.behaviour = behaviour if isinstance(behaviour, Behaviour) else Behaviour(behaviour)
        self.seen = world.target
        """What they take for the target: it, a decoy, or None if they see nothing."""
        if self.behaviour.fooled or self.behaviour.blind:
            whose = "" if self._shares("sight") else f"{name}/"
            sight = world.hashed_uniform(f"{whose}sight")
            if sight < self.behaviour.fooled:
                self.seen = world.draw_target(f"{whose}decoy")
            elif sight < self.behaviour.fooled + self.behaviour.blind:
                self.seen = None
        regimes = self.behaviour.model.regimes
        self._regime = bisect_right(regimes.cumsum()[:-1].tolist(), world.hashed_uniform(f"{name}/regime"))
        self._unnumbered = 0

    def answer(self, question: Question) -> str:
        """One of the question's options."""
        world = self.world
        words, totals = world.truth.odds(
            question, self.seen, self.behaviour, self._regime, world.hashed_uniform
        )
        word = words[bisect_right(totals, self._uniform_for(question))]
        if word in question.options:
            return word
        # They would hedge, and the question has no word for that.
        leaning = (
            LEANING.get(word, 0.5) + (self.world.hashed_uniform(f"{self.name}/hedge/{question.id}") - 0.5) / 8
        )
        return question.options[-1 if leaning > 0.5 else 0]

    def _uniform_for(self, question: Question) -> float:
        behaviour, uniform = self.behaviour, self.world.hashed_uniform
        if behaviour.shared or behaviour.repeats:
            subject = question.header or self._outline(question.region)
            if self._shares(subject):
                return uniform(f"opinion/{subject}")
            if uniform(f"{self.name}/repeats/{subject}") < behaviour.repeats:
                return uniform(f"{self.name}/opinion/{subject}")
        self._unnumbered -= not question.id
        return uniform(f"{self.name}/{question.id or self._unnumbered}")

    def _shares(self, subject: str) -> bool:
        return self.world.hashed_uniform(f"shared/{subject}") < self.behaviour.shared

    def _outline(self, region: Region) -> str:
        blur = self.behaviour.blur
        return (np.rint(region.array / blur) + 0.0 if blur else region.array).tobytes().hex()
