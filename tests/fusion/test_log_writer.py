"""Each request counts once, whichever replica takes it and however often it is sent."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from narrows import Conflict, NotFound, Search, connect
from narrows.engine.errors import Unavailable
from narrows.runtime.processes import free_port
from narrows.wire import pb
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play, play_async, truthful


def tell(search, question, answer="yes", request_id="first", **fields):
    return pb.TellRequest(
        search_id=search.id, request_id=request_id, question=question, answer=answer, **fields
    )


async def test_a_retry_gets_the_first_reply_from_any_replica(deployment, client):
    search = await client.create_search(SCENE, [careful("ana")], policy="bisection")
    request = tell(search, pb.Question(id=(await search.ask("ana")).id))
    reply = await client.call(request)
    await play_async(search, "ana", SPOT, 3)
    await search.retract((await search.answers())[0])
    log = await search.log()
    for replica in (client, await deployment.replica()):
        assert await replica.call(request) == reply
    assert await search.log() == log


async def test_a_request_id_cannot_be_used_for_other_content(client):
    search = await client.create_search(CATALOG, [careful("ana")])
    await client.call(tell(search, pb.Question(player="ana", column=0)))
    log = await search.log()
    for request in (
        tell(search, pb.Question(player="ana", column=1)),
        pb.RejectRequest(search_id=search.id, request_id="first"),
    ):
        with pytest.raises(Conflict, match="request_id"):
            await client.call(request)
    assert await search.log() == log


async def test_creation_is_repeatable_by_id(deployment, client):
    replicas = [client, await deployment.replica()] * 3
    searches = await asyncio.gather(
        *(each.create_search(SCENE, [careful("ana")], id="one") for each in replicas)
    )
    assert sum(search.created for search in searches) == 1
    with pytest.raises(Conflict, match="search_id"):
        await client.create_search(SCENE, [careful("bo")], id="one")


async def test_replicas_that_race_lose_and_double_nothing(deployment):
    names = [f"player {number}" for number in range(4)]
    replicas = [await deployment.replica() for _ in range(2)]
    created = await replicas[0].create_search(
        CATALOG, [careful(name, 0.3) for name in names], confidence=None
    )
    copies = [await replica.get_search(created.id) for replica in replicas]
    conflicts = REGISTRY.get_sample_value("narrows_commit_conflicts_total")
    asked = await asyncio.gather(
        *(play_async(copies[n % 2], name, OBJECT, 8) for n, name in enumerate(names))
    )
    assert REGISTRY.get_sample_value("narrows_commit_conflicts_total") > conflicts
    assert sorted(a.question for a in await created.answers()) == sorted(q for part in asked for q in part)
    replayed = Search.replay(await created.log()).estimate
    for copy in copies:
        assert (await copy.estimate()).probability == pytest.approx(replayed.probability)


async def test_a_stale_replica_neither_refuses_nor_misleads(deployment, client):
    search = await client.create_search(SCENE, [careful("ana")], id="moving")
    await search.ask("ana")
    elsewhere = await (other := await deployment.replica()).get_search("moving")
    await elsewhere.add_player(careful("bo"))
    assert await search.ask("bo")
    await elsewhere.confirm(SPOT)
    assert await search.ask("ana") is None
    await other.delete_search("moving")
    with pytest.raises(NotFound, match="search_id"):
        await search.ask("ana")
    await other.create_search(CATALOG, [careful("cy")], id="moving")
    assert (await (await client.get_search("moving")).ask("cy")).text in CATALOG.questions


async def test_an_answer_commits_alone_when_the_selector_is_down(deployment):
    host = await deployment.start(selector=f"127.0.0.1:{free_port()}")
    client = await deployment.connect(host, retry_seconds=0)
    search = await client.create_search(CATALOG, [careful("ana")])
    turn = (await client.call(tell(search, pb.Question(player="ana", column=0)))).turn
    assert not turn.HasField("question") and not turn.outcome
    assert len(await search.answers()) == 1
    with pytest.raises(Unavailable):
        await search.ask("ana")


async def test_the_cache_keeps_to_its_budget_and_loses_nothing(deployment):
    client = await deployment.replica(fusion_cache_mb=1)
    searches = [
        await client.create_search(CATALOG, [careful("ana")], policy="information") for _ in range(200)
    ]
    await asyncio.gather(*(play_async(search, "ana", OBJECT, 2) for search in searches))
    assert 0 < REGISTRY.get_sample_value("narrows_fusion_cache_bytes") <= 1 << 20
    assert REGISTRY.get_sample_value("narrows_fusion_cached_searches") < 200
    await play_async(searches[0], "ana", OBJECT)
    assert (await searches[0].estimate()).best == OBJECT


@pytest.mark.parametrize("victim", ["fusion", "selector", "redis"])
def test_a_kill_in_mid_search_loses_nothing(serve, start_redis, victim):
    processes = {"redis": start_redis()}
    store = "--store", processes["redis"].url
    processes["selector"] = serve("selector", *store)
    processes["fusion"] = serve("fusion", *store, "--selector", processes["selector"].address)
    with connect(processes["fusion"].address, retry_seconds=120) as client:
        search, local = (
            make(SCENE, [careful("ana")], policy="bisection") for make in (client.create_search, Search)
        )
        play(search, "ana", SPOT, 5)
        question = search.ask("ana")
        processes[victim].kill()
        processes[victim].start(wait=False)
        search.tell(question, truthful(question, SPOT))
        play(search, "ana", SPOT)
        play(local, "ana", SPOT)
        assert (search.outcome, search.answers) == ("found", local.answers)
