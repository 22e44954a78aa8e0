"""The posterior over a catalog's objects."""

from collections.abc import Collection, Sequence

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Flags, Floats
from narrows.engine.belief import CREDIBLE, RUNNERS_UP, Belief
from narrows.engine.catalog import gains
from narrows.engine.catalog.layout import layout_of
from narrows.engine.catalog.space import Catalog
from narrows.engine.estimate import Estimate, Guess
from narrows.engine.evidence import Classification
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question
from narrows.engine.state import State
from narrows.engine.weights import RULED_OUT, Weights

_FUTURES = 8


class CatalogBelief(Belief[Catalog]):
    """One hypothesis for each object, and then those for "absent"."""

    def __init__(self, catalog: Catalog, state: State) -> None:
        super().__init__(state)
        self.space = catalog
        self.layout = layout_of(catalog)
        self._count = len(catalog.objects)
        absent = state.settings.absent
        prior = catalog.prior * (1 - absent)
        for look in state.evidence.values():
            assert isinstance(look, Classification)
            prior = prior * self._ratios(look)
        with np.errstate(divide="ignore"):
            self.weights = Weights(np.log(np.append(prior, absent)))
        for name in state.rejected:
            self.weights.log_stated[catalog.row(name)] += RULED_OUT

    def _ratios(self, look: Classification) -> Floats:
        """P(output | object) / P(output) = P(object | output) / P(object), under the training prior."""
        said = np.array(list(look.probabilities.values()))
        trained = np.array([(look.training_prior or {}).get(name, 1.0) for name in look.probabilities])
        rows = [self.space.row(name) for name in look.probabilities]
        ratios, unsaid = np.ones(self._count), 1 - said.sum()
        if unsaid > 0.01 and len(rows) < self._count:  # Only its first few: the others share the rest.
            ratios *= unsaid * self._count / (self._count - len(rows))
            trained /= trained.mean()
            ratios[rows] = said * self._count / trained
        else:
            ratios[rows] = said * trained.sum() / trained
        return look.mistaken + (1 - look.mistaken) * np.maximum(ratios, 1e-12)

    def update(self, answer: Answer) -> None:
        question = answer.question
        assert isinstance(question.topic, int)
        player = self.state.seats[question.player].player
        responses = self.layout.responses(player.response)
        likelihood = responses.column(question.topic, question.options.index(answer.value))
        self.weights.hear(player, self.layout.cells[question.topic], likelihood)

    @property
    def probabilities(self) -> Floats:
        """Of each object. With `absent`, they sum to one."""
        return self.weights.probabilities[: self._count]

    @property
    def absent(self) -> float:
        return float(self.weights.probabilities[-1]) if self.state.settings.absent else 0.0

    def sure(self, confidence: float) -> bool:
        probabilities = self.probabilities
        return bool(probabilities[probabilities.argmax()] >= confidence)

    def best(self) -> Guess:
        return self._guess(int(self.probabilities.argmax()))

    def _guess(self, row: int) -> Guess:
        return Guess(self.space.objects[row], float(self.probabilities[row]))

    def entropy_bits(self) -> float:
        return float(information.entropy_bits(np.append(self.probabilities, self.absent)))

    def estimate(self) -> Estimate:
        probabilities, objects = self.probabilities, self.space.objects
        order = np.argsort(-probabilities, kind="stable")
        credible = np.searchsorted(probabilities[order].cumsum(), CREDIBLE * probabilities.sum()) + 1
        best, *others = map(self._guess, order[: RUNNERS_UP + 1])
        twins = self.layout.twins(order[0])
        return Estimate(
            best=best.target,
            probability=best.probability,
            absent=self.absent,
            runners_up=tuple(others),
            credible=tuple(objects[row] for row in order[:credible]),
            entropy_bits=self.entropy_bits(),
            group=tuple(objects[row] for row in twins) if len(twins) > 1 else (),
            rests_on=self.rests_on(),
        )

    # For policies.

    def askable(self, player: Player, barred: Collection[object] = ()) -> Flags:
        """The columns that the player can answer, less the barred ones."""
        wanted = self.layout.answerable(player.name)
        wanted[np.fromiter(barred, np.int64, len(barred))] = False
        return wanted

    def likelihood(self, player: Player, topic: int) -> Floats:
        """[answer, hypothesis], P(answer | hypothesis) for one column. Objects come first, in order."""
        responses, regimes = self.layout.responses(player.response), self.weights.regimes(player)
        table = np.array([responses.column(topic, a) @ regimes for a in range(responses.table.shape[2])])
        levels = np.full(len(self.weights.log_prior), table.shape[1] - 1)
        levels[: self._count] = self.layout.cells[topic]
        return table.take(levels, axis=1, mode="clip")

    def gains_bits(
        self,
        player: Player,
        wanted: Flags,
        pending: Sequence[Question] = (),
        probabilities: Floats | None = None,
    ) -> Floats:
        """Each column's expected information, given the pending questions; -inf where it is not wanted.

        `probabilities`, one for each hypothesis, stands in for the belief's own.
        """
        if probabilities is None:
            probabilities = self.weights.probabilities
        table, row_entropy = self.layout.responses(player.response).average(self.weights.regimes(player))
        if not pending:
            return self._gains(probabilities, table, row_entropy, wanted)
        seats = self.state.seats
        likelihoods = [self.likelihood(seats[q.player].player, q.topic) for q in pending]  # type: ignore[arg-type]
        chances, posteriors = information.futures(probabilities, likelihoods, _FUTURES)
        return np.array(
            sum(
                c * self._gains(p, table, row_entropy, wanted)
                for c, p in zip(chances, posteriors, strict=True)
            )
        )

    def _gains(self, probabilities: Floats, table: Floats, row_entropy: Floats, wanted: Flags) -> Floats:
        layout = self.layout
        masses = gains.level_masses(layout.cells, layout.starts, layout.blanks, wanted, probabilities)
        said, noise, unknown = gains.predict(
            masses, layout.starts, layout.shares, layout.first_row, table, row_entropy
        )
        return gains.gains_bits(said, np.log2(said), noise, unknown, wanted)
