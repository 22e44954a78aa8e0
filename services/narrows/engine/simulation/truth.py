"""What a simulation needs to know of each kind of space: where targets are, and how players answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache, singledispatch

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.errors import InvalidInput
from narrows.engine.question import Question, Target
from narrows.engine.scene.space import Scene
from narrows.engine.simulation.behaviour import Behaviour

Uniform = Callable[[str], float]
"""Gives a random number from 0 to 1 that depends only on what it is for."""

Odds = tuple[tuple[str, ...], list[float]]
"""Answers, the wrong ones first, and the running total of their probabilities but for the last."""


class Truth(ABC):
    @abstractmethod
    def draw(self, uniform: Uniform, what: str) -> Target:
        """A target from the space's prior."""

    @abstractmethod
    def odds(
        self, question: Question, target: Target | None, behaviour: Behaviour, regime: int, uniform: Uniform
    ) -> Odds:
        """How a player who has this target in mind answers."""

    def matches(self, guess: Target, target: Target) -> bool:
        return guess == target


@singledispatch
def truth_of(space: object) -> Truth:
    """Register a `Truth` here to simulate another kind of space."""
    raise InvalidInput(
        f"space: a {type(space).__name__} has no single target to simulate; give a Scene or a Catalog"
    )


class CatalogTruth(Truth):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def _running_prior(self) -> Floats:
        return self._catalog.prior.cumsum()

    def draw(self, uniform: Uniform, what: str) -> Target:
        return self._catalog.objects[_pick(self._running_prior, uniform(what))]

    def odds(
        self, question: Question, target: Target | None, behaviour: Behaviour, regime: int, uniform: Uniform
    ) -> Odds:
        catalog = self._catalog
        topic = catalog.topic(question.header)  # The search's own catalog may order its columns otherwise.
        column = catalog.columns[topic]
        level = BLANK if target is None else catalog.cells.item(catalog.row(target), topic)
        if level == BLANK:  # In this respect it is like some object whose answer is known.
            cells = catalog.cells[:, topic]
            known = cells[cells != BLANK] if cells.min() < BLANK else range(len(column.levels))
            level = int(known[int(uniform(f"unknown/{topic}") * len(known))])
        if column.graded:
            return _graded_odds(behaviour, column.levels.item(level, 1), regime)
        return _categorical_odds(behaviour, column, level, regime)


class SceneTruth(Truth):
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._prior = np.ones((1,) * scene.dimensions) if scene.prior is None else scene.by_axes(scene.prior)

    @cached_property
    def _running_prior(self) -> Floats:
        return self._prior.cumsum()

    def draw(self, uniform: Uniform, what: str) -> Target:
        scene, shape = self._scene, self._prior.shape
        cell = np.unravel_index(_pick(self._running_prior, uniform(what)), shape)
        shares = np.add(cell, [uniform(f"{what}/{axis}") for axis in range(scene.dimensions)]) / shape
        return tuple((scene.extent[:, 0] + shares * scene.sides).tolist())

    def odds(
        self, question: Question, target: Target | None, behaviour: Behaviour, regime: int, uniform: Uniform
    ) -> Odds:
        model, region = behaviour.model, question.region
        inside = target is not None and region.contains(target)
        if target is None or not model.uses_distance:
            return _graded_odds(behaviour, float(inside), regime)
        from narrows.engine.scene.distance import Edge  # It loads Numba, which other models do not need.

        truth = np.array([float(inside)])
        distance = Edge(self._scene.extent, region.array).distances(np.array([target]), truth)
        return _odds(model.options, model.graded(truth, distance)[0, regime], inside)

    def matches(self, guess: Target, target: Target) -> bool:
        return bool((np.abs(np.subtract(guess, target)) <= self._scene.tolerance).all())


# Many worlds are drawn in one space, and they share its running prior.
truth_of.register(Catalog, lru_cache(maxsize=8)(CatalogTruth))
truth_of.register(Scene, lru_cache(maxsize=8)(SceneTruth))


def _pick(running_total: Floats, uniform: float) -> int:
    return int(running_total.searchsorted(uniform * running_total[-1], side="right"))


@lru_cache(maxsize=65536)
def _graded_odds(behaviour: Behaviour, truth: float, regime: int) -> Odds:
    return _odds(behaviour.model.options, behaviour.model.graded(np.array([truth]))[0, regime], truth >= 0.5)


@lru_cache(maxsize=65536)
def _categorical_odds(behaviour: Behaviour, column: Column, level: int, regime: int) -> Odds:
    chances = behaviour.model.categorical(column.levels[level : level + 1], column.options)
    return _odds(column.options, chances[0, regime], True)


def _odds(words: tuple[str, ...], chances: Floats, true: bool) -> Odds:
    """A low random number always means a wrong answer, so searches that share their numbers err together."""
    step = 1 if true else -1
    return words[::step], chances[::step].cumsum()[:-1].tolist()
