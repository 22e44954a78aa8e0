"""Long polls, expiry, and a player's work across searches."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from narrows import Catalog, Detections, Mark, Player
from narrows.engine.errors import Unavailable
from narrows.engine.image import Image
from narrows.engine.scene.space import Scene
from narrows.fusion import indexes
from narrows.wire import pb
from tests.support.games import CATALOG, SCENE, SPOT, careful
from tests.support.waiting import eventually

TINY = Catalog.from_values(["a", "b"], ["Is it a?"], [[1], [-1]])


async def waiting(count=1):
    await eventually(lambda: REGISTRY.get_sample_value("narrows_waiting_calls") == count)


def ids(assignments):
    return [assignment.brief.search_id for assignment in assignments]


async def test_questions_come_by_priority_and_then_age(client):
    for name, priority in (("old", 0), ("new", 0), ("urgent", 5), ("idle", -1), ("done", 9)):
        search = await client.create_search(CATALOG, [careful("ana")], id=name, priority=priority)
    await search.confirm()
    await client.create_search(CATALOG, [careful("bo")], priority=99)
    everything = await client.next_questions("ana", limit=9)
    assert ids(everything) == ["urgent", "old", "new", "idle"]
    assert await client.next_questions("ana") == everything[:1]
    assert ids(await client.next_questions("ana", limit=2, except_search_ids=["urgent", "new"])) == [
        "old",
        "idle",
    ]


async def test_within_a_priority_the_likeliest_find_comes_first(client):
    for name, score, priority in (("empty", 0, 0), ("faint", 0.3, 0), ("clear", 0.99, 0), ("urgent", 0, 1)):
        search = await client.create_search(SCENE, [Player("ana")], id=name, priority=priority)
        if score:
            await search.add_evidence(Detections([[(28, 34), (74, 80)]], [score]))
    assert ids(await client.next_questions("ana", limit=4)) == ["urgent", "clear", "faint", "empty"]
    await (await client.get_search("clear")).reject()
    assert ids(await client.next_questions("ana", limit=2)) == ["urgent", "faint"]


@pytest.mark.parametrize("together", [False, True], ids=["in turn", "at once"])
async def test_analysts_spread_over_the_searches_of_a_priority(deployment, together):
    replicas = [await deployment.replica() for _ in range(2)]
    names = ["ana", "bo", "cy", "di"]
    for name, priority in (("a", 1), ("b", 1), ("c", 1), ("later", 0)):
        players = [*map(careful, names), careful("radar", fresh=True)]
        await replicas[0].create_search(SCENE, players, id=name, priority=priority)
    assert ids(await replicas[0].next_questions("radar", limit=2)) == ["a", "b"]
    polls = [replicas[number % 2].next_questions(name) for number, name in enumerate(names)]
    given = await asyncio.gather(*polls) if together else [await poll for poll in polls]
    assert sorted(name for assignments in given for name in ids(assignments)) == ["a", "a", "b", "c"]
    assert [ids(await replicas[0].next_questions(name)) for name in names] == list(map(ids, given))


async def test_an_images_second_look_goes_to_another_analyst(client):
    scene = Scene([(0, 800), (0, 600)], target_size=40)
    first, _ = [
        await client.create_search(scene, map(Player.analyst, ("ana", "bo")), id=name, confidence=None)
        for name in "ab"
    ]
    await first.add_evidence(Detections([[(100, 140), (100, 140)]], [0.9]))
    await first.tell(await first.ask("ana"), [Mark((120, 120))])
    second = await client.get_search("b")
    await second.add_evidence(Detections([[(100, 140), (100, 140)]], [0.6]))
    assert ids(await client.next_questions("ana")) == ["b"]
    assert ids(await client.next_questions("bo")) == ["a"]


async def test_a_priority_can_be_changed(deployment, client):
    first, second = [await client.create_search(CATALOG, [careful("ana")], id=name) for name in "ab"]
    await second.set_priority(3)
    await second.tell(await second.ask("ana"), "yes")
    other = await deployment.replica()
    assert [each.brief.priority for each in await other.next_questions("ana", limit=2)] == [3, 0]
    assert [summary.settings.priority async for summary in other.list_searches()] == [3, 0]
    await (await other.get_search("b")).set_priority(-1)
    assert ids(await client.next_questions("ana", limit=2)) == [first.id, second.id]
    assert (await second.settings()).priority == -1


async def test_an_assignment_has_what_is_needed_to_show_it(client):
    image, picture = Image.of(b"the scene", 100, 100), Image.of(b"the sought", 8, 8)
    scene = Scene(SCENE.bounds, 2, image=image)
    search = await client.create_search(scene, [careful("ana")], description="a red boat", picture=picture)
    await search.add_evidence(Detections([[(28, 34), (74, 80)]], [0.9], look="pass 1"))
    ((brief, turn),) = [(each.brief, each.turn) for each in await client.next_questions("ana")]
    assert (brief.description, brief.looks, brief.candidates[0].low) == ("a red boat", ["pass 1"], [28, 74])
    assert await client.get_blob(brief.scene.image.digest) == b"the scene"
    assert await client.get_blob(brief.picture.digest) == b"the sought"
    assert turn.question.region.boxes


async def test_a_poll_is_woken_by_a_search_made_on_another_replica(deployment, background):
    other, client = await deployment.replica(), await deployment.replica()
    poll = background(client.next_questions("ana", wait_seconds=300))
    await waiting()
    await other.create_search(SCENE, [careful("ana")], id="fresh")
    assert ids(await asyncio.wait_for(poll, 20)) == ["fresh"]


async def test_a_poll_ends_empty_after_its_wait(client):
    assert await client.next_questions("ana", wait_seconds=0.05) == []


@pytest.mark.parametrize("across", [False, True], ids=["one search", "across searches"])
async def test_a_joint_round_waits_for_everyone(client, background, across):
    search = await client.create_search(SCENE, [careful("ana"), careful("bo")], policy="joint")
    first = await search.wait_for_question("ana")
    turn = (
        await client.call(pb.TellRequest(search_id=search.id, question={"id": first.id}, answer="no"))
    ).turn
    assert not turn.HasField("question") and not turn.outcome
    poll = background(
        client.next_questions("ana", wait_seconds=300) if across else search.wait_for_question("ana")
    )
    await waiting()
    await search.tell(await search.ask("bo"), "yes")
    assert await asyncio.wait_for(poll, 20)
    assert [question.player for question in await search.pending()] == ["ana", "bo"]


@pytest.mark.parametrize("across", [False, True], ids=["one search", "across searches"])
async def test_a_round_goes_on_past_a_deadline_and_the_late_answer_counts(client, across):
    search = await client.create_search(SCENE, [careful("ana"), careful("bo")], policy="joint")
    await client.call(pb.AskRequest(search_id=search.id, player="ana", expiry_seconds=0.3))
    mine, late = await search.pending()
    await search.tell(mine, "no")
    poll = client.next_questions("ana", wait_seconds=300) if across else search.wait_for_question("ana", 300)
    assert await asyncio.wait_for(poll, 20)
    assert any(event.expired.question_id == late.id for _, e in await entries(search) for event in e.events)
    await search.tell(late, "yes")
    assert len(await search.answers()) == 2


async def entries(search):
    return [item async for item in search.watch(follow=False)]


async def test_a_search_with_nothing_for_a_player_leaves_their_work_until_it_changes(deployment):
    host = await deployment.start()
    client = await deployment.connect(host)
    search = await client.create_search(TINY, [careful("ana", 0.3), careful("bo", 0.3)], policy="information")
    await search.tell(question := await search.ask("ana"), "yes")
    for _ in range(2):
        assert await client.next_questions("ana") == []
    assert await host.store.count(indexes.work("ana")) == 0
    assert [list(entry.resting) for _, entry in await entries(search)][-2:] == [[], ["ana"]]
    await search.retract(question)
    assert ids(await client.next_questions("ana")) == [search.id]


async def test_a_released_question_closes_and_comes_again(client):
    search = await client.create_search(CATALOG, [careful("ana")])
    question = await search.ask("ana")
    await client.call(pb.ReleaseQuestionRequest(search_id=search.id, question_id=question.id))
    assert await search.pending() == []
    assert await search.ask("ana") == question


async def test_a_sensor_learns_of_each_search_that_lists_it(client):
    scanner = careful("scanner", max_questions=0)
    await client.create_search(SCENE, [scanner], id="before")
    await (await client.create_search(SCENE, [scanner], id="done")).confirm(SPOT)
    joined = await client.create_search(SCENE, [careful("ana")], id="joined")
    briefs = client.follow_searches("scanner")
    assert (await anext(briefs)).search_id == "before"
    await client.create_search(SCENE, [scanner], id="after")
    assert (await anext(briefs)).search_id == "after"
    await joined.add_player(scanner)
    assert (await anext(briefs)).search_id == "joined"
    await briefs.aclose()


async def test_draining_ends_polls_and_streams(deployment, background):
    host = await deployment.start()
    client = await deployment.connect(host, retry_seconds=0)
    search = await client.create_search(SCENE, [careful("ana")])
    calls = [
        background(client.next_questions("bo", wait_seconds=300)),
        background(anext(search.watch(after=1))),
    ]
    await waiting(2)
    host.draining.set()
    for call in calls:
        with pytest.raises(Unavailable, match="shutting down"):
            await asyncio.wait_for(call, 20)
