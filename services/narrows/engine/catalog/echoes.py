"""How far people's answers about a catalog only repeat one another."""

import numpy as np

from narrows.engine.arrays import Floats, kernel
from narrows.engine.catalog.kinship import Kinship
from narrows.engine.models import Learned

_VARIETY = 0.3
"""How strongly a question loses its appeal for each r^2 of correlation with those already answered."""


class Echoes:
    """For each person, the sum of r^4 between each column and the columns that they have answered."""

    def __init__(self, kinship: Kinship, people: dict[str, Learned], columns: int) -> None:
        self.people = people
        self._kinship = kinship
        self._topics: dict[str, list[int]] = {}
        self._own = {name: np.zeros(columns) for name in people}
        self._tedium = {name: np.ones(columns) for name in people}
        self._all = np.zeros(columns)

    def add(self, name: str, topic: int) -> float:
        """Note an answer, and return the power to which its likelihood is raised."""
        self._topics.setdefault(name, []).append(topic)
        own = self._own[name]
        novelty = 1 / (1 + self.people[name].echo * own.item(topic))
        _note(self._kinship.overlap(topic), self._tedium[name], own, self._all)
        return novelty

    def credits(self) -> dict[str, float]:
        """The power of each person's whole testimony, where there are several.

        n people who answer one question are worth n / (1 + shared x n) independent answers. Their part in
        that fades for a person who answers many, since few of those can be hard cases.
        """
        if len(self.people) < 2:
            return {}
        return {
            name: float((1 / (self._crowd(name)[topics] + self.people[name].shared / len(topics))).mean())
            for name, topics in self._topics.items()
        }

    def discount(self, name: str) -> Floats:
        """What to divide each column's expected information by."""
        return self._tedium[name] * self._crowd(name) if len(self.people) > 1 else self._tedium[name]

    def _crowd(self, name: str) -> Floats:
        return 1 + self.people[name].shared * (self._all - self._own[name])


@kernel
def _note(overlap: Floats, tedium: Floats, own: Floats, everyone: Floats) -> None:
    for q in range(len(overlap)):
        tedium[q] += _VARIETY * overlap[q]
        own[q] += overlap[q] ** 2
        everyone[q] += overlap[q] ** 2
