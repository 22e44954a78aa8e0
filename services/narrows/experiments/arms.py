"""One arm of a sweep: where the target is, who plays, and how the search is run."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.models import MODELS
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES, Estimating
from narrows.engine.protocols import Space
from narrows.engine.question import Target
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.settings import Settings
from narrows.engine.simulation import Behaviour, World, play
from narrows.experiments import keys
from narrows.experiments.inputs import Inputs
from narrows.experiments.keys import Table

OUTCOMES = tuple(Outcome)
DEFAULT_QUESTIONS = 1_000
_MOST_QUESTIONS = 1_000_000
_SCENE_KEYS = ("name", "missing", "bounds", "tolerance", "prior", "scan")
_CATALOG_KEYS = ("name", "missing", "catalog", "options", "truth")
_SEARCH_KEYS = ("name", "policy", "confidence", "absent", "max_questions", "estimate")
_PLAYER_KEYS = (*(one.name for one in dataclasses.fields(Player) if one.name != "record"), "follows", "count")


class Trial(NamedTuple):
    """How one search went. `error` is NaN in a catalog, and where there is no target."""

    outcome: int
    present: bool
    right: bool
    probability: float
    questions: int
    seconds: float
    error: float
    entropy_bits: float


@dataclass(frozen=True, eq=False)
class Stage:
    """What is searched, and the truth from which targets and answers come."""

    space: Space
    truth: Space
    missing: float
    scan: Table | None = None

    @classmethod
    def read(cls, given: Any, inputs: Inputs) -> "Stage":
        table = keys.table("space", given, dict.fromkeys(_SCENE_KEYS + _CATALOG_KEYS))
        if "catalog" not in table and "bounds" not in table:
            raise InvalidInput("space: give a scene's `bounds`, or a `catalog`")
        keys.table("space", given, _CATALOG_KEYS if "catalog" in table else _SCENE_KEYS)
        with keys.within("space"):
            missing = checks.number("missing", table.get("missing", 0), 0, 1)
            if "catalog" in table:
                return cls(*_catalogs(table, inputs), missing)
            prior = table.get("prior")
            raster = inputs.raster("prior", prior) if isinstance(prior, str) else prior
            scene = Scene(table["bounds"], table.get("tolerance"), raster)
            return cls(scene, scene, missing, _scan(scene, table["scan"]) if "scan" in table else None)


def _catalogs(table: Table, inputs: Inputs) -> tuple[Catalog, Catalog]:
    catalog = inputs.catalog("catalog", table["catalog"], table.get("options"))
    truth = inputs.catalog("truth", table.get("truth", table["catalog"]), table.get("options"))
    for column in catalog.columns:
        if (
            column.text not in truth.questions
            or truth.columns[truth.topic(column.text)].options != column.options
        ):
            raise InvalidInput(
                f"truth: it has no question like {column.text!r}; give it all of the catalog's"
            )
    return catalog, truth


def _scan(scene: Scene, given: Any) -> Table:
    table = keys.table("scan", given, ("cells", "separation"))
    cells = [checks.whole("scan.cells", count, 1) for count in keys.several("scan.cells", table.get("cells"))]
    if len(cells) != scene.dimensions:
        raise InvalidInput(f"scan.cells: give {scene.dimensions} counts, one for each axis")
    checks.at_most("scan.cells", math.prod(cells), limits.RASTER_CELLS // 10)
    return {"cells": cells, "separation": checks.positive("scan.separation", table.get("separation"))}


@dataclass(frozen=True, eq=False)
class Arm:
    stage: Stage
    settings: Settings
    follows: dict[str, Behaviour]
    estimate: str

    def play(self, world: World) -> Trial:
        search = Search.start(
            dataclasses.replace(self.settings, seed=int(world.hashed_uniform("policy") * 2**48))
        )
        if self.stage.scan:
            search.add_evidence(world.scan(**self.stage.scan))
        outcome = play(search, world, self.follows).outcome or Outcome.EXHAUSTED
        guess, probability = self._guess(search)
        space, target, answers = self.stage.space, world.target, search.state.answers
        if isinstance(space, Catalog):
            present, error = (
                target is not None and (space is world.space or target in space.objects),
                math.nan,
            )
        else:
            present, error = target is not None, math.nan if target is None else math.dist(guess, target)  # type: ignore[arg-type]
        denied = outcome == Outcome.ABSENT
        return Trial(
            outcome=OUTCOMES.index(outcome),
            present=present,
            right=not present if denied else world.matches(guess),
            probability=search.belief.absent if denied else probability,
            questions=len(answers),
            seconds=sum(answer.seconds for answer in answers),
            error=error,
            entropy_bits=search.belief.entropy_bits(),
        )

    def _guess(self, search: Search) -> tuple[Target, float]:
        """The estimate that is scored, and the probability that the search gives it."""
        belief: Any = search.belief
        scene, policy = search.space, self.settings.policy
        if isinstance(scene, Scene) and self.estimate == "median":
            point = belief.median()
        elif isinstance(scene, Scene) and self.estimate == "own" and isinstance(policy, Estimating):
            point = policy.estimate(scene, search.players, search.answers)
        else:
            return search.belief.best()
        return point, belief.mass(scene.window(np.array(point))[None])


class ArmReader:
    """Makes each distinct part once, so that arms share their spaces, and their models' tables."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._made: dict[str, Any] = {}

    def arm(self, table: Table) -> Arm:
        stage = self._once(Stage.read, table["space"])
        team = keys.table("team", table["team"], ("name", "player"))
        members = [member for player in team.get("player", ()) for member in self._once(_members, player)]
        if not members:
            raise InvalidInput("player: an arm has none; give at least one")
        search = keys.table("search", table["search"], _SEARCH_KEYS)
        with keys.within("search"):
            estimate = keys.choice("estimate", search.get("estimate", "own"), ("own", "best", "median"))
            if estimate == "median" and isinstance(stage.space, Catalog):
                raise InvalidInput("estimate: a catalog has no median; use 'best'")
            policy, confidence = search.get("policy"), search.get("confidence", 0.95)
            settings = Settings.resolve(
                stage.space,
                [player for player, _ in members],
                policy=None if policy is None else self._inputs.member(POLICIES, "policy", policy),
                confidence=None if confidence is False else confidence,
                absent=search.get("absent"),
                max_questions=checks.whole(
                    "max_questions", search.get("max_questions", DEFAULT_QUESTIONS), 0, _MOST_QUESTIONS
                ),
                seed=0,
            )
        return Arm(stage, settings, {player.name: behaviour for player, behaviour in members}, estimate)

    def _once(self, make: Any, given: Any) -> Any:
        key = make.__name__ + json.dumps(given, sort_keys=True)
        if key not in self._made:
            self._made[key] = make(given, self._inputs)
        return self._made[key]


def _members(given: Table, inputs: Inputs) -> list[tuple[Player, Behaviour]]:
    name = given["name"]
    table = keys.table(f"player {name!r}", given, _PLAYER_KEYS)
    with keys.within(name):
        count = checks.whole("count", table.pop("count", 1), 0, limits.PLAYERS)
        follows = keys.table(
            "follows", table.pop("follows", {}), [one.name for one in dataclasses.fields(Behaviour)]
        )
        keys.flag("fresh", table.get("fresh", False))
        if "model" in table:
            table["model"] = inputs.member(MODELS, "model", table["model"])
        player = Player(**table)
        with keys.within("follows"):
            model = (
                inputs.member(MODELS, "model", follows.pop("model"))
                if "model" in follows
                else player.response
            )
            behaviour = Behaviour(model, **follows)
    # The first keeps the plain name, and so the same luck, whatever the count.
    names = [name, *(f"{name} {number}" for number in range(2, count + 1))][:count]
    return [(dataclasses.replace(player, name=one), behaviour) for one in names]
