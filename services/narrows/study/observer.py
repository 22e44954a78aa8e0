"""What the paper's ideal observer believes at a point in a game, and how a policy rates questions there."""

from collections.abc import Collection, Iterable

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.catalog.belief import CatalogBelief
from narrows.engine.catalog.space import Catalog
from narrows.engine.models import CohenLake
from narrows.engine.player import Player
from narrows.engine.policies import Information, Policy, Turn
from narrows.engine.scale import FIVE_POINT
from narrows.engine.search import Search
from narrows.study.games import Reply, Told

MASTER = Player("game master", CohenLake())


def words(answer: Reply) -> str:
    if answer is None:
        return "unknown"
    return (
        answer
        if isinstance(answer, str)
        else FIVE_POINT[round(2 * checks.number("answer", answer, -1, 1)) + 2]
    )


class Observer:
    """Bayes' rule under Table 1, from the catalog's prior."""

    def __init__(self, catalog: Catalog, told: Iterable[Told] = ()) -> None:
        self._catalog = catalog
        self._search = Search(catalog, [MASTER], policy=Information(), confidence=None, absent=0, seed=0)
        for one in told:
            self.hear(one)

    def hear(self, told: Told) -> None:
        if told.answer is not None:
            self._search.tell(self._search.question(MASTER, told.question), words(told.answer))

    @property
    def belief(self) -> CatalogBelief:
        belief = self._search.belief
        assert isinstance(belief, CatalogBelief)
        return belief

    @property
    def seed(self) -> tuple[int, ...]:
        return (len(self._search.log),)

    def scores(self, policy: Policy, questions: Collection[str]) -> dict[str, float]:
        """Best first."""
        catalog = self._catalog
        barred = set(range(len(catalog.columns))) - set(map(catalog.topic, questions))
        turn = Turn(self._catalog, self.belief, MASTER, (), barred, self._search.answers, None, self.seed)
        return {catalog.questions[catalog.topic(topic)]: score for topic, score in policy.rank(turn)}

    def likelihood(self, question: str) -> Floats:
        """[object, answer]"""
        return self.belief.likelihood(MASTER, self._catalog.topic(question))[
            :, : len(self._catalog.objects)
        ].T
