"""One hunt for one target. Every method checks its input, and then changes the search only by logging."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from narrows.engine import checks, events, limits, turns
from narrows.engine.errors import Conflict, InvalidInput, NotFound
from narrows.engine.estimate import Estimate, Outcome
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.image import Image
from narrows.engine.player import Player
from narrows.engine.policies import Policy
from narrows.engine.question import Answer, Question, Target
from narrows.engine.settings import Settings, Space
from narrows.engine.state import State
from narrows.engine.wording import pose, read_reply

if TYPE_CHECKING:
    from narrows.engine.belief import Belief


class Search:
    """Ask players questions, tell the search their answers, and read its estimate.

    The keyword arguments are those of `Settings`.
    """

    def __init__(
        self,
        space: Space,
        players: Iterable[Player],
        *,
        policy: Policy | str | None = None,
        confidence: float | None = 0.95,
        absent: float | None = None,
        max_questions: int | None = None,
        seed: int | None = None,
        known: Target | None = None,
        description: str = "",
        picture: Image | None = None,
        labels: Mapping[str, str] | None = None,
        priority: int = 0,
        parent: str = "",
    ) -> None:
        settings = Settings.resolve(
            space,
            players,
            policy=policy,
            confidence=confidence,
            absent=absent,
            max_questions=max_questions,
            seed=seed,
            known=known,
            description=description,
            picture=picture,
            labels=labels or {},
            priority=priority,
            parent=parent,
        )
        self._load([events.Created(settings)])
        self.review()

    @classmethod
    def start(cls, settings: Settings) -> Self:
        search = cls.replay([events.Created(settings)])
        search.review()
        return search

    @classmethod
    def replay(cls, log: Iterable[events.Event]) -> Self:
        """The search that wrote this log, or any beginning of it. No policy runs."""
        search = cls.__new__(cls)
        search._load(list(log))
        return search

    def _load(self, log: list[events.Event]) -> None:
        self.log = log
        self.state = State.of(log)
        self.settings = self.state.settings
        self.space = self.settings.space
        self._belief: Belief[Any] | None = None
        self._epoch = self._folded = 0

    def apply(self, event: events.Event) -> None:
        """Log an event that has been checked, here or by another replica."""
        self.log.append(event)
        self.state.apply(event)

    # What it knows.

    @property
    def belief(self) -> "Belief[Any]":
        """The posterior, brought up to date with the log."""
        state, belief = self.state, self._belief
        if belief is None or self._epoch != state.epoch:
            from narrows.engine.beliefs import starting_belief  # Loads the compiler.

            belief = self._belief = starting_belief(state)
            self._epoch, self._folded = state.epoch, 0
        while self._folded < len(state.answers):
            belief.update(state.answers[self._folded])
            self._folded += 1
        return belief

    @property
    def estimate(self) -> Estimate:
        return self.belief.estimate()

    @property
    def outcome(self) -> Outcome | None:
        """Why it stopped, or None while it goes on."""
        return self.state.outcome

    @property
    def answers(self) -> list[Answer]:
        """The answers that count."""
        return list(self.state.answers)

    @property
    def players(self) -> list[Player]:
        return [seat.player for seat in self.state.seats.values()]

    @property
    def pending(self) -> list[Question]:
        """The open questions."""
        return [asked.question for asked in self.state.open.values()]

    # Questions.

    def ask(self, player: str | Player) -> Question | None:
        """The player's open question, or a new one. None if there is nothing that they can add now."""
        name = self.state.seat(player).player.name
        if self.needs_question(name):
            self.accept(self.choose(name))
        asked = self.state.open.get(name)
        return asked.question if asked else None

    def rank(self, player: str | Player) -> list[tuple[Question, float]]:
        """What the player could be asked, best first, with the policy's scores. Any of them can be told."""
        seat = self.state.seat(player)
        ranking = self.settings.policy.rank(turns.turn(self.state, self.belief, seat, self.pending))
        return [
            (pose(self.space, seat.player, turns.as_topic(self.space, topic)), float(score))
            for topic, score in ranking
        ]

    def question(self, player: str | Player, about: Any) -> Question:
        """A question of the player's own choosing, to be told: about a column's header, or about boxes."""
        return pose(self.space, self.state.seat(player).player, self.space.topic(about))

    # `ask` in steps, so that a service can choose in one process and log in another.

    def needs_question(self, player: str) -> bool:
        return player not in self.state.open and self.state.outcome is None

    def waits_for_round(self, player: str) -> bool:
        """Whether the player has answered in a joint round that others have not. `ask` goes on regardless."""
        return self.settings.policy.in_rounds and bool(self.state.open) and player not in self.state.open

    def choose(self, player: str) -> turns.Choice:
        """Run the policy, and change nothing."""
        return turns.choose(self.state, self.belief, self.state.seat(player))

    def accept(self, choice: turns.Choice, deadline: float | None = None) -> None:
        state = self.state
        for name, topic in choice.topics:
            seat = state.seats[name]
            question_id = (seat.lapsed and seat.lapsed.get(topic)) or len(state.questions) + 1
            self.apply(events.Asked(pose(self.space, seat.player, topic, question_id), deadline))
        if choice.outcome:
            self.apply(events.Stopped(choice.outcome))

    def expire(self, now: float) -> None:
        """Close the questions whose deadline has passed."""
        for asked in list(self.state.open.values()):
            if asked.deadline is not None and asked.deadline <= now:
                self.apply(events.Expired(asked.question.id))

    # Replies.

    def tell(self, question: Question, answer: str | bool | float, seconds: float | None = None) -> None:
        """Count an answer, however late. Telling the same again changes nothing."""
        question = self._recognise(question)
        value = answer if answer in question.options else read_reply(self.space, question, answer)
        self._reply(question, str(value), seconds)

    def skip(self, question: Question, seconds: float | None = None) -> None:
        """The player cannot tell. This is no answer, and they are not asked it again."""
        self._reply(self._recognise(question), None, seconds)

    def _recognise(self, question: Question) -> Question:
        """The search's own copy of a question, with an id if it was ever asked."""
        if not isinstance(question, Question):
            raise InvalidInput(f"question: {question!r} is not one; give what `ask` returned")
        state = self.state
        if question.id:
            known = state.question(question.id)
            if known is not question and known != question:
                raise NotFound("question: it belongs to another search; give one from this search")
            return known
        seat, own = state.seat(question.player), self.question(question.player, question.topic)
        asked = state.open.get(own.player)
        if asked and asked.question.topic == own.topic:
            return asked.question
        earlier = seat.lapsed.get(own.topic) or (not seat.repeats and seat.barred.get(own.topic))
        return state.question(earlier) if earlier else own

    def _reply(self, question: Question, value: str | None, seconds: float | None) -> None:
        state = self.state
        seat = state.seats[question.player]
        if seconds is None:
            seconds = turns.cost_seconds(self.space, seat.player, question.topic)
        else:
            seconds = checks.number("seconds", seconds, 0)
        if seat.retracted:
            raise Conflict(f"player: {question.player!r} was retracted; add them again to let them answer")
        if question.id in state.replies:
            earlier = state.replies[question.id]
            if earlier == value:
                return
            if earlier is not None:
                raise Conflict(f"answer: the question was answered {earlier!r}; retract that to change it")
        if not question.id:
            question = question._replace(id=len(state.questions) + 1)
            self.apply(events.Asked(question, own=True))
        if value is None:
            self.apply(events.Skipped(question.id, seconds))
        else:
            self.apply(events.Answered(question.id, value, seconds))
            self.review()

    # Revisions. Each may reopen a search that had stopped.

    def add_evidence(self, evidence: Evidence) -> None:
        """Fuse a look, once. Sending the same one again changes nothing."""
        self.space.check(evidence)
        seat = self.state.seats.get(evidence.player or "")
        if seat and seat.retracted:
            raise Conflict(
                f"player: {evidence.player!r} was retracted; add them again to take their evidence"
            )
        earlier = self.state.evidence.get(evidence.look)
        if earlier is None:
            looks = (evidence, *self.state.evidence.values())
            detections = sum(len(look.boxes) for look in looks if isinstance(look, Detections))
            checks.at_most("boxes (in all the search's looks)", detections, limits.SEARCH_DETECTIONS)
            self._revise(events.Observed(evidence))
        elif earlier != evidence:
            raise Conflict(f"look: {evidence.look!r} was sent with other content; give this one its own id")

    def add_player(self, player: Player) -> None:
        """Let a player join, or one who was retracted start afresh."""
        seats = self.state.seats
        seat = seats.get(player.name) if isinstance(player, Player) else None
        if seat and not seat.retracted:
            if seat.player != player:
                raise Conflict(f"player: {player.name!r} is already playing; choose another name")
            return
        self.settings.check_players(
            (*(other.player for other in seats.values() if other is not seat), player)
        )
        self._revise(events.Joined(player))

    def retract(self, what: Answer | Question | Evidence | Player | str) -> None:
        """Take back an answer or a skip, a look, or everything from a player, who is not asked again."""
        if isinstance(what, Player | str):
            if not (seat := self.state.seat(what)).retracted:
                self._revise(events.Retracted(player=seat.player.name))
        elif isinstance(what, Evidence):
            self.retract_look(what.look)
        else:
            question = what.question if isinstance(what, Answer) else what
            question_id = self._answered(question).id
            if question_id in self.state.replies:
                self._revise(events.Retracted(question_id=question_id))

    def _answered(self, question: Question) -> Question:
        """As `_recognise`, but a question of the player's own choosing means its latest answer."""
        known = self._recognise(question)
        if known.id:
            return known
        for answer in reversed(self.state.answers):
            if answer.question._replace(id=0) == known:
                return answer.question
        raise NotFound("question: it has no answer to retract; give one of `answers`")

    def retract_look(self, look: str) -> None:
        if look not in self.state.evidence:
            raise checks.unknown("look", look, self.state.evidence)
        self._revise(events.Retracted(look=look))

    def reject(self, target: Target | Sequence[float] | None = None) -> None:
        """A guess is wrong, and the search goes on without it. By default the confirmed or the best one."""
        truth = self.state.confirmed.target if self.state.confirmed else None
        wrong = (truth or self.belief.best().target) if target is None else self.space.target(target)
        if truth is not None and wrong != truth:
            raise Conflict(f"target: {truth!r} is confirmed; reject that to reopen the search")
        if wrong not in self.state.rejected or self.state.confirmed:
            self._revise(events.Rejected(wrong))

    def confirm(self, target: Target | Sequence[float] | None = None, *, absent: bool = False) -> None:
        """Record the truth, which ends the search. By default the search's own conclusion is the truth."""
        if absent and target is not None:
            raise InvalidInput("target: an absent target cannot be named; give one or the other")
        if target is not None:
            truth: Target | None = self.space.target(target)
        else:
            truth = None if absent or self.outcome == Outcome.ABSENT else self.belief.best().target
        if self.state.confirmed != events.Confirmed(truth):
            self.apply(events.Confirmed(truth))

    def _revise(self, event: events.Event) -> None:
        self.apply(event)
        self.review()

    def review(self) -> None:
        """Stop, if there is reason to."""
        if self.state.confirmed:
            return
        confidence, most = self.settings.confidence, self.settings.max_questions
        outcome = None if confidence is None else self.belief.verdict(confidence)
        if outcome is None and most is not None and len(self.state.answers) >= most:
            outcome = Outcome.BUDGET
        if outcome:
            self.apply(events.Stopped(outcome))
