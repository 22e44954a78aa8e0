"""What a sweep searches, and how a search of it is scored. There is a class for each kind of space."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, cast

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.policies import Estimating
from narrows.engine.protocols import Space
from narrows.engine.question import Target
from narrows.engine.region import Point
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.simulation import World
from narrows.experiments import keys
from narrows.experiments.inputs import Inputs
from narrows.experiments.keys import Table


class Scenario(ABC):
    """One `[space]` table of a sweep's settings.

    Attributes:
        space: What the search is given.
        truth: The space from which targets and answers are drawn.
        missing: The probability that a trial has no target.
    """

    KEYS: ClassVar[tuple[str, ...]]
    ESTIMATES: ClassVar[tuple[str, ...]] = ("own", "best")
    space: Space
    truth: Space

    def __init__(self, table: Table, inputs: Inputs) -> None:
        self.missing = checks.number("missing", table.get("missing", 0), 0, 1)

    @abstractmethod
    def holds(self, target: Target) -> bool:
        """Whether a target that was drawn from the truth is in the search's own space."""

    def prepare(self, search: Search, world: World) -> None:  # noqa: B027
        """Give the search any evidence that comes before its first question."""

    def guess(self, search: Search, estimate: str) -> tuple[Target, float]:
        """The estimate that is scored, and the probability that the search gives it."""
        return search.belief.best()

    def error(self, guess: Target, target: Target) -> float:
        """The distance between the two, or NaN if the space has no distances."""
        return math.nan


class SceneScenario(Scenario):
    KEYS = ("name", "missing", "bounds", "tolerance", "prior", "scan")
    ESTIMATES = ("own", "best", "median")
    space: Scene

    def __init__(self, table: Table, inputs: Inputs) -> None:
        super().__init__(table, inputs)
        prior = table.get("prior")
        raster = inputs.raster("prior", prior) if isinstance(prior, str) else prior
        self.space = self.truth = Scene(table["bounds"], table.get("tolerance"), raster)
        self._scan = _read_scan(self.space, table["scan"]) if "scan" in table else None

    def holds(self, target: Target) -> bool:
        return True

    def prepare(self, search: Search, world: World) -> None:
        if self._scan:
            search.add_evidence(world.scan(**self._scan))

    def guess(self, search: Search, estimate: str) -> tuple[Target, float]:
        belief: Any = search.belief
        if estimate == "median":
            point = belief.median()
        elif estimate == "own" and isinstance(policy := search.settings.policy, Estimating):
            point = policy.estimate(self.space, search.players, search.answers)
        else:
            return super().guess(search, estimate)
        return point, belief.mass(self.space.window(np.array(point))[None])

    def error(self, guess: Target, target: Target) -> float:
        return math.dist(cast(Point, guess), cast(Point, target))


class CatalogScenario(Scenario):
    KEYS = ("name", "missing", "catalog", "options", "truth")

    def __init__(self, table: Table, inputs: Inputs) -> None:
        super().__init__(table, inputs)
        catalog = inputs.catalog("catalog", table["catalog"], table.get("options"))
        truth = inputs.catalog("truth", table.get("truth", table["catalog"]), table.get("options"))
        options = {column.text: column.options for column in truth.columns}
        for column in catalog.columns:
            if options.get(column.text) != column.options:
                raise InvalidInput(
                    f"truth: it has no question like {column.text!r}; give it all of the catalog's"
                )
        self.space, self.truth, self._objects = catalog, truth, frozenset(catalog.objects)

    def holds(self, target: Target) -> bool:
        return target in self._objects


_KINDS: dict[str, type[Scenario]] = {"catalog": CatalogScenario, "bounds": SceneScenario}
"""Each kind, by the key that its settings must have."""


def read_scenario(given: Any, inputs: Inputs) -> Scenario:
    table = keys.table("space", given, dict.fromkeys(key for kind in _KINDS.values() for key in kind.KEYS))
    for key, kind in _KINDS.items():
        if key in table:
            keys.table("space", table, kind.KEYS)
            with keys.within("space"):
                return kind(table, inputs)
    raise InvalidInput("space: give a scene's `bounds`, or a `catalog`")


def _read_scan(scene: Scene, given: Any) -> Table:
    table = keys.table("scan", given, ("cells", "separation"))
    cells = [checks.whole("scan.cells", count, 1) for count in keys.several("scan.cells", table.get("cells"))]
    if len(cells) != scene.dimensions:
        raise InvalidInput(f"scan.cells: give {scene.dimensions} counts, one for each axis")
    checks.at_most("scan.cells", math.prod(cells), limits.RASTER_CELLS // 10)
    return {"cells": cells, "separation": checks.positive("scan.separation", table.get("separation"))}
