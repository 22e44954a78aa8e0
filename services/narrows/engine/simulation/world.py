"""The truth behind one simulated search, and all its luck."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Self

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import Catalog
from narrows.engine.estimate import Outcome
from narrows.engine.evidence import Calibration, ScoreMap
from narrows.engine.question import Target
from narrows.engine.search import Search
from narrows.engine.settings import Space


class World:
    """A space, a target in it or None for absent, and a seed.

    The space need not be the search's own: a catalog may hold one person's opinions, or an object that the
    search's lacks, so long as it has the same questions.
    """

    def __init__(self, space: Space, target: Target | Sequence[float] | None, seed: int | str = 0) -> None:
        self.space = space
        self.target = None if target is None else space.target(target)
        self.seed = seed

    @classmethod
    def draw(cls, space: Space, seed: int | str, absent: float = 0.0) -> Self:
        """A world whose target is absent with this chance, and otherwise comes from the space's prior."""
        world = cls(space, None, seed)
        if world.luck("absent") >= absent:
            world.target = world.somewhere("target")
        return world

    def luck(self, what: str) -> float:
        """A uniform number that depends only on the seed and on `what`.

        So searches that are compared in one world meet the same luck, whatever else each one draws.
        """
        digest = blake2b(f"{self.seed}/{what}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def somewhere(self, what: str) -> Target:
        """A draw from the space's prior."""
        space = self.space
        totals = _running_prior(space)
        cell = int(totals.searchsorted(self.luck(what) * totals[-1], side="right"))
        if isinstance(space, Catalog):
            return space.objects[cell]
        shape = (1,) * space.dimensions if space.prior is None else space.by_axes(space.prior).shape
        within = [self.luck(f"{what}/{axis}") for axis in range(space.dimensions)]
        shares = np.add(np.unravel_index(cell, shape), within) / shape
        return tuple((space.extent[:, 0] + shares * space.sides).tolist())

    def scan(self, cells: Sequence[int], separation: float, look: str = "scan") -> ScoreMap:
        """A detector's calibrated scores on a grid: standard normal, plus `separation` at the target."""
        scene = self.space
        assert not isinstance(scene, Catalog)
        checks.positive("separation", separation)
        scores = np.random.default_rng(int(self.luck(look) * 2**48)).standard_normal(cells)
        if self.target is not None:
            place = (np.array(self.target) - scene.extent[:, 0]) / scene.sides * cells
            scores[tuple(np.minimum(place.astype(int), np.array(cells) - 1))] += separation
        calibration = Calibration(separation, -(separation**2) / 2)
        return ScoreMap(scene.by_axes(scores), look=look, recall=1 - 1e-9, calibration=calibration)

    def matches(self, guess: Target) -> bool:
        """Whether a guess is the target: that object, or within the tolerance on every axis."""
        if self.target is None or isinstance(self.space, Catalog):
            return guess == self.target
        return bool((np.abs(np.subtract(guess, self.target)) <= self.space.tolerance).all())

    def agrees(self, search: Search) -> bool:
        """Whether a search is right: in saying "absent" if it did, and otherwise in its best guess."""
        if search.outcome == Outcome.ABSENT:
            return self.target is None
        return self.matches(search.belief.best().target)


@lru_cache(maxsize=8)
def _running_prior(space: Space) -> Floats:
    if isinstance(space, Catalog):
        return space.prior.cumsum()
    return np.ones(1) if space.prior is None else space.by_axes(space.prior).cumsum()
