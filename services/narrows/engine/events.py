"""What a log holds. Everything else about a search follows from its events, in order."""

from dataclasses import dataclass

from narrows.engine.estimate import Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.player import Player
from narrows.engine.question import Question, Target
from narrows.engine.settings import Settings


@dataclass(slots=True)
class Created:
    settings: Settings


@dataclass(slots=True)
class Joined:
    player: Player


@dataclass(slots=True)
class Asked:
    """A question opens for its player, unless it is their `own` choice, which is answered at once.

    A lapsed question that is asked again keeps its id, so that it is answered only once.
    """

    question: Question
    deadline: float | None = None
    own: bool = False


@dataclass(slots=True)
class Answered:
    question_id: int
    value: str
    seconds: float


@dataclass(slots=True)
class Skipped:
    """The player cannot tell, and is not asked this again."""

    question_id: int
    seconds: float


@dataclass(slots=True)
class Expired:
    """The deadline passed. A late answer still counts."""

    question_id: int


@dataclass(slots=True)
class Observed:
    """Evidence arrived. The open questions were chosen without it, so they lapse."""

    evidence: Evidence


@dataclass(slots=True)
class Retracted:
    """One of these no longer counts: an answer or skip, a look, or all that a player gave.

    The open question of whoever gave it lapses. A retracted player is not asked again.
    """

    question_id: int | None = None
    look: str | None = None
    player: str | None = None


@dataclass(slots=True)
class Rejected:
    """A guess was wrong, and the search goes on without it. The open questions lapse."""

    target: Target


@dataclass(slots=True)
class Confirmed:
    """The truth is known: a target, or None for absent. It stands until it is rejected or replaced."""

    target: Target | None


@dataclass(slots=True)
class Stopped:
    """The open questions lapse. Whatever next changes the belief or the players reopens the search."""

    outcome: Outcome


Event = (
    Created
    | Joined
    | Asked
    | Answered
    | Skipped
    | Expired
    | Observed
    | Retracted
    | Rejected
    | Confirmed
    | Stopped
)
