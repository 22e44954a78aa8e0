"""Playing one search to its end."""

from collections.abc import Iterable, Iterator, Mapping

from narrows.engine.models import ResponseModel
from narrows.engine.player import Player
from narrows.engine.search import Search
from narrows.engine.simulation.actor import Actor
from narrows.engine.simulation.behaviour import Behaviour
from narrows.engine.simulation.world import World

Conduct = Behaviour | ResponseModel


def cast(
    world: World, players: Iterable[Player], follows: Conduct | Mapping[str, Conduct] | None = None
) -> list[Actor]:
    """An actor for each player. All follow one behaviour, or each its own by name, or the assumed model."""
    given = follows if isinstance(follows, Mapping) else {}
    common = None if isinstance(follows, Mapping) else follows
    return [Actor(world, given.get(one.name) or common or one.response, one.name) for one in players]


def rounds(search: Search, actors: Iterable[Actor]) -> Iterator[int]:
    """Play until the search stops or nobody is asked anything, and yield each round's number after it.

    In a round each actor answers once: in turn, or all at once if the policy asks in rounds.
    """
    team = list(actors)
    groups = [team] if search.settings.policy.in_rounds else [[actor] for actor in team]
    number = 0
    while search.outcome is None:
        heard = False
        for group in groups:
            for actor, question in [(actor, search.ask(actor.name)) for actor in group]:
                if question:
                    search.tell(question, actor.answer(question))
                    heard = True
        if not heard:
            return
        number += 1
        yield number


def play(search: Search, world: World, follows: Conduct | Mapping[str, Conduct] | None = None) -> Search:
    """Play a search to its end. It must have one: a confidence that can be reached, or `max_questions`."""
    for _ in rounds(search, cast(world, search.players, follows)):
        pass
    return search
