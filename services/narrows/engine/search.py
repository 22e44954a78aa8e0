"""A search: the object that users ask for questions and tell answers to.

Every method checks its input, and then changes the search only by appending events to its log. `State`
applies those events, and the space's `Belief` takes in the observations among them when it is next read.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from narrows.engine import checks, events, scoring, turns
from narrows.engine.arrays import Floats
from narrows.engine.display import Displayed
from narrows.engine.errors import Conflict, InvalidInput, NotFound
from narrows.engine.estimate import Estimate, Guess, Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.marks import Mark
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Rejection, Space
from narrows.engine.question import Answer, Question, Target
from narrows.engine.replies import Reply
from narrows.engine.settings import Options, Settings
from narrows.engine.state import State


class Search(Displayed):
    """Ask players questions, tell the search their answers, and read its estimate.

    `Settings` describes the keyword arguments.
    """

    def __init__(self, space: Space, players: Iterable[Player], **options: Unpack[Options]) -> None:
        self._load([events.Created(Settings.resolve(space, players, **options))])
        self.review()

    @classmethod
    def start(cls, settings: Settings) -> Self:
        search = cls.replay([events.Created(settings)])
        search.review()
        return search

    @classmethod
    def replay(cls, log: Iterable[events.Event], *, stored: bool = False) -> Self:
        """The search that wrote this log, or any beginning of it. No policy runs.

        If the log is `stored`, and so may be read by a later release, each event that ends the search also
        holds the estimate. That costs as much as dozens of answers, which a simulation need not pay.
        """
        search = cls.__new__(cls)
        search._load(list(log), stored)
        return search

    def _load(self, log: list[events.Event], stored: bool = False) -> None:
        self.log, self._stored = log, stored
        self.state = State.of(log)
        self.settings = self.state.settings
        self.space = self.settings.space
        self._belief: Belief | None = None
        self._epoch = self._observed = 0
        self._draft: Search | None = None

    def fork(self, length: int | None = None) -> Self:
        """A separate search with the first `length` events of this one, which reuses what work it can."""
        twin = self.replay(self.log[:length], stored=self._stored)
        twin._belief, twin._epoch = self._belief, -1
        return twin

    @contextmanager
    def drafted(self, draft: "Search | None") -> Iterator[None]:
        """A retraction in this block takes over the belief of a fork in which it was already made."""
        self._draft = draft
        try:
            yield
            self.belief  # noqa: B018
        finally:
            self._draft = None

    def apply(self, event: events.Event) -> None:
        """Log an event that has been checked, here or by another replica."""
        self.log.append(event)
        self.state.apply(event)

    # What it knows.

    @property
    def belief(self) -> Belief:
        """The posterior, brought up to date with the log."""
        state, belief = self.state, self._belief
        if belief is None or self._epoch != state.epoch:
            belief, self._observed = self._new_belief()
            self._belief, self._epoch = belief, state.epoch
        while self._observed < len(state.observations):
            belief.observe(state.observations[self._observed])
            self._observed += 1
        return belief

    def _new_belief(self) -> tuple[Belief, int]:
        """A belief for the present players, and the number of observations that it has seen."""
        state, draft, self._draft = self.state, self._draft, None
        if draft and draft.state.setup == state.setup:
            seen = draft.state.observations
            if seen == state.observations[: len(seen)]:
                return draft.belief, len(seen)
        belief = self.space.belief(state.setup)
        if self._belief is not None:
            belief.inherit(self._belief)
        return belief, 0

    @property
    def estimate(self) -> Estimate:
        """What the search believes. A search that has ended gives what it logged then."""
        return self.state.result or replace(self.belief.estimate(), rests_on=self.state.sole_witness)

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

    def likeliest(self, limit: int = 10) -> list[Guess]:
        """The best guesses, best first."""
        return self.belief.likeliest(checks.whole("limit", limit))

    def heat_map(self, shape: Sequence[int] = (), box: ArrayLike | None = None) -> Floats:
        """A scene's probability in each cell of a grid over a box, or the whole scene, indexed by axis."""
        return self.belief.raster(shape, box)

    def progress(self) -> scoring.Progress:
        """The entropy after each answer, and what each player has contributed. This replays the search."""
        return scoring.progress(self.state, scoring.replay(self.state))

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
            (self.space.pose(seat.player, self.space.topic(topic)), float(score)) for topic, score in ranking
        ]

    def question(self, player: str | Player, about: Any) -> Question:
        """A question of the player's own choosing, to be told: about a column's header, or about boxes."""
        return self.space.pose(self.state.seat(player).player, self.space.topic(about))

    # `ask` in steps, so that a service can choose in one process and log in another.

    def needs_question(self, player: str) -> bool:
        return player not in self.state.open and self.state.outcome is None

    def waits_for_round(self, player: str) -> bool:
        """Whether the policy asks everyone at once, and others have yet to answer. `ask` does not wait."""
        return self.settings.policy.in_rounds and bool(self.state.open) and player not in self.state.open

    def choose(self, player: str) -> turns.Choice:
        """Run the policy, and change nothing."""
        return turns.choose(self.state, self.belief, self.state.seat(player))

    def accept(self, choice: turns.Choice, deadline: float | None = None) -> None:
        state = self.state
        for name, topic in choice.topics:
            seat = state.seats[name]
            question_id = seat.lapsed.get(topic, len(state.questions) + 1)  # A lapsed question keeps its id.
            self.apply(events.Asked(self.space.pose(seat.player, topic, question_id), deadline))
        if choice.outcome:
            self.apply(events.Stopped(choice.outcome, self._result()))

    def expire(self, now: float) -> None:
        """Close the questions whose deadline has passed."""
        for asked in list(self.state.open.values()):
            if asked.deadline is not None and asked.deadline <= now:
                self.apply(events.Expired(asked.question.id))

    # Replies.

    def tell(
        self, question: Question, answer: str | bool | float | Sequence[Mark], seconds: float | None = None
    ) -> None:
        """Count an answer, however late. Telling the same again changes nothing.

        The exception is a question of the player's own choosing, from a player whose repeats tell something
        new. It has no id, so each telling is another answer.
        """
        question = self._recognise(question)
        self._reply(question, self.space.read_reply(question, answer), seconds)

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
        if own.topic in seat.lapsed:
            return state.question(seat.lapsed[own.topic])
        if own.topic in seat.barred and not seat.repeats:
            return state.question(seat.barred[own.topic])
        return own

    def _reply(self, question: Question, reply: Reply | None, seconds: float | None) -> None:
        state = self.state
        seat = state.seats[question.player]
        if seconds is None:
            seconds = self.space.cost_seconds(seat.player, question.topic)
        else:
            seconds = checks.number("seconds", seconds, 0)
        if seat.retracted:
            raise Conflict(f"player: {question.player!r} was retracted; add them again to let them answer")
        if state.replies.get(question.id) is not None:
            earlier = next(answer for answer in reversed(state.answers) if answer.question.id == question.id)
            if (earlier.value, earlier.marks) == reply:
                return
            raise Conflict(f"answer: the question was answered {earlier.value!r}; retract that to change it")
        if reply is None and question.id in state.replies:
            return
        if not question.id:
            question = question._replace(id=len(state.questions) + 1)
            if reply:
                self.belief.admit(Answer(question, reply.value, seconds, reply.marks))
            self.apply(events.Asked(question, own=True))
        if reply is None:
            self.apply(events.Skipped(question.id, seconds))
        else:
            self._revise(events.Answered(question.id, reply.value, seconds, reply.marks))

    # Revisions. Each may reopen a search that had stopped.

    def add_evidence(self, evidence: Evidence) -> None:
        """Take in a look, once. Sending the same one again changes nothing."""
        self.space.check(evidence)
        seat = self.state.seats.get(evidence.player or "")
        if seat and seat.retracted:
            raise Conflict(
                f"player: {evidence.player!r} was retracted; add them again to take their evidence"
            )
        earlier = self.state.evidence.get(evidence.look)
        if earlier is None:
            self.belief.admit(evidence)
            self._revise_questions(events.Observed(evidence))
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

    def reject(self, target: Target | Sequence[float] | None = None, *, absent: bool = False) -> None:
        """Rule out a target, or its being absent, and go on searching.

        By default this rejects the present conclusion: what was confirmed, or "absent" if the search ended
        so, or else the best guess. A confirmed absence is only withdrawn, unless the search would then end
        `absent` by itself. While something is confirmed, nothing else can be rejected.
        """
        confirmed = self.state.confirmed
        if target is None and not absent and confirmed and confirmed.target is None:
            self.retract_confirmation()
            if self.outcome != Outcome.ABSENT:
                return
        wrong = self._conclusion(target, absent)
        confirmed = self.state.confirmed
        if confirmed and confirmed.target != wrong:
            truth = "its absence" if confirmed.target is None else repr(confirmed.target)
            raise Conflict(f"target: {truth} is confirmed; reject or retract that to reopen the search")
        if wrong not in self.state.rejected:
            self.belief.admit(Rejection(wrong))
            self._revise_questions(events.Rejected(wrong))
        else:
            self.retract_confirmation()

    def retract_rejection(
        self, target: Target | Sequence[float] | None = None, *, absent: bool = False
    ) -> None:
        """Take back a rejection, by default the latest one."""
        rejected = self.state.rejected
        wrong = (
            self._conclusion(target, absent) if target is not None or absent or not rejected else rejected[-1]
        )
        if wrong not in rejected:
            raise NotFound("target: there is no such rejection; give a target that was rejected")
        self._revise(events.Retracted(rejection=rejected.index(wrong)))

    def confirm(
        self, target: Target | Sequence[float] | None = None, *, absent: bool = False, name: str = ""
    ) -> None:
        """Record the truth, which ends the search. By default the search's own conclusion is the truth.

        With `absent`, `name` may say what the target really was.
        """
        if not self.space.has_one_target:
            raise InvalidInput("target: a survey has no one truth to confirm; accept or reject its targets")
        if name and not absent:
            raise InvalidInput("name: it says what an absent target was; give absent=True too")
        event = events.Confirmed(self._conclusion(target, absent), name and checks.name("name", name))
        if self.state.confirmed != event:
            self.apply(replace(event, estimate=self._result()))

    def retract_confirmation(self) -> None:
        """Take back the confirmation, if there is one. Nothing is ruled out."""
        if self.state.confirmed:
            self._revise(events.Retracted(confirmation=True))

    def _conclusion(self, target: Target | Sequence[float] | None, absent: bool) -> Target | None:
        """The target that the arguments name, or None for absent. By default, what the search concludes."""
        if target is not None:
            if absent:
                raise InvalidInput("target: an absent target cannot be named; give one or the other")
            return self.space.target(target)
        if absent or self.outcome == Outcome.ABSENT:
            return None
        if self.state.confirmed:
            return self.state.confirmed.target
        if not self.space.has_one_target:
            raise InvalidInput("target: a survey has no best guess; give one of the estimate's targets")
        return self.state.result.best if self.state.result else self.belief.best().target

    def _result(self) -> Estimate | None:
        return self.estimate if self._stored else self.state.result

    def _revise(self, event: events.Event) -> None:
        self.apply(event)
        self.review()

    def _revise_questions(self, event: events.Observed | events.Rejected) -> None:
        """As `_revise`, and close the open questions that are now worth much less than new ones would be."""
        self.apply(event)
        if self.state.review_postponed:
            return
        self.review()
        for question in self.pending:
            turn = turns.turn(self.state, self.belief, self.state.seats[question.player], ())
            if not self.belief.still_worth(turn, question.topic):
                self.apply(events.Expired(question.id))

    def review(self) -> None:
        """Stop, if there is reason to."""
        if not self.state.confirmed and (outcome := turns.reason_to_stop(self.state, self.belief)):
            self.apply(events.Stopped(outcome, self._result()))
