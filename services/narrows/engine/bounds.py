"""The bounds of Tsiligkaridis, Sadler and Hero (2013). `errors` has one symmetric error rate for each player.

In a round, each player answers once. The upper bounds are for the Burnashev-Zigangirov algorithm on [0, 1].
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Floats
from narrows.engine.information import entropy_bits

_BIN_TERM, _MISS_TERM = 2 ** (-2 / 3), 2 ** (1 / 3)


def capacity_bits(errors: Sequence[float]) -> float:
    """Theorem 2: C, the sum of 1 - h(error), which is the most that a round can gain."""
    rates = np.asarray(errors, dtype=np.float64)
    return float((1 - entropy_bits(np.stack([rates, 1 - rates], axis=1))).sum())


def decay_rate(errors: Sequence[float]) -> float:
    """Theorem 4's C-bar, the sum of 1/2 - sqrt(error (1 - error)). It is not the capacity."""
    return sum(0.5 - math.sqrt(error * (1 - error)) for error in errors)


def mse_lower_bound(
    rounds: ArrayLike, errors: Sequence[float], dimensions: int = 1, entropy_nats: float = 0.0
) -> Floats:
    """Theorem 3: d / (2 pi e) exp(2 (H0 - n C) / d), for any policy, with H0 and C in nats.

    H0 is the prior's differential entropy: the logarithm of the volume, for a flat one. The paper prints
    exp(2 H0) for exp(2 H0 / d), which in two dimensions or more is not a bound.
    """
    remaining = entropy_nats - np.asarray(rounds) * capacity_bits(errors) * math.log(2)
    return np.asarray(dimensions / (2 * math.pi * math.e) * np.exp(2 * remaining / dimensions))


def miss_upper_bound(rounds: ArrayLike, errors: Sequence[float], width: float) -> Floats:
    """Theorem 4: P(error > D) <= (1 / D - 1) exp(-n Cbar), with bins of width D."""
    return np.asarray((1 / width - 1) * np.exp(-np.asarray(rounds) * decay_rate(errors)))


def mse_upper_bound(rounds: ArrayLike, errors: Sequence[float]) -> Floats:
    """Theorem 4, eq. 10: (2^(-2/3) + 2^(1/3)) exp(-2 n Cbar / 3), with the best width of bin for each n."""
    return np.asarray((_BIN_TERM + _MISS_TERM) * np.exp(-2 / 3 * np.asarray(rounds) * decay_rate(errors)))


def human_mse_upper_bound(
    rounds: ArrayLike, error: float, kappa: float, mu: float, width: ArrayLike
) -> Floats:
    """Eq. 12: D^2 + exp(-n (Cbar + mu^2 / 50 (3 D / 4)^(2 kappa - 2))) / D. It is derived for kappa >= 2."""
    return np.asarray(np.exp(_log_eq_12(np.asarray(rounds), error, kappa, mu, np.log(width))))


def best_human_bound(rounds: ArrayLike, error: float, kappa: float, mu: float) -> tuple[Floats, Floats]:
    """Eq. 12 at its best width D <= 1 for each n, and Theorem 4's bound over that: Fig. 4's solid lines."""
    count = np.asarray(rounds, dtype=np.float64)[..., None]
    log_alone = math.log(_BIN_TERM + _MISS_TERM) - 2 / 3 * count * decay_rate([error])
    # D^2 alone must stay below the machine's bound, which confines the best width to this bracket.
    high = np.minimum(log_alone / 2, 0)
    low = high - 8 - count * mu**2 / 50
    for _ in range(6):
        widths = low + (high - low) * np.linspace(0, 1, 65)
        values = _log_eq_12(count, error, kappa, mu, widths)
        best, step = np.take_along_axis(widths, values.argmin(-1, keepdims=True), -1), (high - low) / 64
        low, high = best - step, np.minimum(best + step, 0)
    least = values.min(axis=-1)
    return np.exp(least), np.exp(log_alone[..., 0] - least)


def bound_ratio(rounds: ArrayLike, error: float, kappa: float, mu: float) -> Floats:
    """Eq. 14, the paper's human gain ratio: Theorem 4 over eq. 12, both at the machine's best width.

    It is a ratio of upper bounds, and never passes 3. It is not the gain that one measures.
    """
    count = np.asarray(rounds)
    log_width = -(math.log(2) + count * decay_rate([error])) / 3
    spared = np.exp(-count * _human_rate(kappa, mu, log_width))
    return np.asarray((_BIN_TERM + _MISS_TERM) / (_BIN_TERM + _MISS_TERM * spared))


def _human_rate(kappa: float, mu: float, log_width: Floats) -> Floats:
    return np.asarray(mu**2 / 50 * np.exp((2 * kappa - 2) * (math.log(3 / 4) + log_width)))


def _log_eq_12(rounds: Floats, error: float, kappa: float, mu: float, log_width: Floats) -> Floats:
    rate = decay_rate([error]) + _human_rate(kappa, mu, log_width)
    return np.asarray(np.logaddexp(2 * log_width, -rounds * rate - log_width))
