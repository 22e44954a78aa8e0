"""The truth behind one simulated search, and all its random numbers."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Self, cast

import numpy as np

from narrows.engine import checks
from narrows.engine.estimate import Outcome
from narrows.engine.evidence import Calibration, ScoreMap
from narrows.engine.protocols import Space
from narrows.engine.question import Target
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.simulation.truth import truth_of


class World:
    """A space, a target in it or None for absent, and a seed.

    The space need not be the search's own: a catalog may hold one person's opinions, or an object that the
    search's lacks, so long as it has the same questions.
    """

    def __init__(self, space: Space, target: Target | Sequence[float] | None, seed: int | str = 0) -> None:
        self.space, self.truth = space, truth_of(space)
        self.target = None if target is None else space.target(target)
        self.seed = seed

    @classmethod
    def draw(cls, space: Space, seed: int | str, absent: float = 0.0) -> Self:
        """A world whose target is absent with this chance, and otherwise comes from the space's prior."""
        world = cls(space, None, seed)
        if world.hashed_uniform("absent") >= absent:
            world.target = world.draw_target("target")
        return world

    def hashed_uniform(self, what: str) -> float:
        """A uniform number that depends only on the seed and on `what`.

        So searches that are compared in one world get the same numbers, whatever else each one draws.
        """
        digest = blake2b(f"{self.seed}/{what}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def draw_target(self, what: str) -> Target:
        """A draw from the space's prior."""
        return self.truth.draw(self.hashed_uniform, what)

    def scan(self, cells: Sequence[int], separation: float, look: str = "scan") -> ScoreMap:
        """A detector's calibrated scores on a grid: standard normal, plus `separation` at the target."""
        scene = cast(Scene, self.space)
        checks.positive("separation", separation)
        scores = np.random.default_rng(int(self.hashed_uniform(look) * 2**48)).standard_normal(cells)
        if self.target is not None:
            place = (np.array(self.target) - scene.extent[:, 0]) / scene.sides * cells
            scores[tuple(np.minimum(place.astype(int), np.array(cells) - 1))] += separation
        calibration = Calibration(separation, -(separation**2) / 2)
        return ScoreMap(scene.by_axes(scores), look=look, recall=1 - 1e-9, calibration=calibration)

    def matches(self, guess: Target) -> bool:
        """Whether a guess is the target: that object, or within the tolerance on every axis."""
        return self.target is not None and self.truth.matches(guess, self.target)

    def agrees(self, search: Search) -> bool:
        """Whether a search is right: in saying "absent" if it did, and otherwise in its best guess."""
        if search.outcome == Outcome.ABSENT:
            return self.target is None
        return self.matches(search.belief.best().target)
