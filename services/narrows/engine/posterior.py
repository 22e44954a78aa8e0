"""Bayes' rule over a list of hypotheses, with each player's error rates inferred along the way.

For a hypothesis h, the posterior is proportional to prior(h) x the product over players of L(h), where

    L(h) = sum over regimes k of P(k) x the product over their answers a of P(a | h, k).

A regime is one set of error rates. A player with a single regime has known rates, and all such players
share one running sum of logarithms.

A belief that uses this class works out each answer's likelihood as [regime, hypothesis], from the player's
`ResponseModel`, and passes it to `update`. The product above treats answers as independent. Where they are
not, the belief first raises the likelihood to a power below 1, as `docs/models.md` describes.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints, Singles, kernel
from narrows.engine.player import Player

LEAST_LIKELIHOOD = 1e-12
"""No answer is impossible, or a player who is stated never to err could leave no hypothesis standing."""


class Suspicion(NamedTuple):
    """The probabilities that all of a player's answers are about something other than the target.

    Attributes:
        fooled: They answer as if the target were at another hypothesis, drawn from the prior.
        blind: They answer as if it were absent.
        only_rejected: Whether only the hypotheses that were ruled out can have fooled them. This is
            for a lone person, whose error shows only if a result is rejected. A decoy keeps its prior
            probability, so the chance of being fooled is then `fooled` times the prior of what was rejected.
    """

    fooled: float
    blind: float
    only_rejected: bool = False


class PlayerLikelihood:
    """L(h) for one player, and what their answers say of their regime if h is true."""

    __slots__ = ("log_likelihood", "regimes")

    def __init__(self, player: Player, hypotheses: int) -> None:
        self.log_likelihood: Floats = np.zeros(hypotheses)
        self.regimes = starting_regimes(player.response.regimes, hypotheses)
        """P(regime | h, their answers), as [regime, hypothesis]."""

    def update(self, likelihood: Array) -> None:
        self.log_likelihood += np.log(update_regimes(self.regimes, likelihood.astype(np.float32, copy=False)))


class Posterior:
    """It is kept in logarithms, so that nothing underflows for good. The last hypothesis is "absent".

    Args:
        log_prior: The logarithm of each hypothesis's prior weight. It need not be normalised.
    """

    def __init__(self, log_prior: Floats) -> None:
        self.log_prior = log_prior
        self.fixed_log_likelihood = np.zeros(len(log_prior))
        """Of all that came from players with known error rates. It is -inf where a hypothesis is rejected."""
        self.players: dict[str, PlayerLikelihood] = {}
        self.suspicions: dict[str, Suspicion] = {}
        """By player. The belief that owns this posterior decides whom to suspect."""
        self._probabilities: Floats | None = None
        self._on_target: dict[str, Floats] = {}
        """For each suspected player, P(they are neither fooled nor blind | h)."""

    def update(self, player: Player, likelihood: Array) -> None:
        """Count an answer, from its likelihood as [regime, hypothesis]."""
        self._probabilities = None
        if len(likelihood) == 1 and not player.dependence:
            self.fixed_log_likelihood += np.log(np.maximum(likelihood[0], LEAST_LIKELIHOOD))
        else:
            self._of(player).update(likelihood)

    def scale(self, log_ratio: Floats, player: Player | None = None) -> None:
        """Count evidence, such as a click, from its log-likelihood ratio at each hypothesis.

        Evidence from a person joins their L(h), since if they are fooled it is as wrong as their answers.
        """
        self._probabilities = None
        if player and player.dependence:
            self._of(player).log_likelihood += log_ratio
        else:
            self.fixed_log_likelihood += log_ratio

    def rule_out(self, hypotheses: Ints) -> None:
        """Give these a probability of exactly zero, for good. If that leaves none, the target is absent."""
        self._probabilities = None
        self.fixed_log_likelihood[hypotheses] = -np.inf
        if np.isneginf(self.log_prior + self.fixed_log_likelihood).all():
            self.log_prior[-1] = self.fixed_log_likelihood[-1] = 0

    @property
    def ruled_out(self) -> Flags:
        return np.isneginf(self.fixed_log_likelihood)

    def split(self, parents: Ints, shares: Floats) -> None:
        """Replace the hypotheses by parts of them, each with a share of its parent's prior."""
        self._probabilities = None
        self.log_prior, self.fixed_log_likelihood = _inherit(
            self.log_prior, self.fixed_log_likelihood, parents, shares
        )
        for player in self.players.values():
            player.log_likelihood = player.log_likelihood.take(parents)
            player.regimes = _take_columns(player.regimes, parents)

    def merge(self, starts: Ints) -> None:
        """Replace each run of hypotheses, from one start to the next, by a single one with their total mass.

        The new hypothesis copies the players' likelihoods from the heaviest of its run, and takes the sum of
        the run's priors. Its fixed likelihood is then adjusted so that its mass is the run's total.
        """
        log_mass = self.log_prior + self._log_likelihood()
        log_prior = np.logaddexp.reduceat(self.log_prior, starts)
        runs = np.searchsorted(starts, np.arange(len(log_mass)), side="right")
        heaviest = np.lexsort((-log_mass, runs))[starts]
        self.split(heaviest, np.ones(len(starts)))
        self.log_prior = log_prior
        total = np.logaddexp.reduceat(log_mass, starts)
        possible = np.isfinite(total)
        self.fixed_log_likelihood[possible] += (
            total[possible] - (log_prior + self._log_likelihood())[possible]
        )

    @property
    def probabilities(self) -> Floats:
        if self._probabilities is None:
            relative = _relative(self.log_prior, self._log_likelihood())
            self._probabilities = _normalise(np.exp(relative, out=relative))
        return self._probabilities

    def trusting(self, player: Player) -> tuple[Floats, float]:
        """The posterior given that the player is neither fooled nor blind, and the probability of that."""
        probabilities = self.probabilities
        if player.name not in self._on_target:
            return probabilities, 1.0
        joint = probabilities * self._on_target[player.name]
        chance = float(joint.sum())
        return joint / chance if chance else probabilities, chance

    def regimes(self, player: Player) -> Floats:
        """The posterior over the player's regimes."""
        if player.name not in self.players:
            return player.response.regimes
        return _average(self.players[player.name].regimes, self.trusting(player)[0])

    @property
    def nbytes(self) -> int:
        own = sum(player.regimes.nbytes for player in self.players.values())
        return own + (3 + len(self.players)) * self.log_prior.nbytes

    def _of(self, player: Player) -> PlayerLikelihood:
        if player.name not in self.players:
            self.players[player.name] = PlayerLikelihood(player, len(self.log_prior))
        return self.players[player.name]

    def _log_likelihood(self) -> Floats:
        total = self.fixed_log_likelihood
        for name, player in self.players.items():
            total = total + (self._suspected(name) if name in self.suspicions else player.log_likelihood)
        return total

    def _suspected(self, name: str) -> Floats:
        """The logarithm of (1 - fooled - blind) L(h) + fooled x E[L(decoy)] + blind x L(absent)."""
        fooled, blind, only_rejected = self.suspicions[name]
        log_likelihood = self.players[name].log_likelihood
        likelihood = np.exp(_relative(log_likelihood, np.zeros_like(log_likelihood)))
        decoys = _normalise(np.exp(_relative(self.log_prior[:-1], np.zeros(len(likelihood) - 1))))
        if only_rejected:
            decoys *= self.ruled_out[:-1]
        on_target = (1 - fooled - blind) * likelihood
        either = on_target + (fooled * (decoys @ likelihood[:-1]) + blind * likelihood[-1])
        self._on_target[name] = on_target / either
        result: Floats = np.log(either)
        return result


