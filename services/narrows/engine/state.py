"""What a log amounts to: who has been asked what, and what counts. It needs no belief and no policy."""

from collections.abc import Iterable

from narrows.engine import checks, events
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import NotFound
from narrows.engine.estimate import Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.settings import Settings


class Seat:
    """One player's part in a search."""

    __slots__ = ("answered", "barred", "lapsed", "player", "repeats", "retracted", "seconds", "skips")

    def __init__(self, player: Player, settings: Settings) -> None:
        self.player = player
        stated = not isinstance(player.model, Learned)
        self.repeats = player.fresh or (stated and not isinstance(settings.space, Catalog))
        """Whether asking the same thing again tells anything new."""
        self.barred: dict[Topic, int] = {}
        """The topics that they are not asked again, and the question that settled each."""
        self.lapsed: dict[Topic, int] = {}
        """Their questions that are no longer open, and may yet be answered."""
        self.answered = 0
        self.skips = 0
        """In a row, with no answer from anyone in between."""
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
    """The fold of a log. Events are trusted here: `Search` checks them before it logs them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seats = {player.name: Seat(player, settings) for player in settings.players}
        self.questions: list[Question] = []
        """Every question so far; the one with id n is at n - 1."""
        self.open: dict[str, events.Asked] = {}
        """By player."""
        self.answers: list[Answer] = []
        self.replies: dict[int, str | None] = {}
        """By question id: the answer that counts, or None for a skip."""
        self.evidence: dict[str, Evidence] = {}
        """By look."""
        self.rejected: list[Target] = []
        self.confirmed: events.Confirmed | None = None
        self.stopped: Outcome | None = None
        self.epoch = 0
        """Rises whenever the belief must be rebuilt, because more has changed than a new answer."""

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
                self._reply(self.questions[event.question_id - 1], event.value, event.seconds)
            case events.Skipped():
                self._reply(self.questions[event.question_id - 1], None, event.seconds)
            case events.Expired():
                self._lapse([self.questions[event.question_id - 1].player])
            case events.Stopped():
                self.stopped = event.outcome
                self._lapse(self.open)
            case events.Confirmed():
                self.confirmed = event
                self._lapse(self.open)
            case events.Joined():
                self.seats[event.player.name] = Seat(event.player, self.settings)
                self._revise([])
            case events.Observed():
                self.evidence[event.evidence.look] = event.evidence
                self._revise(self.open)
            case events.Rejected():
                self.rejected.append(event.target)
                self.confirmed = None
                self._revise(self.open)
            case events.Retracted():
                self._retract(event)

    def _ask(self, event: events.Asked) -> None:
        question = event.question
        if question.id > len(self.questions):
            self.questions.append(question)
        else:
            self.seats[question.player].lapsed.pop(question.topic, None)
        if not event.own:
            self.open[question.player] = event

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
            return
        seat.answered += 1
        self.answers.append(Answer(question, value, seconds))
        self._reopen()

    def _retract(self, event: events.Retracted) -> None:
        questions: list[Question] = []
        if event.question_id is not None:
            questions = [self.questions[event.question_id - 1]]
            giver: str | None = questions[0].player
        elif event.look is not None:
            giver = self.evidence.pop(event.look).player
        else:
            giver = event.player
            assert giver is not None
            self.seats[giver].retracted = True
            questions = [q for q in self.questions if q.player == giver and q.id in self.replies]
            self.evidence = {look: given for look, given in self.evidence.items() if given.player != giver}
        for question in questions:
            seat = self.seats[question.player]
            seat.answered -= self.replies.pop(question.id) is not None
            seat.barred.pop(question.topic, None)
            seat.lapsed[question.topic] = question.id
        self.answers = [answer for answer in self.answers if answer.question.id in self.replies]
        self._revise([giver] if giver else [])

    def _revise(self, players: Iterable[str]) -> None:
        self.epoch += 1
        self._lapse(players)
        self._reopen()

    def _reopen(self) -> None:
        self.stopped = None
        for seat in self.seats.values():
            seat.skips = 0

    def _lapse(self, players: Iterable[str]) -> None:
        for name in list(players):
            if asked := self.open.pop(name, None):
                self.seats[name].lapsed[asked.question.topic] = asked.question.id
