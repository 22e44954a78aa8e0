import numpy as np
import pytest

from benchmarks.recovery import damaged, play, right_share
from narrows import Catalog, InvalidInput, Player, Scene, Search, models
from narrows.engine.catalog.learning import Lesson, improve
from narrows.engine.catalog.levels import to_distributions, to_levels

TABLE = b"""object,Flies?,Barks?,Colour,Legs
bat,no,,black,2
dog,no,yes,brown,4
crow,yes,no,black|grey,2
"""


def told(catalog, target, answers, model=None):
    search = Search(catalog, [Player("ana", model)], confidence=None)
    for header, answer in answers.items():
        search.tell(search.question("ana", header), answer)
    if target:
        search.confirm(target)
    return search


def cell(catalog, name, header):
    topic = catalog.topic(header)
    return to_distributions(catalog.columns[topic], catalog.cells[[catalog.row(name)], topic])[0]


def test_wrong_and_blank_cells_follow_the_answers_and_nothing_else_changes():
    base = catalog = Catalog.read(TABLE)
    answers = {"Flies?": "yes", "Barks?": "no", "Colour": "brown", "Legs": 2}
    flies = []
    for _ in range(8):
        catalog = catalog.learn(told(catalog, "bat", answers))
        flies.append(cell(catalog, "bat", "Flies?")[1])
    assert flies == sorted(flies)
    assert 0 < flies[0] < 0.5 < 0.9 < flies[-1]
    assert cell(catalog, "bat", "Barks?")[0] > 0.9
    assert cell(catalog, "bat", "Colour")[1] > 0.9
    for name, header in [("bat", "Legs"), *((n, h) for n in ("dog", "crow") for h in answers)]:
        assert (cell(catalog, name, header) == cell(base, name, header)).all()
    assert base == Catalog.read(TABLE)


def test_a_search_counts_once_and_can_be_replaced_or_withdrawn():
    base = Catalog.read(TABLE)
    search = told(base, "bat", {"Flies?": "yes"})
    once = base.learn(search)
    assert once != base
    assert once.learn(search) == once
    assert search.space is base
    search.confirm("dog")
    assert once.learn(search) == base.learn(search) != once
    search.reject("dog")
    assert once.learn(search) == base


def test_a_missing_target_is_added_and_then_found():
    base = Catalog.read(TABLE)
    answers = {"Flies?": "no", "Barks?": "no", "Colour": "grey", "Legs": 4}
    catalog = base.learn(told(base, None, answers), "cat").learn(told(base, None, answers), "Cat")
    assert len(catalog.objects) == 4
    assert told(catalog, None, answers).estimate.best.casefold() == "cat"
    with pytest.raises(InvalidInput, match="no confirmed object"):
        base.learn(told(base, None, answers))


def test_a_reliable_player_teaches_more():
    base = Catalog.read(TABLE)
    taught = [base.learn(told(base, "bat", {"Flies?": "yes"}, models.Symmetric(e))) for e in (0.499, 0.3, 0)]
    coin, poor, perfect = (cell(catalog, "bat", "Flies?")[1] for catalog in taught)
    assert 0 == coin < poor < 0.5 < perfect


def test_lessons_are_stored_and_their_order_does_not_matter():
    base = Catalog.read(TABLE)
    lessons = [Lesson.of(told(base, None, {"Barks?": "yes"}).state, name) for name in ("fox", "bat", "elk")]
    assert improve(base, lessons) == improve(
        base, [Lesson.from_bytes(one.to_bytes()) for one in lessons[::-1]]
    )
    assert improve(base, []) == base
    with pytest.raises(InvalidInput, match="did not search a catalog"):
        Lesson.of(Search(Scene([(0, 1)], tolerance=0.1), [Player("ana")]).state, "x")


def test_levels_past_the_limit_stay_near():
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 3000)
    levels, cells = to_levels(rows, graded=False)
    assert len(levels) == 255
    assert np.abs(levels[cells] - rows).max() < 0.07


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["blank", "wrong"])
def test_a_damaged_catalog_recovers(fault):
    whole, random = Catalog.builtin(), np.random.default_rng(0)
    truth = Catalog(whole.objects[::5], whole.columns, whole.cells[::5])
    base = catalog = damaged(truth, fault, random)
    lessons = []
    for _ in range(16):
        lessons += [
            Lesson.of(play(catalog, truth, name, random, 12).state, name) for name in truth.objects * 2
        ]
        catalog = improve(base, lessons)
    assert right_share(catalog, truth, 8, 30) > right_share(base, truth, 8, 30) + 0.05
