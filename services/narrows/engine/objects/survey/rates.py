"""The posterior over how many targets each stratum holds, and over how people err.

A stratum of candidates has a rate q, the share that are targets. A stratum of ground has an intensity, the
expected number of targets in a unit of area. Both are handled as x, the log odds or the logarithm, on a grid.
A *regime* is one setting of the team's care, the share of hard targets, and how often false boxes fool.

Given the regime, the bins of one detector's scores form a Markov chain, and every other stratum is
independent. So the regimes' posterior is exact on the grids, and samples come from one forward and one
backward pass. The random numbers are fixed, so the samples depend on nothing but the observations.
"""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints
from narrows.engine.objects import perception
from narrows.engine.objects.sites import ACCEPTED, REJECTED
from narrows.engine.objects.survey import priors, strata
from narrows.engine.objects.survey.groups import Summary

SAMPLES = 1024

_PRIOR = perception.CARE_PRIOR[:, None, None] * np.outer(perception.HARD_PRIOR, perception.FOOLING_PRIOR)
_NODES = np.linspace(0, 1, 41)
_LOWEST, _HIGHEST = -22.0, 8.0
_MOST_FINDS = 1500.0
"""A stratum's looks count for at most this many finds. Past that, sites differ in more than chance."""

TARGET_LEVELS = perception.target_levels(
    np.array([perception.HARD_AMONG_BOXES] * 3 + [perception.HARD_SHARES] * 2)
)
"""[family, hard share, level]: the salience of targets."""
FALSE_LEVELS = (
    perception.FALSE_BOX_LEVELS
    * np.array(np.broadcast_arrays(1, 1, perception.OTHER_CLASS_FOOLING, 0, 0))[..., None]
)
"""[family, fooling rate, level]: the salience of boxes that are on no target."""


_MISSED_TOGETHER = 0.5
"""The correlation between a detector's misses of two targets in one tile."""


class Context(NamedTuple):
    """What inference needs to know of a survey besides its groups. `SurveyReview` describes the fields."""

    stated_miss: float
    dispersion: float

    def design_effect(self, stratum: int) -> float:
        """How many times less a sweep tells than it would if targets did not come in groups."""
        if strata.family_of(stratum) != strata.GROUND:
            return 1.0
        return 1 + (self.dispersion - 1) * (
            1 if strata.bin_of(stratum) & strata.UNSCANNED else _MISSED_TOGETHER
        )


class Samples(NamedTuple):
    """Draws from the posterior.

    Attributes:
        regimes: The indices of care, of the share of hard targets and of the rate of fooling, for each draw.
        odds: [group, draw]. The odds that a candidate is a target, or the intensity, before any look at it.
    """

    regimes: tuple[Ints, ...]
    odds: Array


class Likelihoods(NamedTuple):
    """The likelihood of each group's looks, scaled so that a candidate's largest is about 1.

    Attributes:
        target: [group, care, hard share], if it is a target.
        other: [group, care, fooling rate], if it is not. On ground it counts only background.
        look_alike: [group, care, fooling rate]. On ground, that of each target's look-alikes.
    """

    target: Array
    other: Array
    look_alike: Array

    @classmethod
    def of(cls, groups: Summary) -> "Likelihoods":
        levels, on_ground = groups.likelihoods, groups.families >= strata.GROUND
        scale = np.maximum(levels[:, 1:2, -1:], 1)
        target = levels @ TARGET_LEVELS[groups.families].mT * (groups.status != REJECTED)[:, None, None]
        other = 1 + (levels - 1) @ FALSE_LEVELS[groups.families].mT
        look_alike = levels @ perception.GROUND_LOOK_ALIKES.T * on_ground[:, None, None]
        doubted = (groups.status != ACCEPTED)[:, None, None]
        parts = (
            target / scale,
            np.maximum(other * doubted / scale, 1e-30),
            look_alike * doubted / scale,
        )
        return cls(*(part.astype(np.float32) for part in parts))


class _Stratum(NamedTuple):
    """`fit` is the likelihood as [regime, node], over each regime's largest, whose log is `peak`."""

    edges: Floats
    nodes: Floats
    fit: Array
    peak: Floats


