"""What a log amounts to: who has been asked what, and what counts. It needs no belief and no policy."""

from collections.abc import Iterable

from narrows.engine import checks, events
from narrows.engine.errors import NotFound
from narrows.engine.estimate import Estimate, Outcome
from narrows.engine.evidence import Click, Evidence
from narrows.engine.player import Player
from narrows.engine.protocols import Observation, Rejection, Setup
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.settings import Settings


class Seat:
    """One player's part in a search."""

    __slots__ = ("answered", "barred", "lapsed", "player", "repeats", "retracted", "seconds", "skips")

    def __init__(self, player: Player, settings: Settings) -> None:
        self.player = player
        self.repeats = settings.space.can_repeat(player)
        """Whether asking the same thing again tells anything new."""
        self.barred: dict[Topic, int] = {}
        """The topics that they are not asked again, and the question that settled each."""
        self.lapsed: dict[Topic, int] = {}
        """Their questions that are no longer open, and may yet be answered."""
        self.answered = 0
        self.skips = 0
        """How many questions they have skipped since the belief last changed."""
        self.seconds = 0.0
        self.retracted = False

    @property
    def spent(self) -> bool:
        """Whether they have used up their questions or their time."""
        questions, seconds = self.player.max_questions, self.player.budget_seconds
        return (questions is not None and self.answered >= questions) or (
            seconds is not None and self.seconds + self.player.cost_seconds > seconds
        )


