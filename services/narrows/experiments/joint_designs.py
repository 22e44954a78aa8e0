"""Joint questions about a scene, in which several players are each asked about a region at once.

A design is such a set of regions. This gives each design's information gain (eq. 3 of Tsiligkaridis, Sadler
and Hero), and can simulate joint rounds against sequential ones.
"""

import math
from typing import Any

import numpy as np

from narrows.engine import bounds, checks, designs, limits
from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput
from narrows.engine.information import entropy_bits
from narrows.engine.models import MODELS, Symmetric
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.search import Search
from narrows.experiments import keys
from narrows.experiments.experiment import MOST_TRIALS, Experiment, Row, Tables, Totals
from narrows.experiments.inputs import Inputs
from narrows.experiments.scenarios import SceneScenario
from narrows.experiments.sweep import Sweep

_SQUARE = [[0, 1], [0, 1]]
_DEFAULTS = {"bounds": _SQUARE, "trials": 0, "rounds": 5, "seed": 0}
_SCHEMES = {"sequential": "bisection", "joint": "joint"}
_FINEST = 1e-9
"""The simulated searches' tolerance, as a share of each side. Their entropy is counted down to that."""


class JointDesigns(Experiment):
    kind = "joint"

    def __init__(self, settings: keys.Table, inputs: Inputs) -> None:
        given = _DEFAULTS | keys.table("joint", settings, [*_DEFAULTS, "errors", "models", "prior", "design"])
        if "models" in given and "errors" in given:
            raise InvalidInput("errors: give the players' errors or their models, and not both")
        self.settings = given if "models" in given else {"errors": [0.3, 0.3]} | given
        models = self.settings.get("models")
        if models is None:
            errors = keys.several("errors", self.settings["errors"])
            models = [
                {"name": "symmetric", "error": checks.number("errors", e, 0, 0.5, "[)")} for e in errors
            ]
        models = keys.several("models", models)
        checks.at_most("players", len(models), limits.JOINT_PLAYERS)
        self.players = [
            Player(str(n), inputs.member(MODELS, "model", one)) for n, one in enumerate(models, 1)
        ]
        answers = math.prod(designs.channel(player).shape[1] for player in self.players)
        checks.at_most("models (the ways to answer a design)", answers, designs.MOST_ANSWERS)
        space: keys.Table = {name: given[name] for name in ("bounds", "prior") if name in given}
        self.scene = SceneScenario(space, inputs).space
        self._tolerance = _FINEST * np.abs(self.scene.extent).max(axis=1)
        self.designs = self._figure_3() | self._own(given.get("design", []))
        self.rounds = checks.whole("rounds", given["rounds"], 1, 1_000)
        checks.whole("seed", given["seed"])
        self.sweep = None
        if checks.whole("trials", given["trials"], 0, MOST_TRIALS):
            self.sweep = self._simulation(space, models, inputs)
        self.chunks, self.seconds = (self.sweep.chunks, self.sweep.seconds) if self.sweep else (0, 0.0)

    def _figure_3(self) -> dict[str, list[Any]]:
        figure = {"Fig. 3, left": designs.FIGURE_3_LEFT, "Fig. 3, right": designs.FIGURE_3_RIGHT}
        fits = self.scene.bounds == ((0, 1), (0, 1))
        return {
            name: list(regions)
            for name, regions in figure.items()
            if fits and len(regions) <= len(self.players)
        }

    def _own(self, given: Any) -> dict[str, list[Any]]:
        found = {}
        for number, item in enumerate(given if isinstance(given, list) else [given], 1):
            design = keys.table("design", item, ("name", "regions"))
            name = checks.name("design.name", design.get("name", f"design {number}"))
            regions = design.get("regions")
            if not isinstance(regions, list) or not 1 <= len(regions) <= len(self.players):
                raise InvalidInput(
                    f"design.regions: give one for each player, of whom there are {len(self.players)}"
                )
            if name in found or name == "optimal":
                raise InvalidInput(f"design.name: {name!r} is taken; give each design its own")
            found[name] = [self.scene.topic(region, "design.regions") for region in regions]
        return found

    def _simulation(self, space: keys.Table, models: list[Any], inputs: Inputs) -> Sweep:
        most = 20 * self.scene.dimensions / sum(map(_most_bits, self.players))
        if self.rounds > most:
            raise InvalidInput(
                f"rounds: these players would outrun the precision of doubles; use {int(most)}"
            )
        team = [
            {"name": one.name, "model": {"value": model}}
            for one, model in zip(self.players, models, strict=True)
        ]
        search = {
            "confidence": False,
            "absent": 0,
            "estimate": "median",
            "max_questions": self.rounds * len(team),
        }
        fine = {name: {"value": value} for name, value in space.items()}
        fine["tolerance"] = {"value": self._tolerance.tolist()}
        sizes = {name: self.settings[name] for name in ("trials", "seed")}
        return Sweep(
            {**sizes, "space": fine, "player": team, "search": search | {"policy": [*_SCHEMES.values()]}},
            inputs,
        )

    def run(self, chunk: int) -> Array:
        assert self.sweep
        return self.sweep.run(chunk)

    def start(self) -> Totals:
        return self.sweep.start() if self.sweep else {}

    def add(self, totals: Totals, chunk: int, result: Array) -> None:
        assert self.sweep
        self.sweep.add(totals, chunk, result)

    def tables(self, totals: Totals) -> Tables:
        search = Search(self.scene, self.players, policy="joint", confidence=None, absent=0, seed=0)
        every = self.designs | {"optimal": designs.optimal_design(self.scene, self.players)}
        tables: Tables = {"designs": [], "regions": []}
        for name, regions in every.items():
            questions = [search.question(*pair) for pair in zip(self.players, regions, strict=False)]
            tables["designs"].append({"design": name, **self._evaluate(search, questions)})
            tables["regions"] += [
                {"design": name, "player": int(question.player), "box": box}
                for question in questions
                for box in question.region.array.tolist()
            ]
        return tables | ({"simulation": self._simulated(self.sweep, totals)} if self.sweep else {})

    def _errors(self, count: int) -> list[float] | None:
        """Theorems 2 and 3 are only for symmetric errors."""
        errors = [one.model.error for one in self.players[:count] if isinstance(one.model, Symmetric)]
        return errors if len(errors) == count else None

    def _evaluate(self, search: Search, questions: list[Question]) -> Row:
        masses, errors = designs.part_masses(search, questions), self._errors(len(questions))
        return {
            "players": len(questions),
            "gain_bits": designs.regions_gain_bits(search, questions),
            "capacity_bits": errors and bounds.capacity_bits(errors),
            "least_part": float(masses.min()),
            "greatest_part": float(masses.max()),
        }

    def _simulated(self, sweep: Sweep, totals: Totals) -> list[Row]:
        start = Search.start(sweep.arms[0].settings)
        before, errors = start.belief.entropy_bits(), self._errors(len(self.players))
        nats = before * math.log(2) + float(np.log(2 * self._tolerance).sum())
        least = errors and float(bounds.mse_lower_bound(self.rounds, errors, self.scene.dimensions, nats))
        rows = []
        for scheme, arm in zip(_SCHEMES, sweep.tables(totals)["arms"], strict=True):
            row: Row = {"scheme": scheme, "rounds": self.rounds, "trials": arm["trials"]}
            for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
                after = arm[f"entropy_bits{opposite}"]
                row[f"gain_bits{end}"] = None if after is None else (before - after) / self.rounds
            row["capacity_bits"] = errors and bounds.capacity_bits(errors)
            rows.append(
                row | {name: arm[name] for name in ("mse", "mse_low", "mse_high")} | {"lower_bound": least}
            )
        return rows


def _most_bits(player: Player) -> float:
    """The information in one of the player's answers about half of the belief."""
    channel = designs.channel(player)
    return max(float(entropy_bits(channel.mean(axis=0)) - entropy_bits(channel).mean()), 1e-9)