class Rates:
    """Keeps each stratum's likelihood for as long as its groups stay the same."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[bytes, _Stratum]] = {}

    def sample(self, groups: Summary, likelihoods: Likelihoods, context: Context) -> Samples:
        keys, starts, places = np.unique(groups.strata, return_index=True, return_inverse=True)
        ends = np.append(starts[1:], len(places))
        counted = groups.amounts * (groups.is_cell | (groups.families < strata.GROUND))
        tallies = priors.Tallies(
            keys.tolist(),
            np.bincount(places, counted),
            np.bincount(places, counted * (groups.lookers > 0)),
            np.bincount(places, groups.amounts * groups.marked),
        )
        fitted = {}
        for place, key in enumerate(tallies.strata):
            if strata.family_of(key) != strata.INCIDENTAL:
                fitted[key] = self._fit(
                    key,
                    groups,
                    likelihoods,
                    slice(starts[place], ends[place]),
                    tallies,
                    place,
                    context.design_effect(key),
                )
        unboxed = priors.count_priors(
            tallies, {key: stratum.edges for key, stratum in fitted.items()}, context.stated_miss
        )

        log_regimes, passes = np.log(_PRIOR).ravel(), []
        for _, members in groupby(
            sorted(fitted, reverse=True), lambda key: -key if key in unboxed else strata.chain_of(key)
        ):
            above, forward = None, np.empty(0)
            steps: list[tuple[int, Array, Array | None]] = []
            for key in members:
                stratum = fitted[key]
                if above is None:
                    kernel = None
                    forward = (unboxed[key] if key in unboxed else priors.top_bin(key, stratum.edges)).astype(
                        np.float32
                    )
                else:
                    kernel = priors.next_bin(above, key, fitted[above].nodes, stratum.edges).astype(
                        np.float32
                    )
                    forward = forward @ kernel
                forward = forward * stratum.fit + np.float32(1e-35)
                totals = forward.sum(axis=1)
                forward /= totals[:, None]
                log_regimes = log_regimes + np.log(totals) + stratum.peak
                steps.append((key, forward, kernel))
                above = key
            passes.append(steps)

        weights = np.exp(log_regimes - log_regimes.max()).cumsum()
        regimes = np.searchsorted(weights / weights[-1], _uniforms(0))
        odds = np.full((len(keys), SAMPLES), priors.INCIDENTAL_INTENSITY, np.float32)
        for steps in passes:
            link = None
            for key, forward, kernel in reversed(steps):
                chosen = _draw(
                    forward.T[:, regimes] if link is None else forward.T[:, regimes] * link,
                    _uniforms(key + 1),
                )
                odds[np.searchsorted(keys, key)] = np.exp(fitted[key].nodes)[chosen]
                link = None if kernel is None else kernel[:, chosen]
        return Samples(np.unravel_index(regimes, _PRIOR.shape), odds[places])

    def _fit(
        self,
        key: int,
        groups: Summary,
        likelihoods: Likelihoods,
        part: slice,
        tallies: priors.Tallies,
        place: int,
        design_effect: float,
    ) -> _Stratum:
        signature = (
            groups.numbers[part].tobytes() + groups.amounts[part].tobytes() + str(design_effect).encode()
        )
        if key in self._kept and self._kept[key][0] == signature:
            return self._kept[key][1]
        total, looked, marked = tallies.totals[place], tallies.looked[place], tallies.marked[place]
        on_ground, power = (
            strata.family_of(key) == strata.GROUND,
            min(1 / design_effect, _MOST_FINDS / max(marked, 1)),
        )
        blank = max(looked or total, 1.0) if on_ground else max(looked - marked, 0) + 0.5
        edges = _grid(np.log((marked + 0.5) / blank), np.sqrt((1 / (marked + 0.5) + 1 / blank) / power))
        nodes = (edges[1:] + edges[:-1]) / 2
        odds, amounts = np.exp(nodes).astype(np.float32), groups.amounts[part]
        target, other, look_alike = (values[part] for values in likelihoods)
        if on_ground:
            cells, either = groups.is_cell[part], target[..., None] + look_alike[:, :, None]
            cleared = np.tensordot(
                amounts[cells], 1 + perception.GROUND_LOOK_ALIKES.sum(axis=1) - either[cells], 1
            )
            finds = np.log(other[~cells, :, None, :, None] + odds * either[~cells, ..., None])
            log_fit = np.tensordot(amounts[~cells].astype(np.float32), finds, 1) - cleared[..., None] * odds
        else:
            told = (groups.lookers[part] > 0) | (groups.status[part] > 0)
            each = np.log(other[told, :, None, :, None] + odds * target[told, :, :, None, None])
            log_fit = np.tensordot(amounts[told].astype(np.float32), each, 1) - amounts[
                told
            ].sum() * np.log1p(odds)
        log_fit = power * log_fit.reshape(_PRIOR.size, -1)
        peak = log_fit.max(axis=1)
        stratum = _Stratum(
            edges, nodes, np.exp(np.maximum(log_fit - peak[:, None], -50)).astype(np.float32), peak
        )
        self._kept[key] = signature, stratum
        return stratum


def _grid(centre: float, spread: float) -> Floats:
    """Edges that are fine about a rough estimate, and coarse far from it."""
    low, high = np.arcsinh((np.array([_LOWEST, _HIGHEST]) - centre) / spread)
    result: Floats = centre + spread * np.sinh(low + (high - low) * _NODES)
    return result


def _draw(weights: Array, uniforms: Floats) -> Ints:
    """One node for each draw, from weights as [node, draw]."""
    totals = np.tri(len(weights), dtype=np.float32) @ weights
    result: Ints = (totals[:-1] < uniforms * totals[-1]).sum(axis=0)
    return result


@lru_cache(maxsize=1024)
def _uniforms(seed: int) -> Array:
    """One number from each of `SAMPLES` equal parts of the unit interval, in a fixed random order."""
    return ((np.random.default_rng(seed).permutation(SAMPLES) + 0.5) / SAMPLES).astype(np.float32)
