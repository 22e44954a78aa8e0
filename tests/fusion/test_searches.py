"""Lists, watches, beliefs, deletion and retention."""

import asyncio
import threading
import time
from dataclasses import dataclass

import numpy as np
import pytest
from prometheus_client import REGISTRY

from narrows import Catalog, Conflict, NotFound, Scene, ScoreMap, Search, policies
from narrows.engine.catalog.belief import CatalogBelief
from narrows.engine.image import Image
from narrows.fusion.log_writer import LogWriter
from narrows.fusion.maintenance import delete_finished
from narrows.replica.search_cache import SearchCache
from narrows.wire import pb
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play_async
from tests.support.waiting import eventually


async def listed(client, **filters):
    return [summary.search_id async for summary in client.list_searches(**filters)]


async def test_lists_are_filtered_and_paged(client):
    for number in range(12):
        labels = {"site": "north" if number % 2 else "south", "third": str(number % 3)}
        search = await client.create_search(
            CATALOG, [careful("ana")], id=f"s{number}", labels=labels, parent="s0" if number > 9 else ""
        )
        if number < 4:
            await search.confirm(OBJECT)
        if number == 5:
            await search.add_player(careful("bo"))
    assert await listed(client, labels={"site": "north", "third": "0"}) == ["s9", "s3"]
    assert await listed(client, labels={"site": "north"}, outcome="found") == ["s3", "s1"]
    assert await listed(client, labels={"third": "2"}, outcome="open") == ["s11", "s8", "s5"]
    assert await listed(client, parent="s0") == ["s11", "s10"]
    assert await listed(client, player="bo") == ["s5"]
    assert await listed(client, labels={"site": ""}) == []
    for filters, found, total in (
        ({"finished": True}, ["s3", "s2", "s1", "s0"], 4),
        ({"parent": "s0"}, ["s11", "s10"], 2),
        ({"text": "S1"}, ["s11", "s10", "s1"], 0),
    ):
        page = await client.call(pb.ListSearchesRequest(**filters))
        assert ([summary.search_id for summary in page.searches], page.total) == (found, total)

    request, pages = pb.ListSearchesRequest(page_size=4), []
    while not pages or request.page_token:
        page = await client.call(request)
        pages.append([summary.search_id for summary in page.searches])
        request.page_token = page.next_page_token
    assert pages == [[f"s{number}" for number in range(top, top - 4, -1)] for top in (11, 7, 3)]
    assert page.searches[0].status.result.target.object == OBJECT


async def test_a_watch_follows_and_resumes(deployment, client):
    search = await client.create_search(CATALOG, [careful("ana")], policy="information")
    watch = (await (await deployment.replica()).get_search(search.id)).watch()
    seen = [await anext(watch)]
    await play_async(search, "ana", OBJECT)
    while not seen[-1][1].status.outcome:
        seen.append(await anext(watch))
    assert [revision for revision, _ in seen] == list(range(1, len(seen) + 1))
    assert [item async for item in search.watch(after=3, follow=False)] == seen[3:]
    with pytest.raises(Conflict, match="after"):
        await anext(search.watch(after=len(seen) + 1))
    await client.delete_search(search.id)
    with pytest.raises(NotFound):
        await anext(watch)


async def test_a_watcher_that_never_reads_holds_up_nobody(deployment):
    host = await deployment.start()
    client, slow = await deployment.connect(host), await deployment.connect(host)
    search = await client.create_search(SCENE, [careful("ana")], confidence=None, policy="bisection")
    watch = (await slow.get_search(search.id)).watch()
    await anext(watch)
    scores = pb.Array(shape=[64, 64], values=np.linspace(0, 1, 4096).tolist())
    for look in range(60):
        evidence = pb.Evidence(look=str(look), score_map={"scores": scores})
        await client.call(pb.AddEvidenceRequest(search_id=search.id, evidence=evidence))
        await search.retract_look(str(look))
    assert len(await play_async(search, "ana", SPOT, 5)) == 5
    assert [(await anext(watch))[0] for _ in range(120)] == list(range(2, 122))
    await watch.aclose()


@policies.POLICIES.register("test-gated")
@dataclass(frozen=True)
class Gated(policies.Policy):
    """As slow as the test likes."""

    entered, released = threading.Event(), threading.Event()

    def rank(self, turn):
        self.entered.set()
        assert self.released.wait(60)
        return [(0, 1.0)]


async def test_a_slow_search_holds_up_no_other(client, background):
    quick = await client.create_search(CATALOG, [careful("ana")], policy="information")
    await play_async(quick, "ana", OBJECT, 3)
    slow = await client.create_search(CATALOG, [careful("ana")], policy=Gated())
    asking = background(slow.ask("ana"))
    await eventually(Gated.entered.is_set)
    await play_async(quick, "ana", OBJECT)
    assert not asking.done()
    Gated.released.set()
    assert (await asking).topic == 0


