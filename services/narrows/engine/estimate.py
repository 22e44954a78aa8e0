"""What a search believes, summed up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from narrows.engine.display import Displayed
from narrows.engine.question import Target
from narrows.engine.region import Box, Point, Region


class Outcome(StrEnum):
    """Why a search stopped."""

    FOUND = "found"
    ABSENT = "absent"
    BUDGET = "budget"
    EXHAUSTED = "exhausted"


class Guess(NamedTuple):
    target: Target
    probability: float


CREDIBLE = 0.95
"""The share of the belief that a credible set holds."""
RUNNERS_UP = 4


class Located(NamedTuple):
    """A target with a size.

    Attributes:
        image: In a survey, the key of its image.
        probability: That it is real or, in a scene, that it is the one that is sought.
        marked_by: How many people marked it. In a survey, 0 means that it was listed unseen.
        accepted: Whether a supervisor vouched for it.
    """

    image: str
    box: Box
    probability: float
    marked_by: int = 0
    accepted: bool = False


class Count(NamedTuple):
    """How many targets there are, found or not, with a 95% interval."""

    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate(Displayed):
    """A summary of the belief. Every probability allows for the target's being absent.

    Attributes:
        best: The likeliest object, or point.
        probability: That the target is that object, or within the tolerance of that point.
        absent: That the target is not in the space at all.
        runners_up: The next best guesses, which do not overlap.
        credible: The fewest objects, or a small region, that hold the target 95% of the time if it is there.
        entropy_bits: What remains to be learnt. In a scene it is counted in cells of twice the tolerance.
        median: In a scene, the median on each axis.
        box: In a scene, the detection that `best` is the centre of.
        group: In a catalog, the objects that no question tells from `best`, with it; else empty.
        advice: While a catalog's search is undecided, what is in doubt and what would settle it.
        rests_on: The person whose answers alone stand behind this, if there is only one. Nothing can
            reveal a mistake that they persist in.
        targets: Where targets have a size, those that have been found. More than one in a scene means that
            it holds several things that people take for the target.

    In a survey, `probability` is that its goal has been reached, and `absent` that it holds no target. These
    are given too:

    Attributes:
        count: How many targets there are. `counts` has the same by each label's name and value.
        doubtful: What is not listed, though somebody marked it or it may well be a target.
        seconds_left: A rough forecast of the players' seconds until the goal is reached.
        swept: The share of the images' area that somebody has looked at.
        unshown: How many candidates nobody has looked at.
    """

    best: Target
    probability: float
    absent: float
    runners_up: tuple[Guess, ...] = ()
    credible: tuple[str, ...] | Region = ()
    entropy_bits: float = 0.0
    median: Point | None = None
    box: Box | None = None
    group: tuple[str, ...] = ()
    rests_on: str | None = None
    targets: tuple[Located, ...] = ()
    count: Count | None = None
    counts: Mapping[str, Mapping[str, Count]] = field(default_factory=dict, hash=False)
    doubtful: tuple[Located, ...] = ()
    seconds_left: float | None = None
    swept: float = 0.0
    unshown: int = 0
    advice: str = ""
