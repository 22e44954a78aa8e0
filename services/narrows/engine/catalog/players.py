"""What a catalog's belief remembers of each player's earlier answers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Bytes, Floats, Singles, kernel
from narrows.engine.catalog.layout import Layout
from narrows.engine.models import Dependence
from narrows.engine.player import Player
from narrows.engine.posterior import normalise_regimes, starting_regimes, weigh_regime

_KEPT_BYTES = 48_000_000


class Redundancy:
    """How far a person's answer only repeats earlier answers. Its likelihood is raised to the power

        1 / (1 + echo x S_own + shared x (S_others + 2 / n)).

    Each S is the total similarity between its column and those that this person, or the other people, have
    answered. The last term applies where several people play, and n counts the columns answered so far: while
    those are few, the people may agree only because the questions mislead everyone.
    """

    def __init__(self, layout: Layout, players: Iterable[Player]) -> None:
        self._layout = layout
        self._several = sum(bool(player.dependence) for player in players) > 1
        self.topics: set[int] = set()
        """The columns that people have answered."""
        self._everyone = np.zeros(len(layout.columns), dtype=np.float32)
        self._own = defaultdict[str, Singles](lambda: np.zeros(len(layout.columns), dtype=np.float32))

    def discount(self, bits: Floats, name: str, dependence: Dependence) -> None:
        """Divide each column's information by 1 + echo x S_own + shared x S_others."""
        shared = dependence.shared if self._several else 0.0
        _discount(bits, self._own[name], self._everyone, float(dependence.echo), float(shared))

    def add(self, name: str, dependence: Dependence, topic: int) -> float:
        """Remember an answer, and return its power."""
        self.topics.add(topic)
        own, others = self._own[name].item(topic), 0.0
        similarity = self._layout.similarity(topic)
        self._own[name] += similarity
        if self._several:
            others = self._everyone.item(topic) - own + 2 / len(self.topics)
            self._everyone += similarity
        return 1 / (1 + dependence.echo * own + dependence.shared * others)


@kernel
def _discount(bits: Floats, own: Singles, everyone: Singles, echo: float, shared: float) -> None:
    for topic in range(len(bits)):
        bits[topic] /= 1 + echo * own[topic] + shared * (everyone[topic] - own[topic])


class Likelihood(NamedTuple):
    """What gives one answer's likelihood in each regime, at each hypothesis.

    On an ambiguous question, a person with their own reading may well answer as for a similar object. So each
    regime's row of the table is moved towards `absent`, by its `subjectivity` times the `ambiguity`.

    Attributes:
        cells: The column that was answered.
        table: The answer's likelihood, as [regime, slot].
        absent: Its likelihood in each regime, if the target is absent.
    """

    cells: Bytes
    table: Floats
    absent: Floats
    subjectivity: Floats
    ambiguity: float


class Regimes:
    """P(regime | hypothesis, their answers) for each player whose error rates are inferred.

    That is megabytes a player in a large catalog, so it is kept only for those who answered last. When
    another player answers, theirs is rebuilt from their own earlier answers.
    """

    def __init__(self) -> None:
        self._answers = defaultdict[str, list[Likelihood]](list)
        self._recent: dict[str, Singles] = {}

    def predict(self, name: str, prior: Floats, answer: Likelihood) -> Singles:
        """Count an answer, and return P(answer | hypothesis, their earlier answers).

        `prior` is over the player's regimes.
        """
        regimes = self._recent.pop(name, None)
        if regimes is None:
            regimes = starting_regimes(prior, len(answer.cells) + 1)
            while self._recent and self.nbytes + regimes.nbytes > _KEPT_BYTES:
                del self._recent[next(iter(self._recent))]
            for earlier in self._answers[name]:
                _update(regimes, *earlier)
        self._recent[name] = regimes
        self._answers[name].append(answer)
        return _update(regimes, *answer)

    def given(self, name: str, hypothesis: int) -> Singles | None:
        """A player's posterior over regimes if this hypothesis is true, or None if none is kept."""
        return self._recent[name][:, hypothesis] if name in self._recent else None

    @property
    def nbytes(self) -> int:
        return sum(regimes.nbytes for regimes in self._recent.values())


@kernel
def _update(
    regimes: Singles, cells: Bytes, table: Floats, absent: Floats, subjectivity: Floats, ambiguity: float
) -> Singles:
    """As `update_regimes`, with the likelihood made one regime at a time so that it stays in the cache."""
    slots, by_slot = np.empty(len(cells), dtype=np.uint8), np.empty(table.shape[1], dtype=np.float32)
    for o in range(len(cells)):
        slots[o] = min(cells[o], len(by_slot) - 1)
    row, fit = np.empty(len(cells) + 1, dtype=np.float32), np.zeros(len(cells) + 1, dtype=np.float32)
    for k in range(len(table)):
        for slot in range(len(by_slot)):
            by_slot[slot] = table[k, slot] + subjectivity[k] * ambiguity * (absent[k] - table[k, slot])
        for o in range(len(cells)):
            row[o] = by_slot[slots[o]]
        row[-1] = absent[k]
        weigh_regime(regimes[k], row, fit)
    normalise_regimes(regimes, fit)
    return fit
