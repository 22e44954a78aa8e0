"""The default: a player whose error rates are inferred together with the target."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.models.base import MODELS, Dependence, ResponseModel
from narrows.engine.models.binary import yes_or_no
from narrows.engine.models.matrix import CohenLake
from narrows.engine.record import Record
from narrows.engine.scale import FIVE_POINT

_RATES = (np.arange(1000) + 0.5) / 1000
_TIED_SLICES = np.array([0.06, 0.16, 0.2, 0.2, 0.18, 0.14, 0.06])
_SPLIT_SLICES = np.array([0.3, 0.45, 0.25])
_HEDGES = np.array([[0.97, 0.015, 0.01, 0.005, 0], [0, 0.005, 0.01, 0.015, 0.97]])
"""How a decisive player words "no" and "yes"."""
_MOST_BLEND = 0.25
_NEIGHBOUR_DIFFERS = 0.1
"""About how often a similar object has another answer."""
_EXACTNESS = np.array([0.0, 0.5, 0.85])
"""How often a player who uses the whole scale gives just the table's value, and does not follow Table 1."""


@MODELS.register("learned")
@dataclass(frozen=True)
class Learned(ResponseModel):
    """A player who errs at unknown rates, repeats their mistakes, and may be after the wrong thing.

    The rates are integrated out over a few regimes. Most of the prior has misses and false alarms equally
    common, some has them differ, and some has the player use the whole five-point scale.

    Attributes:
        error: The error rate to expect.
        trust: How many answers that expectation is worth: the rate's prior is a beta distribution.
        memory: The most answers that a record is worth, since people and scenes change.
        echo: How far an answer only repeats their own earlier ones to similar questions.
        shared: How far it repeats other people's, since people err on the same hard cases.
        confusion: In a catalog, the share of mistakes that come of thinking of a similar object.
        fooled: In a scene, the chance of taking something else for the target, all through the search.
        blind: The chance of never seeing the target. Both apply once a second person can reveal them.
    """

    error: float = 0.2
    trust: float = 10.0
    memory: float = 100.0
    echo: float = 0.3
    shared: float = 0.3
    confusion: float = 0.4
    fooled: float = 0.1
    blind: float = 0.05

    options = FIVE_POINT

    def __post_init__(self) -> None:
        checks.number("error", self.error, 0, 0.5, "()")
        checks.number("trust", self.trust, 0, 1e6, "(]")
        checks.number("memory", self.memory, 0)
        for name in ("echo", "shared"):
            checks.number(name, getattr(self, name), 0, 1)
        checks.number("confusion", self.confusion, 0, 1, "[)")
        for name in ("fooled", "blind"):
            checks.number(name, getattr(self, name), 0, 0.5, "[)")

    @property
    def dependence(self) -> Dependence:
        return Dependence(self.echo, self.shared, self.fooled, self.blind)

    def given(self, record: Record) -> "Learned":
        return _informed(self, record)

    @property
    def regimes(self) -> Floats:
        return self._regimes[0]

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        _, false_alarm, miss = self._regimes
        decisive = yes_or_no(truth[:, None], miss, false_alarm) @ _HEDGES
        return np.concatenate([decisive, _whole_scale(truth)], axis=1)

    @cached_property
    def blends(self) -> Floats:
        """In each regime, how often the answer is really about one of the target's neighbours."""
        return np.zeros(len(self.regimes))

    @cached_property
    def among_kin(self) -> "Learned":
        """The same player in a catalog whose objects have neighbours, to which most mistakes are put down.

        Only the prior is moved, and it is trusted less, so a record or a search can still show a player who
        errs at random. Table 1 was fitted to all kinds of disagreement, so its regimes blend nothing.
        """
        variant = replace(self, error=self.error * (1 - self.confusion), trust=self.trust / 3)
        checks.settle(variant, _record=self._record)
        _, false_alarm, miss = variant._regimes
        blends = self.confusion / (1 - self.confusion) * (false_alarm + miss) / 2 / _NEIGHBOUR_DIFFERS
        checks.settle(variant, blends=np.append(np.minimum(blends, _MOST_BLEND), 0 * _EXACTNESS))
        return variant

    @cached_property
    def _record(self) -> Record:
        return Record()

    @cached_property
    def _regimes(self) -> tuple[Floats, Floats, Floats]:
        return _regimes(self, self._record)


@lru_cache(maxsize=4096)
def _informed(model: Learned, record: Record) -> Learned:
    informed = replace(model)
    checks.settle(informed, _record=record)
    return informed


def _whole_scale(truth: Floats) -> Floats:
    exact = np.maximum(0, 1 - np.abs(4 * truth[:, None] - np.arange(5)))
    table = CohenLake().graded(truth)
    return np.asarray(table + _EXACTNESS[:, None] * (exact[:, None] - table))


def _regimes(model: Learned, record: Record) -> tuple[Floats, Floats, Floats]:
    """The prior over all regimes, and the decisive ones' false-alarm and miss rates."""
    worth = min(1.0, model.memory / max(record.answers, 1e-9))

    def log_fit(rates: Floats, wrong: float, right: float) -> Floats:
        return worth * (wrong * np.log(rates) + right * np.log1p(-rates))

    wrong, right = model.error * model.trust, (1 - model.error) * model.trust
    prior = (wrong - 1) * np.log(_RATES) + (right - 1) * np.log1p(-_RATES)
    prior -= np.logaddexp.reduce(prior)
    alarms = log_fit(_RATES, record.false_alarms, record.correct_rejections)
    misses = log_fit(_RATES, record.misses, record.hits)
    tied, tied_fit = _slices(prior + alarms + misses, _TIED_SLICES)
    false_alarm, alarm_fit = _slices(prior + alarms, _SPLIT_SLICES)
    miss, miss_fit = _slices(prior + misses, _SPLIT_SLICES)
    # A whole-scale regime is as plausible as a decisive one that errs as often.
    scale_errors = _whole_scale(np.zeros(1))[0] @ np.linspace(0, 1, 5)
    scale_fit = np.interp(scale_errors, _RATES, prior + alarms + misses) + np.log(len(_RATES) / 2)
    log_weights = np.concatenate(
        [
            np.log(0.6 * _TIED_SLICES) + tied_fit,
            np.log(0.25 * np.outer(_SPLIT_SLICES, _SPLIT_SLICES).ravel()) + alarm_fit + miss_fit,
            np.log(0.15 / len(_EXACTNESS)) + scale_fit,
        ]
    )
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    return weights, np.r_[tied, false_alarm.repeat(3)], np.r_[tied, np.tile(miss, 3)]


def _slices(log_density: Floats, shares: Floats) -> tuple[Floats, float]:
    """The mean rate in consecutive slices that hold these shares of a density, and its log total."""
    log_total = float(np.logaddexp.reduce(log_density))
    density = np.exp(log_density - log_total)
    moments = np.interp(
        np.r_[0, shares.cumsum()], np.r_[0, density.cumsum()], np.r_[0, (density * _RATES).cumsum()]
    )
    return np.diff(moments) / shares, log_total
