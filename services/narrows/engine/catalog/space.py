"""A catalog: a table of objects and questions, as a space to search."""

from contextlib import suppress
from numbers import Real
from typing import Any

from narrows.engine import checks
from narrows.engine.catalog.table import BLANK, FIVE_LEVELS, Column, Table, graded_levels
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Classification, Evidence
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Setup, Space
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.record import Record
from narrows.engine.replies import Reply, read_option
from narrows.engine.scale import LEANING

__all__ = ["BLANK", "FIVE_LEVELS", "Catalog", "Column", "graded_levels"]


class Catalog(Table, Space):
    """Objects, and how each answers each question. `Table` describes the arguments."""

    def belief(self, setup: Setup) -> Belief:
        from narrows.engine.catalog.belief import CatalogBelief  # It loads Numba, which clients never need.

        return CatalogBelief(self, setup)

    def pose(self, player: Player, topic: Topic, question_id: int = 0) -> Question:
        column = self.column(topic)
        options = player.response.options if column.graded else column.options
        return Question(question_id, player.name, topic, options, column.text)

    def read_reply(self, question: Question, reply: Any) -> Reply:
        """A numeric column also takes a number, which stands for the option whose range holds it."""
        column = self.column(question.topic)
        try:
            return Reply(read_option(question, reply, column.graded, ", or a number" if column.edges else ""))
        except InvalidInput:
            if column.edges and isinstance(reply, Real | str) and not isinstance(reply, bool):
                with suppress(ValueError):
                    return Reply(column.option_at(checks.number("answer", float(reply))))
            raise

    def cost_seconds(self, player: Player, topic: Topic) -> float:
        return player.cost_seconds + self.column(topic).cost_seconds

    def check(self, evidence: Evidence) -> None:
        if not isinstance(evidence, Classification):
            raise InvalidInput(f"evidence: a catalog takes a Classification, not {type(evidence).__name__}")
        # A classifier may know classes that the catalog lacks. If it knows no other, the names are mistaken.
        if not any(name in self for name in evidence.probabilities):
            raise checks.unknown("object", next(iter(evidence.probabilities)), self.objects)

    @property
    def nbytes(self) -> int:
        return 2 * self.cells.nbytes + 200 * len(self.objects) + 2000 * len(self.columns)

    def score(self, answer: Answer, truth: Target | None) -> Record | None:
        """An answer is not scored if the catalog itself does not know the truth's cell, or is unsure."""
        topic = self.topic(answer.question.topic)
        if truth is None or (cell := self.cells[self.row(truth), topic]) == BLANK:
            return None
        column = self.columns[topic]
        level = column.levels[cell]
        if column.graded:
            return Record.of(round(level[1]), LEANING.get(answer.value, 0.5)) if level.max() > 0.8 else None
        right = float(level[column.options.index(answer.value)] > 0)
        return Record(right / 2, (1 - right) / 2, (1 - right) / 2, right / 2)
