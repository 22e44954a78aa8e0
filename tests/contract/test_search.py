"""What every search does, in this process or in the services."""

import math
import random

import numpy as np
import pytest

from narrows import (
    Classification,
    Click,
    Conflict,
    Detections,
    InvalidInput,
    NotFound,
    Player,
    Scene,
    ScoreMap,
    Search,
)
from narrows.engine.policies.information import Thrifty
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play, truthful

GAMES = pytest.mark.parametrize(
    ("space", "policy", "target"),
    [(CATALOG, "information", OBJECT), (SCENE, "bisection", SPOT)],
    ids=["catalog", "scene"],
)


def is_right(search, target):
    best = search.estimate.best
    return best == target if isinstance(target, str) else np.abs(np.subtract(best, target)).max() <= 2


@GAMES
def test_it_finds_the_target_as_a_local_search_does(start, space, policy, target):
    search, local = (make(space, [careful("ana")], policy=policy, seed=1) for make in (start, Search))
    assert search.outcome is None
    assert play(search, "ana", target) == play(local, "ana", target)
    assert search.outcome == "found" and is_right(search, target)
    assert search.estimate == local.estimate
    assert (search.answers, search.players, search.pending) == (local.answers, local.players, [])
    assert (search.settings, search.log) == (local.settings, local.log)


@pytest.mark.parametrize(("space", "target"), [(CATALOG, OBJECT), (SCENE, SPOT)], ids=["catalog", "scene"])
def test_the_defaults_are_the_same(start, space, target):
    search, local = (make(space, [Player("ana"), Player("bo")], seed=1) for make in (start, Search))
    for player in ("ana", "bo"):
        assert play(search, player, target, 3) == play(local, player, target, 3)
    assert search.estimate.probability == pytest.approx(local.estimate.probability)


def test_a_player_has_one_open_question(start):
    search = start(CATALOG, [careful("ana"), careful("bo")], policy="information")
    first, second = search.ask("ana"), search.ask(Player("bo"))
    assert search.ask("ana") == first
    assert first.topic % 4 != second.topic % 4
    assert search.pending == [first, second]


def test_a_joint_round_cuts_equal_parts(start):
    names = ("ana", "bo", "cy")
    search = start(Scene([(0, 8)]), [careful(name) for name in names], policy="joint", absent=0)
    search.ask("bo")
    questions = search.pending
    assert sorted(question.player for question in questions) == list(names)
    assert len({tuple(question.contains(x + 0.5) for question in questions) for x in range(8)}) == 8


@pytest.mark.parametrize("policy", ["joint", "bisection"])
def test_players_go_at_their_own_pace(start, policy):
    players = [careful("ana"), careful("bo", 0.1)]
    search, local = (make(SCENE, players, policy=policy, seed=1) for make in (start, Search))
    slow = search.ask("bo")
    assert slow == local.ask("bo")
    assert play(search, "ana", SPOT, 5) == play(local, "ana", SPOT, 5)
    for either in (search, local):
        either.tell(slow, truthful(slow, SPOT))
        while play(either, "ana", SPOT, 3) + play(either, "bo", SPOT, 1):
            pass
    assert search.outcome == "found" and is_right(search, SPOT)
    assert search.answers == local.answers


def test_a_late_answer_counts_once_and_may_reopen(start):
    search = start(CATALOG, [careful("ana"), careful("bo", 0.0001)], policy="information")
    late = search.ask("bo")
    count = len(play(search, "ana", OBJECT))
    assert search.outcome == "found"
    for _ in range(2):
        search.tell(late, not truthful(late, OBJECT))
    assert len(search.answers) == count + 1
    assert search.outcome is None


def test_a_skip_is_no_answer_and_is_not_asked_again(start):
    search = start(CATALOG, [careful("ana")], policy="information")
    skipped = []
    for _ in CATALOG.questions:
        assert search.outcome is None
        search.skip(question := search.ask("ana"))
        skipped.append(question.text)
    assert sorted(skipped) == sorted(CATALOG.questions)
    assert (search.outcome, search.answers) == (None, [])
    assert (search.ask("ana"), search.outcome) == (None, "exhausted")


def test_a_budget_and_an_absence_end_it(start):
    search = start(SCENE, [careful("ana")], policy="bisection", max_questions=3)
    assert (len(play(search, "ana", SPOT)), search.outcome) == (3, "budget")
    search = start(SCENE, [careful("ana")], absent=0.5)
    for _ in range(2):
        search.tell(search.question("ana", SCENE.bounds), "no")
    assert search.outcome == "absent"


