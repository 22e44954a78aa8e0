"""How much a human improves a machine's search of [0, 1], measured by simulation.

The results also hold the bounds of Tsiligkaridis, Sadler and Hero, whose "human gain ratio" this is.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from narrows.engine import bounds, checks
from narrows.engine.arrays import Array, Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.models import Human, Symmetric
from narrows.experiments import intervals, keys
from narrows.experiments.experiment import MOST_TRIALS, Experiment, Row, Tables, Totals
from narrows.experiments.inputs import Inputs

ASSUMED = {"machine_error": 0.4, "kappa": 1.5, "mu": 0.45, "delta0": 0.4}
ACTUAL = tuple(f"true_{name}" for name in ASSUMED)
_DEFAULTS = {**ASSUMED, "rounds": 100, "trials": 10_000, "seed": 0}
_ARMS = ("mse_machine", "mse_with_human", "mse_extra_answers")
_MOST_ROUNDS, _MOST_ROWS = 10_000, 100_000
_CHUNK_SECONDS = 0.2
_RESOLVED = 1e-28
"""Squared errors below this are the rounding of doubles."""


def pieces_for(human: Human) -> int:
    """How many pieces the belief starts with. A kappa near 1 needs more, as its likelihood is steeper."""
    return 32 if human.kappa >= 1.5 else 128


class Team(NamedTuple):
    machine: Symmetric
    human: Human

    @classmethod
    def of(cls, case: Row, prefix: str = "") -> "Team":
        error, kappa, mu, delta0 = (
            case[prefix + name if prefix + name in case else name] for name in ASSUMED
        )
        try:
            return cls(
                Symmetric(checks.number("machine_error", error, 0, 0.5, "[)")), Human(kappa, mu, delta0)
            )
        except InvalidInput as fault:
            raise InvalidInput(f"{prefix}{fault}") from None


class HumanGain(Experiment):
    """Compares the machine alone, the machine with the human, and the machine answering twice a round.

    The three arms use common random numbers, so the ratios of their errors have little variance.
    """

    kind = "hgr"

    def __init__(self, settings: keys.Table, inputs: Inputs) -> None:
        given = _DEFAULTS | keys.table("hgr", settings, [*_DEFAULTS, *ACTUAL, "estimator", "pieces"])
        self.rounds = checks.whole("rounds", given["rounds"], 1, _MOST_ROUNDS)
        self.trials = checks.whole("trials", given["trials"], 2, MOST_TRIALS)
        self.seed = checks.whole("seed", given["seed"])
        self.pieces = checks.whole("pieces", given["pieces"], 2, 1 << 16) if "pieces" in given else None
        axes = {name: keys.several(name, given[name]) for name in (*ASSUMED, *ACTUAL) if name in given}
        checks.at_most("rounds x cases", self.rounds * math.prod(map(len, axes.values())), _MOST_ROWS)
        self.cases = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        self.teams = [(Team.of(case), Team.of(case, "true_")) for case in self.cases]
        departs = any(assumed != actual for assumed, actual in self.teams)
        estimator = given.get("estimator", "plain" if departs else "weighted")
        self.plain = keys.choice("estimator", estimator, ("weighted", "plain")) == "plain"
        if departs and not self.plain:
            raise InvalidInput(
                "estimator: 'weighted' is wrong where players depart from the model; use 'plain'"
            )
        self.settings = given | {"estimator": estimator}
        trial_seconds = self.rounds * (150 + 4 * ((self.pieces or 64) + self.rounds)) * 1e-9
        self.size = max(1, min(int(_CHUNK_SECONDS / trial_seconds), 1 << 16))
        self.chunks = len(self.cases) * math.ceil(self.trials / self.size)
        self.seconds = len(self.cases) * self.trials * trial_seconds

    def trials_of(self, chunk: int) -> Floats:
        """Squared errors, as [arm, trial, round]. Every case gets the same random numbers."""
        from narrows.experiments.line import Errors, squared_errors  # Loads the compiler.

        block, case = divmod(chunk, len(self.cases))
        count, rounds = min(self.size, self.trials - block * self.size), self.rounds
        random = np.random.default_rng([self.seed, block])
        uniforms, targets = random.random((count, 2, rounds)), random.random(count if self.plain else 0)
        assumed, actual = self.teams[case]
        alone = squared_errors(
            uniforms.reshape(count, 1, -1), targets, Errors.of(assumed.machine), Errors.of(actual.machine), 2
        )
        pieces = self.pieces or pieces_for(assumed.human)
        helped = squared_errors(uniforms, targets, Errors.of(*assumed), Errors.of(*actual), pieces)
        return np.stack([alone[:, :rounds], helped, alone[:, 1::2]])

    def run(self, chunk: int) -> Array:
        """For each round and arm, the sum of its errors and the sums of their products with each arm's."""
        errors = self.trials_of(chunk)
        sums = [errors.sum(axis=1), *(np.einsum("atr,tr->ar", errors, arm) for arm in errors)]
        return np.stack(sums).T

    def start(self) -> Totals:
        return {"sums": np.zeros((len(self.cases), self.rounds, len(_ARMS), 1 + len(_ARMS)))}

    def add(self, totals: Totals, chunk: int, result: Array) -> None:
        totals["sums"][chunk % len(self.cases)] += result

    def tables(self, totals: Totals) -> Tables:
        rows = []
        for case, sums in zip(self.cases, totals["sums"], strict=True):
            theory = self._bounds(case)
            for step in range(self.rounds):
                limits = {name: float(values[step]) for name, values in theory.items()}
                rows.append({**case, "round": step + 1, **self._measured(sums[step]), **limits})
        return {"rounds": rows}

    def _measured(self, sums: Floats) -> Row:
        totals, products, row = sums[:, 0], sums[:, 1:], Row()
        resolved = totals > _RESOLVED * self.trials
        for arm, name in enumerate(_ARMS):
            row |= intervals.mean(self.trials, totals[arm], products[arm, arm]).named(name)
        for name, pair in (("measured_gain", [0, 1]), ("gain_over_extra_answers", [2, 1])):
            gain = intervals.ratio(self.trials, totals[pair] * resolved[pair], products[np.ix_(pair, pair)])
            row |= gain.named(name)
        saved = np.array([1, -1, 0])
        difference = intervals.mean(self.trials, saved @ totals, saved @ products @ saved, signed=True)
        # Kish's effective number of trials. Where a few carry a mean, its interval is too narrow.
        effective = (totals**2 / np.maximum(products.diagonal(), 1e-300))[:2].min()
        return {**row, **difference.named("mse_difference"), "effective_trials": float(effective)}

    def _bounds(self, case: Row) -> dict[str, Floats]:
        rounds, error = np.arange(1, self.rounds + 1), case["machine_error"]
        with_human, optimised = bounds.best_human_bound(rounds, error, case["kappa"], case["mu"])
        return {
            "bound_ratio": bounds.bound_ratio(rounds, error, case["kappa"], case["mu"]),
            "optimised_bound_ratio": optimised,
            "upper_bound_with_human": with_human,
            "upper_bound_machine": bounds.mse_upper_bound(rounds, [error]),
            "lower_bound_machine": bounds.mse_lower_bound(rounds, [error]),
        }
