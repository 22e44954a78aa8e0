import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from narrows import Catalog, Classification, Column, InvalidInput, Player, Search, models
from narrows.engine.catalog import players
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


def slow_similarity(catalog, first, second):
    def numbers(topic):
        known = catalog.cells[:, topic] != BLANK
        rows = catalog.columns[topic].levels[catalog.cells[known, topic]]
        rows = rows - rows.mean(axis=0)
        values = np.zeros(len(known))
        values[known] = rows @ np.linalg.svd(rows, full_matrices=False)[2][0]
        return values

    return np.corrcoef(numbers(first), numbers(second))[0, 1] ** 4


def slow_ambiguity(catalog, topic):
    column, cells = catalog.columns[topic], catalog.cells[:, topic]
    yes = column.levels[cells[cells != BLANK], 1]
    return np.mean(yes * (1 - yes)) / (yes.mean() * (1 - yes.mean())) if column.graded else 0


@pytest.mark.parametrize(("objects", "names"), [(8, "a"), (60, "ab"), (900, "abc")])
def test_default_players_follow_the_equations_in_the_manual(objects, names):
    random = np.random.default_rng(objects)
    catalog = mixed_catalog(random, objects)
    ambiguity = [slow_ambiguity(catalog, topic) for topic in range(len(catalog.columns))]
    model = models.Learned().in_catalog(np.mean(ambiguity))
    search = Search(catalog, map(Player, names), confidence=None)
    posterior, asked = np.append(0.85 * catalog.prior, 0.15), []
    joint = {name: np.tile(model.regimes, (objects + 1, 1)) for name in names}
    for name in names * 8:
        topic = int(random.choice([t for t in range(len(catalog.columns)) if (name, t) not in asked]))
        column, cells = catalog.columns[topic], catalog.cells[:, topic]
        question = search.question(name, topic)
        said = random.integers(len(question.options))
        search.tell(question, question.options[said])

        levels = column.levels
        table = model.graded(levels[:, 1]) if column.graded else model.categorical(levels, column.options)
        average, c = table[cells[cells != BLANK], :, said].mean(axis=0), ambiguity[topic] * model.subjectivity
        rows = np.array([average if cell == BLANK else table[cell, :, said] for cell in cells])
        listed = posterior[:-1]
        capped = np.minimum(listed, np.sort(listed)[-10:][0])
        neighbours = (0.85 * capped / capped.sum() + 0.15 * listed / listed.sum()) @ rows
        before = joint[name].sum(axis=1)
        joint[name] *= np.vstack([(1 - c) * rows + c * neighbours, neighbours])
        similar = sum(slow_similarity(catalog, topic, earlier) for _, earlier in asked)
        asked.append((name, topic))
        crowd = 2 / len({t for _, t in asked}) if len(names) > 1 else 0
        posterior *= (joint[name].sum(axis=1) / before) ** (1 / (1 + 0.3 * (similar + crowd)))
        posterior /= posterior.sum()
        np.testing.assert_allclose([*search.belief.probabilities, search.belief.absent], posterior, rtol=1e-4)


def test_a_model_of_ones_own_can_do_all_that_the_default_does():
    class Mine(models.ResponseModel):
        def __init__(self, default):
            self._default, self.options = default, default.options

        regimes = property(lambda self: self._default.regimes)
        dependence = property(lambda self: self._default.dependence)
        subjectivity = property(lambda self: self._default.subjectivity)

        def respond(self, truth, distance):
            return self._default.respond(truth, distance)

        def in_catalog(self, ambiguity):
            return Mine(self._default.in_catalog(ambiguity))

    def played(model):
        search = Search(Catalog.builtin(), [Player("ana", model)], max_questions=15)
        while question := search.ask("ana"):
            search.tell(question, question.topic % 3 == 0)
        return search.estimate

    assert played(Mine(models.Learned())) == played(None)


def test_many_players_share_a_bounded_memory_and_lose_nothing_by_it(monkeypatch):
    catalog = mixed_catalog(np.random.default_rng(0), 2000)

    def played():
        search = Search(catalog, [Player(f"p{n}") for n in range(20)], confidence=None)
        for number in range(60):
            question = search.question(f"p{number % 20}", number % 27)
            search.tell(question, number % 4 == 0)
        assert len(search.belief.probabilities)
        return search.belief

    roomy = played()
    monkeypatch.setattr(players, "_KEPT_BYTES", 400_000)
    tight = played()
    assert tight.nbytes < 500_000 < 3_000_000 < roomy.nbytes
    np.testing.assert_allclose(tight.probabilities, roomy.probabilities, rtol=1e-4)


