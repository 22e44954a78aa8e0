"""Joint designs, and a catalog's best sets of questions."""

from itertools import combinations

import numpy as np
import pytest

from narrows import Catalog, Player, Search, models
from narrows.engine import designs
from narrows.experiments import joint


def test_the_best_pair_of_intel218(data):
    best, *_, greedy, singles = joint(catalog=data / "intel218" / "intel218.csv", workers=0)["sets"]
    questions = {best["question_1"], best["question_2"]}
    assert questions == {"IS IT MANUFACTURED?", "IS IT BIGGER THAN A MICROWAVE OVEN?"}
    assert [round(row["gain_bits"], 4) for row in (best, greedy, singles)] == [0.8997, 0.8997, 0.7993]


@pytest.mark.parametrize(("size", "columns"), [(2, 60), (3, 28)])
def test_the_search_is_exhaustive(size, columns):
    random, person = np.random.default_rng(size), models.CohenLake()
    values = random.choice([-1, -0.5, 0, 0.5, 1, np.nan], (12, columns), p=[0.4, 0.1, 0.1, 0.1, 0.25, 0.05])
    names = [str(number) for number in range(columns)]
    catalog = Catalog.from_values(names[:12], names, values, prior=random.random(12))
    search = Search(catalog, [Player(name, person) for name in names[:size]], absent=0)
    gains = {
        texts: designs.columns_gain_bits(search, list(map(search.question, names, texts)))
        for texts in combinations(names, size)
    }
    *found, greedy, _ = joint(catalog=catalog, size=size, top=40, workers=0)["sets"]
    assert [tuple(row.values())[2 : 2 + size] for row in found] == sorted(gains, key=gains.get)[:-41:-1]
    assert 0.8 < greedy["share_of_best"] <= 1 + 1e-9


def test_joint_and_sequential_both_gain_the_capacity():
    results = joint(errors=[0.1, 0.3, 0.2], bounds=[[0, 1000], [0, 1000]], trials=200, rounds=3, workers=0)
    assert [row["design"] for row in results["designs"]] == ["optimal"]
    assert [row["scheme"] for row in results["simulation"]] == ["sequential", "joint"]
    for row in results["simulation"]:
        width = row["gain_bits_high"] - row["gain_bits_low"]
        assert 0 < width < 0.15
        assert row["gain_bits"] == pytest.approx(row["capacity_bits"], abs=0.75 * width)
        assert 1e3 < row["lower_bound"] < row["mse"]


def test_a_design_of_ones_own_with_other_models():
    design = {"name": "third", "regions": [[[0, 1 / 3], [0, 1]]]}
    rows = joint(models=[models.Detector(0.5, 0)], design=design)["designs"]
    third = next(row for row in rows if row["design"] == "third")
    assert third["gain_bits"] == pytest.approx(0.650022 - 1 / 3, abs=1e-6)  # h(1/6) - h(1/2) / 3
    assert third["capacity_bits"] is None
