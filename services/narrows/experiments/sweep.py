"""Many simulated searches on a grid of settings.

Each combination of settings is an arm. The arms use common random numbers: within a trial they have the same
target, and their players err together, so the differences between arms have little variance.
"""

import math
from collections.abc import Iterator

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.simulation import World
from narrows.experiments import grid, intervals, keys
from narrows.experiments.arms import OUTCOMES, ArmReader, Trial
from narrows.experiments.experiment import MOST_TRIALS, Experiment, Row, Tables, Totals
from narrows.experiments.inputs import Inputs

_DEFAULTS = {"trials": 1_000, "seed": 0, "by_trial": False}
_CHUNK_GAMES, _FEWEST_CHUNKS = 256, 32
_TRIAL = np.dtype([("trial", int), ("arm", int), *Trial.__annotations__.items()])

_SHARES = ("right", "right_when_declared", *(f"ended_{outcome}" for outcome in OUTCOMES))
_MEANS = ("probability", "questions", "seconds", "error", "mse", "entropy_bits")
_PAIRED = ("right", "questions", "seconds", "mse")
_SPREADS = ("error", "questions", "seconds")
_LEVELS = {"median": 0.5, "p90": 0.9, "p99": 0.99}
_CLAIMS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


class Sweep(Experiment):
    kind = "simulate"

    def __init__(self, settings: keys.Table, inputs: Inputs) -> None:
        known = [*_DEFAULTS, "space", "player", "team", "search"]
        given = self.settings = _DEFAULTS | keys.table("settings", settings, known)
        self.trials = checks.whole("trials", given["trials"], 1, MOST_TRIALS)
        self.seed = checks.whole("seed", given["seed"])
        self.trial_type = _TRIAL if keys.flag("by_trial", given["by_trial"]) else None
        if "space" not in given:
            raise InvalidInput("space: it is missing; give a [space] with `bounds` or a `catalog`")
        if ("player" in given) == ("team" in given):
            raise InvalidInput("player: give each as a [[player]], or give each [[team]] its own; not both")
        team = given["team"] if "team" in given else {"player": given["player"]}
        variants = grid.variants(
            {"space": given["space"], "team": team, "search": given.get("search", {})}, ""
        )
        reader = ArmReader(inputs)
        self.arms = [reader.arm(variant.value) for variant in variants]
        self.labels = grid.columns([variant.labels for variant in variants])
        scenarios = [arm.scenario for arm in self.arms]
        self.references = [scenarios.index(one) for one in scenarios]
        """The arm that each is compared with: the first in the same space."""
        self.size = max(1, min(_CHUNK_GAMES // len(self.arms), math.ceil(self.trials / _FEWEST_CHUNKS)))
        self.chunks = math.ceil(self.trials / self.size)
        self.seconds = 0.01 * self.trials * len(self.arms)

    def run(self, chunk: int) -> Array:
        return np.array(list(self._play(chunk)), dtype=_TRIAL)

    def _play(self, chunk: int) -> Iterator[tuple[float, ...]]:
        for trial in range(chunk * self.size, min((chunk + 1) * self.size, self.trials)):
            for number, arm in enumerate(self.arms):
                world = World.draw(arm.scenario.truth, f"{self.seed}/{trial}", arm.scenario.missing)
                yield (trial, number, *arm.play(world))

    def start(self) -> Totals:
        arms = len(self.arms)
        return {
            **{name: np.zeros((arms, 3)) for name in (*_SHARES, *_MEANS)},
            **{f"{name}_difference": np.zeros((arms, 3)) for name in _PAIRED},
            **{
                f"{name}_histogram": np.zeros((arms, intervals.HISTOGRAM_BINS), np.uint32)
                for name in _SPREADS
            },
            "calibration": np.zeros((arms, len(_CLAIMS) - 1, 3)),
        }

    def add(self, totals: Totals, chunk: int, result: Array) -> None:
        trials = result.reshape(-1, len(self.arms))
        values = {name: trials[name].astype(float) for name in Trial._fields}
        values |= {f"ended_{name}": 1.0 * (trials["outcome"] == i) for i, name in enumerate(OUTCOMES)}
        declared = values[f"ended_{Outcome.FOUND}"] + values[f"ended_{Outcome.ABSENT}"] > 0
        values |= {
            "mse": values["error"] ** 2,
            "right_when_declared": np.where(declared, values["right"], np.nan),
        }
        values |= {f"{name}_difference": values[name] - values[name][:, self.references] for name in _PAIRED}
        for name in values.keys() & totals.keys():
            known, value = ~np.isnan(values[name]), np.nan_to_num(values[name])
            totals[name] += np.stack([known, value, value**2], axis=2).sum(axis=0)
        for name in _SPREADS:
            known = ~np.isnan(values[name])
            places = trials["arm"][known], intervals.histogram_bins(values[name][known])
            np.add.at(totals[f"{name}_histogram"], places, 1)
        claims = np.searchsorted(_CLAIMS[1:-1], result["probability"], side="right")
        sums = np.stack([np.ones(len(result)), result["right"], result["probability"]], axis=1)
        np.add.at(totals["calibration"], (result["arm"], claims), sums)

    def tables(self, totals: Totals) -> Tables:
        tables: Tables = {"arms": [], "differences": [], "calibration": []}
        for arm, reference in enumerate(self.references):
            label = {"arm": arm, **{name: values[arm] for name, values in self.labels.items()}}
            own = {name: values[arm] for name, values in totals.items()}
            tables["arms"].append({**label, "trials": self.trials, **_summary(own)})
            if reference != arm:
                tables["differences"].append({**label, "against_arm": reference, **_differences(own)})
            tables["calibration"] += [label | row for row in _calibration(own["calibration"])]
        return tables

    def trial_columns(self, trials: Array) -> dict[str, Array]:
        columns = {name: trials[name] for name in ("trial", "arm")}
        columns |= {
            name: np.array(values, dtype=object)[trials["arm"]] for name, values in self.labels.items()
        }
        columns |= {name: trials[name] for name in Trial._fields}
        return columns | {"outcome": np.array(list(map(str, OUTCOMES)), dtype=object)[trials["outcome"]]}


def _summary(totals: Totals) -> Row:
    row: Row = {}
    for name in _SHARES:
        row |= intervals.share(*totals[name][:2]).named(name)
    for name in _MEANS:
        row |= intervals.mean(*totals[name]).named(name)
    for name in _SPREADS:
        for word, level in _LEVELS.items():
            found = intervals.quantile(totals[f"{name}_histogram"], level)
            if name == "questions":
                found = intervals.Interval(*(None if value is None else round(value) for value in found))
            row |= found.named(f"{name}_{word}")
    return row


def _differences(totals: Totals) -> Row:
    row: Row = {}
    for name in _PAIRED:
        row |= intervals.mean(*totals[f"{name}_difference"], signed=True).named(f"{name}_difference")
    return row


def _calibration(sums: Array) -> Iterator[Row]:
    for low, high, (count, right, claimed) in zip(_CLAIMS, _CLAIMS[1:], sums.tolist(), strict=False):
        if count:
            band = {"claimed_from": low, "claimed_to": high, "trials": int(count), "claimed": claimed / count}
            yield band | intervals.share(count, right).named("right")
