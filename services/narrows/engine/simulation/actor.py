"""A simulated player in one search."""

from bisect import bisect_right
from functools import lru_cache

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.models import ResponseModel
from narrows.engine.question import Question
from narrows.engine.scale import LEANING
from narrows.engine.scene.region import Region
from narrows.engine.scene.space import Scene
from narrows.engine.simulation.behaviour import Behaviour
from narrows.engine.simulation.world import World

Odds = tuple[tuple[str, ...], list[float]]
"""Answers, the wrong ones first, and the running total of their chances but for the last."""


class Actor:
    """Answers as `behaviour` says. The same world, name and question id always give the same answer."""

    def __init__(self, world: World, behaviour: Behaviour | ResponseModel, name: str = "") -> None:
        self.world, self.name = world, name
        self.behaviour = behaviour if isinstance(behaviour, Behaviour) else Behaviour(behaviour)
        self.seen = world.target
        """What they take for the target: it, a decoy, or None if they see nothing."""
        if self.behaviour.fooled or self.behaviour.blind:
            whose = "" if self._shares("sight") else f"{name}/"
            sight = world.luck(f"{whose}sight")
            if sight < self.behaviour.fooled:
                self.seen = world.somewhere(f"{whose}decoy")
            elif sight < self.behaviour.fooled + self.behaviour.blind:
                self.seen = None
        regimes = self.behaviour.model.regimes
        self._regime = bisect_right(regimes.cumsum()[:-1].tolist(), world.luck(f"{name}/regime"))
        self._unnumbered = 0

    def answer(self, question: Question) -> str:
        """One of the question's options."""
        space = self.world.space
        if isinstance(space, Catalog):
            words, totals = self._about_column(space, _topic(space, question))
        else:
            words, totals = self._about_region(space, question.region)
        word = words[bisect_right(totals, self._luck(question))]
        if word in question.options:
            return word
        # They would hedge, and the question has no word for that.
        leaning = LEANING.get(word, 0.5) + (self.world.luck(f"{self.name}/hedge/{question.id}") - 0.5) / 8
        return question.options[-1 if leaning > 0.5 else 0]

    def _luck(self, question: Question) -> float:
        behaviour, luck = self.behaviour, self.world.luck
        if behaviour.shared or behaviour.repeats:
            subject = question.header or self._outline(question.region)
            if self._shares(subject):
                return luck(f"opinion/{subject}")
            if luck(f"{self.name}/repeats/{subject}") < behaviour.repeats:
                return luck(f"{self.name}/opinion/{subject}")
        self._unnumbered -= not question.id
        return luck(f"{self.name}/{question.id or self._unnumbered}")

    def _shares(self, subject: str) -> bool:
        return self.world.luck(f"shared/{subject}") < self.behaviour.shared

    def _outline(self, region: Region) -> str:
        blur = self.behaviour.blur
        return (np.rint(region.array / blur) + 0.0 if blur else region.array).tobytes().hex()

    def _about_column(self, catalog: Catalog, topic: int) -> Odds:
        level = BLANK if self.seen is None else catalog.cells.item(catalog.row(self.seen), topic)
        if level == BLANK:  # In this respect it is like some object whose answer is known.
            cells = catalog.cells[:, topic]
            known = (
                cells[cells != BLANK] if cells.min() < BLANK else range(len(catalog.columns[topic].levels))
            )
            level = int(known[int(self.world.luck(f"unknown/{topic}") * len(known))])
        column = catalog.columns[topic]
        if column.graded:
            return _graded_odds(self.behaviour, column.levels.item(level, 1), self._regime)
        return _categorical_odds(self.behaviour, column, level, self._regime)

    def _about_region(self, scene: Scene, region: Region) -> Odds:
        model = self.behaviour.model
        inside = self.seen is not None and region.contains(self.seen)
        if self.seen is None or not model.uses_distance:
            return _graded_odds(self.behaviour, float(inside), self._regime)
        from narrows.engine.scene.distance import Edge  # Loads the compiler.

        truth = np.array([float(inside)])
        distance = Edge(scene.extent, region.array).distances(np.array([self.seen]), truth)
        return _odds(model.options, model.graded(truth, distance)[0, self._regime], inside)


def _topic(catalog: Catalog, question: Question) -> int:
    """The world's catalog may have its columns in another order than the search's."""
    topic = question.topic
    if type(topic) is int and catalog.questions[topic : topic + 1] == (question.header,):
        return topic
    return catalog.topic(question.header)


@lru_cache(maxsize=65536)
def _graded_odds(behaviour: Behaviour, truth: float, regime: int) -> Odds:
    return _odds(behaviour.model.options, behaviour.model.graded(np.array([truth]))[0, regime], truth >= 0.5)


@lru_cache(maxsize=65536)
def _categorical_odds(behaviour: Behaviour, column: Column, level: int, regime: int) -> Odds:
    chances = behaviour.model.categorical(column.levels[level : level + 1], column.options)
    return _odds(column.options, chances[0, regime], True)


def _odds(words: tuple[str, ...], chances: Floats, true: bool) -> Odds:
    """With bad luck always meaning a wrong answer, searches that share their luck err at the same times."""
    step = 1 if true else -1
    return words[::step], chances[::step].cumsum()[:-1].tolist()
