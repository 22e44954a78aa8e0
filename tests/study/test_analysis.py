import json

import numpy as np
import pytest

from narrows import Catalog, InvalidInput
from narrows.engine.policies import RandomSubset
from narrows.study import statistics
from narrows.study.analysis import analyse, subset_gains_bits
from narrows.study.exchange import read_results
from narrows.study.games import Observation, OneShotGame, Ranking, Results
from narrows.study.observer import Observer


def test_the_published_data(data):
    catalog, results = Catalog.read(data / "intel218"), read_results(data / "cohen_lake_2016")
    found = analyse(catalog, results)
    for model, r, rho, accuracy, tolerance in [
        ("information", 0.744, 0.695, 0.284, 0.0006),
        ("context_insensitive", 0.367, 0.366, 0.238, 0.0006),
        ("expected_utility", 0.758, 0.712, 0.249, 0.0006),
        ("random_subset_20", 0.712, 0.650, 0.258, 0.012),
        ("random_subset_5", 0.437, 0.412, 0.215, 0.02),
    ]:
        ours = found.overall[model].r, found.overall[model].rho, found.accuracy[model]
        assert ours == pytest.approx((r, rho, accuracy), abs=tolerance), model
    each = found.individual["information"]
    assert (each.r, each.rho, found.choices) == pytest.approx((0.384, 0.383, 571), abs=0.0006)
    truncated = analyse(catalog, Results([], results.one_shot), truncate=True).overall["information"]
    assert (truncated.r, truncated.rho) == pytest.approx((0.777, 0.718), abs=0.0006)


def test_many_subsets_at_once_score_as_the_policy_does():
    catalog = Catalog.builtin()
    observer, options = Observer(catalog, [Observation(catalog.questions[0], 1.0)]), catalog.questions[1:7]
    scores = observer.scores(RandomSubset(10), options)
    subset = np.random.default_rng(observer.seed).choice(len(catalog.objects), 10, replace=False)
    assert subset_gains_bits(observer, options, subset[None])[0] == pytest.approx(
        [scores[o] for o in options], abs=1e-5
    )


def test_statistics():
    assert statistics.ranks([3, 1, 3, 0]).tolist() == [2.5, 1, 2.5, 0]
    x, y = np.random.default_rng(0).random((2, 6))
    assert statistics.pearson(x, y) == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert statistics.spearman(x, -np.exp(x)) == pytest.approx(-1)
    assert statistics.mean(statistics.pearson([1, 1, 1], [1, 2, 3])) is None
    assert statistics.top_share([[2, 2, 1], [0, 1, 1], [3, 0, 0]], 0).tolist() == [0.5, 0, 1]


def test_familiarity_is_fitted_to_each_participant():
    catalog = Catalog.builtin()
    rankings = [Ranking("ana", (0, 1, 2), (2, 1, 0)), Ranking("ben", (2, 1, 0), (0, 1, 2))]
    found = analyse(catalog, Results([], [OneShotGame("tank", [], catalog.questions[:3], rankings)]))
    assert found.individual["familiarity"].r == pytest.approx(1)
    assert found.overall["information"].r is None  # The two cancel out.


@pytest.mark.parametrize(
    ("games", "message"),
    [
        ([{"object": "a"}], "game 1: it lacks the field 'options'"),
        ([{"options": ["A", "B"], "rankings_best_first": [[1, 2]]}], "each number from 0 to 1 once"),
        (3, "give a list of games"),
    ],
)
def test_damaged_results_are_named(tmp_path, games, message):
    (tmp_path / "oneshot_games.json").write_text(json.dumps(games))
    with pytest.raises(InvalidInput, match=message):
        read_results(tmp_path)