@GAMES
def test_retracting_restores_the_belief(start, space, policy, target):
    search = start(space, [careful("ana"), careful("bo")], policy=policy)
    play(search, "ana", target, 2)
    before = search.estimate
    play(search, "ana", target, 1)
    search.retract(search.answers[-1])
    assert search.estimate.entropy_bits == pytest.approx(before.entropy_bits)
    play(search, "bo", target, 2)
    search.retract("bo")
    assert search.estimate.entropy_bits == pytest.approx(before.entropy_bits)
    assert search.ask("bo") is None


@GAMES
def test_a_player_may_choose_the_question(start, space, policy, target):
    search, local = (make(space, [careful("ana")], policy=policy, seed=1) for make in (start, Search))
    ranking = search.rank("ana")
    assert ranking == local.rank("ana")
    own = search.question("ana", CATALOG.questions[7] if space is CATALOG else [(0, 50), (60, 200)])
    for either in (search, local):
        either.tell(ranking[0][0], "YES", seconds=2.5)
        either.tell(own, "no")
        either.retract(own)
    assert search.log == local.log


def test_it_goes_on_after_a_wrong_guess_and_ends_when_confirmed(start):
    search = start(CATALOG, [careful("ana")], policy="information")
    play(search, "ana", OBJECT)
    search.reject()
    assert search.estimate.best != OBJECT
    search.confirm("object 3")
    assert (search.outcome, search.ask("ana")) == ("found", None)
    search.confirm(absent=True)
    assert search.outcome == "absent"


@GAMES
def test_a_rejection_and_a_confirmation_can_be_taken_back(start, space, policy, target):
    search, local = (make(space, [careful("ana")], policy=policy, seed=1) for make in (start, Search))
    for either in (search, local):
        play(either, "ana", target)
        found = either.estimate
        either.reject()
        either.reject(absent=True)
        assert not is_right(either, target)
        either.retract_rejection(found.best)
        either.retract_rejection()
        assert (either.outcome, either.estimate.probability) == ("found", pytest.approx(found.probability))
        with pytest.raises(NotFound, match="rejection"):
            either.retract_rejection()
        either.confirm(absent=True, name="something else")
        for _ in range(2):
            either.retract_confirmation()
        assert either.outcome == "found" and is_right(either, target)
    assert search.log == local.log


@GAMES
def test_the_belief_and_its_history_read_the_same(start, space, policy, target):
    search, local = (make(space, [careful("ana")], policy=policy, seed=1) for make in (start, Search))
    for either in (search, local):
        play(either, "ana", target, 4)
    assert (search.likeliest(3), search.progress()) == (local.likeliest(3), local.progress())
    if space is SCENE:
        for arguments in ((), ((8, 4),), ((5, 5), ((20, 40), (70, 90)))):
            np.testing.assert_allclose(search.heat_map(*arguments), local.heat_map(*arguments))
    else:
        with pytest.raises(InvalidInput, match="likeliest"):
            search.heat_map()


def test_evidence_is_fused_once(start):
    scores = np.random.default_rng(0).random((100, 100), dtype=np.float32)
    looks = [
        ScoreMap(scores, scores > 0.1, look="map"),
        Detections([[(28, 34), (74, 80)], [(5, 9), (5, 9)]], [0.9, 0.4], look="boxes", recall=0.9),
        Click(SPOT, look="click", player="ana"),
    ]
    search, local = (make(SCENE, [careful("ana")], confidence=None, seed=1) for make in (start, Search))
    for look in looks * 2:
        search.add_evidence(look)
        local.add_evidence(look)
    assert search.log == local.log and search.estimate == local.estimate
    with pytest.raises(Conflict, match="look"):
        search.add_evidence(Click((1, 1), look="click", player="ana"))
    for look in looks:
        search.retract(look)
    assert search.estimate.probability < 0.01


def test_a_classifier_and_a_new_player_join_a_catalog_search(start):
    search = start(CATALOG, [careful("ana")], policy="information")
    search.add_evidence(Classification({OBJECT: 0.9, "object 2": 0.1}, look="net"))
    assert search.estimate.best == OBJECT
    for _ in range(2):
        search.add_player(careful("bo"))
    play(search, "bo", OBJECT)
    assert search.outcome == "found"
    assert [player.name for player in search.players] == ["ana", "bo"]


