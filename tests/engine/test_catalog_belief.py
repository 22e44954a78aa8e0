import os
import subprocess
import sys

import numpy as np
import pytest

from narrows import Catalog, Classification, Column, Player, Search, models
from narrows.engine.catalog.layout import layout_of
from narrows.engine.catalog.space import BLANK, graded_levels
from narrows.engine.models.matrix import TABLE_1

TABLE = np.array(TABLE_1) / np.sum(TABLE_1, axis=0)


def paper(catalog, *names, **settings):
    players = [Player(name, models.CohenLake()) for name in names or ["ana"]]
    return Search(catalog, players, **{"policy": "information", "absent": 0, "confidence": None, **settings})


def mixed_catalog(random, objects):
    """Five-point, finely graded and categorical columns, some with blanks, alone and in blocks."""
    percent = graded_levels(np.linspace(0, 1, 101))
    columns = [Column(f"graded {n}") if n % 3 else Column(f"percent {n}", levels=percent) for n in range(27)]
    columns += [Column(f"{n} shares", levels=graded_levels(random.random(n))) for n in (2, 9, 40)]
    columns += [Column("colour", ("red", "green", "blue"), random.dirichlet(np.ones(3), 6))]
    cells = np.array([random.integers(len(column.levels), size=objects) for column in columns]).T
    cells[:, ::2][random.random(cells[:, ::2].shape) < 0.2] = BLANK
    return Catalog([str(n) for n in range(objects)], columns, cells, random.random(objects))


def slow_likelihood(catalog, model, topic):
    """[hypothesis, answer]. Blank cells and "absent" answer like the average known cell."""
    column = catalog.columns[topic]
    table = (
        model.graded(column.levels[:, 1])
        if column.graded
        else model.categorical(column.levels, column.options)
    )
    average = np.mean([table[cell, 0] for cell in catalog.cells[:, topic] if cell != BLANK], axis=0)
    return np.array(
        [average if cell == BLANK else table[cell, 0] for cell in [*catalog.cells[:, topic], BLANK]]
    )


def slow_gain(posterior, likelihood):
    def entropy(p):
        return -(p[p > 0] * np.log2(p[p > 0])).sum()

    joint = posterior[:, None] * likelihood
    return entropy(posterior) - sum(part.sum() * entropy(part / part.sum()) for part in joint.T)


@pytest.mark.parametrize(("seed", "objects"), [(0, 7), (1, 60), (2, 300), (3, 9000)])
def test_posterior_and_gains_match_brute_force(seed, objects):
    random = np.random.default_rng(seed)
    catalog = mixed_catalog(random, objects)
    team = {"a": models.CohenLake(), "b": models.Symmetric(0.1), "c": models.Detector(0.7, 0.2)}
    search = Search(
        catalog, map(Player, team, team.values()), policy="information", absent=0.2, confidence=None
    )
    posterior = np.append(0.8 * catalog.prior, 0.2)
    for name in random.permutation([*team] * 3).tolist():
        ranking = search.rank(name)
        for question, gain in ranking:
            expected = slow_gain(posterior, slow_likelihood(catalog, team[name], question.topic))
            assert gain == pytest.approx(expected, abs=1e-5)
        question = ranking[random.integers(len(ranking))][0]
        said = random.integers(len(question.options))
        search.tell(question, question.options[said])
        posterior *= slow_likelihood(catalog, team[name], question.topic)[:, said]
        posterior /= posterior.sum()
        np.testing.assert_allclose(
            [*search.belief.probabilities, search.estimate.absent], posterior, rtol=1e-9
        )


@pytest.mark.parametrize(("objects", "strangers"), [(20, True), (256, False), (700, True)])
def test_answers_about_neighbours_match_brute_force(objects, strangers):
    random = np.random.default_rng(objects)
    catalog = mixed_catalog(random, objects)
    kinship = layout_of(catalog).kinship
    for topic, column in enumerate(catalog.columns):
        table, blends = random.random((len(column.levels) + 1, 4)), random.random(4)
        own = table[np.minimum(catalog.cells[:, topic], len(column.levels))]
        near = own[kinship.neighbours].mean(axis=0)
        parts = [(1 - blends) * own + blends * near, *[0.1 * own + 0.9 * near] * strangers, table[-1:]]
        found = kinship.likelihood(topic, table, blends, strangers)
        np.testing.assert_allclose(found.T, np.concatenate(parts), atol=1e-6)
    probabilities = random.dirichlet(np.full(2 * objects + 1, 10))
    expected = probabilities[:objects] + 0.1 * probabilities[objects:-1]
    for others in kinship.neighbours:
        np.add.at(expected, others, 0.9 * probabilities[objects:-1] / len(kinship.neighbours))
    np.testing.assert_allclose(kinship.disperse(probabilities), expected)


@pytest.fixture(scope="module")
def intel218(data):
    return Catalog.read(data / "intel218" / "intel218.csv")


def test_best_first_questions(intel218):
    best = {question.text: round(gain, 4) for question, gain in paper(intel218).rank("ana")[:3]}
    assert best == {"IS IT MANUFACTURED?": 0.4668, "WAS IT INVENTED?": 0.4616, "IS IT MANMADE?": 0.4540}