@pytest.mark.parametrize("objects", [16, 20_000], ids=["inline", "as a blob"])
async def test_a_finished_search_reports_the_same_under_another_model(
    deployment, client, monkeypatch, tmp_path, objects
):
    catalog = Catalog.from_values(
        [f"object {row}" for row in range(objects)], ["Is it?"], np.ones((objects, 1))
    )
    search = await client.create_search(catalog, [careful("ana")], max_questions=1)
    await search.tell(await search.question("ana", 0), "yes")
    result = await search.estimate()
    assert await search.outcome() == "budget" and len(result.credible) > 0.9 * objects
    entries = [entry async for _, entry in search.watch(follow=False)]
    assert entries[0].format == 2 and entries[-1].ByteSize() < 1000
    await client.export_searches([search.id], tmp_path / "a.zip")
    await client.delete_search(search.id)
    monkeypatch.setattr(CatalogBelief, "estimate", None)
    await client.import_searches(tmp_path / "a.zip")
    monkeypatch.setattr(CatalogBelief, "observe", None)
    assert await (await (await deployment.replica()).get_search(search.id)).estimate() == result
    assert Search.replay(await search.log()).estimate == result


async def test_deleting_frees_the_blobs_that_nothing_else_uses(deployment):
    host = await deployment.start()
    client, random = await deployment.connect(host), np.random.default_rng(0)
    scene = Scene(SCENE.bounds, prior=random.random((100, 100)), image=Image.of(b"pixels", 100, 100))
    first, second = [await client.create_search(scene, [careful("ana")]) for _ in range(2)]
    await first.add_evidence(ScoreMap(random.random((100, 100)), look="map"))
    created, observed = [entry.events[0] async for _, entry in first.watch(follow=False)]
    shared = [scene.image.digest, created.created.space.scene.prior.blob]
    own = observed.observed.score_map.scores.blob

    async def missing():
        return list((await client.call(pb.FindMissingBlobsRequest(digests=[*shared, own]))).digests)

    assert await client.delete_search(first.id) and not await client.delete_search(first.id)
    assert await missing() == [own]
    await client.delete_search(second.id)
    assert await missing() == [*shared, own]
    assert await listed(client) == [] and await client.next_questions("ana") == []


async def test_retention_deletes_only_what_finished_long_ago(deployment):
    host = await deployment.start()
    client = await deployment.connect(host)
    names = ("open", "old", "reopened", "recent")
    searches = {name: await client.create_search(CATALOG, [careful("ana")], id=name) for name in names}
    for name in names[1:]:
        await searches[name].confirm(OBJECT)
    await searches["reopened"].reject(OBJECT)
    cutoff = time.time()
    await searches["recent"].confirm("object 1")
    await delete_finished(LogWriter(host.store, SearchCache(host.store, 1 << 20)), cutoff)
    assert await listed(client) == ["recent", "reopened", "open"]

    await deployment.start(retain_days=1e-9)

    async def only_open_ones_remain():
        return await listed(client) == ["reopened", "open"]

    await eventually(only_open_ones_remain)


async def test_retention_spares_a_search_that_is_reopened_as_it_looks(deployment):
    host = await deployment.start()
    client = await deployment.connect(host)
    search = await client.create_search(CATALOG, [careful("ana")], id="s")
    await search.confirm(OBJECT)

    class Overtaken(LogWriter):
        async def delete(self, *arguments):
            await search.reject(OBJECT)
            return await super().delete(*arguments)

    await delete_finished(Overtaken(host.store, SearchCache(host.store, 1 << 20)), time.time())
    assert await listed(client, outcome="open") == ["s"]


async def test_the_metrics_count_what_happened(client):
    names = ("searches_created", "answers", "player_seconds", "gain_bits")

    def read():
        values = [REGISTRY.get_sample_value(f"narrows_{name}_total") for name in names]
        return np.array([*values, REGISTRY.get_sample_value("narrows_outcomes_total", {"outcome": "found"})])

    before = read()
    search = await client.create_search(
        CATALOG, [careful("ana", cost_seconds=3)], policy="information", absent=0
    )
    count = len(await play_async(search, "ana", OBJECT))
    gain = 4 - (await search.estimate()).entropy_bits
    assert read() - before == pytest.approx([1, count, 3 * count, gain, 1])


async def test_calls_past_the_limit_are_shed_and_then_succeed(deployment):
    host = await deployment.start(settings={"max_calls": 8})
    hasty, patient = await deployment.connect(host, retry_seconds=0), await deployment.connect(host)

    def flood(client):
        return asyncio.gather(
            *(client.create_search(SCENE, [careful("a")]) for _ in range(30)), return_exceptions=True
        )

    assert {type(result).__name__ for result in await flood(hasty)} == {"AsyncSearch", "Overloaded"}
    assert {type(result).__name__ for result in await flood(patient)} == {"AsyncSearch"}
