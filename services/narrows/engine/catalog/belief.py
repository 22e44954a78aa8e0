"""The posterior over a catalog's objects."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.catalog.echoes import Echoes
from narrows.engine.catalog.layout import Responses, layout_of
from narrows.engine.catalog.table import BLANK, Table
from narrows.engine.estimate import CREDIBLE, RUNNERS_UP, Estimate, Guess
from narrows.engine.evidence import Classification
from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.posterior import Posterior
from narrows.engine.protocols import Belief, Observation, Ranking, Rejection, Setup, Turn
from narrows.engine.question import Answer, Question, Topic

_FUTURES = 8
_LEAST_BITS = 0.02
"""The least that a question must tell, for each unit of probability that the search may leave unresolved."""
_FEWEST_FOR_KIN = 20
"""In a smaller catalog, an object's nearest others are not really like it."""
_UNLIKE_ANY = 0.1
"""The share of absent targets that resemble nothing in the catalog."""


class CatalogBelief(Belief):
    """One hypothesis for each object, and a last one for an absent target that answers like the average.

    With a `Learned` player there are as many again in between: beside each object a stranger, an absent
    target that resembles it. Without them, a missing object would be taken for its nearest relative.
    """

    def __init__(self, catalog: Table, setup: Setup) -> None:
        self.space, self.setup = catalog, setup
        self.layout = layout_of(catalog)
        self._count = len(catalog.objects)
        absent = setup.absent
        prior = catalog.prior * (1 - absent)
        learning = [player for player in setup.players.values() if isinstance(player.model, Learned)]
        people = {p.name: p.model for p in learning if isinstance(p.model, Learned) and not p.fresh}
        self._echoes = Echoes(self.layout.kinship, people, len(catalog.columns)) if people else None
        self._kindred = bool(learning) and self._count >= _FEWEST_FOR_KIN
        self._strangers = self._kindred and absent > 0
        unlisted = np.append(prior * (1 - _UNLIKE_ANY) / (1 - absent), _UNLIKE_ANY) if self._strangers else 1
        with np.errstate(divide="ignore"):
            self.posterior = Posterior(np.log(np.append(prior, absent * unlisted)))
        if self._echoes:
            self.posterior.exponents = self._echoes.credits

    def observe(self, observation: Observation) -> None:
        hypotheses = len(self.posterior.log_prior)
        if isinstance(observation, Answer):
            self._answer(observation)
        elif isinstance(observation, Classification):
            log_ratios = np.tile(np.log(self._ratios(observation)), 1 + self._strangers)
            self.posterior.scale(np.append(log_ratios, 0))
        elif isinstance(observation, Rejection):
            name = observation.target
            rows = range(self._count, hypotheses) if name is None else [self.space.row(name)]
            self.posterior.rule_out(np.array(rows))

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

    def _answer(self, answer: Answer) -> None:
        question = answer.question
        assert isinstance(question.topic, int)
        player = self.setup.players[question.player]
        responses = self._responses(player)
        likelihood = responses.column(question.topic, question.options.index(answer.value))
        if likelihood.shape[1] == 1:
            self.posterior.update_by_level(self.layout.cells[question.topic], likelihood)
        elif isinstance(responses.model, Learned):
            self._learn(player, responses.model, question.topic, likelihood)
        else:
            self.posterior.update(
                player, likelihood.T.take(self._levels(question.topic), axis=1, mode="clip")
            )

    def _learn(self, player: Player, model: Learned, topic: int, likelihood: Floats) -> None:
        """Count an answer as partly one about the target's neighbours, and as partly an echo."""
        if self._echoes and not player.fresh:
            likelihood **= self._echoes.add(player.name, topic)
        kinship = self.layout.kinship
        self.posterior.update(player, kinship.likelihood(topic, likelihood, model.blends, self._strangers))

    def _responses(self, player: Player) -> Responses:
        model = player.response
        if self._kindred and isinstance(model, Learned):
            model = model.among_kin
        return self.layout.responses(model)

    def _levels(self, topic: int) -> Ints:
        """Each hypothesis's level in a column. An absent target's is blank."""
        levels = np.full(len(self.posterior.log_prior), BLANK)
        levels[: self._count] = self.layout.cells[topic]
        return levels

    @property
    def probabilities(self) -> Floats:
        """Of each object. With `absent`, they sum to one."""
        return self.posterior.probabilities[: self._count]

    @property
    def absent(self) -> float:
        return float(np.add.reduce(self.posterior.probabilities[self._count :]))

    def is_sure(self, confidence: float) -> bool:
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
        rejected = self.posterior.ruled_out
        twins = [row for row in self.layout.twins(order[0]) if not rejected[row]]
        return Estimate(
            best=best.target,
            probability=best.probability,
            absent=self.absent,
            runners_up=tuple(guess for guess in others if guess.probability),
            credible=tuple(objects[row] for row in order[:credible] if probabilities[row]),
            entropy_bits=self.entropy_bits(),
            group=tuple(objects[row] for row in twins) if len(twins) > 1 else (),
        )

    def likeliest(self, limit: int) -> list[Guess]:
        return [self._guess(row) for row in np.argsort(-self.probabilities, kind="stable")[:limit]]

    # What questions would tell.

    def rank(self, turn: Turn, per_second: bool) -> Ranking:
        return information.ranked(self._scores(turn, per_second))

    def choose(self, turn: Turn, per_second: bool) -> Topic | None:
        """To save time, a question that cannot be repeated is dropped once it can decide nothing."""
        scores, player = self._scores(turn, per_second), turn.player
        best, least = int(scores.argmax()), player.min_gain
        if per_second and not player.fresh:
            seconds = player.cost_seconds + self.space.columns[best].cost_seconds
            least = max(least, _LEAST_BITS * self.setup.slack / seconds)
        return best if scores.item(best) >= least else None

    def _scores(self, turn: Turn, per_second: bool) -> Floats:
        gains = self.gains_bits(turn.player, self.askable(turn.player, turn.barred), turn.pending)
        return gains / (turn.player.cost_seconds + self.layout.costs) if per_second else gains

    def random_topics(self, turn: Turn) -> Ranking:
        wanted = self.askable(turn.player, turn.barred)
        return information.ranked(np.where(wanted, turn.random().random(len(wanted)), -np.inf))

    @property
    def nbytes(self) -> int:
        return self.posterior.nbytes

    def askable(self, player: Player, barred: Collection[Any] = ()) -> Flags:
        """The columns that the player can answer, less the barred ones."""
        wanted = self.layout.answerable(player.name)
        for topic in barred:
            wanted[topic] = 0
        return np.frombuffer(wanted, np.bool_)

    def likelihood(self, player: Player, topic: int) -> Floats:
        """[answer, hypothesis], P(answer | hypothesis) for one column. Objects come first, in order."""
        responses, regimes = self._responses(player), self.posterior.regimes(player)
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
            probabilities = self.posterior.probabilities
        if self._strangers:
            dispersed = self.layout.kinship.disperse(probabilities)
            probabilities = np.append(dispersed, max(0.0, 1 - dispersed.sum())) if pending else dispersed
        table, row_entropy = self._responses(player).average(self.posterior.regimes(player))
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
        return self.likelihood(self.setup.players[question.player], question.topic)[:, : self._count + 1]
