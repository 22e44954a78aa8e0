"""The posterior over how many targets each stratum holds, and over how people err.

A stratum of candidates has a rate q, the share that are targets. A stratum of ground has an intensity, the
expected number of targets in a unit of area. Both are handled as x, the log odds or the logarithm, on a grid.
A *regime* is one setting of the team's care, the share of hard targets, and how often false boxes fool.

Given the regime, the bins of one detector's scores form a Markov chain, and every other stratum is
independent. So the regimes' posterior is exact on the grids, and samples come from one forward and one
backward pass. The random numbers are fixed, so the samples depend on nothing but the observations.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints
from narrows.engine.objects import perception
from narrows.engine.objects.sites import ACCEPTED, OPEN, REJECTED
from narrows.engine.objects.survey import priors, strata
from narrows.engine.objects.survey.groups import Summary

SAMPLES = 1024

_PRIOR = perception.CARE_PRIOR[:, None, None] * np.outer(perception.HARD_PRIOR, perception.FOOLING_PRIOR)
_NODES = np.linspace(0, 1, 41)
_LOWEST, _HIGHEST = -22.0, 8.0
_MOST_FINDS = 1500.0
"""A stratum's looks count for at most this many finds. Past that, sites differ in more than chance."""

TARGET_LEVELS = np.array(
    [perception.target_levels(perception.HARD_AMONG_BOXES)] * 3
    + [perception.target_levels(perception.HARD_SHARES, perception.FAINT_ON_GROUND)] * 2
)
"""[family, hard share, level]: the salience of targets."""
FALSE_LEVELS = (
    perception.FALSE_BOX_LEVELS
    * np.array(np.broadcast_arrays(1, 1, perception.OTHER_CLASS_FOOLING, 0, 0))[..., None]
)
"""[family, fooling rate, level]: the salience of boxes that are on no target."""


_SECOND_LOOKS = 0.5
"""Without a detector, only second looks show what people miss. They count for this much in choosing the
regime, since real people differ from one another, and hard targets crowd into a few images."""
_MISSED_TOGETHER = 0.5
"""The correlation between a detector's misses of two targets in one tile."""


class Context(NamedTuple):
    """What inference needs to know of a survey besides its groups. See `SurveyReview` and `Surroundings`."""

    stated_miss: float
    dispersion: float

    def design_effects(self, keys: Ints) -> Floats:
        """For each stratum, how many times less a sweep tells than if targets did not come in groups."""
        together = np.where(strata.bin_of(keys) & strata.UNSCANNED, 1, _MISSED_TOGETHER)
        return np.where(strata.family_of(keys) == strata.GROUND, 1 + (self.dispersion - 1) * together, 1.0)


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


class _Step(NamedTuple):
    """One stratum in the forward pass.

    Attributes:
        prior: [node of the bin above, node]. The first of a chain has a single row.
        filtered: [regime, node]. The posterior given its own looks and those at the bins above.
        log_evidence: For each regime, the log likelihood of its looks given those at the bins above.
    """

    stratum: int
    prior: Array
    filtered: Array
    log_evidence: Floats


class Rates:
    """Keeps each stratum's likelihood for as long as its groups stay the same."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[object, _Stratum]] = {}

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
        parts, effects = map(slice, starts, ends), context.design_effects(keys).tolist()
        for key, total, looked, part, effect in zip(*tallies[:3], parts, effects, strict=True):
            if strata.family_of(key) == strata.INCIDENTAL:
                continue
            signature = groups.numbers[part].tobytes(), groups.amounts[part].tobytes(), effect
            if key not in self._kept or self._kept[key][0] != signature:
                own = Summary._make(column[part] for column in groups)
                fits = Likelihoods._make(column[part] for column in likelihoods)
                self._kept[key] = signature, _fit(own, fits, looked, total, effect)
            fitted[key] = self._kept[key][1]
        unboxed = priors.count_priors(
            tallies, {key: stratum.edges for key, stratum in fitted.items()}, context.stated_miss
        )

        # The forward pass, down each chain from its highest scores. Any other stratum is a chain of one.
        ordered = sorted(fitted, reverse=True)
        links = groupby(ordered, lambda key: -key if key in unboxed else strata.chain_of(key))
        chains = [_filter(list(members), fitted, unboxed) for _, members in links]
        log_regimes = np.log(_PRIOR).ravel() + sum(step.log_evidence for chain in chains for step in chain)
        weights = np.exp(log_regimes - log_regimes.max()).cumsum()
        regimes = np.searchsorted(weights / weights[-1], _uniforms(0))

        # The backward pass draws each stratum's rate, given the regime and the draw for the bin below.
        odds = np.full((len(keys), SAMPLES), priors.INCIDENTAL_INTENSITY, np.float32)
        for chain in chains:
            given_below: Array | float = 1.0
            for step in reversed(chain):
                chosen = _draw(step.filtered.take(regimes, axis=0) * given_below, _uniforms(step.stratum + 1))
                given_below = step.prior.T.take(chosen, axis=0)
                odds[keys.searchsorted(step.stratum)] = np.exp(fitted[step.stratum].nodes).take(chosen)
        return Samples(np.unravel_index(regimes, _PRIOR.shape), odds.take(places, axis=0))


def _fit(groups: Summary, likelihoods: Likelihoods, looked: float, total: float, effect: float) -> _Stratum:
    """The likelihood of one stratum's groups, on a grid about the rate that their marks suggest."""
    on_ground, marked = groups.families[0] == strata.GROUND, float(groups.amounts @ groups.marked)
    power = min(1 / effect, _MOST_FINDS / max(marked, 1))
    blank = max(looked or total, 1.0) if on_ground else max(looked - marked, 0) + 0.5
    edges = _grid(np.log((marked + 0.5) / blank), np.sqrt((1 / (marked + 0.5) + 1 / blank) / power))
    nodes = (edges[1:] + edges[:-1]) / 2
    log_fit = (_of_ground if on_ground else _of_candidates)(
        groups, likelihoods, np.exp(nodes).astype(np.float32)
    )
    log_fit = power * log_fit.reshape(_PRIOR.size, -1)
    peak = log_fit.max(axis=1)
    return _Stratum(edges, nodes, np.exp(np.maximum(log_fit - peak[:, None], -50)).astype(np.float32), peak)