def starting_regimes(prior: Floats, hypotheses: int) -> Singles:
    """P(regime | h) before any answer, as [regime, hypothesis]."""
    return prior.astype(np.float32)[:, None].repeat(hypotheses, axis=1)


@kernel
def update_regimes(regimes: Singles, likelihood: Singles) -> Singles:
    """Update the regimes at each hypothesis, and return the answer's likelihood there."""
    fit = np.zeros(regimes.shape[1], dtype=np.float32)
    for k in range(len(regimes)):
        weigh_regime(regimes[k], likelihood[k], fit)
    normalise_regimes(regimes, fit)
    return fit


@kernel
def weigh_regime(regime: Singles, likelihood: Singles, fit: Singles) -> None:
    """Multiply one regime's probability at each hypothesis by its likelihood, and add that to `fit`."""
    # The floor keeps every regime within reach, and single precision clear of slow subnormals.
    least = np.float32(LEAST_LIKELIHOOD)
    for h in range(len(fit)):
        regime[h] = (regime[h] + least) * (likelihood[h] + least)
        fit[h] += regime[h]


@kernel
def normalise_regimes(regimes: Singles, fit: Singles) -> None:
    scale = np.float32(1) / fit
    for k in range(len(regimes)):
        for h in range(len(fit)):
            regimes[k, h] *= scale[h]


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
def _inherit(log_prior: Floats, log_fixed: Floats, parents: Ints, shares: Floats) -> tuple[Floats, Floats]:
    prior, fixed = np.empty(len(parents)), np.empty(len(parents))
    for h in range(len(parents)):
        prior[h] = log_prior[parents[h]] + (0.0 if shares[h] == 1 else np.log(shares[h]))
        fixed[h] = log_fixed[parents[h]]
    return prior, fixed


@kernel
def _relative(first: Floats, second: Floats) -> Floats:
    """The sum of two logarithms, less its peak.

    Unless it is -inf, it is kept above -660, whose exponential is still well within a double's range.
    """
    total = first + second
    even = odd = total[-1]
    for h in range(1, len(total), 2):  # Two running peaks, since each comparison waits for the one before.
        even, odd = max(even, total[np.uint64(h - 1)]), max(odd, total[np.uint64(h)])
    peak = max(even, odd)
    for h in range(len(total)):
        total[h] = max(total[h] - peak, -660.0) if total[h] > -np.inf else -np.inf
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
