"""Bayes' rule over a list of hypotheses, for both spaces, with players' error rates inferred on the way."""

from collections.abc import Callable

import numpy as np

from narrows.engine.arrays import Array, Bytes, Floats, Ints, Singles, kernel
from narrows.engine.player import Player

LEAST_LIKELIHOOD = 1e-12
"""No answer is impossible, or a player who is stated never to err could leave no hypothesis standing."""

RULED_OUT = -700.0
"""The log-likelihood of a rejected guess."""


class Witness:
    """What one player's answers say of each hypothesis, and of the player if that hypothesis is true."""

    __slots__ = ("log_fit", "regimes")

    def __init__(self, log_fit: Floats, regimes: Singles) -> None:
        self.log_fit = log_fit
        """[hypothesis], log P(their answers | it), summed over regimes."""
        self.regimes = regimes
        """[regime, hypothesis], P(regime | it, their answers)."""


class Weights:
    """A posterior, in logarithms so that nothing underflows for good. The last hypothesis is "absent".

    Args:
        log_prior: Of each hypothesis, with any evidence from machines. It need not be normalised.
        doubts: For players who may be after the wrong thing, the chances (fooled, blind). A fooled player
            answers as if the target were at another hypothesis, drawn from the prior; a blind one, as if
            it were absent.
    """

    def __init__(self, log_prior: Floats, doubts: dict[str, tuple[float, float]] | None = None) -> None:
        self.log_prior = log_prior
        self.log_stated = np.zeros(len(log_prior))
        """The log-likelihood of all that came from players with only one regime."""
        self.witnesses: dict[str, Witness] = {}
        self.doubts = doubts or {}
        self.credits: Callable[[], dict[str, float]] = dict
        """Gives the power to which each witness's likelihood is raised, where that is not 1."""
        self._probabilities: Floats | None = None
        self._honest: dict[str, Floats] = {}
        self._bytes_each = 3 * log_prior.itemsize

    def hear(self, player: Player, likelihood: Array) -> None:
        """Count an answer, from its [regime, hypothesis] likelihood."""
        self._probabilities = None
        if len(likelihood) == 1:
            self.log_stated += np.log(np.maximum(likelihood[0], LEAST_LIKELIHOOD))
        else:
            witness = self._witness(player)
            witness.log_fit += np.log(_reweigh(witness.regimes, likelihood.astype(np.float32, copy=False)))

    def hear_levels(self, levels: Bytes, likelihood: Floats) -> None:
        """A quicker `hear` for one regime, where the likelihood at h is likelihood[levels[h], 0].

        Hypotheses past the end of `levels`, and levels past the end of the table, take its last row.
        """
        self._probabilities = None
        _add_logs(self.log_stated, levels, likelihood)

    def scale(self, log_ratio: Floats, player: Player | None = None) -> None:
        """Count a likelihood ratio at each hypothesis, as part of a player's testimony if it is theirs."""
        self._probabilities = None
        if player and player.name in self.doubts:
            self._witness(player).log_fit += log_ratio
        else:
            self.log_stated += log_ratio

    def split(self, parents: Ints, shares: Floats) -> None:
        """Replace the hypotheses by parts of them, each with a share of its parent's prior."""
        self._probabilities = None
        self.log_prior, self.log_stated = _inherit(self.log_prior, self.log_stated, parents, shares)
        for witness in self.witnesses.values():
            witness.log_fit = witness.log_fit.take(parents)
            witness.regimes = _take_columns(witness.regimes, parents)

    def merge(self, starts: Ints) -> None:
        """Replace each run of hypotheses by one with their mass, and the testimony at the heaviest."""
        log_mass = self.log_prior + self._log_likelihood()
        log_prior = np.logaddexp.reduceat(self.log_prior, starts)
        runs = np.searchsorted(starts, np.arange(len(log_mass)), side="right")
        self.split(np.lexsort((-log_mass, runs))[starts], np.ones(len(starts)))
        self.log_prior = log_prior
        possible = np.isfinite(log_prior)
        total = np.logaddexp.reduceat(log_mass, starts)
        self.log_stated[possible] += total[possible] - (log_prior + self._log_likelihood())[possible]

    @property
    def probabilities(self) -> Floats:
        if self._probabilities is None:
            relative = _relative(self.log_prior, self._log_likelihood())
            self._probabilities = _normalise(np.exp(relative, out=relative))
        return self._probabilities

    def trusting(self, player: Player) -> tuple[Floats, float]:
        """The posterior given that the player is neither fooled nor blind, and the chance of that."""
        probabilities = self.probabilities
        if player.name not in self._honest:
            return probabilities, 1.0
        joint = probabilities * self._honest[player.name]
        chance = float(joint.sum())
        return joint / chance, chance

    def regimes(self, player: Player) -> Floats:
        """The posterior over the player's regimes."""
        witness = self.witnesses.get(player.name)
        if witness is None:
            return player.response.regimes
        return _average(witness.regimes, self.trusting(player)[0])

    @property
    def nbytes(self) -> int:
        return len(self.log_prior) * self._bytes_each

    def _witness(self, player: Player) -> Witness:
        if player.name not in self.witnesses:
            count = len(self.log_prior)
            regimes = player.response.regimes.astype(np.float32)[:, None].repeat(count, axis=1)
            self.witnesses[player.name] = Witness(np.zeros(count), regimes)
            self._bytes_each += self.log_prior.itemsize + len(regimes) * regimes.itemsize
        return self.witnesses[player.name]

    def _log_likelihood(self) -> Floats:
        if not self.witnesses:
            return self.log_stated
        total, credits = self.log_stated, self.credits()
        for name, witness in self.witnesses.items():
            log_fit = self._doubted(name, witness.log_fit) if name in self.doubts else witness.log_fit
            total = total + (credits[name] * log_fit if name in credits else log_fit)
        return total

    def _doubted(self, name: str, log_fit: Floats) -> Floats:
        fooled, blind = self.doubts[name]
        fit = np.exp(_relative(log_fit, np.zeros_like(log_fit)))
        decoys = np.exp(_relative(self.log_prior[:-1], np.zeros(len(fit) - 1)))
        honest = (1 - fooled - blind) * fit
        either = honest + (fooled * (decoys @ fit[:-1]) / decoys.sum() + blind * fit[-1])
        self._honest[name] = honest / either
        result: Floats = np.log(either)
        return result