def test_a_question_that_raters_disagree_about_counts_for_less():
    values = [[1, 1], [-1, -1], *[[1, 0], [-1, 0]] * 4]
    catalog = Catalog.from_values(list("abcdefghij"), ["clear", "vague"], values)

    def odds(question, model=None):
        search = Search(catalog, [Player("ana", model)])
        search.tell(search.question("ana", question), "yes")
        return np.divide(*search.belief.probabilities[:2])

    assert odds("vague") < odds("clear") / 2
    assert odds("vague", models.Symmetric(0.1)) == pytest.approx(9)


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


@pytest.mark.slow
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
    assert search.estimate.advice == "No question tells frog and toad apart. Add a column that does."


def test_an_undecided_search_says_what_would_settle_it():
    values = [[1, 1, 1], [1, -1, 1], [-1, 1, 1], [-1, -1, 1]]
    catalog = Catalog.from_values(["hen", "owl", "cow", "fox"], ["Bird?", "Tame?", "Alive?"], values)

    def played(*names, **settings):
        search = Search(
            catalog, [Player(name, models.Symmetric(0.04)) for name in names], absent=0, **settings
        )
        for name in names:
            while question := search.ask(name):
                search.tell(question, True)
        return search.outcome, search.estimate.advice

    assert played("ana", max_questions=1) == (
        "budget",
        'The target may be hen or owl. More answers could settle it, starting with "Tame?".',
    )
    outcome, advice = played("ana")
    assert outcome == "exhausted" and advice.endswith('so ask another player "Bird?" and "Tame?".')
    assert played("ana", "ben") == ("found", "")


def test_a_classifier_is_divided_by_its_training_prior():
    search = paper(Catalog.from_values(list("abc"), ["x"], [[1], [0], [-1]]))
    trained = {"a": 6, "b": 3, "c": 1}
    search.add_evidence(Classification({"a": 0.6, "b": 0.3, "c": 0.1}, trained, look="usual"))
    assert search.belief.probabilities == pytest.approx([1 / 3] * 3)
    search.add_evidence(Classification({"a": 0.3, "b": 0.3, "c": 0.4}, trained, mistaken=0, look="odd"))
    assert search.belief.probabilities == pytest.approx(np.array([0.5, 1, 4]) / 5.5)


def test_a_class_that_the_catalog_lacks_favours_an_absent_target():
    search = Search(Catalog.from_values(list("abc"), ["x"], [[1], [0], [-1]]), [Player("ana")])
    with pytest.raises(InvalidInput, match="'z'"):
        search.add_evidence(Classification({"z": 1}))
    search.add_evidence(Classification({"a": 0.04, "b": 0.01, "c": 0.01, "z": 0.94}))
    assert search.estimate.best == "a" and search.estimate.absent > 0.6


@pytest.mark.slow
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


@pytest.mark.parametrize("model", [None, models.Symmetric(0)])
@pytest.mark.parametrize("absent", [0, 0.15])
@pytest.mark.parametrize(
    "values", [[[1, np.nan]], [[0, 0], [0, 0]], [[1, np.nan], [-1, np.nan], [1, np.nan]]]
)
def test_degenerate_catalogs_keep_a_belief_even_when_every_object_is_rejected(values, absent, model):
    catalog = Catalog.from_values(list("abc")[: len(values)], ["x", "y"], values)
    search = Search(catalog, [Player("ana", model), Player("ben", model)], absent=absent)
    for name in ("ana", "ben"):
        for about in "xy":
            search.tell(search.question(name, about), name == "ana")
            estimate = search.belief.estimate()
            assert search.belief.probabilities.sum() + estimate.absent == pytest.approx(1)
            assert np.isfinite([gain for _, gain in search.rank("ben")]).all()
        for target in catalog.objects:
            search.reject(target)
    assert estimate.absent == 1 and not estimate.credible


def test_columns_with_many_options_take_memory_in_proportion_to_the_catalog():
    columns = [Column(f"q{n}", tuple(f"{n}-{option}" for option in range(150))) for n in range(20)]
    catalog = Catalog([str(n) for n in range(150)], columns, np.arange(150)[:, None].repeat(20, axis=1))
    Search(catalog, [Player("warm")]).ask("warm")
    tracemalloc.start()
    search = Search(catalog, [Player("ana", models.Learned(0.1))])
    search.ask("ana")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 3 * sum(column.levels.nbytes for column in columns)


@pytest.mark.parametrize("objects", [2900, 5000])
@pytest.mark.parametrize("levels", [[2], [BLANK], [0, 4], [3, BLANK], [0, 1, 2, 3, 4, BLANK]])
def test_masks_sum_each_slot_as_a_histogram_does(objects, levels):
    random = np.random.default_rng(0)
    cells, weights = random.choice(levels, (objects, 9)), random.dirichlet(np.ones(objects)) / 2
    catalog = Catalog([str(n) for n in range(objects)], [Column(str(n)) for n in range(9)], cells)
    expected = [np.bincount(np.minimum(column, 5), weights, 6) for column in cells.T]
    np.testing.assert_allclose(layout_of(catalog).level_masses(weights), np.ravel(expected), atol=1e-6)
