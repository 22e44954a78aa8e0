"""The posterior over a catalog's objects, and over the target's being absent from it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Bytes, Flags, Floats, kernel
from narrows.engine.catalog.absent import neighbour_weights, neighbours_mean
from narrows.engine.catalog.advice import advise
from narrows.engine.catalog.classification import likelihood_ratios
from narrows.engine.catalog.layout import layout_of
from narrows.engine.catalog.players import Likelihood, Redundancy, Regimes
from narrows.engine.catalog.responses import Channels, responses_of
from narrows.engine.catalog.table import Table
from narrows.engine.estimate import CREDIBLE, RUNNERS_UP, Estimate, Guess
from narrows.engine.evidence import Classification
from narrows.engine.player import Player
from narrows.engine.posterior import LEAST_LIKELIHOOD, Posterior
from narrows.engine.protocols import Belief, Observation, Ranking, Rejection, Setup, Turn
from narrows.engine.question import Answer, Question, Topic

_FUTURES = 8
"""The most ways of answering other players' open questions that a choice of question allows for."""
_CREDIBLE_WITH_PEOPLE = 0.99
"""People's rare large mistakes are commoner than the model expects. It takes this much of an undecided belief
to hold the target 95% of the time."""
_LEAST_BITS = 0.02
"""The least that a question must tell, for each unit of probability that the search may leave unresolved."""


