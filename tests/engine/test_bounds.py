"""The paper's bounds: against published values, against their definitions, and against simulation."""

import math

import numpy as np
import pytest

from narrows import Player, Scene, Search, models
from narrows.engine import bounds
from narrows.engine.policies import BurnashevZigangirov
from narrows.engine.simulation import World, cast, play, rounds


@pytest.mark.parametrize(
    ("error", "kappa", "ratios"),
    [(0.4, 1.5, [1.01560, 1.06902, 1.11786]), (0.3, 2.0, [1.00726, 1.01193, 1.00593])],
)
def test_eq_14_to_five_places(error, kappa, ratios):
    assert bounds.bound_ratio([10, 50, 100], error, kappa, 0.45).round(5).tolist() == ratios


def test_eq_14_is_theorem_4_over_eq_12_and_never_passes_three():
    count = np.arange(1, 3000, 7)
    width = 2 ** (-1 / 3) * np.exp(-count * bounds.decay_rate([0.45]) / 3)
    ratio = bounds.mse_upper_bound(count, [0.45]) / bounds.human_mse_upper_bound(
        count, 0.45, 1.1, 0.49, width
    )
    assert bounds.bound_ratio(count, 0.45, 1.1, 0.49) == pytest.approx(ratio)
    assert 2.9 < ratio.max() <= 3


@pytest.mark.parametrize(("error", "kappa"), [(0.4, 1.5), (0.49, 1.05), (0.1, 3), (0.3, 2)])
def test_the_best_width_is_that_of_a_fine_search(error, kappa):
    count = np.array([1, 10, 100, 400])
    widths = np.exp(np.linspace(-40, 0, 200_000))
    least = bounds.human_mse_upper_bound(count[:, None], error, kappa, 0.45, widths).min(axis=1)
    best, ratio = bounds.best_human_bound(count, error, kappa, 0.45)
    assert best == pytest.approx(least, rel=1e-6)
    assert (ratio >= bounds.bound_ratio(count, error, kappa, 0.45) - 1e-9).all()


def test_rates():
    assert bounds.capacity_bits([0, 0.11]) == pytest.approx(1.5, abs=1e-3)
    assert bounds.decay_rate([0.2, 0.1]) == pytest.approx(0.1 + 0.2)
    assert bounds.miss_upper_bound(50, [0.2], 0.01) == pytest.approx(0.667, abs=1e-3)


@pytest.mark.parametrize("sides", [(1,), (1000, 1000), (3, 50, 7)])
def test_theorem_3_holds_from_before_the_first_question(sides):
    scene, errors = Scene([(0, side) for side in sides]), [0.3, 0.4]
    team = [Player(str(error), models.Symmetric(error)) for error in errors]
    squares = np.zeros((150, 7))
    for trial, row in enumerate(squares):
        world = World.draw(scene, trial)
        search = Search(scene, team, policy="bisection", confidence=None, absent=0, max_questions=12)
        row[0] = math.dist(search.belief.median(), world.target) ** 2
        for number in rounds(search, cast(world, team)):
            row[number] = math.dist(search.belief.median(), world.target) ** 2
    least = bounds.mse_lower_bound(np.arange(7), errors, len(sides), math.log(math.prod(sides)))
    assert (least < squares.mean(axis=0)).all()
    if len(set(sides)) == 1:  # A cube's prior is as near to Gaussian as 12 is to 2 pi e.
        assert least[0] == pytest.approx(len(sides) * sides[0] ** 2 / 12 * 12 / (2 * math.pi * math.e))


@pytest.mark.slow
def test_theorem_4_holds_for_burnashev_zigangirov():
    scene, team, policy = Scene([(0, 1)], 0.01), [Player("a", models.Symmetric(0.2))], BurnashevZigangirov()
    errors = []
    for trial in range(250):
        world = World.draw(scene, trial)
        search = Search(scene, team, policy=policy, confidence=None, absent=0, max_questions=50, seed=trial)
        errors.append(abs(policy.estimate(scene, team, play(search, world).answers)[0] - world.target[0]))
    misses = np.mean(np.array(errors) > 0.01)
    assert misses < 0.04  # A separate program found 1.5%.
    assert misses < bounds.miss_upper_bound(50, [0.2], 0.01)
    assert bounds.mse_lower_bound(50, [0.2]) < np.mean(np.square(errors)) < bounds.mse_upper_bound(50, [0.2])
