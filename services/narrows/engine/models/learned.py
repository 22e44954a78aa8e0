"""The default model: a player whose error rates are inferred together with the target.

The unknown rates are integrated out over a few regimes, each of which is one way that the player may answer
all through a search. There are three families of them:

- In the symmetric regimes, misses and false alarms are equally common.
- In the biased regimes, the two rates are unrelated, so the player may lean towards yes or no.
- In the hedging regimes, the player uses the whole five-point scale.

The rates of the first two families are the means of slices of a beta distribution, which is the prior on the
error rate updated by the player's record.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from propcache import cached_property

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.models.base import MODELS, Dependence, ResponseModel
from narrows.engine.models.binary import yes_or_no
from narrows.engine.models.matrix import CohenLake
from narrows.engine.record import Record
from narrows.engine.scale import FIVE_POINT

_SCENE_FAMILIES = (0.6, 0.25, 0.15)
_CATALOG_FAMILIES = (0.25, 0.6, 0.15)
"""The prior probabilities of the symmetric, the biased and the hedging family."""
_SYMMETRIC_SLICES = np.array([0.06, 0.16, 0.2, 0.2, 0.18, 0.14, 0.06])
_BIASED_SLICES = np.array([0.3, 0.45, 0.25])
"""The shares of the beta distribution that the slices hold, from the lowest rates to the highest."""
_EXACTNESS = np.array([0.0, 0.5, 0.85])
"""In each hedging regime, how often the player gives the true value. Otherwise they follow Table 1."""
_WORDING = np.array([[0.97, 0.015, 0.01, 0.005, 0], [0, 0.005, 0.01, 0.015, 0.97]])
"""In the other regimes, how the player words "no" and "yes" on the five-point scale."""
_RATES = (np.arange(1000) + 0.5) / 1000
"""The grid on which densities over an error rate are worked out."""


@MODELS.register("learned")
@dataclass(frozen=True)
class Learned(ResponseModel):
    """A player who errs at unknown rates, repeats their mistakes, and may be after the wrong thing.

    Attributes:
        error: The error rate to expect.
        trust: How many answers that expectation is worth, as the two counts of a beta prior.
        memory: The most answers that a record is worth, since people and scenes change.
        echo: How far an answer only repeats their own earlier answers to similar questions.
        shared: How far it repeats other people's, since people err on the same hard cases.
        confusion: It has no effect. Logs and programs from version 0.1 may give it.
        fooled: In a scene, the probability that they take something else for the target throughout.
        blind: In a scene, the probability that they never see the target.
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
    _record = Record()
    _families = _SCENE_FAMILIES
    _biased_error_share = 1.0

    def __post_init__(self) -> None:
        checks.number("error", self.error, 0, 0.5, "()")
        checks.number("trust", self.trust, 0, 1e6, "(]")
        checks.number("memory", self.memory, 0)
        for name in ("echo", "shared"):
            checks.number(name, getattr(self, name), 0, 1)
        checks.number("confusion", self.confusion, 0, 1, "[)")
        for name in ("fooled", "blind"):
            checks.number(name, getattr(self, name), 0, 0.5, "[)")

    def given(self, record: Record) -> "Learned":
        return _with_record(self, record)

    def in_catalog(self, ambiguity: float) -> "Learned":
        """A catalog's cells are somebody's opinion, which a person may well not share.

        So the biased regimes are the likelier ones, and the expected error rate is trusted half as much. The
        table's ambiguity already accounts for some of a biased player's errors, so fewer others are expected.
        """
        copy = replace(self, trust=self.trust / 2)
        slips = max(1 - ambiguity, 0.1) ** 3
        checks.settle(copy, _record=self._record, _families=_CATALOG_FAMILIES, _biased_error_share=slips)
        return copy

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.echo, self.shared, self.fooled, self.blind)

    @property
    def regimes(self) -> Floats:
        return self._regimes.prior

    @cached_property
    def subjectivity(self) -> Floats:
        """Only a biased player has their own reading. Table 1 already holds a hedging one's disagreements."""
        sizes = [len(_SYMMETRIC_SLICES), len(_BIASED_SLICES) ** 2, len(_EXACTNESS)]
        return np.repeat([0.0, 1.0, 0.0], sizes)

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        plain = yes_or_no(truth[:, None], self._regimes.miss, self._regimes.false_alarm) @ _WORDING
        return np.concatenate([plain, _hedged(truth)], axis=1)

    @cached_property
    def _regimes(self) -> "_Regimes":
        return _regimes(self, self._record)


