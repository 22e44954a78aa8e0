"""What a survey assumes about its strata before anybody has looked. Every prior has a heavy tail."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats
from narrows.engine.objects.survey import strata

INCIDENTAL_INTENSITY = 0.003
"""The targets without a box in a unit of area beside a candidate. Little depends on it, so it is fixed."""

_TOP_SPREAD, _STEP_SPREAD = 1.8, 1.0
"""The scales of the highest bin's log odds, and of a step of one in the scores' log odds."""
_SLOPE = 0.75
"""How far the log odds of being a target are expected to fall at such a step."""
_OVERLAP_PENALTY = 1.5

_SHAPES = {strata.GROUND: 0.55, strata.OTHER_CLASS: 0.3}
"""The first parameter of the beta prime distribution, which the strata of a family share out."""
_WEIGHTS = 1.0, 3.0, 3.0, 9.0
"""A stratum's part of that is its size times the weight for its two lowest flags."""
_LEAST_SHAPES = {strata.GROUND: 0.12, strata.OTHER_CLASS: 0.0}
"""Each stratum has this besides, so that a small one, which is cheap to search, is not passed over."""
_TAIL, _UNSCANNED_TAIL = 1.5, 0.5
"""The second parameter, where a detector's record says something about the ground and where it does not."""
_LEAST_SCALE = 1.0
_UNFORESEEN = 0.12
"""Even a target with a perfect score adds this to the scale, since scores do not foretell every miss."""
_USUAL_MISS = 0.2
"""A detector that is said to miss another share than this has its scale changed in proportion."""
_UNSCANNED_INTENSITY = 0.002


class Tallies(NamedTuple):
    """For each stratum: its candidates or its area, how much of that was looked at, and the marked sites."""

    strata: list[int]
    totals: Array
    looked: Array
    marked: Array


def top_bin(stratum: int, edges: Floats) -> Floats:
    """The log odds of a detector's highest bin are about those of its scores."""
    centre = min(max(strata.log_odds_of(stratum), -4), 2)
    centre -= _OVERLAP_PENALTY * (strata.family_of(stratum) == strata.OVERLAPPING)
    return _between((edges - centre) / _TOP_SPREAD)


def next_bin(above: int, stratum: int, nodes_above: Floats, edges: Floats) -> Floats:
    """[node above, node]: a bin's log odds fall from those of the bin above, about as its scores' do."""
    gap = min(strata.log_odds_of(above) - strata.log_odds_of(stratum), 3.0)
    return _between((edges - nodes_above[:, None] + _SLOPE * gap) / (_STEP_SPREAD * gap**0.5))


def _between(edges: Floats) -> Floats:
    """The mass of Student's t with four degrees of freedom between edges. The ends take the tails."""
    sines = edges / np.sqrt(4 + edges**2)
    totals = sines * (3 - sines**2) / 4
    totals[..., 0], totals[..., -1] = -0.5, 0.5
    return np.diff(totals)


def count_priors(tallies: Tallies, edges: Mapping[int, Floats], stated_miss: float) -> dict[int, Floats]:
    """The priors of the strata that have no box of the sought class, on their grids.

    A stratum's expected number of targets, over a scale, has a beta prime distribution. The scale grows by
    1 - score for each target that the detector found, since one that only just found many has missed many.
    It also grows by 1 for each target that it is known to have missed.
    The strata of a family share a total shape, so dividing them more finely changes little.
    """
    from scipy.special import betainc, expit

    weak, found = 0.0, {}
    pools: dict[tuple[int, int], dict[int, float]] = {}
    for key, total, looked, marked in zip(*tallies, strict=True):
        family = strata.family_of(key)
        if family <= strata.OVERLAPPING:
            score = float(expit(min(max(strata.log_odds_of(key), -7), 2.5)))
            weak += (_UNFORESEEN + 1 - score) * (
                marked + (total - looked) * (marked + score / 2) / (looked + 1)
            )
        elif family in _SHAPES:
            weak += marked * (family == strata.GROUND)
            kind = strata.bin_of(key) & (strata.UNSCANNED | strata.BESIDE_MISS)
            pools.setdefault((family, kind), {})[key] = max(total, 1e-9)
    for (family, kind), totals in pools.items():
        scale, tail = _LEAST_SCALE + weak * max(stated_miss / _USUAL_MISS, 0.25), _TAIL
        if kind:
            scale, tail = _LEAST_SCALE + _UNSCANNED_INTENSITY * sum(totals.values()), _UNSCANNED_TAIL
        weights = {key: total * _WEIGHTS[strata.bin_of(key) % len(_WEIGHTS)] for key, total in totals.items()}
        for key, total in totals.items():
            counts = total * (np.exp(edges[key]) if family == strata.GROUND else expit(edges[key]))
            shape = _LEAST_SHAPES[family] + _SHAPES[family] * weights[key] / sum(weights.values())
            below = betainc(shape, tail, counts / (counts + scale))
            below[0] = 0
            found[key] = np.diff(below) / below[-1]
    return found