def test_a_second_player_completes_the_best_pair(intel218):
    search = paper(intel218, "ana", "ben")
    first = search.rank("ana")[0][1]
    search.ask("ana")
    question, second = search.rank("ben")[0]
    assert question.text == "IS IT BIGGER THAN A MICROWAVE OVEN?"
    assert first + second == pytest.approx(0.8997, abs=1e-4)


def test_games_match_the_reference_figures(intel218):
    random, right, lengths, sure = np.random.default_rng(0), [], [], []
    for row in range(1000):
        search, guesses, declared = paper(intel218), [], None
        while len(guesses) < 40 or declared is None:
            question = search.ask("ana")
            chances = TABLE[:, intel218.cells[row, question.topic]].cumsum()[:-1]
            search.tell(question, question.options[chances.searchsorted(random.random())])
            name, probability = search.belief.best()
            guesses.append(name == intel218.objects[row])
            if declared is None and (probability >= 0.95 or len(guesses) == 218):
                declared = len(guesses)
        right.append([guesses[9], guesses[19], guesses[39]])
        lengths.append(declared)
        sure.append(guesses[declared - 1])
    assert np.mean(right, axis=0) == pytest.approx([0.21, 0.64, 0.94], abs=0.04)
    assert np.mean(lengths) == pytest.approx(25.1, abs=1.5)
    assert np.mean(sure) == pytest.approx(0.97, abs=0.02)


@pytest.mark.parametrize("model", [models.Symmetric(0.1), None])
def test_ten_thousand_answers_lose_no_hypothesis(model):
    catalog = Catalog.from_values(["up", "down"], ["Is it up?"], [[1], [-1]])
    search = Search(catalog, [Player("radar", model, fresh=True)], absent=0, confidence=None)
    for number in range(10_000):
        search.tell(search.ask("radar"), number < 5000)
        if number == 4999:
            assert search.belief.probabilities.min() > 0
    assert np.isfinite(search.belief.probabilities).all()
    if model:
        assert search.belief.probabilities == pytest.approx([0.5, 0.5])


def test_contradictions_from_a_perfect_player_leave_a_belief():
    catalog = Catalog.from_values(["a", "b"], ["x", "y"], [[1, 1], [-1, -1]])
    search = Search(catalog, [Player("oracle", models.Symmetric(0))], absent=0, confidence=None)
    search.tell(search.question("oracle", "x"), "yes")
    search.tell(search.question("oracle", "y"), "no")
    assert search.belief.probabilities == pytest.approx([0.5, 0.5])


def test_any_response_matrix():
    colours = ("red", "green", "blue")
    catalog = Catalog(["r", "g", "b"], [Column("colour", colours, np.eye(3))], [[0], [1], [2]])
    model = models.Matrix([[0.5, 0.4, 0.1], [0.4, 0.5, 0.1], [0.1, 0.1, 0.8]], colours)
    search = Search(catalog, [Player("ana", model)], absent=0)
    search.tell(search.ask("ana"), "red")
    assert search.belief.probabilities == pytest.approx([0.5, 0.4, 0.1])


def test_costs_and_permissions_steer_the_choice():
    columns = [Column("slow", cost_seconds=60), Column("lab only", players=("lab",)), Column("quick")]
    catalog = Catalog(list("abcd"), columns, [[4, 4, 4], [4, 0, 0], [0, 4, 0], [0, 0, 0]])
    team = [Player("ana"), Player("lab")]
    assert [q.text for q, _ in Search(catalog, team).rank("ana")] == ["quick", "slow"]
    assert Search(catalog, team).ask("lab").text == "lab only"
    assert Search(catalog, team, policy="information").ask("ana").text == "slow"


def test_objects_that_no_question_separates_are_reported_together():
    catalog = Catalog.from_values(["frog", "toad", "bat"], ["x", "y"], [[1, -1], [1, -1], [-1, 1]])
    search = Search(catalog, [Player("ana")])
    while question := search.ask("ana"):
        search.tell(question, question.text == "x")
    assert (search.outcome, search.estimate.group) == ("exhausted", ("frog", "toad"))


def test_a_classifier_is_divided_by_its_training_prior():
    search = paper(Catalog.from_values(list("abc"), ["x"], [[1], [0], [-1]]))
    trained = {"a": 6, "b": 3, "c": 1}
    search.add_evidence(Classification({"a": 0.6, "b": 0.3, "c": 0.1}, trained, look="usual"))
    assert search.belief.probabilities == pytest.approx([1 / 3] * 3)
    search.add_evidence(Classification({"a": 0.3, "b": 0.3, "c": 0.4}, trained, mistaken=0, look="odd"))
    assert search.belief.probabilities == pytest.approx(np.array([0.5, 1, 4]) / 5.5)


def test_gains_are_the_same_on_a_processor_without_wide_vectors(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        f"{__file__}::test_posterior_and_gains_match_brute_force",
    ]
    subprocess.run(command, env=os.environ | plain, check=True)
