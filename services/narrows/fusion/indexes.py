"""Where a search is listed. Every position follows from its log, and changes in the same append."""

import math
from collections.abc import Collection

from narrows.engine.estimate import Outcome
from narrows.engine.limits import PRIORITY
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.wire import pb

ALL = "searches"
FINISHED = "finished"
"""Those with an outcome, by when they came to it."""

READY, PARKED = "0", "1"
"""How a position in a player's work begins. A parked search is worth another try after a deadline."""
_FREE, _TAKEN = "1", "2"
"""The character after the priority. Positions written with format 1 have a 0 there, and so are neither."""


def by_outcome(outcome: Outcome | None) -> str:
    return f"outcome/{outcome or 'none'}"


def by_label(key: str, value: str) -> str:
    return f"label/{(key, value)!r}"


def by_parent(parent: str) -> str:
    return f"parent/{parent!r}"


def by_player(player: str) -> str:
    return f"player/{player}"


def seated(player: str) -> str:
    """A player's unfinished searches. It is also the topic on which they are announced."""
    return f"seated/{player}"


def work(player: str) -> str:
    """The searches that may have a question for a player. It is also the topic of their changes."""
    return f"work/{player}"


def log_topic(search_id: str) -> str:
    return f"log/{search_id}"


def announced(index: str) -> bool:
    return index.startswith(("work/", "seated/"))


def stamp(time: float) -> str:
    """A time, as a position."""
    return f"{int(time * 1e6):017d}"


def time_of(position: str) -> float:
    return int(position[-17:]) / 1e6


def fixed_positions(search: Search, create_time: float) -> dict[str, str]:
    settings = search.settings
    names = [ALL, *(by_label(key, value) for key, value in settings.labels.items())]
    return dict.fromkeys(
        [*names, by_parent(settings.parent)] if settings.parent else names, stamp(create_time)
    )


def positions(
    search: Search, status: pb.Status, resting: Collection[str], create_time: float
) -> dict[str, str]:
    """A search's position in each index that can change.

    A player's work is ordered by priority. Within one priority, searches that nobody else is working on come
    first, then the most valuable, and then the oldest.
    """
    state, age = search.state, stamp(create_time)
    outcome = state.outcome
    found = {by_outcome(outcome): age}
    priority = status.priority if status.HasField("priority") else search.settings.priority
    tier = f"{READY}{PRIORITY - priority:07d}"
    analysts = (seat for seat in state.seats.values() if seat.player.points and not seat.retracted)
    fewest_answers = min((seat.answered for seat in analysts), default=0)
    for name, seat in state.seats.items():
        found[by_player(name)] = age
        if outcome or seat.retracted:
            continue
        found[seated(name)] = age
        if name in state.open or not (name in resting or search.waits_for_round(name)):
            rank = _rank(status.best_probability, seat.answered - fewest_answers if seat.player.points else 0)
            found[work(name)] = f"{tier}{_TAKEN if is_taken(state, name) else _FREE}{rank}{age}"
        elif (deadline := next_deadline(state)) is not None:
            found[work(name)] = PARKED + stamp(deadline)
    return found


def _rank(best_probability: float, lead: int) -> str:
    """A search's value to a player, as digits that sort the most valuable first.

    The value is the probability of the best guess, since a question there is the likeliest to end in a find.
    An analyst tends to repeat their own mistakes, so it is divided by 8 for each answer by which they `lead`
    the analyst who has given the fewest. That passes an image's second look to somebody else.
    """
    halvings = 3 * lead - math.log2(max(best_probability, 2**-99))
    return f"{min(round(100 * halvings), 9999):04d}"


def is_taken(state: State, player: str) -> bool:
    """Whether another person is answering a question in this search, and this one is not."""
    seats = state.seats
    if player in state.open or seats[player].player.fresh:
        return False
    return any(not seats[other].player.fresh for other in state.open)


def listed_as_free(position: str) -> bool:
    return position.startswith(READY) and position[8] == _FREE


def next_deadline(state: State) -> float | None:
    return min((asked.deadline for asked in state.open.values() if asked.deadline), default=None)
