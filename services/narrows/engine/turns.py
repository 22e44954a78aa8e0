"""Runs the policy for a player, and decides when a search has to stop."""

from collections.abc import Sequence
from typing import NamedTuple

from narrows.engine.estimate import Outcome
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Turn
from narrows.engine.question import Question, Topic
from narrows.engine.settings import Settings
from narrows.engine.state import Seat, State

_MOST_SKIPS = 20
"""After this many skips in a row, a player is not asked again until the belief changes."""
_MOST_ANSWERS = 5000
"""A person who has settled nothing in this many answers fits no target, and would be asked for ever."""


class Choice(NamedTuple):
    """New questions as (player, topic) pairs, or the outcome if there never will be any more."""

    topics: Sequence[tuple[str, Topic]] = ()
    outcome: Outcome | None = None


def reason_to_stop(state: State, belief: Belief) -> Outcome | None:
    """The belief's verdict, or else `budget` if the search has used up its answers or its seconds."""
    if verdict := belief.verdict():
        return verdict
    answers, seconds = state.settings.max_questions, state.settings.budget_seconds
    if answers is not None and len(state.answers) >= answers:
        return Outcome.BUDGET
    if seconds is not None and sum(seat.seconds for seat in state.seats.values()) >= seconds:
        return Outcome.BUDGET
    return None


def turn(state: State, belief: Belief, seat: Seat, pending: Sequence[Question]) -> Turn:
    player, settings = seat.player, state.settings
    others = [question for question in pending if question.player != player.name] if pending else ()
    seed = (settings.seed, len(state.questions), len(others))
    return Turn(
        settings.space,
        belief,
        player,
        others,
        seat.barred,
        state.answers,
        settings.confidence,
        seed,
        state.evidence.values(),
    )


def choose(state: State, belief: Belief, seat: Seat) -> Choice:
    """The next question for one player or, if the policy asks in rounds, for everyone who has none."""
    if state.review_postponed and (outcome := reason_to_stop(state, belief)):
        return Choice(outcome=outcome)
    pending = [asked.question for asked in state.open.values()] if state.open else []
    seats = [seat]
    if state.settings.policy.in_rounds:
        seats = [other for name, other in state.seats.items() if name not in state.open]
    topics = []
    for member in seats:
        topic = next_topic(state, belief, member, pending)
        if topic is not None:
            topics.append((member.player.name, topic))
            if member is not seats[-1]:
                pending.append(state.settings.space.pose(member.player, topic))
    if topics or pending:
        return Choice(topics)
    # This player has nothing to add. The search ends only if nobody else has anything either.
    everyone = state.seats.values()
    if any(next_topic(state, belief, other, ()) is not None for other in everyone if other not in seats):
        return Choice()
    out_of_time = any(other.spent and other.answered for other in everyone)
    return Choice(outcome=Outcome.BUDGET if out_of_time else Outcome.EXHAUSTED)


def next_topic(state: State, belief: Belief, seat: Seat, pending: Sequence[Question]) -> Topic | None:
    settings = state.settings
    if seat.retracted or seat.spent or seat.skips >= _MOST_SKIPS:
        return None
    if (
        seat.answered >= _MOST_ANSWERS
        and not settings.space.is_open_ended
        and _has_no_budget(settings, seat.player)
    ):
        return None
    topic = settings.policy.choose(turn(state, belief, seat, pending))
    return topic if topic is None or settings.policy.generic else settings.space.topic(topic)


def _has_no_budget(settings: Settings, player: Player) -> bool:
    """Whether only a verdict could end the part of a player whose errors go together."""
    budgets = {settings.max_questions, settings.budget_seconds, player.max_questions, player.budget_seconds}
    return player.response.dependence is not None and settings.confidence is not None and budgets == {None}