class State:
    """The result of applying a log's events in order. It trusts them, since `Search` has checked them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seats = {player.name: Seat(player, settings) for player in settings.players}
        self.questions: list[Question] = []
        """Every question so far; the one with id n is at n - 1."""
        self.open: dict[str, events.Asked] = {}
        """By player."""
        self.observations: list[Observation] = []
        """The answers, evidence and rejections that count, in the order in which they arrived."""
        self.answers: list[Answer] = []
        self.replies: dict[int, str | None] = {}
        """By question id: the answer that counts, or None for a skip."""
        self.evidence: dict[str, Evidence] = {}
        """By the id of each look."""
        self.rejected: list[Target | None] = []
        """None stands for a rejection of "absent"."""
        self.confirmed: events.Confirmed | None = None
        self.stopped: Outcome | None = None
        self.result: Estimate | None = None
        """The estimate that was logged when the search ended, until something changes the belief."""
        self.epoch = 0
        """Rises whenever the belief must start again: after a retraction, or when a player joins."""

    @classmethod
    def of(cls, log: Iterable[events.Event]) -> "State":
        created, *rest = log
        assert isinstance(created, events.Created)
        state = cls(created.settings)
        for event in rest:
            state.apply(event)
        return state

    @property
    def outcome(self) -> Outcome | None:
        if self.confirmed:
            return Outcome.ABSENT if self.confirmed.target is None else Outcome.FOUND
        return self.stopped

    @property
    def setup(self) -> Setup:
        """What a new belief starts from."""
        given = self.settings
        players = {name: seat.player for name, seat in self.seats.items() if not seat.retracted}
        return Setup(
            players, given.absent, given.confidence, given.recall, given.count_within, given.policy.generic
        )

    @property
    def review_postponed(self) -> bool:
        """Whether the search has not checked for an outcome since its latest look or rejection.

        A detector may send thousands of tiles, and such a check costs in proportion to all of them. So past
        16 of these it is made four times for each doubling of their number, and always before a new question.
        """
        count = len(self.evidence) + len(self.rejected)
        if count <= 16 or self.outcome or isinstance(self.observations[-1], Answer):
            return False
        return count % (1 << (count.bit_length() - 3)) != 0

    @property
    def sole_witness(self) -> str | None:
        """The only player behind the belief, if there is just one and their mistakes may repeat.

        A detector that only proposed candidates is no second opinion, so it counts only while nobody has
        answered or clicked.
        """
        looks = self.evidence.values()
        names = {name for name, seat in self.seats.items() if seat.answered}
        names |= {look.player for look in looks if look.player and isinstance(look, Click)}
        names = names or {look.player for look in looks if look.player and look.player in self.seats}
        if len(names) != 1:
            return None
        name = names.pop()
        return None if name in self.seats and self.seats[name].player.fresh else name

    def seat(self, player: str | Player) -> Seat:
        name = player.name if isinstance(player, Player) else player
        if not isinstance(name, str) or name not in self.seats:
            raise checks.unknown("player", name, self.seats)
        return self.seats[name]

    def question(self, question_id: int) -> Question:
        if not 1 <= question_id <= len(self.questions):
            raise NotFound(f"question: {question_id} was not asked in this search; use one that was")
        return self.questions[question_id - 1]

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Asked():
                self._ask(event)
            case events.Answered():
                question = self.questions[event.question_id - 1]
                self._reply(question, event.value, event.seconds)
                self.answers.append(Answer(question, event.value, event.seconds, event.marks))
                self._observe(self.answers[-1])
            case events.Skipped():
                self._reply(self.questions[event.question_id - 1], None, event.seconds)
            case events.Expired():
                self._lapse([self.questions[event.question_id - 1].player])
            case events.Stopped():
                self.stopped, self.result = event.outcome, event.estimate
                self._lapse(self.open)
            case events.Confirmed():
                self.confirmed, self.result = event, event.estimate
                self._lapse(self.open)
            case events.Joined():
                self.seats[event.player.name] = Seat(event.player, self.settings)
                self._restart_belief([])
            case events.Observed():
                self.evidence[event.evidence.look] = event.evidence
                self._observe(event.evidence)
            case events.Rejected():
                self.rejected.append(event.target)
                self.confirmed = None
                self._observe(Rejection(event.target))
            case events.Retracted(confirmation=True):
                self.confirmed = None
                self._reopen()
            case events.Retracted():
                self._retract(event)

    def _ask(self, event: events.Asked) -> None:
        question = event.question
        if question.id > len(self.questions):
            self.questions.append(question)
        else:
            self.questions[question.id - 1] = question
        if not event.own:
            self._lapse([question.player])
            self.open[question.player] = event
        self.seats[question.player].lapsed.pop(question.topic, None)

    def _reply(self, question: Question, value: str | None, seconds: float) -> None:
        seat = self.seats[question.player]
        asked = self.open.get(question.player)
        if asked and asked.question.id == question.id:
            del self.open[question.player]
        elif seat.lapsed.get(question.topic) == question.id:
            del seat.lapsed[question.topic]
        self.replies[question.id] = value
        seat.seconds += seconds
        if value is None or not seat.repeats:
            seat.barred[question.topic] = question.id
        if value is None:
            seat.skips += 1
        else:
            seat.answered += 1

    def _observe(self, observation: Observation) -> None:
        self.observations.append(observation)
        self._reopen()

    def _retract(self, event: events.Retracted) -> None:
        questions: list[Question] = []
        if event.question_id is not None:
            questions = [self.questions[event.question_id - 1]]
            giver: str | None = questions[0].player
        elif event.look is not None:
            giver = self.evidence.pop(event.look).player
        elif event.rejection is not None:
            giver = None
            place = [n for n, seen in enumerate(self.observations) if isinstance(seen, Rejection)]
            del self.observations[place[event.rejection]], self.rejected[event.rejection]
        else:
            giver = event.player
            assert giver is not None
            self.seats[giver].retracted = True
            questions = [q for q in self.questions if q.player == giver and q.id in self.replies]
            self.evidence = {look: given for look, given in self.evidence.items() if given.player != giver}
        for question in questions:
            seat = self.seats[question.player]
            seat.answered -= self.replies.pop(question.id) is not None
            if seat.barred.get(question.topic) == question.id:
                del seat.barred[question.topic]
            seat.lapsed[question.topic] = question.id
        self.answers = [answer for answer in self.answers if answer.question.id in self.replies]
        self.observations = list(filter(self._counts, self.observations))
        self._restart_belief([giver] if giver else [])

    def _counts(self, observation: Observation) -> bool:
        if isinstance(observation, Answer):
            return observation.question.id in self.replies
        return isinstance(observation, Rejection) or observation.look in self.evidence

    def _restart_belief(self, players: Iterable[str]) -> None:
        """Have the belief built again, and close these players' open questions."""
        self.epoch += 1
        self._lapse(players)
        self._reopen()

    def _reopen(self) -> None:
        self.stopped = self.result = None
        for seat in self.seats.values():
            seat.skips = 0

    def _lapse(self, players: Iterable[str]) -> None:
        for name in list(players):
            if asked := self.open.pop(name, None):
                self.seats[name].lapsed[asked.question.topic] = asked.question.id
