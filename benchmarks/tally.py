"""Summaries of simulated searches, with 95% intervals."""

from math import sqrt
from typing import NamedTuple

import numpy as np


class Game(NamedTuple):
    outcome: str
    right: bool
    """Its declaration, or else its best guess."""
    probability: float
    """That it claimed for that."""
    answers: int
    seconds: float

    @classmethod
    def of(cls, search, world):
        claimed = search.belief.absent if search.outcome == "absent" else search.belief.best().probability
        seconds = sum(answer.seconds for answer in search.answers)
        return cls(str(search.outcome), world.agrees(search), claimed, len(search.answers), seconds)


class Figure(NamedTuple):
    value: float
    low: float
    high: float
    form: str = ".1f"

    def __str__(self):
        return f"{self.value:{self.form}} ({self.low:{self.form}} to {self.high:{self.form}})"


def share(flags):
    """With Wilson's interval."""
    flags, z = list(flags), 1.96
    count, hits = max(1, len(flags)), sum(flags)
    centre, reach = hits + z * z / 2, z * sqrt(hits * (count - hits) / count + z * z / 4)
    return Figure(hits / count, (centre - reach) / (count + z * z), (centre + reach) / (count + z * z), ".1%")


def mean(values, form=".1f"):
    values = np.fromiter(values, float)
    reach = 1.96 * values.std(ddof=1) / sqrt(len(values))
    return Figure(values.mean(), values.mean() - reach, values.mean() + reach, form)


def ratio(above, below):
    """Of the means of paired samples, by the delta method."""
    above, below = np.fromiter(above, float), np.fromiter(below, float)
    value = above.mean() / below.mean()
    return mean(value + (above - value * below) / below.mean(), ".2f")


def declared(games):
    return [game for game in games if game.outcome in ("found", "absent")]


def right(games):
    return share(game.right for game in declared(games))


def ended(games, outcome):
    return share(game.outcome == outcome for game in games)
