"""What the paper's ideal observer believes at a point in a game, and how a policy rates questions there."""

from collections.abc import Collection, Iterable
from typing import cast

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.catalog.belief import CatalogBelief
from narrows.engine.catalog.space import Catalog
from narrows.engine.models import CohenLake
from narrows.engine.player import Player
from narrows.engine.policies import Information, Policy, Turn
from narrows.engine.scale import FIVE_POINT
from narrows.engine.search import Search
from narrows.study.games import Observation, Reply

ANSWERER = Player("game master", CohenLake())


def words(answer: Reply) -> str:
    if answer is None:
        return "unknown"
    return (
        answer
        if isinstance(answer, str)
        else FIVE_POINT[round(2 * checks.number("answer", answer, -1, 1)) + 2]
    )


class Observer:
    """The posterior from the catalog's prior, with the response table of Cohen and Lake's Table 1."""

    def __init__(self, catalog: Catalog, told: Iterable[Observation] = ()) -> None:
        self._catalog = catalog
        self._search = Search(catalog, [ANSWERER], policy=Information(), confidence=None, absent=0, seed=0)
        for one in told:
            self.update(one)

    def update(self, told: Observation) -> None:
        if told.answer is not None:
            self._search.tell(self._search.question(ANSWERER, told.question), words(told.answer))

    @property
    def belief(self) -> CatalogBelief:
        return cast(CatalogBelief, self._search.belief)

    @property
    def seed(self) -> tuple[int, ...]:
        return (len(self._search.log),)

    def scores(self, policy: Policy, questions: Collection[str]) -> dict[str, float]:
        """The policy's score for each of these questions, best first."""
        catalog = self._catalog
        barred = set(range(len(catalog.columns))) - set(map(catalog.topic, questions))
        turn = Turn(self._catalog, self.belief, ANSWERER, (), barred, self._search.answers, None, self.seed)
        return {catalog.questions[catalog.topic(topic)]: score for topic, score in policy.rank(turn)}

    def likelihood(self, question: str) -> Floats:
        """P(answer | object), as [object, answer]."""
        return self.belief.likelihood(ANSWERER, self._catalog.topic(question))[
            :, : len(self._catalog.objects)
        ].T
