"""The compiled loop against `Search`, and the measured gain against independent figures."""

import numpy as np
import pytest

from narrows import Player, Scene, Search, models
from narrows.experiments import hgr, library
from narrows.experiments.line import Errors, squared_errors

# From a separate program, with about 3% of noise: round, the MSE without and with the human, and the gain.
TABLE = {
    (0.4, 1.5): [(10, 6.55e-2, 1.86e-2, 3.51), (50, 2.94e-2, 1.68e-3, 17.5), (100, 1.41e-2, 3.54e-4, 39.9)],
    (0.3, 2.0): [(10, 3.33e-2, 2.24e-2, 1.49), (50, 4.09e-3, 1.45e-3, 2.82), (100, 6.74e-4, 1.61e-4, 4.18)],
}


def measure(**settings):
    return hgr(workers=0, **settings)["rounds"]


def through_search(team, target, luck):
    """Each round's distance from the median to the target."""
    players = [Player(str(number), model) for number, model in enumerate(team)]
    search, distances = Search(Scene([(0, 1)]), players, policy="bisection", confidence=None, absent=0), []
    for chances in luck.T:
        for player, chance in zip(players, chances, strict=True):
            question = search.ask(player)
            error = player.response.graded(np.ones(1), np.array([abs(target - question.boxes[0][0][1])]))[
                0, 0, 0
            ]
            search.tell(question, question.contains(target) != (chance < error))
        distances.append(abs(search.belief.median()[0] - target))
    return distances


@pytest.mark.parametrize(
    ("team", "rounds", "slack"),
    [
        ([models.Symmetric(0.3)], 60, 1e-9),
        ([models.Symmetric(0.48)], 400, 1e-9),
        ([models.Symmetric(0.4), models.Human(1.5, 0.45, 0.4)], 6, 2e-3),
        ([models.Symmetric(0.3), models.Human(2.7, 0.49, 0.1)], 6, 2e-3),
    ],
)
def test_the_loop_plays_as_search_does(team, rounds, slack):
    random, errors = np.random.default_rng(3), Errors.of(*team)
    luck, targets = random.random((4, len(team), rounds)), random.random(4)
    found = np.sqrt(squared_errors(luck, targets, errors, errors, 256))
    for distances, target, chances in zip(found, targets, luck, strict=True):
        assert distances == pytest.approx(through_search(team, target, chances), abs=slack)


@pytest.mark.parametrize(("error", "kappa"), TABLE)
def test_the_measured_gains(error, kappa):
    rows = measure(machine_error=error, kappa=kappa, trials=4000)
    for number, machine, with_human, gain in TABLE[error, kappa]:
        row = rows[number - 1]
        assert row["round"] == number
        assert (
            row["measured_gain_low"] <= gain * 1.005 and gain * 0.995 <= row["measured_gain_high"]
        )  # Rounded.
        assert (row["mse_machine"], row["mse_with_human"]) == pytest.approx((machine, with_human), rel=0.06)
    assert rows[49]["mse_extra_answers"] == pytest.approx(rows[99]["mse_machine"])
    assert all(row["lower_bound_machine"] < row["mse_machine"] < row["upper_bound_machine"] for row in rows)
    assert all(row["mse_with_human"] < row["upper_bound_with_human"] for row in rows)
    assert 2 < np.argmax([row["mse_difference"] for row in rows]) < 30


def test_the_weighted_estimator_agrees_with_the_plain_one_from_a_tenth_of_its_trials():
    settings = {"machine_error": 0.3, "kappa": 1.3, "rounds": 20}
    plain, weighted = measure(**settings, trials=60_000, estimator="plain"), measure(**settings, trials=6000)
    for slow, fast in zip(plain, weighted, strict=True):
        slow_width, fast_width = (
            row["measured_gain_high"] - row["measured_gain_low"] for row in (slow, fast)
        )
        assert fast_width < slow_width
        assert fast["measured_gain"] == pytest.approx(slow["measured_gain"], abs=slow_width)


@pytest.mark.parametrize(("estimator", "error", "trials"), [("weighted", 0.15, 200), ("plain", 0.35, 600)])
def test_the_intervals_cover_the_truth_95_times_in_100(estimator, error, trials):
    settings = {"machine_error": error, "kappa": 2, "rounds": 12, "pieces": 32}
    truth, covered = measure(**settings, trials=100_000, seed=10**6)[-1], []
    names = ("measured_gain", "gain_over_extra_answers", "mse_machine", "mse_with_human", "mse_difference")
    for seed in range(300):
        given = settings | {"trials": trials, "seed": seed, "estimator": estimator}
        experiment = library.prepare("hgr", None, given).experiment
        row = experiment.tables({"sums": experiment.run(0)[None]})["rounds"][-1]
        covered.append([row[f"{name}_low"] <= truth[name] <= row[f"{name}_high"] for name in names])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * len(names), abs=0.035)


@pytest.mark.parametrize("kappa", [1.2, 1.5])
def test_the_default_pieces_are_fine_enough(kappa):
    default, fine = (
        measure(kappa=kappa, rounds=50, trials=400, **more)[-1] for more in ({}, {"pieces": 512})
    )
    assert default["measured_gain"] == pytest.approx(fine["measured_gain"], rel=0.01)


def test_players_who_depart_from_the_model_get_the_plain_estimator():
    results = hgr(machine_error=0.1, true_machine_error=[0.1, 0.3], rounds=10, trials=3000, workers=0)
    as_assumed, worse = (row["mse_machine"] for row in results["rounds"] if row["round"] == 10)
    assert results.settings["estimator"] == "plain"
    assert worse > 8 * as_assumed


def test_a_case_is_the_same_alone_as_in_a_sweep():
    assert measure(kappa=[1.2, 2], rounds=5, trials=100)[5:] == measure(kappa=2, rounds=5, trials=100)


@pytest.mark.parametrize("error", [0, 0.01, 0.499])
def test_extreme_settings_give_numbers_or_none(error):
    results = hgr(machine_error=error, kappa=[1.001, 50], delta0=0.5, mu=0.5, rounds=700, trials=4, workers=0)
    assert results.to_json()
    assert all(0 <= row["mse_with_human"] < 1 for row in results["rounds"])
