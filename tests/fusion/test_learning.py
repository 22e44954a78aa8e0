"""Players' records and named catalogs each sum one share for every confirmed search."""

import asyncio
import time
from dataclasses import astuple

import numpy as np
import pytest

from narrows import Catalog, Conflict, InvalidInput, NotFound, Player, Record, Search
from narrows.engine import scoring
from narrows.engine.catalog.learning import Lesson, improve
from narrows.fusion.maintenance import delete_credits
from narrows.wire.players import decode_record
from tests.support.games import CATALOG, OBJECT, careful, play_async
from tests.support.waiting import eventually

VALUES = np.where(CATALOG.cells == 4, 1.0, -1.0)
VALUES[CATALOG.row(OBJECT), :4] = np.nan
PATCHY = Catalog.from_values(CATALOG.objects, CATALOG.questions, VALUES)


async def answered(client, space=CATALOG, count=4, **settings):
    """A search in which ana has said "yes" to the first columns."""
    search = await client.create_search(space, [careful("ana")], confidence=None, **settings)
    for column in range(count):
        await search.tell(await search.question("ana", column), "yes")
    return search


async def record(client):
    return decode_record((await client.get_player("ana")).record)


async def test_a_record_comes_only_from_the_truth_and_is_replaced_with_it(client):
    search = await answered(client)
    assert await client.list_players() == []
    for _ in range(2):
        await search.confirm("object 15")
        assert await record(client) == Record(hits=4)
    await search.confirm("object 1")
    assert await record(client) == Record(hits=1, false_alarms=3)
    await search.retract((await search.answers())[3])
    assert await record(client) == Record(hits=1, false_alarms=2)
    await search.reject("object 1")
    assert await client.list_players() == []


async def test_a_known_answer_search_counts_once_it_stops(client):
    await answered(client, count=2, known="object 15", max_questions=3)
    assert await client.list_players() == []
    await answered(client, count=3, known="object 15", max_questions=3)
    assert await record(client) == Record(hits=3)


async def test_a_new_search_logs_the_record_that_it_started_from(client):
    await (await answered(client)).confirm("object 15")
    search = await client.create_search(CATALOG, [Player("ana"), Player("bo")], id="next")
    given = await client.create_search(CATALOG, [Player("ana", record=Record(misses=1))])
    await (await answered(client)).confirm("object 0")
    await search.add_player(Player("ana"))
    assert not (await client.create_search(CATALOG, [Player("ana"), Player("bo")], id="next")).created
    assert [player.record for player in (await search.settings()).players] == [Record(hits=4), Record()]
    assert (await given.players())[0].record == Record(misses=1)


async def test_confirmations_that_race_all_count(deployment):
    replicas = [await deployment.replica() for _ in range(3)]
    searches = [await answered(replica) for replica in replicas * 4]
    await asyncio.gather(*(search.confirm("object 15") for search in searches))
    assert await record(replicas[0]) == Record(hits=48)
    assert (await replicas[0].get_player("ana")).searches == 12


async def test_a_forgotten_record_starts_afresh(client):
    old, new = await answered(client), await answered(client, count=1)
    await old.confirm("object 15")
    assert await client.delete_player("ana")
    await new.confirm("object 15")
    await old.reject("object 15")
    assert await record(client) == Record(hits=1)


async def test_deleting_and_importing_a_search_does_not_double_it(client, tmp_path):
    search = await client.create_search(CATALOG, [Player("ana")])
    await play_async(search, "ana", OBJECT, 5)
    await search.confirm(OBJECT)
    expected = scoring.records(Search.replay(await search.log()).state)["ana"]
    await client.export_searches([search.id], tmp_path / "a.zip")
    await client.delete_search(search.id)
    await client.import_searches(tmp_path / "a.zip")
    assert astuple(await record(client)) == pytest.approx(astuple(expected))


async def test_a_deleted_search_keeps_what_it_taught_when_its_id_is_used_again(client):
    await client.put_catalog("bits", CATALOG)
    for _ in range(2):
        await (await answered(client, "bits", id="daily")).confirm(OBJECT)
        await client.delete_search("daily")
    assert (await client.get_player("ana")).searches == 2
    assert (await client.list_catalogs())[0].lessons == 2


async def test_a_catalog_learns_and_searches_keep_their_version(deployment, client):
    for _ in range(2):
        assert (await client.put_catalog("bits", PATCHY)).reference.version == 1
    earlier, search = await answered(client, "bits"), await answered(client, "bits")
    await search.confirm(OBJECT)
    learnt = improve(PATCHY, [Lesson.of(Search.replay(await search.log()).state)])
    assert learnt != PATCHY
    for replica in (client, await deployment.replica()):
        assert await replica.get_catalog("bits") == learnt
        assert await replica.get_catalog("bits", version=1) == PATCHY
    assert await (await answered(client, "bits")).space() == learnt
    assert await earlier.space() == PATCHY

    await search.reject(OBJECT)
    (summary,) = await client.list_catalogs()
    assert (summary.reference.version, summary.lessons) == (3, 0)
    assert [await client.get_catalog("bits", version) for version in (0, 2)] == [PATCHY, learnt]