def _of_candidates(groups: Summary, likelihoods: Likelihoods, odds: Array) -> Array:
    """[care, hard share, fooling rate, node]: the sum over the candidates of log((1 - q) O + q T)."""
    told = (groups.lookers > 0) | (groups.status != OPEN)
    amounts, target, other = groups.amounts[told], likelihoods.target[told], likelihoods.other[told]
    each = np.log(other[:, :, None, :, None] + odds * target[..., None, None])
    return np.asarray(
        np.tensordot(amounts.astype(np.float32), each, 1) - float(amounts.sum()) * np.log1p(odds)
    )


def _of_ground(groups: Summary, likelihoods: Likelihoods, intensities: Array) -> Array:
    """The same for a Poisson process of targets and their look-alikes.

    Each find adds log(1 + intensity (T + G)). Each unit of area takes away the intensity times the chance
    that a target or a look-alike there would have been marked.
    """
    cells, amounts = groups.is_cell, groups.amounts
    either = likelihoods.target[..., None] + likelihoods.look_alike[:, :, None]
    swept = cells & (groups.lookers > 0)  # The rest add nothing but rounding error, times a vast area.
    cleared = np.tensordot(amounts[swept], 1 + perception.GROUND_LOOK_ALIKES.sum(axis=1) - either[swept], 1)
    each = np.log(likelihoods.other[~cells, :, None, :, None] + intensities * either[~cells, ..., None])
    finds = np.tensordot(amounts[~cells].astype(np.float32), each, 1)
    return np.asarray(finds - cleared[..., None] * intensities)


def _filter(chain: list[int], fitted: Mapping[int, _Stratum], unboxed: Mapping[int, Floats]) -> list[_Step]:
    steps: list[_Step] = []
    for key in chain:
        stratum = fitted[key]
        if steps:
            above = steps[-1].stratum
            prior = priors.next_bin(above, key, fitted[above].nodes, stratum.edges).astype(np.float32)
        else:
            first = unboxed[key] if key in unboxed else priors.top_bin(key, stratum.edges)
            prior = first[None].astype(np.float32)
        joint = (steps[-1].filtered @ prior if steps else prior) * stratum.fit + np.float32(1e-35)
        totals = joint.sum(axis=1)
        log_evidence = np.log(totals) + stratum.peak.astype(np.float64)
        if strata.family_of(key) == strata.GROUND and strata.bin_of(key) & strata.UNSCANNED:
            log_evidence *= _SECOND_LOOKS
        steps.append(_Step(key, prior, np.maximum(joint / totals[:, None], 1e-20), log_evidence))
    return steps


def _grid(centre: float, spread: float) -> Floats:
    """Edges that are fine about a rough estimate, and coarse far from it."""
    low, high = np.arcsinh((np.array([_LOWEST, _HIGHEST]) - centre) / spread)
    result: Floats = centre + spread * np.sinh(low + (high - low) * _NODES)
    return result


def _draw(weights: Array, uniforms: Floats) -> Ints:
    """One node for each draw, from weights as [draw, node]."""
    totals = weights.T.copy()
    for earlier, row in pairwise(totals):  # This is three times as quick as `cumsum`.
        row += earlier
    below = totals[:-1] < uniforms * totals[-1]
    result: Ints = below.sum(axis=0, dtype=np.uint8)
    return result


@lru_cache(maxsize=1024)
def _uniforms(seed: int) -> Array:
    """One number from each of `SAMPLES` equal parts of the unit interval, in a fixed random order."""
    return ((np.random.default_rng(seed).permutation(SAMPLES) + 0.5) / SAMPLES).astype(np.float32)