@pytest.mark.parametrize("seed", range(8))
def test_any_history_asks_what_a_local_search_asks(start, seed):
    """A client fetches the next question with an answer, and that must never show."""
    search, local = (make(CATALOG, [careful("ana", 0.2)], policy="information") for make in (start, Search))
    for step, move in enumerate(random.Random(seed).choices(range(9), k=25)):
        results = []
        for either in (search, local):
            if move < 4:
                play(either, "ana", OBJECT, 1)
            elif move == 4 and (ranking := either.rank("ana")):
                either.tell(ranking[-1][0], truthful(ranking[-1][0], OBJECT))
            elif move == 5 and either.answers:
                either.retract(either.answers[0])
            elif move == 6:
                either.add_evidence(
                    Classification({f"object {step % 16}": 0.6, "object 0": 0.3}, look=str(step))
                )
            elif move == 7 and step > 15:
                either.add_player(careful("bo"))
                either.ask("bo")
            answers = [(answer.question.text, answer.value) for answer in either.answers]
            results.append((answers, [question.text for question in either.pending], either.outcome))
        assert results[0] == results[1]


@pytest.mark.parametrize(
    ("error", "field", "act"),
    [
        (NotFound, "player", lambda search, _: search.ask("nobody")),
        (NotFound, "player", lambda search, _: search.retract("nobody")),
        (InvalidInput, "answer", lambda search, question: search.tell(question, "maybe")),
        (InvalidInput, "answer", lambda search, question: search.tell(question, math.nan)),
        (InvalidInput, "seconds", lambda search, question: search.tell(question, "yes", math.nan)),
        (InvalidInput, "question", lambda search, _: search.tell(None, "yes")),
        (NotFound, "question", lambda search, question: search.tell(question._replace(id=99), "yes")),
        (NotFound, "question", lambda search, question: search.tell(question._replace(id=1), "yes")),
        (Conflict, "answer", lambda search, _: search.tell(search.answers[0].question, not_said(search))),
        (InvalidInput, "empty", lambda search, _: search.question("ana", [(5, 5), (0, 9)])),
        (InvalidInput, "inverted", lambda search, _: search.question("ana", [(9, 5), (0, 9)])),
        (InvalidInput, "NaN", lambda search, _: search.question("ana", [(0, math.nan), (0, 9)])),
        (InvalidInput, "outside", lambda search, _: search.question("ana", [(200, 300), (0, 9)])),
        (InvalidInput, "point", lambda search, _: search.confirm((1, 2, 3))),
        (InvalidInput, "point", lambda search, _: search.reject((1, math.nan))),
        (InvalidInput, "point", lambda search, _: search.add_evidence(Click((500, 5), look="a"))),
        (InvalidInput, "scores", lambda search, _: search.add_evidence(ScoreMap(np.ones(5), look="a"))),
        (NotFound, "look", lambda search, _: search.retract_look("none")),
        (Conflict, "player", lambda search, _: search.add_player(careful("ana", 0.3))),
    ],
)
def test_bad_input_is_named_and_changes_nothing(start, error, field, act):
    search = start(SCENE, [careful("ana")], policy="bisection")
    play(search, "ana", SPOT, 1)
    question, log = search.ask("ana"), list(search.log)
    with pytest.raises(error, match=field):
        act(search, question)
    assert search.log == log


def not_said(search):
    return search.answers[0].value == "no"


@pytest.mark.parametrize(
    ("field", "space", "players", "settings"),
    [
        ("space", None, [Player("ana")], {}),
        ("players", SCENE, ["ana"], {}),
        ("players", SCENE, [Player("ana"), Player("ana")], {}),
        ("policy", SCENE, [Player("ana")], {"policy": "telepathy"}),
        ("policy", CATALOG, [Player("ana")], {"policy": "bisection"}),
        ("policy: Thrifty is a class", SCENE, [Player("ana")], {"policy": Thrifty}),
        ("picture", SCENE, [Player("ana")], {"picture": "tractor.png"}),
        ("confidence", SCENE, [Player("ana")], {"confidence": 1.5}),
        ("absent", SCENE, [Player("ana")], {"absent": math.nan}),
        ("object", CATALOG, [Player("ana")], {"known": "unicorn"}),
    ],
)
def test_bad_settings_are_named(start, field, space, players, settings):
    with pytest.raises(InvalidInput, match=f"^{field}"):
        start(space, players, **settings)
