"""A kind of space that narrows does not have: the commits of a history, one of which broke a flaky test.

A question asks whether the test fails at some commit. It needs no change to narrows: a `Space` says what can
be asked, a `Belief` applies Bayes' rule, and `Search` adds turns, stopping, retraction and the log.
"""

import random

import numpy as np

from narrows import InvalidInput, Player, Search, models
from narrows.engine.estimate import Estimate
from narrows.engine.information import entropy_bits, gain_bits, ranked
from narrows.engine.protocols import Belief, Rejection, Space
from narrows.engine.question import Answer, Question


class History(Space):
    def __init__(self, commits):
        self.commits = list(commits)

    def belief(self, setup):
        return HistoryBelief(self.commits, setup)

    def topic(self, about):
        if about not in range(len(self.commits)):
            raise InvalidInput(f"about: {about!r} is not allowed; give the index of a commit")
        return int(about)

    def target(self, given):
        if given not in self.commits:
            raise InvalidInput(f"target: {given!r} is not in the history; give one of its commits")
        return given

    def pose(self, player, topic, question_id=0):
        text = f"Does the test fail at {self.commits[topic]}?"
        return Question(question_id, player.name, topic, player.response.options, text)


class HistoryBelief(Belief):
    """A probability for each commit, and a last one for the case that none of them is to blame."""

    def __init__(self, commits, setup):
        self.commits, self.setup = commits, setup
        self.probabilities = np.append(np.full(len(commits), (1 - setup.absent) / len(commits)), setup.absent)

    def channel(self, player, topic):
        """P(answer | culprit), as [culprit, answer]. The test is broken from the culprit onwards."""
        broken = (np.arange(len(self.probabilities)) <= topic).astype(float)
        return player.response.regimes @ player.response.graded(broken)

    def observe(self, observation):
        if isinstance(observation, Answer):
            question = observation.question
            channel = self.channel(self.setup.players[question.player], question.topic)
            self.probabilities *= channel[:, question.options.index(observation.value)]
        elif isinstance(observation, Rejection):
            self.probabilities[[*self.commits, None].index(observation.target)] = 0
        self.probabilities /= self.probabilities.sum()

    def estimate(self):
        best, bits = self.probabilities[:-1].argmax(), entropy_bits(self.probabilities)
        return Estimate(
            self.commits[best], self.probabilities[best], self.probabilities[-1], entropy_bits=bits
        )

    def rank(self, turn, per_second):
        topics = range(len(self.commits))
        gains = np.array(
            [gain_bits(self.probabilities, self.channel(turn.player, topic)) for topic in topics]
        )
        gains[list(turn.barred)] = -np.inf
        return ranked(gains / turn.player.cost_seconds if per_second else gains)


if __name__ == "__main__":
    history, culprit, chance = History(f"commit {number}" for number in range(100)), 61, random.Random(0)
    runner = Player("runner", models.Detector(detection=0.6, false_alarm=0.01), fresh=True)
    search = Search(history, [runner], confidence=0.99)
    while question := search.ask("runner"):
        search.tell(question, chance.random() < (0.6 if question.topic >= culprit else 0.01))
    print(search.outcome, search.estimate.best, f"after {len(search.answers)} runs")
