"""What a search needs from a space and from a belief.

`Search` keeps the turns, the log and retraction, and knows a space only through these two protocols. To add
a kind of space, implement both. Deriving from them supplies the methods that have a default.
`examples/own_space.py` is a complete example.

A *topic* is what a question is about, such as a region or a column, and may be any hashable value. A *look*
is one piece of `Evidence`, such as a detector's output. An `Estimate` is the summary that users read, and
needs only the best target, its probability, and the probability of absence.
"""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from propcache import cached_property
from typing_extensions import Protocol, TypeVar, runtime_checkable  # Python 3.11 has slower versions.

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate, Guess, Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.record import Record
from narrows.engine.replies import Reply, read_option


class Rejection(NamedTuple):
    """A conclusion is known to be wrong: that this is the target or, for None, that the target is absent."""

    target: Target | None


Observation = Answer | Evidence | Rejection
"""Anything that changes a belief."""

Ranking = list[tuple[Topic, float]]
"""Topics and their scores, best first."""

_STILL_WORTH = 0.25
"""An open question stays open while it tells at least this share of what a new one would."""


@dataclass(frozen=True)
class Setup:
    """What a belief is told about its search before any observation.

    Attributes:
        players: By name, without those who were retracted.
        absent: The prior probability that the target is not in the space.
        confidence: The probability at which the search stops, or None if it never does.
        recall: In a survey, the share of the targets that must be found.
        count_within: In a survey, the share of the count to within which it must be known.
        generic_policy: Whether the policy uses only the `Belief` protocol, and so works with any belief.
    """

    players: Mapping[str, Player]
    absent: float
    confidence: float | None
    recall: float | None = None
    count_within: float | None = None
    generic_policy: bool = True

    @cached_property
    def absent_threshold(self) -> float:
        """The probability of absence at which a search may end `absent`.

        A high prior on absence must not be enough. The observations themselves must be 1 / (1 - confidence)
        times likelier without a target than with one. By Wald's inequality, a target that is there is then
        declared absent with a probability of at most 1 - confidence, whatever the base rate.
        """
        if self.confidence is None:
            return 1.0
        return max(self.confidence, self.absent / (self.absent + (1 - self.absent) * (1 - self.confidence)))

    @cached_property
    def slack(self) -> float:
        """The most probability that a search may leave unresolved when it ends. It is 0 if it never ends."""
        return 1 - self.absent_threshold


BeliefT = TypeVar("BeliefT", bound="Belief", default="Belief", covariant=True)


