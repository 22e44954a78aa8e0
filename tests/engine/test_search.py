"""What only a local search offers. tests/contract holds what it shares with a remote one."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from narrows import Catalog, Conflict, InvalidInput, NotFound, Player, Scene, Search, models, policies
from narrows.engine.models import MODELS
from narrows.engine.policies import POLICIES

SCENE = Scene([(0, 100), (0, 50)], 1)
CATALOG = Catalog.from_values(
    list(map(str, range(24))), list("abcdefgh"), np.random.default_rng(0).integers(-2, 3, (24, 8)) / 2
)
NAMES = ("ana", "ben", "radar")
ACTIONS = ("ask", "ask", "yes", "no", "skip", "retract", "expire", "reject", "dismiss")


def team():
    return [Player("ana"), Player("ben"), Player("radar", models.Symmetric(0.1))]


@pytest.mark.parametrize("space", [SCENE, CATALOG])
@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 50)), min_size=10, max_size=40))
def test_any_history_equals_its_replay_and_counts_each_question_once(space, history):
    search = Search(space, team(), confidence=0.6)
    for action, pick in history:
        name, asked = NAMES[pick % 3], search.state.questions
        question, before = asked[pick % len(asked)] if asked else None, list(search.log)
        try:
            if action == "ask" and search.needs_question(name):
                search.accept(search.choose(name), deadline=pick)
            elif action in ("yes", "no") and question:
                search.tell(question, action)
            elif action in ("skip", "retract") and question:
                getattr(search, action)(question)
            elif action == "expire":
                search.expire(pick)
            elif action == "reject":
                search.reject()
            elif action == "dismiss" and pick < 10:
                search.retract(name)
        except Conflict:
            assert search.log == before
        assert not (search.outcome and search.pending)
    again = Search.replay(search.log)
    assert (again.estimate, again.outcome, again.pending) == (search.estimate, search.outcome, search.pending)
    assert len({answer.question.id for answer in search.answers}) == len(search.answers)
    if space is CATALOG:
        assert len({(a.player, a.question.topic) for a in search.answers}) == len(search.answers)


def test_an_expired_question_comes_back_under_its_own_id():
    search = Search(CATALOG, team())
    search.accept(search.choose("ana"), deadline=10)
    question = search.ask("ana")
    search.expire(9)
    assert search.pending == [question]
    search.expire(10)
    assert search.pending == [] and search.ask("ana") == question


def test_a_question_from_another_search_is_refused():
    search, other = Search(CATALOG, team()), Search(SCENE, team())
    search.ask("ana")
    with pytest.raises(NotFound, match="another search"):
        search.tell(other.ask("ana"), "yes")


@pytest.mark.parametrize("policy", ["thrifty", "bisection", "squared_error"])
def test_a_player_who_only_skips_exhausts_the_search(policy):
    search, skipped = Search(SCENE, [Player("ana")], policy=policy), []
    while question := search.ask("ana"):
        search.skip(question)
        skipped.append(question.topic)
    assert search.outcome == "exhausted" and 1 < len(set(skipped)) == len(skipped)


@dataclass(frozen=True)
class LastColumn(policies.Policy):
    skip: int = 0

    def rank(self, turn):
        return [(topic, 1.0) for topic in np.arange(8 - self.skip)[::-1]]


def test_a_users_own_policy_plays_and_ranks():
    search = Search(CATALOG, team(), policy=LastColumn(skip=1))
    assert search.rank("ana")[0][0].text == "g"
    search.tell(search.ask("ana"), "yes")
    assert search.ask("ana").text == "f"


def test_only_load_imports_code():
    with pytest.raises(NotFound, match="policy"):
        POLICIES.create("narrows.engine.policies.information:Information")
    with pytest.raises(InvalidInput, match="derive"):
        POLICIES.load("pathlib:Path")


@pytest.mark.parametrize(
    "model", [models.Learned(0.2), models.CohenLake(), models.Human(2, 0.4, 0.3), models.Matrix(np.eye(2))]
)
def test_a_model_is_made_again_from_its_description(model):
    assert MODELS.create(*MODELS.describe(model)) == model


@pytest.mark.parametrize(
    ("message", "act"),
    [
        ("bounds: .*NaN", lambda: Scene([(0, float("nan"))])),
        ("bounds: .*empty", lambda: Scene([(1, 1)])),
        ("bounds: .*inverted", lambda: Scene([(0, 1), (2, 1)])),
        ("dimensions", lambda: Scene([(0, 1)] * 7)),
        ("tolerance", lambda: Scene([(0, 1)], 0)),
        ("tolerance: .*too fine", lambda: Scene([(1e9, 2e9)], 1e-9)),
        ("prior: .*dimensions", lambda: Scene([(0, 1)], 0.1, np.ones((2, 2)))),
        ("prior: .*not all zero", lambda: Scene([(0, 1)], 0.1, [0, 0])),
        ("objects: 'a' appears 2", lambda: Catalog.from_values(["a", "a"], ["x"], [[1], [0]])),
        ("error", lambda: models.Symmetric(0.5)),
        ("false_alarm", lambda: models.Detector(0.2, 0.9)),
        ("table", lambda: models.Matrix([[0.9, 0.9], [0.9, 0.9]])),
        ("model", lambda: Player("ana", 0.1)),
        ("players", lambda: Search(SCENE, ["ana"])),
        ("coverage: .*outside", lambda: Search(SCENE, [Player("a", coverage=[(200, 300), (0, 1)])])),
        ("policy: 'bisection' cannot play a catalog", lambda: Search(CATALOG, team(), policy="bisection")),
    ],
)
def test_bad_input_names_its_field(message, act):
    with pytest.raises(InvalidInput, match=message):
        act()


def test_values_can_be_passed_around_without_the_compiler():
    program = (
        "import sys; from narrows import *; Scene([(0, 1)]), Player('a'); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("typed", "meant"), [("y", "yes"), (" N", "no"), ("true", "yes"), ("False", "no")])
def test_short_forms_of_yes_and_no_are_read(typed, meant):
    search = Search(CATALOG, team())
    search.tell(search.ask("ana"), typed)
    assert search.answers[0].value == meant


def test_fresh_is_not_taken_from_a_word():
    with pytest.raises(InvalidInput, match="fresh"):
        Player("radar", fresh="no")


def test_only_rejecting_the_confirmed_target_withdraws_it():
    search = Search(CATALOG, team())
    search.confirm("7")
    with pytest.raises(Conflict, match="'7' is confirmed"):
        search.reject("3")
    search.reject()
    assert (search.outcome, search.state.rejected) == (None, ["7"])


@pytest.mark.parametrize("space", [Catalog.from_values(["only"], ["Is it?"], [[1]]), Scene([(0, 1)], 2)])
def test_the_last_place_is_not_found_again_once_it_is_rejected(space):
    search = Search(space, [Player("ana")], absent=0)
    assert search.outcome == "found"
    search.reject()
    assert search.outcome == "exhausted"


def test_the_joint_policy_ranks_every_column_of_a_catalog():
    rankings = [Search(CATALOG, team(), policy=policy).rank("ana") for policy in ("joint", "information")]
    assert rankings[0] == rankings[1] and len(rankings[0]) == 8
