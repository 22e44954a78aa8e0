"""Learning a catalog's cells from searches whose target was confirmed.

Each such search gives one `Lesson`. A version of the catalog is always computed from the original table and
all the lessons, in any order. So a lesson can be replaced or withdrawn, and none is ever counted twice.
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

_WRONG_CELL = 0.2
"""The prior probability that a filled cell is wrong, and that the truth is a random cell of its column."""

_ANCHORS = np.linspace(0, 1, 5)
"""The shares of "yes" at which a graded answer's likelihood is kept."""
_SLIP = 0.01
"""The probability that an answer is random, whatever its player's model claims."""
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
        """The lesson about `name`, which is the confirmed target by default. None if there is neither."""
        catalog = state.settings.space
        if not isinstance(catalog, Catalog):
            raise InvalidInput("search: it did not search a catalog; give one that did")
        if name is None:
            if not state.confirmed or state.confirmed.target is None:
                return None
            name = catalog.target(state.confirmed.target)
        return cls.from_answers(catalog, name, state.answers, (seat.player for seat in state.seats.values()))

    @classmethod
    def from_answers(
        cls, catalog: Catalog, name: str, answers: Iterable[Answer], players: Iterable[Player]
    ) -> Self:
        named = {player.name: player for player in players}
        pairs = [(a.question.text, _likelihood(catalog, named[a.player], a)) for a in answers]
        return cls(" ".join(checks.name("name", name).split()), tuple(pairs))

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
    likelihoods: dict[str, dict[int, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for lesson in lessons:
        name = lesson.target if lesson.target in rows else lesson.target.casefold()
        if (row := rows.setdefault(name, len(objects))) == len(objects):
            objects.append(lesson.target)
        for question, likelihood in lesson.answers:
            likelihoods[question][row].append(likelihood)
    cells = np.full((len(objects), len(base.columns)), BLANK, dtype=np.uint8, order="F")
    cells[: len(base.objects)] = base.cells
    columns = list(base.columns)
    for topic, column in enumerate(columns):
        if column.text in likelihoods:
            columns[topic] = _revise(column, cells[:, topic], likelihoods[column.text])
    added = np.full(len(objects) - len(base.objects), base.prior.mean())
    return Catalog(objects, columns, cells, np.append(base.prior, added))


def _revise(column: Column, cells: Bytes, likelihoods: Mapping[int, list[tuple[float, ...]]]) -> Column:
    """Change `cells` in place, and return their column with the levels that they now index."""
    rows = np.fromiter(likelihoods, np.intp)
    width = len(_ANCHORS) if column.graded else len(column.options)
    if any(len(likelihood) != width for answers in likelihoods.values() for likelihood in answers):
        raise InvalidInput(f"lessons: {column.text!r} had other options in their searches; leave those out")
    # What a cell may truly hold: one of the column's levels, as often as they occur, or any plain option.
    truths = np.concatenate([column.levels, np.eye(len(column.options))])
    counts = np.bincount(cells, minlength=BLANK + 1)[: len(column.levels)]
    prior = np.r_[counts, np.ones(len(column.options))] / (counts.sum() + len(column.options))
    anchored = np.maximum(0, 1 - 4 * np.abs(truths[:, 1:] - _ANCHORS)) if column.graded else truths
    starts = np.cumsum([0, *map(len, likelihoods.values())])[:-1]
    log_likelihood = np.add.reduceat(np.log(np.concatenate(list(likelihoods.values())) @ anchored.T), starts)
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    learnt = _posterior(cells[rows], to_distributions(column, cells[rows]), truths, prior, likelihood)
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


def _posterior(cells: Bytes, own: Floats, truths: Floats, prior: Floats, likelihood: Floats) -> Floats:
    """Each cell's new distribution over the options, or zeros where it stays as it is.

    A cell moves towards the posterior mean of the alternatives, by as much as the answers have raised the
    probability that it is wrong. So answers that agree with a cell leave it alone. A blank moves all the way.

    Args:
        own: [cell, option], what the cells hold now.
        truths: [alternative, option], what they may really hold. The column's levels come first.
        prior: Over the alternatives.
        likelihood: [cell, alternative], of all the answers about that cell.
    """
    blank = cells == BLANK
    if_wrong = likelihood @ prior
    if_right = np.where(blank, 0, likelihood[np.arange(len(cells)), np.where(blank, 0, cells)])
    wrong = _WRONG_CELL * if_wrong / (_WRONG_CELL * if_wrong + (1 - _WRONG_CELL) * if_right)
    shift = np.clip((wrong - _WRONG_CELL) / (1 - _WRONG_CELL), 0, 1)[:, None]
    moved = (1 - shift) * own + shift * (likelihood * prior) @ truths / if_wrong[:, None]
    return np.where(np.abs(moved - own).max(axis=1, keepdims=True) > 0.5 / _STEPS, moved, 0.0)
