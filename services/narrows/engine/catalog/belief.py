"""The posterior over a catalog's objects."""

from collections.abc import Collection, Sequence

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.belief import CREDIBLE, RUNNERS_UP, Belief
from narrows.engine.catalog.echoes import Echoes
from narrows.engine.catalog.layout import Responses, layout_of
from narrows.engine.catalog.space import BLANK, Catalog
from narrows.engine.estimate import Estimate, Guess
from narrows.engine.evidence import Classification
from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question
from narrows.engine.state import State
from narrows.engine.weights import RULED_OUT, Weights

_FUTURES = 8
_FEWEST_FOR_KIN = 20
"""In a smaller catalog, an object's nearest others are not really like it."""
_UNLIKE_ANY = 0.1
"""The share of absent targets that resemble nothing in the catalog."""


class CatalogBelief(Belief[Catalog]):
    """One hypothesis for each object, and a last one for an absent target that answers like the average.

    With a `Learned` player there are as many again in between: beside each object a stranger, an absent
    target that resembles it. Without them, a missing object would be taken for its nearest relative.
    """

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
        learning = [seat.player for seat in state.seats.values() if isinstance(seat.player.model, Learned)]
        people = {p.name: p.model for p in learning if isinstance(p.model, Learned) and not p.fresh}
        self._echoes = Echoes(self.layout.kinship, people, len(catalog.columns)) if people else None
        self._kindred = bool(learning) and self._count >= _FEWEST_FOR_KIN
        self._strangers = self._kindred and absent > 0
        unlisted = np.append(prior * (1 - _UNLIKE_ANY) / (1 - absent), _UNLIKE_ANY) if self._strangers else 1
        with np.errstate(divide="ignore"):
            self.weights = Weights(np.log(np.append(prior, absent * unlisted)))
        if self._echoes:
            self.weights.credits = self._echoes.credits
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
        responses = self._responses(player)
        likelihood = responses.column(question.topic, question.options.index(answer.value))
        if likelihood.shape[1] == 1:
            self.weights.hear_levels(self.layout.cells[question.topic], likelihood)
        elif isinstance(responses.model, Learned):
            self._learn(player, responses.model, question.topic, likelihood)
        else:
            self.weights.hear(player, likelihood.T.take(self._levels(question.topic), axis=1, mode="clip"))

    def _learn(self, player: Player, model: Learned, topic: int, likelihood: Floats) -> None:
        """Count an answer as partly one about the target's neighbours, and as partly an echo."""
        if self._echoes and not player.fresh:
            likelihood **= self._echoes.add(player.name, topic)
        kinship = self.layout.kinship
        self.weights.hear(player, kinship.likelihood(topic, likelihood, model.blends, self._strangers))

    def _responses(self, player: Player) -> Responses:
        model = player.response
        if self._kindred and isinstance(model, Learned):
            model = model.among_kin
        return self.layout.responses(model)

    def _levels(self, topic: int) -> Ints:
        """Each hypothesis's level in a column. An absent target's is blank."""
        levels = np.full(len(self.weights.log_prior), BLANK)
        levels[: self._count] = self.layout.cells[topic]
        return levels

    @property
    def probabilities(self) -> Floats:
        """Of each object. With `absent`, they sum to one."""
        return self.weights.probabilities[: self._count]

    @property
    def absent(self) -> float:
        if not self.state.settings.absent:
            return 0.0
        return float(np.add.reduce(self.weights.probabilities[self._count :]))

    def sure(self, confidence: float) -> bool:
        probabilities = self.probabilities
        return probabilities.item(probabilities.argmax()) >= confidence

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

    def askable(self, player: Player, barred: Collection[int] = ()) -> Flags:
        """The columns that the player can answer, less the barred ones."""
        wanted = self.layout.answerable(player.name)
        for topic in barred:
            wanted[topic] = 0
        return np.frombuffer(wanted, np.bool_)

    def likelihood(self, player: Player, topic: int) -> Floats:
        """[answer, hypothesis], P(answer | hypothesis) for one column. Objects come first, in order."""
        responses, regimes = self._responses(player), self.weights.regimes(player)
        table = np.array([responses.column(topic, a) @ regimes for a in range(responses.table.shape[2])])
        return table.take(self._levels(topic), axis=1, mode="clip")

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
        if self._strangers:
            dispersed = self.layout.kinship.disperse(probabilities)
            probabilities = np.append(dispersed, max(0.0, 1 - dispersed.sum())) if pending else dispersed
        table, row_entropy = self._responses(player).average(self.weights.regimes(player))
        gains = self.layout.gains_bits
        if pending:
            likelihoods = [self._pending_likelihood(question) for question in pending]
            futures = zip(*information.futures(probabilities, likelihoods, _FUTURES), strict=True)
            bits = np.array(sum(chance * gains(p, table, row_entropy, wanted) for chance, p in futures))
        else:
            bits = gains(probabilities, table, row_entropy, wanted)
        if self._echoes and player.name in self._echoes.people:
            bits /= self._echoes.discount(player.name)
        return bits

    def _pending_likelihood(self, question: Question) -> Floats:
        """[answer, hypothesis], without the strangers."""
        assert isinstance(question.topic, int)
        return self.likelihood(self.state.seats[question.player].player, question.topic)[:, : self._count + 1]
