"""What follows from the rates: which candidates are listed, and how many targets are left."""

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.estimate import CREDIBLE, Count
from narrows.engine.objects import perception
from narrows.engine.objects.sites import OPEN
from narrows.engine.objects.survey import strata
from narrows.engine.objects.survey.groups import Summary
from narrows.engine.objects.survey.rates import (
    FALSE_LEVELS,
    SAMPLES,
    TARGET_LEVELS,
    Context,
    Likelihoods,
    Rates,
    Samples,
)

_LIST_MARKED, _LIST_UNSEEN = 0.5, 0.96
"""The probability at which a candidate is listed, if somebody marked it and if nobody did."""
_LIST_DOUBTFUL, _PRECISION = 0.1, 0.96
"""Less likely marks are listed down to this probability, as long as this share of the list is still real."""
_SETTLED = 0.9
"""A marked candidate that is this likely needs no second look."""
_OPINIONS = 5
"""A survey does not count on more people than this to look at one place."""


class SurveyPosterior:
    """The posterior of each group, at each of the draws of the strata's rates.

    Attributes:
        chances: [group, draw]. The probability that a candidate is a target, or for a group of cells the
            expected number of unseen targets in a unit of area.
        means: The same, averaged over the draws.
        listed: Which groups are in the list of targets.
        found: For each draw, the expected number of real targets in the list. `missed` are those outside it.
    """

    def __init__(self, groups: Summary, rates: Rates, context: Context, recall: float, team: int) -> None:
        self.groups, self.recall, self.team = groups, recall, team
        likelihoods = Likelihoods.of(groups)
        self.samples = samples = rates.sample(groups, likelihoods, context)
        self.chances = _chances(groups, likelihoods, samples)
        self.means: Floats = self.chances.mean(axis=1).astype(np.float64)
        self.listed = _listed(groups, self.means)
        self.found = self.total(self.listed)
        self.missed = self.total(~self.listed)
        effects = context.design_effects(groups.strata)
        self._clustering = (effects - 1) * (groups.is_cell & (groups.lookers == 0))
        unlisted = (groups.amounts * (~self.listed & ~groups.is_cell)).astype(np.float32)
        excess = self.total(self._clustering) - unlisted @ np.square(self.chances)
        self._excess = excess / (self.missed + 1e-30)
        """For each draw, the variance of the number missed over its mean, less 1."""
        self.failures = self.shortfall(self.found, self.missed)

    def total(self, shares: Array) -> Floats:
        """For each draw, the expected number of targets in these shares of the groups."""
        result: Floats = ((self.groups.amounts * shares).astype(np.float32) @ self.chances).astype(np.float64)
        return result

    def shortfall(self, found: Floats, missed: Floats, recall: float | None = None) -> Floats:
        """For each draw, the probability that the list holds less than the recall.

        The number that are missed is taken as binomial or negative binomial, with the mean and variance
        that the unlisted sites give it. The number found is one of the two whole numbers about its mean.
        """
        from scipy.special import betainc

        recall, excess = recall or self.recall, np.abs(self._excess).clip(1e-6)
        real = np.floor(found) + np.array([[0], [1]])
        allowed = np.floor(real * (1 - recall) / recall + 1e-9)
        trials = np.where(self._excess < 0, missed / excess - allowed, missed / excess).clip(1e-12)
        tails = betainc(
            allowed + 1, trials, np.where(self._excess < 0, excess.clip(0, 0.999), excess / (1 + excess))
        )
        result: Floats = tails[0] + (found - real[0]) * (tails[1] - tails[0])
        return result

    @property
    def probability(self) -> float:
        """That the list holds at least the recall of all the targets."""
        return 1 - float(self.failures.mean())

    @property
    def absent(self) -> float:
        return 0.0 if self.listed.any() else self.probability

    # Counts.

    def draw_counts(self, amounts: Floats, step: int = 1) -> Array:
        """[part, draw]: numbers of targets, given [part, group] amounts. It uses one draw in `step`."""
        random, things = np.random.default_rng(0), ~self.groups.is_cell
        likely = things & (self.means > 0.5)
        weights = amounts.astype(np.float32)
        chances = self.chances[:, ::step]
        real, size = (weights * likely) @ chances, (amounts @ likely)[:, None]
        counts = size - np.minimum(random.poisson(np.maximum(size - real, 0)), size)
        rest = np.minimum((weights * ~likely) @ chances, 1e12) + 1e-12
        excess = ((weights * self._clustering) @ chances / rest).clip(1e-6)
        return np.asarray(counts + random.poisson(random.gamma(rest / excess, excess)))

    @cached_property
    def counts(self) -> Array:
        return self.draw_counts(self.groups.amounts[None])

    @cached_property
    def count(self) -> Count:
        return summarise(self.counts)[0]

    def within(self, share: float) -> float:
        """The probability that the expected count is within a share of the true one."""
        return float((np.abs(self.counts - round(self.count.expected)) <= share * self.counts).mean())

    # What further looks can do.

    @cached_property
    def if_short(self) -> Floats:
        """Weights on the draws, supposing that the list falls short."""
        weights: Floats = self.failures + 1e-12
        result: Floats = weights / weights.sum()
        return result

    @cached_property
    def _levels(self) -> tuple[Array, Floats, Floats]:
        """The team's care, and as [group, level] the salience of a target and of anything else."""
        sizes = len(perception.CARE_PRIOR), len(perception.HARD_PRIOR), len(perception.FOOLING_PRIOR)
        care, hard, fooling = (
            np.bincount(drawn, self.if_short, size)
            for drawn, size in zip(self.samples.regimes, sizes, strict=True)
        )
        likelihoods, families = care @ self.groups.likelihoods, self.groups.families
        targets = likelihoods * (hard @ TARGET_LEVELS[families])
        on_ground = self.samples.odds.mean(axis=1)[:, None] * (fooling @ perception.GROUND_LOOK_ALIKES)
        others = likelihoods * np.where(
            families[:, None] >= strata.GROUND, on_ground, fooling @ FALSE_LEVELS[families]
        )
        return (
            care,
            targets / targets.sum(axis=1, keepdims=True),
            others / (1 + others.sum(axis=1, keepdims=True)),
        )

    @property
    def care(self) -> Floats:
        return self._levels[0]

    @cached_property
    def telling(self) -> Floats:
        """[group, level]: the salience of a target, less that of whatever else could explain the marks.

        Weighted by a person's chances of perceiving each level, it sums to how much their look can tell.
        """
        _, targets, others = self._levels
        result: Floats = targets - others * self.groups.marked[:, None]
        return result

    def worth(self, counting: bool) -> Floats:
        """What a perfect look is worth at a candidate of each group, or at a unit of its area.

        For recall, it is the expected number of finds supposing that the list falls short. While it surely
        does, that is the likeliest site. Later it is the site that best tests the remaining doubt. For a
        count, it is the expected fall in the count's variance.
        """
        groups, means = self.groups, self.means
        if counting:
            totals = (self.found + self.missed).clip(self.count.low, self.count.high)
            spread = np.where(groups.is_cell, means, means * (1 - means)) + 1e-12
            covariance = self.chances @ (totals - totals.mean()).astype(np.float32) / SAMPLES
            values = (np.maximum(covariance, 0) + spread) ** 2 / spread
        else:
            values = self.chances @ self.if_short.astype(np.float32) * ~self.listed
            values = np.where(groups.marked, 2 * means * (1 - means), values)
        return np.where((groups.status != OPEN) | (groups.marked & (means >= _SETTLED)), 0.0, values)

    @cached_property
    def reach(self) -> Floats:
        """For each group, the share of its unlisted targets that this team could still list."""
        groups, (_, targets, _) = self.groups, self._levels
        newcomers = np.maximum(min(self.team, _OPINIONS) - groups.lookers, 0)
        perceives = np.nan_to_num(perception.perceives(groups.log_ratios))
        hidden = (1 - perceives).prod(axis=1) * (1 - perception.SALIENCE) ** newcomers[:, None]
        again = (self.telling[:, None] * perceives).sum(axis=2).max(axis=1).clip(0, 1)
        reach = np.where(
            groups.marked, np.where(newcomers > 0, 1, again), (targets * (1 - hidden)).sum(axis=1)
        )
        result: Floats = reach * ~self.listed
        return result