@kernel
def _add_logs(log_weights: Floats, levels: Bytes, likelihood: Floats) -> None:
    last = len(likelihood) - 1
    logs = np.log(np.maximum(likelihood[:, 0], LEAST_LIKELIHOOD))
    for h in range(len(levels)):
        log_weights[h] += logs[np.uint64(min(levels[h], last))]
    for h in range(len(levels), len(log_weights)):
        log_weights[h] += logs[last]


@kernel
def _reweigh(regimes: Singles, likelihood: Singles) -> Singles:
    """Update the regimes at each hypothesis, and return the answer's likelihood there."""
    # The floor keeps every regime within reach, and single precision clear of slow subnormals.
    least = np.float32(LEAST_LIKELIHOOD)
    fit = np.zeros(regimes.shape[1], dtype=np.float32)
    for k in range(len(regimes)):
        for h in range(len(fit)):
            regimes[k, h] = (regimes[k, h] + least) * (likelihood[k, h] + least)
            fit[h] += regimes[k, h]
    scale = np.float32(1) / fit
    for k in range(len(regimes)):
        for h in range(len(fit)):
            regimes[k, h] *= scale[h]
    return fit


@kernel
def _average(regimes: Singles, probabilities: Floats) -> Floats:
    weights, mean = (probabilities + 1e-12).astype(np.float32), np.empty(len(regimes))
    for k in range(len(regimes)):
        total = np.float32(0)
        for h in range(len(weights)):
            total += weights[h] * regimes[k, h]
        mean[k] = total
    return _normalise(mean)


@kernel
def _take_columns(table: Singles, columns: Ints) -> Singles:
    taken = np.empty((len(table), len(columns)), dtype=np.float32)
    for k in range(len(table)):
        for h in range(len(columns)):
            taken[k, h] = table[k, np.uint64(columns[h])]
    return taken


@kernel
def _inherit(log_prior: Floats, log_stated: Floats, parents: Ints, shares: Floats) -> tuple[Floats, Floats]:
    prior, stated = np.empty(len(parents)), np.empty(len(parents))
    for h in range(len(parents)):
        prior[h] = log_prior[parents[h]] + (0.0 if shares[h] == 1 else np.log(shares[h]))
        stated[h] = log_stated[parents[h]]
    return prior, stated


@kernel
def _relative(first: Floats, second: Floats) -> Floats:
    """The sum of two logarithms, less its peak, and no lower than a double's exponential can follow."""
    total = first + second
    even = odd = total[-1]
    for h in range(1, len(total), 2):  # Two running peaks, since each comparison waits for the one before.
        even, odd = max(even, total[np.uint64(h - 1)]), max(odd, total[np.uint64(h)])
    peak = max(even, odd)
    for h in range(len(total)):
        total[h] = max(total[h] - peak, -660.0)
    return total


@kernel
def _normalise(weights: Floats) -> Floats:
    total = 0.0
    for h in range(len(weights)):
        total += weights[h]
    scale = 1 / total
    for h in range(len(weights)):
        weights[h] *= scale
    return weights
