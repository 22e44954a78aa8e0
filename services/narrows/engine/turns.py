"""Whose turn it is: runs the policy, and notices when nobody has anything left to add."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from narrows.engine.estimate import Outcome
from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.policies import Turn
from narrows.engine.question import Question, Topic
from narrows.engine.scene.region import Region
from narrows.engine.settings import Settings, Space
from narrows.engine.state import Seat, State
from narrows.engine.wording import pose

if TYPE_CHECKING:
    from narrows.engine.belief import Belief

_PATIENCE = 20
"""After this many skips in a row, a player rests until something changes."""
_ENDURANCE = 5000
"""A default player who has settled nothing in this many answers fits no target, and would go on for ever."""


class Choice(NamedTuple):
    """New questions as (player, topic); or none for now; or the outcome, when there never will be any."""

    topics: Sequence[tuple[str, Topic]] = ()
    outcome: Outcome | None = None


def cost_seconds(space: Space, player: Player, topic: Topic) -> float:
    if isinstance(topic, Region):
        return player.cost_seconds + player.tile_seconds * len(topic.array)
    column = space.column(topic)
    return player.cost_seconds + (column.cost_seconds if column else 0.0)


def turn(state: State, belief: "Belief[Any]", seat: Seat, pending: Sequence[Question]) -> Turn:
    player, settings = seat.player, state.settings
    others = [question for question in pending if question.player != player.name] if pending else ()
    seed = (settings.seed, len(state.questions), len(others))
    return Turn(belief, player, others, seat.barred, state.answers, settings.confidence, seed)


def choose(state: State, belief: "Belief[Any]", seat: Seat) -> Choice:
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
                pending.append(pose(belief.space, member.player, topic))
    if topics or pending:
        return Choice(topics)
    everyone = state.seats.values()
    if any(next_topic(state, belief, other, ()) is not None for other in everyone if other not in seats):
        return Choice()
    return Choice(
        outcome=Outcome.BUDGET
        if any(other.spent and other.answered for other in everyone)
        else Outcome.EXHAUSTED
    )


def next_topic(state: State, belief: "Belief[Any]", seat: Seat, pending: Sequence[Question]) -> Topic | None:
    if seat.retracted or seat.spent or seat.skips >= _PATIENCE:
        return None
    if seat.answered >= _ENDURANCE and _unbounded(state.settings, seat.player):
        return None
    topic = state.settings.policy.choose(turn(state, belief, seat, pending))
    return None if topic is None else as_topic(belief.space, topic)


def _unbounded(settings: Settings, player: Player) -> bool:
    """Whether only the belief can end a default player's part."""
    budgets = {settings.max_questions, player.max_questions, player.budget_seconds}
    return isinstance(player.model, Learned) and settings.confidence is not None and budgets == {None}


def as_topic(space: Space, topic: Any) -> Topic:
    """What a policy gave, which may well be one of NumPy's integers, or plain boxes."""
    return topic if type(topic) in (int, Region) else space.topic(topic)
