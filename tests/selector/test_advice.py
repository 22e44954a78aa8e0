"""The selector's own RPCs, as a client that wants advice calls them."""

import re

import pytest

from narrows import Conflict, InvalidInput, NotFound, Scene, Search, connect
from narrows.store.interface import Head
from narrows.wire import pb
from narrows.wire.questions import decode_question
from tests.support import deployments
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with deployments.embedded(tmp_path_factory.mktemp("server")) as server, connect(server.address) as client:
        yield client


def choose(client, search, player="ana", **position):
    request = pb.ChooseRequest(position=pb.Position(search_id=search.id, **position), player=player)
    (question,) = client.call(request).questions
    return decode_question(question, SCENE.ceiling).topic


def head_of(search, revision=None):
    head = Head().after([entry.SerializeToString() for _, entry in search.watch(follow=False)][:revision])
    return pb.Head(revision=head.revision, hash=head.digest)


def answer(question, value):
    return [pb.Event(answered=pb.Answered(question_id=question.id, value=value, seconds=1))]


def after(log, question, value):
    local = Search.replay(log)
    local.tell(question, value)
    return local.ask("ana").topic


def test_uncommitted_events_count_only_for_their_own_call(client):
    search = client.create_search(SCENE, [careful("ana")], policy="bisection")
    question, log, head = search.ask("ana"), search.log, head_of(search)
    for value in ("yes", "no", "yes"):
        assert choose(client, search, head=head, uncommitted=answer(question, value)) == after(
            log, question, value
        )
    assert search.log == log
    client.call(pb.TellRequest(search_id=search.id, question={"id": 1}, answer="no", next=pb.NEXT_NEVER))
    assert choose(client, search) == after(log, question, "no") != after(log, question, "yes")


def test_it_chooses_at_an_earlier_head_and_refuses_a_false_one(client):
    search = client.create_search(SCENE, [careful("ana")], policy="bisection")
    first, *_ = play(search, "ana", SPOT, 4)
    assert choose(client, search) != first.topic
    assert choose(client, search, head=head_of(search, 1)) == first.topic
    with pytest.raises(Conflict, match="head"):
        choose(client, search, head=pb.Head(revision=2, hash=b"no such hash"))


def test_entries_that_a_caller_made_up_mislead_nobody_else(client):
    search = client.create_search(SCENE, [careful("ana")], policy="bisection")
    question, log = search.ask("ana"), search.log
    stored = [entry.SerializeToString() for _, entry in search.watch(follow=False)]
    choose(client, search)
    invented = pb.Entry(events=answer(question, "yes")).SerializeToString()
    false_head = pb.Head(revision=3, hash=Head().after([*stored, invented]).digest)
    assert choose(client, search, head=false_head, recent=[invented]) == after(log, question, "yes")
    client.call(pb.TellRequest(search_id=search.id, question={"id": 1}, answer="no", next=pb.NEXT_NEVER))
    assert choose(client, search, head=head_of(search)) == after(log, question, "no")


def test_an_event_that_could_not_happen_is_refused(client):
    search = client.create_search(CATALOG, [careful("ana")])
    asked = pb.Event(
        asked={"question": {"id": 1, "player": "ana", "column": 10**6, "options": ["no", "yes"]}}
    )
    for events in ([asked], [pb.Event(answered={"question_id": 5, "value": "yes"})], [pb.Event()]):
        with pytest.raises(InvalidInput):
            choose(client, search, uncommitted=events)
    with pytest.raises(NotFound, match="player"):
        choose(client, search, player="nobody")


def test_it_ranks_as_the_search_does(client):
    search = client.create_search(CATALOG, [careful("ana")], policy="information")
    play(search, "ana", OBJECT, 2)
    ranked = client.call(pb.RankRequest(position={"search_id": search.id}, player="ana", limit=3)).questions
    expected = dict(search.rank("ana"))
    assert [item.score for item in ranked] == pytest.approx(list(expected.values())[:3])
    assert all(item.score == pytest.approx(expected[decode_question(item.question, ())]) for item in ranked)


@pytest.mark.parametrize("policy", ["joint", "bisection"])
def test_a_designed_round_cuts_equal_parts(client, policy):
    players = [careful(name, 1e-6) for name in ("ana", "bo", "cy")]
    search = client.create_search(Scene([(0, 8)]), players, policy=policy, absent=0)
    response = client.call(pb.DesignRoundRequest(position={"search_id": search.id}))
    questions = [decode_question(question, (8.0,)) for question in response.questions]
    assert len({tuple(question.contains(x + 0.5) for question in questions) for x in range(8)}) == 8
    assert search.pending == []


def test_it_drops_a_search_that_has_finished(tmp_path):
    def cached():
        (line,) = re.findall(r"^narrows_selector_cache_bytes (.*)", server.page("/metrics")[1], re.MULTILINE)
        return float(line)

    with deployments.embedded(tmp_path) as server, connect(server.address) as client:
        search = client.create_search(SCENE, [careful("ana")])
        search.confirm(SPOT)
        other = client.create_search(SCENE, [careful("ana")])
        choose(client, other)
        one = cached()
        choose(client, search, head=head_of(search, 1))
        assert cached() > one > 0
        wait_for(lambda: cached() == one)