def _chances(groups: Summary, likelihoods: Likelihoods, samples: Samples) -> Array:
    """Bayes' rule for each group at each draw. A cell holds any number, so it is not normalised."""
    care, hard, fooling = samples.regimes

    def drawn(table: Array, second: Ints) -> Array:
        _, rows, columns = table.shape
        return np.asarray(table.reshape(-1, rows * columns).take(care * columns + second, axis=1))

    chances, cells = drawn(likelihoods.target, hard), groups.is_cell
    chances *= samples.odds
    totals = drawn(likelihoods.other, fooling)
    finds = np.flatnonzero(~cells & (groups.families >= strata.GROUND))
    totals[finds] += samples.odds[finds] * drawn(likelihoods.look_alike[finds], fooling)
    totals += chances
    totals[cells] = 1
    return np.asarray(np.divide(chances, totals, out=totals))


def _listed(groups: Summary, means: Floats) -> Flags:
    listed: Flags = ~groups.is_cell & (means >= np.where(groups.marked, _LIST_MARKED, _LIST_UNSEEN))
    surplus = groups.amounts * (means - _PRECISION)
    others = np.flatnonzero(groups.marked & ~listed & (means >= _LIST_DOUBTFUL))
    others = others[np.argsort(-means[others], kind="stable")]
    listed[others[surplus @ listed + surplus[others].cumsum() >= 0]] = True
    return listed


def summarise(counts: Array) -> list[Count]:
    """The mean leaves out how far the draws reach past the interval, since early on they reach very far."""
    low, high = np.quantile(counts, [(1 - CREDIBLE) / 2, (1 + CREDIBLE) / 2], axis=1, method="inverted_cdf")
    means = counts.clip(low[:, None], high[:, None]).mean(axis=1)
    return list(map(Count, means.tolist(), low.tolist(), high.tolist()))
