"""The games that are generated, and the rules by which they are played."""

import json

import numpy as np
import pytest

from narrows import Catalog, Conflict, InvalidInput, Player, Search, models
from narrows.study.design import Design
from narrows.study.session import Session
from tests.support.participants import ideal_move

CATALOG = Catalog.builtin()


@pytest.fixture(scope="module")
def design():
    return Design.generate(CATALOG, seed=1)


def make(session, move, choice=None):
    entry = session.check({"move": move, "choice": choice})
    session.apply(entry)
    return entry


def ranking(told, catalog=CATALOG):
    search = Search(
        catalog, [Player("a", models.CohenLake())], policy="information", absent=0, confidence=None
    )
    for question, answer in told:
        search.tell(search.question("a", question), models.CohenLake().options[int(2 * answer + 2)])
    return [question.text for question, _ in search.rank("a")]


def test_one_shot_games(design):
    assert [len(game.setup) for game in design.one_shot] == [0, 2, 2, 2, 4, 4, 4, 6, 6, 6]
    offered = [text for game in design.one_shot for text in game.options]
    assert len(offered) == len(set(offered)) == 60
    for game in design.one_shot:
        for depth, (question, answer) in enumerate(game.setup):
            assert question == ranking(game.setup[:depth])[0]
            assert answer == CATALOG.cells[CATALOG.row(game.target), CATALOG.topic(question)] / 2 - 1
            assert question not in game.options
    assert Design.from_json(CATALOG, json.loads(json.dumps(design.to_json()))) == design
    assert Design.generate(CATALOG, seed=1) == design != Design.generate(CATALOG, seed=2)


def test_a_complete_game_spreads_new_options_and_ends_after_nine(design):
    session, offered = Session(design, "ana"), set()
    make(session, "start")
    while (screen := session.screen())["stage"] == "ask":
        left = [text for text in ranking(session.games[0].told) if text not in offered]
        assert sorted(map(left.index, screen["options"])) == [n * (len(left) // 6) for n in range(6)]
        assert screen["stake_cents"] == 50 - 5 * len(screen["told"])
        assert "target" not in screen
        offered.update(screen["options"])
        make(session, "ask", screen["options"][0])
    assert (screen["stage"], screen["kind"], len(screen["told"]), len(offered)) == (
        "guess",
        "practice",
        9,
        54,
    )
    assert len(set(screen["options"])) == 20
    assert session.games[0].target in screen["options"]
    assert "target" not in screen


def test_the_first_options_are_those_that_the_papers_participants_had(data):
    design = Design.generate(Catalog.read(data / "intel218"), seed=0, depths=[0])
    published = json.loads((data / "cohen_lake_2016/oneshot_games.json").read_text())[0]
    # The fifth is in a near tie with its neighbour, which Table 1's three decimals cannot settle.
    same = [
        ours == theirs for ours, theirs in zip(design.one_shot[0].options, published["options"], strict=True)
    ]
    assert same == [True, True, True, True, False, True]


def test_guessing_early_and_bonuses(design):
    session = Session(design, "ana")
    for questions, right in [(0, True), (2, True), (1, False), (0, True)]:
        make(session, "start")
        for _ in range(questions):
            make(session, "ask", session.screen()["options"][0])
        make(session, "stop")
        make(
            session,
            "guess",
            next(o for o in session.screen()["options"] if (o == session.games[-1].target) == right),
        )
    assert [game.bonus_cents for game in session.games] == [0, 40, 0, 50]


def test_a_whole_session_replays_and_participants_differ(design):
    def played(name):
        session, log = Session(design, name), []
        while session.stage != "finished":
            log.append(make(session, **ideal_move(CATALOG, session.screen())))
        assert Session(design, name, json.loads(json.dumps(log))).games == session.games
        return session.games, log

    (ana, log), (ben, _) = played("ana"), played("ben")
    assert [game.kind for game in ana] == ["practice", *["complete"] * 4, *["one_shot"] * 10]
    assert [game.target for game in ana[:5]] != [game.target for game in ben[:5]]
    orders = [[game.one_shot for game in games[5:]] for games in (ana, ben)]
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(10))
    shown = [text for entry in log if entry["move"] in ("ask", "stop") for text in entry["options"]]
    assert ana[5].ranking.seen == tuple(map(shown.count, design.one_shot[ana[5].one_shot].options))


def test_the_targets_place_among_the_candidates_says_nothing(design):
    places = [design.candidates(name, n).index(name) for n, name in enumerate(CATALOG.objects * 4)]
    assert np.bincount(places, minlength=20).max() < 45  # 26 are expected.


def test_a_bad_move_is_refused():
    session = Session(Design.generate(CATALOG, 0, complete_games=0, depths=[2]), "ana")
    with pytest.raises(Conflict, match="cannot be made now"):
        make(session, "guess", "bicycle")
    make(session, "start")
    for choice in (None, "Is it a secret?", ["x"], {}):
        with pytest.raises(InvalidInput, match="one of the options"):
            make(session, "ask", choice)
    make(session, "stop")
    make(session, "guess", session.screen()["options"][0])
    make(session, "start")
    options = session.screen()["options"]
    for choice in (options[:5], [options[0]] * 6, options[0], [[]] * 6):
        with pytest.raises(InvalidInput, match="each of the options once"):
            make(session, "rank", choice)


def test_a_table_with_categories_and_blanks_can_be_studied(data):
    catalog = Catalog.read(data / "mushrooms")
    session = Session(Design.generate(catalog, 0), "ana")
    while session.stage != "finished":
        make(session, **ideal_move(catalog, session.screen()))
    assert sum(game.guess == game.target for game in session.games) >= 8


def test_a_catalog_that_is_too_small_is_refused():
    with pytest.raises(InvalidInput, match="12 questions"):
        Design.generate(Catalog.read(b"object,A\na,1\nb,0\n"), 0)