@lru_cache(maxsize=4096)
def _with_record(model: Learned, record: Record) -> Learned:
    """Equal players get one and the same object, so that they share the tables that are made from it."""
    copy = replace(model)
    checks.settle(copy, _record=record)
    return copy


def _hedged(truth: Floats) -> Floats:
    """P(answer | truth) in the hedging regimes, as [case, regime, option]."""
    exact = np.maximum(0, 1 - np.abs(4 * truth[:, None] - np.arange(5)))
    table = CohenLake().graded(truth)
    return np.asarray(table + _EXACTNESS[:, None] * (exact[:, None] - table))


class _Regimes(NamedTuple):
    """The prior over all the regimes, and the error rates of those that do not hedge, which come first."""

    prior: Floats
    false_alarm: Floats
    miss: Floats


def _regimes(model: Learned, record: Record) -> _Regimes:
    """Each family's weight is its prior probability times the probability that it gives the record."""

    def log_likelihood(wrong: float, right: float) -> Floats:
        return wrong * np.log(_RATES) + right * np.log1p(-_RATES)

    def log_beta(mean: float) -> Floats:
        density = log_likelihood(mean * model.trust - 1, (1 - mean) * model.trust - 1)
        return np.asarray(density - np.logaddexp.reduce(density))

    prior, biased_prior = log_beta(model.error), log_beta(model.error * model._biased_error_share)
    worth = min(1.0, model.memory / max(record.answers, 1e-9))
    alarms = worth * log_likelihood(record.false_alarms, record.correct_rejections)
    misses = worth * log_likelihood(record.misses, record.hits)
    either, either_evidence = _slices(prior + alarms + misses, _SYMMETRIC_SLICES)
    false_alarm, alarm_evidence = _slices(biased_prior + alarms, _BIASED_SLICES)
    miss, miss_evidence = _slices(biased_prior + misses, _BIASED_SLICES)
    # A hedging regime is as plausible as a symmetric one that errs as often, against a flat prior below 1/2.
    hedging_errors = _hedged(np.zeros(1))[0] @ np.linspace(0, 1, 5)
    hedging_evidence = np.interp(hedging_errors, _RATES, prior + alarms + misses) + np.log(len(_RATES) / 2)
    pairs = np.outer(_BIASED_SLICES, _BIASED_SLICES).ravel()
    symmetric, biased, hedging = model._families
    log_weights = np.concatenate(
        [
            np.log(symmetric * _SYMMETRIC_SLICES) + either_evidence,
            np.log(biased * pairs) + alarm_evidence + miss_evidence,
            np.log(hedging / len(_EXACTNESS)) + hedging_evidence,
        ]
    )
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    false_alarm, miss = np.meshgrid(false_alarm, miss, indexing="ij")
    return _Regimes(weights, np.append(either, false_alarm), np.append(either, miss))


def _slices(log_density: Floats, shares: Floats) -> tuple[Floats, float]:
    """The mean rate in consecutive slices that hold these shares of a density, and the log of its total."""
    log_total = float(np.logaddexp.reduce(log_density))
    density = np.exp(log_density - log_total)
    moments = np.interp(
        np.r_[0, shares.cumsum()], np.r_[0, density.cumsum()], np.r_[0, (density * _RATES).cumsum()]
    )
    return np.diff(moments) / shares, log_total
