"""What a catalog's belief remembers of each player's earlier answers."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from narrows.engine.arrays import Bytes, Floats, Singles, kernel
from narrows.engine.catalog.layout import Layout
from narrows.engine.models import Dependence
from narrows.engine.player import Player
from narrows.engine.posterior import starting_regimes, update_regimes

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

    def divisors(self, name: str, dependence: Dependence) -> Singles:
        """1 + echo x S_own + shared x S_others, for each column."""
        own = self._own[name]
        divisors = 1 + dependence.echo * own
        return divisors + dependence.shared * (self._everyone - own) if self._several else divisors

    def add(self, name: str, dependence: Dependence, topic: int) -> float:
        """Remember an answer, and return its power."""
        self.topics.add(topic)
        own = self._own[name].item(topic)
        others = self._everyone.item(topic) - own + 2 / len(self.topics) if self._several else 0
        similarity = self._layout.similarity(topic)
        self._own[name] += similarity
        self._everyone += similarity
        return 1 / (1 + dependence.echo * own + dependence.shared * others)


class Regimes:
    """P(regime | hypothesis, their answers) for each player whose error rates are inferred.

    That is megabytes a player in a large catalog, so it is kept only for those who answered last. When
    another player answers, theirs is rebuilt from their own earlier answers.
    """

    def __init__(self) -> None:
        self._answers = defaultdict[str, list[tuple[Bytes, Floats, Floats]]](list)
        self._recent: dict[str, Singles] = {}

    def predict(self, name: str, prior: Floats, cells: Bytes, table: Floats, absent: Floats) -> Singles:
        """Count an answer, and return P(answer | hypothesis, their earlier answers).

        Args:
            prior: Over their regimes.
            cells: The column that they answered.
            table: The answer's likelihood, as [regime, slot].
            absent: Its likelihood in each regime, if the target is absent.
        """
        regimes = self._recent.pop(name, None)
        if regimes is None:
            regimes = starting_regimes(prior, len(cells) + 1)
            while self._recent and self.nbytes + regimes.nbytes > _KEPT_BYTES:
                del self._recent[next(iter(self._recent))]
            for earlier in self._answers[name]:
                update_regimes(regimes, _by_hypothesis(*earlier))
        self._recent[name] = regimes
        self._answers[name].append((cells, table, absent))
        return update_regimes(regimes, _by_hypothesis(cells, table, absent))

    def given(self, name: str, hypothesis: int) -> Singles | None:
        """A player's posterior over regimes if this hypothesis is true, or None if none is kept."""
        return self._recent[name][:, hypothesis] if name in self._recent else None

    @property
    def nbytes(self) -> int:
        return sum(regimes.nbytes for regimes in self._recent.values())


@kernel
def _by_hypothesis(cells: Bytes, table: Floats, absent: Floats) -> Singles:
    likelihood = np.empty((len(table), len(cells) + 1), dtype=np.float32)
    slots = np.empty(len(cells), dtype=np.uint8)
    for o in range(len(cells)):
        slots[o] = min(cells[o], table.shape[1] - 1)
    for k in range(len(table)):
        row, by_slot = likelihood[k], table[k].astype(np.float32)
        for o in range(len(cells)):
            row[o] = by_slot[slots[o]]
        row[-1] = absent[k]
    return likelihood