async def test_a_frozen_or_replaced_catalog_does_not_learn(client):
    await client.put_catalog("bits", PATCHY, frozen=True)
    first, second = await answered(client, "bits"), await answered(client, "bits")
    await first.confirm(OBJECT)
    assert await client.get_catalog("bits") == PATCHY
    await client.put_catalog("bits", CATALOG)
    await second.confirm("object 0")
    assert await client.get_catalog("bits") == CATALOG


async def test_a_frozen_catalog_keeps_a_lesson_until_its_truth_is_withdrawn(client):
    await client.put_catalog("bits", PATCHY)
    search = await answered(client, "bits")
    late = await search.ask("ana")
    await search.confirm(OBJECT)
    learnt = await client.get_catalog("bits")
    await client.put_catalog("bits", PATCHY, frozen=True)
    await search.tell(late, "no")
    assert await client.get_catalog("bits") == learnt != PATCHY
    await search.confirm("object 1")
    assert await client.get_catalog("bits") == PATCHY


async def test_retention_removes_credits_and_no_record_changes(deployment, tmp_path):
    host = await deployment.start()
    client = await deployment.connect(host)
    deleted, expired = await answered(client), await answered(client)
    for search in (deleted, expired):
        await search.confirm("object 15")
    await client.export_searches([expired.id], tmp_path / "a.zip")
    await client.delete_search(deleted.id)
    await delete_credits(host.store, time.time())
    assert [key.split("/")[0] for key in await host.store.records("credits")] == [expired.id]
    await deployment.start(retain_days=1e-9)

    async def none_remain():
        return not await host.store.records("credits")

    await eventually(none_remain)
    await client.import_searches(tmp_path / "a.zip")
    assert await record(client) == Record(hits=8)


async def test_a_missing_object_is_added_once(client):
    await client.put_catalog("bits", CATALOG)
    search = await answered(client, "bits")
    assert [(await search.add_object("newcomer")).reference.version for _ in range(2)] == [2, 2]
    await search.confirm(absent=True)
    catalog = await client.get_catalog("bits")
    assert catalog.objects == (*CATALOG.objects, "newcomer")
    assert catalog.columns[0].levels[catalog.cells[-1, 0], 1] > 0.8
    with pytest.raises(Conflict, match="object"):
        await search.add_object("Object 3")
    with pytest.raises(InvalidInput, match="named catalog"):
        await (await answered(client)).add_object("newcomer")


@pytest.mark.parametrize("added_first", [False, True])
async def test_retracting_a_confirmation_withdraws_all_that_it_taught(client, added_first):
    await client.put_catalog("bits", CATALOG)
    search = await answered(client, "bits")
    await search.confirm("object 15")
    await search.retract_confirmation()
    assert await client.list_players() == [] and (await client.list_catalogs())[0].lessons == 0
    if added_first:
        await search.add_object("newcomer")
    await search.confirm(absent=True, name="newcomer")
    assert (
        (await client.get_catalog("bits")).objects[-1]
        == (await search.describe()).summary.status.name
        == "newcomer"
    )
    await search.retract_confirmation()
    assert await client.get_catalog("bits") == CATALOG


async def test_a_deleted_catalog_leaves_its_searches_alone(deployment, client):
    await client.put_catalog("bits", CATALOG)
    search = await answered(client, "bits")
    assert await client.delete_catalog("bits") and not await client.delete_catalog("bits")
    with pytest.raises(NotFound, match="catalog"):
        await answered(client, "bits")
    await (await (await deployment.replica()).get_search(search.id)).confirm(OBJECT)
    assert await client.list_catalogs() == []


async def test_new_searches_lag_while_versions_come_too_fast_to_store(client, monkeypatch):
    monkeypatch.setattr("narrows.fusion.versions._BURST_BYTES", 0)
    monkeypatch.setattr("narrows.fusion.versions._BYTES_A_SECOND", 1e-3)
    await client.put_catalog("bits", PATCHY)
    versions = []
    for round_ in range(5):
        if round_ == 4:
            await client.get_catalog("bits")
        search = await answered(client, "bits")
        await search.confirm(OBJECT)
        versions.append((await search.describe()).summary.settings.space.catalog.version)
    assert versions == [1, 2, 2, 2, 5]
