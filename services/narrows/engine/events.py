"""What a log holds. Everything else about a search follows from its events, in order."""

from dataclasses import dataclass, field

from narrows.engine.estimate import Estimate, Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.marks import Mark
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
    marks: tuple[Mark, ...] | None = None


@dataclass(slots=True)
class Skipped:
    """The player cannot tell, and is not asked this again."""

    question_id: int
    seconds: float


@dataclass(slots=True)
class Expired:
    """A question closes because its deadline passed, or it is no longer worth asking.

    A late answer still counts.
    """

    question_id: int


@dataclass(slots=True)
class Observed:
    """Evidence arrived."""

    evidence: Evidence


@dataclass(slots=True)
class Retracted:
    """Something no longer counts. Exactly one field is set.

    The open question of whoever gave it lapses.

    Attributes:
        question_id: The answer to this question, or the skip of it.
        look: The evidence with this id.
        player: All that this player gave. They are not asked again.
        rejection: The rejection at this index of `State.rejected`.
        confirmation: The confirmation that stands.
    """

    question_id: int | None = None
    look: str | None = None
    player: str | None = None
    rejection: int | None = None
    confirmation: bool = False


@dataclass(slots=True)
class Rejected:
    """A conclusion was wrong: a target, or None for absent. This also withdraws any confirmation."""

    target: Target | None


@dataclass(slots=True)
class Confirmed:
    """The truth is known: a target, or None for absent. The search ends, with this `estimate`.

    `name` may say what an absent target really was, such as an object that the catalog lacks.
    """

    target: Target | None
    name: str = ""
    estimate: Estimate | None = field(default=None, compare=False)


@dataclass(slots=True)
class Stopped:
    """The open questions lapse. Whatever next changes the belief or the players reopens the search.

    In a stored log it holds the `estimate`, so that a finished search reports the same under any later
    model. A log of format 1 has none.
    """

    outcome: Outcome
    estimate: Estimate | None = field(default=None, compare=False)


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
