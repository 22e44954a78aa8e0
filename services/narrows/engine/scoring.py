"""What each player gave a search, and how right they were."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from narrows.engine.evidence import Evidence
from narrows.engine.protocols import Observation, Rejection
from narrows.engine.question import Answer
from narrows.engine.record import Record
from narrows.engine.state import State


class Contribution(NamedTuple):
    """A player's part in a search. `gain_bits` is how far the entropy fell at their answers and evidence."""

    player: str
    answers: int
    skips: int
    seconds: float
    gain_bits: float


class Progress(NamedTuple):
    """The entropy after each answer that counts, and each player's contribution."""

    entropy_bits: list[float]
    contributions: list[Contribution]


class Step(NamedTuple):
    """Whose observations these were, the entropy before and after them, and whether they were an answer."""

    player: str | None
    before_bits: float
    after_bits: float
    is_answer: bool


def records(state: State) -> dict[str, Record]:
    """What this search adds to its players' records: nothing, until its truth is confirmed or known."""
    if not state.confirmed and state.settings.known is None:
        return {}
    truth = state.confirmed.target if state.confirmed else state.settings.known
    found: dict[str, Record] = {}
    for answer in state.answers:
        if score := state.settings.space.score(answer, truth):
            found[answer.player] = found.get(answer.player, Record()) + score
    return found


def replay(state: State) -> Iterator[Step]:
    """Replay all that still counts, with the players who still count. A caller may stop between steps."""
    belief = state.settings.space.belief(state.setup)
    entropy = belief.entropy_bits()
    for player, observations in _grouped(state.observations):
        for observation in observations:
            belief.observe(observation)
        before, entropy = entropy, belief.entropy_bits()
        yield Step(player, before, entropy, isinstance(observations[0], Answer))


def progress(state: State, steps: Iterable[Step]) -> Progress:
    """Sum up the steps of a `replay`."""
    history, gains = [], dict.fromkeys(state.seats, 0.0)
    for player, before, after, is_answer in steps:
        if player is not None:
            gains[player] = gains.get(player, 0.0) + before - after
        if is_answer:
            history.append(after)
    skips = Counter(state.question(number).player for number, reply in state.replies.items() if reply is None)
    contributions = []
    for name, gain in gains.items():
        seat = state.seats.get(name)
        answers, seconds = (seat.answered, seat.seconds) if seat else (0, 0.0)
        contributions.append(Contribution(name, answers, skips[name], seconds, gain))
    return Progress(history, contributions)


def _grouped(observations: Sequence[Observation]) -> Iterator[tuple[str | None, list[Observation]]]:
    """Who gave each step, and what. One player's looks with no answer between them make a single step."""
    for are_looks, run in groupby(observations, lambda observation: isinstance(observation, Evidence)):
        looks: dict[str | None, list[Observation]] = {}
        for observation in run:
            player = None if isinstance(observation, Rejection) else observation.player
            if are_looks:
                looks.setdefault(player, []).append(observation)
            else:
                yield player, [observation]
        yield from looks.items()