class CatalogBelief(Belief):
    """One hypothesis for each object, in order, and a last one that the target is absent.

    Each answer multiplies the posterior by its likelihood, which `responses.py` gives for each object. For
    a player who has several regimes or whose errors go together, `players.py` allows for earlier answers.

    An absent target has no row. To a player with independent errors it looks like the average object, as in
    the papers. To any other it looks like the objects that fit best so far: see `absent.py`.
    """

    def __init__(self, catalog: Table, setup: Setup) -> None:
        self.space, self.setup = catalog, setup
        self.layout = layout_of(catalog)
        with np.errstate(divide="ignore"):
            self.posterior = Posterior(np.log(np.append(catalog.prior * (1 - setup.absent), setup.absent)))
        self._redundancy, self._regimes = Redundancy(self.layout, setup.players.values()), Regimes()
        self._answered: set[int] = set()
        self._neighbours: Floats | None = None
        self._leader: int | None = None

    def observe(self, observation: Observation) -> None:
        if isinstance(observation, Answer):
            self.posterior.scale(self._log_likelihood(observation))
        elif isinstance(observation, Classification):
            self.posterior.scale(np.log(likelihood_ratios(self.space, observation)))
        elif isinstance(observation, Rejection):
            name = observation.target
            self.posterior.rule_out(np.array([-1 if name is None else self.space.row(name)]))
        self._neighbours = self._leader = None

    def _log_likelihood(self, answer: Answer) -> Floats:
        question, topic = answer.question, answer.question.topic
        assert isinstance(topic, int)
        self._answered.add(topic)
        player, cells = self.setup.players[question.player], self.layout.cells[topic]
        responses = responses_of(self.layout, player.response)
        table = responses.likelihood(topic, question.options.index(answer.value))
        if responses.stated:
            return _log_by_hypothesis(table, cells)
        absent = self._if_absent(player, topic, table)
        likelihood = Likelihood(
            cells, table, absent, responses.subjectivity, self.layout.ambiguity.item(topic)
        )
        predicted = self._regimes.predict(player.name, responses.model.regimes, likelihood)
        power = self._redundancy.add(player.name, player.dependence, topic) if player.dependence else 1
        return np.log(predicted) * power

    def _channels(self, player: Player) -> Channels:
        regimes = self._regimes.given(player.name, self._best_row())
        return responses_of(self.layout, player.response).channels(regimes)

    def _if_absent(self, player: Player, topic: int, table: Floats) -> Floats:
        """What an absent target makes of a table whose last axis is the column's slots."""
        if not player.response.dependence:
            return table[:, -1].copy()
        return neighbours_mean(table, self.layout.cells[topic], self._neighbour_weights())

    def _neighbour_weights(self) -> Floats:
        if self._neighbours is None:
            self._neighbours = neighbour_weights(self.probabilities)
        return self._neighbours

    def _best_row(self) -> int:
        if self._leader is None:
            self._leader = int(self.probabilities.argmax())
        return self._leader

    # What it believes.

    @property
    def probabilities(self) -> Floats:
        """Of each object. With `absent`, they sum to one."""
        return self.posterior.probabilities[:-1]

    @property
    def absent(self) -> float:
        return self.posterior.probabilities.item(-1)

    def is_sure(self, confidence: float) -> bool:
        return self.posterior.probabilities.item(self._best_row()) >= confidence

    def best(self) -> Guess:
        return self._guess(self._best_row())

    def likeliest(self, limit: int) -> list[Guess]:
        return [self._guess(row) for row in np.argsort(-self.probabilities, kind="stable")[:limit]]

    def _guess(self, row: int) -> Guess:
        return Guess(self.space.objects[row], self.posterior.probabilities.item(row))

    def entropy_bits(self) -> float:
        return float(information.entropy_bits(self.posterior.probabilities))

    def estimate(self) -> Estimate:
        probabilities, objects = self.probabilities, self.space.objects
        order = np.argsort(-probabilities, kind="stable")
        best, *others = map(self._guess, order[: RUNNERS_UP + 1])
        share = _CREDIBLE_WITH_PEOPLE if self._redundancy.topics and best.probability < CREDIBLE else CREDIBLE
        credible = np.searchsorted(probabilities[order].cumsum(), share * probabilities.sum()) + 1
        rejected = self.posterior.ruled_out
        group = [objects[row] for row in self.space.indistinguishable(order[0]) if not rejected[row]]
        estimate = Estimate(
            best=best.target,
            probability=best.probability,
            absent=self.absent,
            runners_up=tuple(guess for guess in others if guess.probability),
            credible=tuple(
                objects[row] for row in order[: min(credible, np.count_nonzero(probabilities))].tolist()
            ),
            entropy_bits=self.entropy_bits(),
            group=tuple(group) if len(group) > 1 else (),
        )
        if not self._answered or self.setup.confidence is None or self.verdict():
            return estimate
        gains = self.gains_bits(
            next(iter(self.setup.players.values())), np.ones(len(self.space.columns), bool)
        )
        least = _LEAST_BITS * self.setup.slack
        return replace(estimate, advice=advise(estimate, self.space.questions, gains, self._answered, least))

    @property
    def nbytes(self) -> int:
        return self.posterior.nbytes + self._regimes.nbytes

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

    def askable(self, player: Player, barred: Collection[Any] = ()) -> Flags:
        """The columns that the player can answer, less the barred ones."""
        wanted = self.layout.answerable(player.name)
        for topic in barred:
            wanted[topic] = 0
        return np.frombuffer(wanted, np.bool_)

    def likelihood(self, player: Player, topic: int) -> Floats:
        """P(answer | hypothesis) for one column, as [answer, hypothesis]."""
        channel = self._channels(player)[topic]
        listed = channel.take(self.layout.cells[topic], axis=1, mode="clip")
        return np.column_stack([listed, self._if_absent(player, topic, channel)])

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
        if pending:
            players, topic = self.setup.players, self.space.topic
            likelihoods = [self.likelihood(players[one.player], topic(one.topic)) for one in pending]
            chances, posteriors = information.futures(probabilities, likelihoods, _FUTURES)
            return np.asarray(chances @ [self.gains_bits(player, wanted, (), after) for after in posteriors])
        masses = probabilities[:-1]
        if player.response.dependence and self.setup.absent:
            masses = masses + probabilities.item(-1) * self._neighbour_weights()
        bits = self._channels(player).gains_bits(self.layout.level_masses(masses), wanted)
        if player.dependence:
            self._redundancy.discount(bits, player.name, player.dependence)
        return bits


@kernel
def _log_by_hypothesis(table: Floats, cells: Bytes) -> Floats:
    """The log-likelihoods in a [1, slot] table at each object's cell. An absent target takes the blank's."""
    by_slot, logs = np.empty(table.shape[1]), np.empty(len(cells) + 1)
    for slot in range(len(by_slot)):
        by_slot[slot] = np.log(max(table[0, slot], LEAST_LIKELIHOOD))
    for o in range(len(cells)):
        logs[o] = by_slot[np.uint64(min(cells[o], len(by_slot) - 1))]
    logs[-1] = by_slot[-1]
    return logs
