"""Players who say only "yes" or "no", at stated error rates (Tsiligkaridis, Sadler and Hero 2013)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.models.base import MODELS, ResponseModel


def yes_or_no(truth: Any, miss: Any, false_alarm: Any) -> Floats:
    """The probabilities of ("no", "yes"), along a new last axis."""
    no = truth * miss + (1 - truth) * (1 - false_alarm)
    yes = truth * (1 - miss) + (1 - truth) * false_alarm
    return np.stack([no, yes], axis=-1)


def human_error(distance: Any, kappa: float, mu: float, delta0: float) -> Any:
    """Eq. 11: 1/2 - min(delta0, mu r^(kappa - 1)). It takes arrays or numbers, and Numba can compile it."""
    return 0.5 - np.minimum(delta0, mu * distance ** (kappa - 1))


@MODELS.register("symmetric")
@dataclass(frozen=True)
class Symmetric(ResponseModel):
    """Wrong with probability `error`, whatever the truth."""

    error: float

    def __post_init__(self) -> None:
        checks.number("error", self.error, 0, 0.5, "[)")

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        return yes_or_no(truth, self.error, self.error)


@MODELS.register("detector")
@dataclass(frozen=True)
class Detector(ResponseModel):
    """Says "yes" with probability `detection` where that is true, and `false_alarm` where it is not."""

    detection: float
    false_alarm: float

    def __post_init__(self) -> None:
        checks.number("detection", self.detection, 0, 1)
        if checks.number("false_alarm", self.false_alarm, 0, 1) >= self.detection:
            raise InvalidInput(f"false_alarm: give a rate below the detection rate, {self.detection:g}")

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        return yes_or_no(truth, 1 - self.detection, self.false_alarm)


@MODELS.register("human")
@dataclass(frozen=True)
class Human(ResponseModel):
    """Errs more as the target nears the region's edge (eq. 11), with distance in units of `length`."""

    kappa: float
    mu: float
    delta0: float
    length: float = 1.0

    uses_distance = True

    def __post_init__(self) -> None:
        checks.number("kappa", self.kappa, 1, ends="(]")
        checks.positive("mu", self.mu)
        checks.number("delta0", self.delta0, 0, 0.5, "(]")
        checks.positive("length", self.length)

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        error = human_error(distance / self.length, self.kappa, self.mu, self.delta0)
        return yes_or_no(truth, error, error)
