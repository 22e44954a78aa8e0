"""Catalogs that improve: a base catalog and one lesson for each confirmed search give the current version.

A version is always computed from the base, and the lessons' order does not matter. So a lesson can be
replaced or withdrawn, and none is ever counted twice.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Bytes, Floats
from narrows.engine.catalog.levels import to_distributions, to_levels
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.question import Answer
from narrows.engine.state import State

DOUBT = 0.2
"""The prior chance that a filled cell is not the object's own, but a random one of its column's."""

_ANCHORS = np.linspace(0, 1, 5)
"""The shares of "yes" at which a graded answer's likelihood is kept."""
_SLIP = 0.01
"""The chance that an answer is random, whatever its player's model claims."""
_STEPS = 20
"""A learnt cell is rounded to this many steps, so that a column keeps few levels."""


@dataclass(frozen=True)
class Lesson:
    """What one search tells of its true target.

    Attributes:
        target: Its name. One that the catalog lacks is added to it.
        answers: For each, the question's text and the answer's likelihood under its player's model: for
            each option's being true or, in a graded column, at the five points from "no" to "yes".
    """

    target: str
    answers: tuple[tuple[str, tuple[float, ...]], ...]

    @classmethod
    def of(cls, state: State, name: str | None = None) -> Self | None:
        """From a search's confirmed target, or from a `name`. None in a scene, or if there is neither."""
        if name is None and state.confirmed and isinstance(state.confirmed.target, str):
            name = state.confirmed.target
        catalog = state.settings.space
        if name is None or not isinstance(catalog, Catalog):
            return None
        return cls.from_answers(catalog, name, state.answers, (seat.player for seat in state.seats.values()))

    @classmethod
    def from_answers(
        cls, catalog: Catalog, name: str, answers: Iterable[Answer], players: Iterable[Player]
    ) -> Self:
        named = {player.name: player for player in players}
        heard = [(a.question.text, _likelihood(catalog, named[a.player], a)) for a in answers]
        return cls(" ".join(checks.name("name", name).split()), tuple(heard))

    def to_bytes(self) -> bytes:
        return json.dumps({"target": self.target, "answers": self.answers}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = json.loads(data)
        return cls(stored["target"], tuple((text, tuple(values)) for text, values in stored["answers"]))


def _likelihood(catalog: Catalog, player: Player, answer: Answer) -> tuple[float, ...]:
    column, model = catalog.columns[catalog.topic(answer.question.topic)], player.response
    count = len(column.options)
    table = model.graded(_ANCHORS) if column.graded else model.categorical(np.eye(count), column.options)
    said = (model.regimes @ table)[:, answer.question.options.index(answer.value)]
    return tuple(((1 - _SLIP) * said + _SLIP * said.mean() + 1e-6).round(6).tolist())


def improve(base: Catalog, lessons: Iterable[Lesson]) -> Catalog:
    """The version of a catalog that these lessons give. Cells that they say nothing of do not change."""
    lessons = sorted(lessons, key=lambda lesson: (lesson.target, lesson.answers))
    objects = list(base.objects)
    rows = {name.casefold(): row for row, name in enumerate(objects)}
    rows |= {name: row for row, name in enumerate(objects)}
    heard: dict[str, dict[int, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for lesson in lessons:
        name = lesson.target if lesson.target in rows else lesson.target.casefold()
        if (row := rows.setdefault(name, len(objects))) == len(objects):
            objects.append(lesson.target)
        for question, likelihood in lesson.answers:
            heard[question][row].append(likelihood)
    cells = np.full((len(objects), len(base.columns)), BLANK, dtype=np.uint8, order="F")
    cells[: len(base.objects)] = base.cells
    columns = list(base.columns)
    for topic, column in enumerate(columns):
        if column.text in heard:
            columns[topic] = _revise(column, cells[:, topic], heard[column.text])
    added = np.full(len(objects) - len(base.objects), base.prior.mean())
    return Catalog(objects, columns, cells, np.append(base.prior, added))


def _revise(column: Column, cells: Bytes, heard: Mapping[int, list[tuple[float, ...]]]) -> Column:
    """Change `cells` in place, and return their column with the levels that they now index."""
    rows = np.fromiter(heard, np.intp)
    width = len(_ANCHORS) if column.graded else len(column.options)
    if any(len(likelihood) != width for answers in heard.values() for likelihood in answers):
        raise InvalidInput(f"lessons: {column.text!r} had other options in their searches; leave those out")
    # What a cell may truly hold: one of the column's levels, as often as they occur, or any plain option.
    truths = np.concatenate([column.levels, np.eye(len(column.options))])
    usual = np.bincount(cells, minlength=BLANK + 1)[: len(column.levels)]
    prior = np.r_[usual, np.ones(len(column.options))] / (usual.sum() + len(column.options))
    anchored = np.maximum(0, 1 - 4 * np.abs(truths[:, 1:] - _ANCHORS)) if column.graded else truths
    starts = np.cumsum([0, *map(len, heard.values())])[:-1]
    log_fit = np.add.reduceat(np.log(np.concatenate(list(heard.values())) @ anchored.T), starts)
    fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    learnt = _posterior(cells[rows], to_distributions(column, cells[rows]), truths, prior, fit)
    changed = learnt.any(axis=1)
    if not changed.any():
        return column
    rounded = np.rint(learnt[changed] * _STEPS * (1 if column.graded else len(column.options)))
    levels, places = to_levels(np.concatenate([column.levels, rounded]), column.graded)
    renumbered = np.full(BLANK + 1, BLANK, dtype=np.uint8)
    renumbered[: len(column.levels)] = places[: len(column.levels)]
    cells[:] = renumbered[cells]
    cells[rows[changed]] = places[len(column.levels) :]
    return replace(column, levels=levels)


def _posterior(cells: Bytes, own: Floats, truths: Floats, prior: Floats, fit: Floats) -> Floats:
    """Each cell's new [option] distribution; zeros where it stands.

    A cell moves towards the posterior mean of the alternatives by as much as the answers raise the doubt in
    it, so answers that agree with it leave it alone. A blank is wholly in doubt.
    """
    blank = cells == BLANK
    other_fit = fit @ prior
    own_fit = np.where(blank, 0, fit[np.arange(len(cells)), np.where(blank, 0, cells)])
    doubt = DOUBT * other_fit / (DOUBT * other_fit + (1 - DOUBT) * own_fit)
    shift = np.clip((doubt - DOUBT) / (1 - DOUBT), 0, 1)[:, None]
    moved = (1 - shift) * own + shift * (fit * prior) @ truths / other_fit[:, None]
    return np.where(np.abs(moved - own).max(axis=1, keepdims=True) > 0.5 / _STEPS, moved, 0.0)