@dataclass(slots=True)
class Turn(Generic[BeliefT]):
    """A player needs a question. A policy reads this and changes none of it.

    Attributes:
        pending: Other players' questions that are still unanswered.
        barred: What this player must not be asked: what they skipped, and repeats that would tell nothing.
        answers: All the answers that count so far.
        confidence: The probability at which the search stops.
        seed: It differs from turn to turn, and is the same on every replica. Its first part is the search's.
        looks: All the evidence that counts so far.
    """

    space: "Space"
    belief: BeliefT
    player: Player
    pending: Sequence[Question]
    barred: Collection[Topic]
    answers: Sequence[Answer]
    confidence: float | None
    seed: tuple[int, ...]
    looks: Collection[Evidence] = ()

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Belief(Protocol):
    """The posterior over a space, which also says what each question would tell.

    It depends only on its `Setup` and on the observations so far. Nothing is ever removed from a belief:
    after a retraction, or when a player joins, the search starts a new one and replays what still counts.
    """

    setup: Setup

    @abstractmethod
    def observe(self, observation: Observation) -> None:
        """Apply Bayes' rule. The observation is already in the log, so this must not fail."""

    def inherit(self, previous: "Belief") -> None:
        """Before a replay, take any work that still holds from the belief that this one replaces."""
        return None

    def admit(self, observation: Observation) -> None:
        """Raise `InvalidInput` if a look or a player's own question is too large, before it is logged."""
        return None

    @abstractmethod
    def estimate(self) -> Estimate:
        """Sum up the belief for users."""

    @abstractmethod
    def rank(self, turn: Turn, per_second: bool) -> Ranking:
        """The topics that are not barred, scored by their expected information in bits, or bits a second.

        Allowing for `turn.pending` is optional. It keeps two players from being given the same work.
        """

    # The rest have defaults that follow from `estimate` and `rank`. A belief overrides them to be faster.

    @property
    def absent(self) -> float:
        """The posterior probability that the target is not in the space."""
        return self.estimate().absent

    def best(self) -> Guess:
        estimate = self.estimate()
        return Guess(estimate.best, estimate.probability)

    def entropy_bits(self) -> float:
        return self.estimate().entropy_bits

    def likeliest(self, limit: int) -> list[Guess]:
        """Up to this many guesses, best first."""
        estimate = self.estimate()
        return [Guess(estimate.best, estimate.probability), *estimate.runners_up][:limit]

    def raster(self, shape: Sequence[int] = (), box: ArrayLike | None = None) -> Floats:
        """The probability in each cell of a grid over a box, by default the whole space, indexed by axis."""
        raise InvalidInput("shape: only a scene has a heat map; use `likeliest`")

    def is_sure(self, confidence: float) -> bool:
        """Whether the best guess is at least this likely."""
        return self.best().probability >= confidence

    def verdict(self) -> Outcome | None:
        """The outcome that the belief justifies, if any. A search asks this after every answer."""
        confidence = self.setup.confidence
        if confidence is None:
            return None
        if self.is_sure(confidence):
            return Outcome.FOUND
        if self.absent < self.setup.absent_threshold:
            return None
        # With no prior on absence, it can only be certain because every possible target was rejected.
        return Outcome.ABSENT if self.setup.absent else Outcome.EXHAUSTED

    def choose(self, turn: Turn, per_second: bool) -> Topic | None:
        """The best of `rank`, or None if nothing is worth asking this player now."""
        for topic, score in self.rank(turn, per_second)[:1]:
            if score >= turn.player.min_gain:
                return topic
        return None

    def gain_bits(self, turn: Turn, topic: Topic) -> float:
        """The expected information of one topic."""
        return dict(self.rank(turn, per_second=False)).get(topic, 0.0)

    def still_worth(self, turn: Turn, topic: Topic) -> bool:
        """Whether an open question should stay open, now that a look or a rejection has arrived."""
        best = self.choose(turn, per_second=True)
        return best is not None and self.gain_bits(turn, topic) >= _STILL_WORTH * self.gain_bits(turn, best)

    @property
    def can_halve(self) -> bool:
        """Whether `bisect` gives an exact half, as it can where the belief is continuous."""
        return False

    def bisect(self, turn: Turn) -> Topic | None:
        """A topic that holds half of the belief or, where it cannot be halved, the most informative one."""
        return self.choose(turn, per_second=False)

    def random_topics(self, turn: Turn) -> Ranking:
        """Topics in a random order, for the baseline that asks at random."""
        ranking = self.rank(turn, per_second=False)
        return [(ranking[place][0], 1.0) for place in turn.random().permutation(len(ranking))]

    @property
    def nbytes(self) -> int:
        """About how much memory it holds apart from its space, for a server that caches many beliefs."""
        return 0


@runtime_checkable
class Space(Protocol):
    """Where a target may be, what can be asked about it, and which evidence it takes. It never changes."""

    @abstractmethod
    def belief(self, setup: Setup) -> Belief:
        """A new belief that has observed nothing."""

    @abstractmethod
    def topic(self, about: Any, /) -> Topic:
        """Check what a user or a policy wants to ask about, and give it in its one hashable form."""

    @abstractmethod
    def target(self, given: Any, /) -> Target:
        """Check a target that a user names, and give it in its one form."""

    @abstractmethod
    def pose(self, player: Player, topic: Topic, question_id: int = 0) -> Question:
        """The question that puts a topic to a player."""

    def read_reply(self, question: Question, reply: Any) -> Reply:
        """Check what a player replied, and give it as one of the question's options."""
        return Reply(read_option(question, reply))

    def cost_seconds(self, player: Player, topic: Topic) -> float:
        """How long a question is expected to take."""
        return player.cost_seconds

    def can_repeat(self, player: Player) -> bool:
        """Whether asking this player the same question again tells anything new."""
        return player.fresh  # Each of a fresh player's answers comes from new data.

    @property
    def is_open_ended(self) -> bool:
        """Whether one person may rightly give many thousands of answers, as in a large survey."""
        return False

    @property
    def has_one_target(self) -> bool:
        """Whether there is at most one target, so that a search has a best guess and a truth to confirm."""
        return True

    def check(self, evidence: Evidence) -> None:
        """Refuse evidence that does not fit the space."""
        raise InvalidInput(f"evidence: a {type(self).__name__} takes none; tell it answers instead")

    def check_player(self, player: Player) -> None:
        """Refuse a player whose settings do not fit the space."""
        return None

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, with the tables that its beliefs share."""
        return 0

    def score(self, answer: Answer, truth: Target | None) -> Record | None:
        """What an answer adds to its player's record, once the truth is known. None adds nothing."""
        return None
