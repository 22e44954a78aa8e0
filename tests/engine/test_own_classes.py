"""A researcher's own policy or response model, with the slips of a first attempt."""

import numpy as np
import pytest

from narrows import Catalog, InvalidInput, NotFound, Player, Scene, Search, models, policies
from narrows.engine.policies import POLICIES
from narrows.engine.simulation import Behaviour

LINE = Scene([(0, 1)], 0.01)
CATALOG = Catalog.from_values(["duck", "ant"], ["Flies?", "Swims?"], [[1, 1], [-1, -1]])


class Given(models.ResponseModel):
    def __init__(self, table):
        self.table = table

    def respond(self, truth, distance):
        return self.table(0.1 + 0.7 * truth)


class Listed(policies.Policy):
    def __init__(self, topics):
        self.topics = topics

    def rank(self, turn):
        return [(topic, 1.0) for topic in self.topics]


@pytest.mark.parametrize("use", [lambda model: Player("ana", model), Behaviour])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda yes: yes, "a row for each case"),
        (lambda yes: np.stack([1 - yes, yes]), "a row for each case"),
        (lambda yes: np.stack([1.5 - yes, yes], axis=1), "sum to one"),
        (lambda yes: np.stack([1 + yes, -yes], axis=1), "not probabilities"),
        (lambda yes: np.stack([yes, yes], axis=1) * np.nan, "not probabilities"),
    ],
)
def test_a_model_that_gives_no_distributions_is_refused(use, table, message):
    use(Given(lambda yes: np.stack([1 - yes, yes], axis=1)))
    with pytest.raises(InvalidInput, match=message):
        use(Given(table))


def test_a_policy_may_rank_plain_boxes():
    search = Search(LINE, [Player("ana")], policy=Listed([[(0, 0.25)]]))
    assert search.ask("ana").boxes == (((0, 0.25),),)


def test_a_header_that_was_skipped_is_not_asked_again():
    search = Search(CATALOG, [Player("ana")], policy=Listed(CATALOG.questions))
    search.skip(search.ask("ana"))
    assert search.ask("ana").text == "Swims?"


@pytest.mark.parametrize("space", [LINE, CATALOG])
def test_a_topic_from_outside_the_space_is_never_logged(space):
    search = Search(space, [Player("ana")], policy=Listed([7]))
    with pytest.raises(InvalidInput, match=r"Listed\.rank"):
        search.ask("ana")
    assert not search.pending


def test_a_parameter_that_is_not_kept_is_named():
    policy = Listed([0])
    del policy.topics
    with pytest.raises(InvalidInput, match=r"keep it as self\.topics"):
        POLICIES.describe(policy)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("json:Spilt", "class's name"), ("lab.py:Split", r"no \.py"), ("no_such_lab:Split", "Python's path")],
)
def test_a_class_that_does_not_load_gets_its_own_remedy(name, remedy):
    with pytest.raises(InvalidInput, match=remedy):
        POLICIES.load(name)


def test_a_class_that_a_server_lacks_says_how_to_register_it():
    with pytest.raises(NotFound, match="--register lab:Split"):
        POLICIES.create("lab:Split")
