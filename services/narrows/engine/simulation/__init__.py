"""Simulated targets and players. What a player *does* here is apart from what a search *assumes* of them."""

from narrows.engine.simulation.actor import Actor
from narrows.engine.simulation.behaviour import Behaviour
from narrows.engine.simulation.game import cast, play, rounds
from narrows.engine.simulation.world import World

__all__ = ["Actor", "Behaviour", "World", "cast", "play", "rounds"]
