"""Each kind of interval holds the truth about 95 times in 100."""

import math

import numpy as np
import pytest

from narrows.experiments import intervals


def histogram(values):
    return np.bincount(intervals.histogram_bins(values), minlength=intervals.HISTOGRAM_BINS)


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (lambda x: intervals.mean(len(x), x.sum(), x @ x), 1),
        (lambda x: intervals.mean(len(x), (x - 1).sum(), (x - 1) @ (x - 1), signed=True), 0),
        (lambda x: intervals.share(len(x), (x < 3).sum()), 1 - math.exp(-3)),
        (lambda x: intervals.quantile(histogram(x), 0.5), math.log(2)),
        (lambda x: intervals.quantile(histogram(x), 0.9), math.log(10)),
        (lambda x: intervals.ratio(len(x), (y := np.stack([x, x**0.5])).sum(1), y @ y.T), 2 / math.pi**0.5),
    ],
)
def test_coverage(estimate, truth):
    found = map(estimate, np.random.default_rng(0).exponential(size=(1500, 300)))
    assert 0.93 <= np.mean([low <= truth <= high for _, low, high in found]) <= 0.975


def test_quantiles_are_within_a_bin_of_the_exact_ones():
    values = np.random.default_rng(1).lognormal(0, 6, 1001)
    for level in (0.5, 0.9, 0.99):
        exact = np.quantile(values, level, method="inverted_cdf")
        assert intervals.quantile(histogram(values), level).value == pytest.approx(exact, rel=0.006)


def test_a_few_trials_get_students_exact_interval():
    # For the trials 1 and 3, the mean is 2, its standard error is 1, and t(1) is 12.706.
    assert intervals.mean(2, 4.0, 10.0, signed=True) == pytest.approx((2, -10.706, 14.706), abs=1e-3)


def test_too_few_trials_give_no_interval():
    assert intervals.mean(1, 3.0, 9.0) == (3, None, None)
    assert intervals.share(0, 0) == intervals.quantile(histogram(np.empty(0)), 0.5) == (None, None, None)
    assert intervals.quantile(histogram(np.arange(20.0)), 0.99).high is None
