"""One suite for every store."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest
import redis

from narrows.runtime.processes import PrivateRedis
from narrows.store.blobs import CHUNK_BYTES, Upload
from narrows.store.interface import Append, Head, Listed, Result, Tail, Write, blob_id
from narrows.store.urls import open_store
from tests.support.waiting import eventually

COMMITTED, STALE, BLOB_MISSING = Result


@pytest.fixture(scope="module")
def valkey(tmp_path_factory):
    with PrivateRedis(tmp_path_factory.mktemp("valkey"), name="valkey-server") as server:
        yield server


@pytest.fixture
def valkey_url(valkey):
    with redis.Redis(host="127.0.0.1", port=valkey.port) as client:
        client.flushall()
    return valkey.url


@pytest.fixture(params=["sqlite", "redis", "valkey"])
def store_url(request):
    return request.getfixturevalue(f"{request.param}_url")


async def add(store, log, *entries, **rest):
    """Append wherever the log ends now."""
    ((head, _),) = await store.read([(log, 0)])
    (result,) = await store.append([Append(log, head, entries or [b"entry"], **rest)])
    return result


async def settle(subscription):
    """Take the spurious wake-up that a first subscription brings."""
    assert await subscription.wait(30)
    while await subscription.wait(0.1):
        pass


@pytest.fixture
async def replica(store, store_url):
    other = await open_store(store_url)
    yield other
    await other.close()


async def test_a_log_reads_back_from_any_revision(store):
    entries = [b"", b"\0\xff", bytes(range(256))]
    first = Append("a", Head(), entries[:2])
    second = Append("a", first.head, entries[2:])
    assert await store.append([first, second]) == [COMMITTED, COMMITTED]
    tails = await store.read([("a", revision) for revision in range(5)] + [("other", 0)])
    assert tails == [Tail(second.head, entries[revision:]) for revision in range(5)] + [Tail(Head(), [])]


async def test_empty_batches(store):
    assert await store.append([]) == await store.read([]) == await store.get("c", []) == []


async def test_one_append_takes_a_whole_imported_log(store):
    entries = [b"%d" % n for n in range(20_000)]
    await add(store, "a", *entries)
    assert await store.read([("a", 0)]) == [Tail(Head().after(entries), entries)]


async def test_the_same_revision_with_another_history_is_stale(store):
    await add(store, "a", b"kept")
    lost = Head().after([b"lost in a failover"])
    refused = Append("a", lost, [b"next"], indexes={"all": "1"}, writes=[Write("c", "k", b"v")])
    assert await store.append([refused, Append("b", Head(), [b"fine"])]) == [STALE, COMMITTED]
    assert (await store.read([("a", 0)]))[0].entries == [b"kept"]
    assert await store.page("all") == []
    assert await store.get("c", ["k"]) == [None]


async def test_a_repeated_append_counts_once(store):
    append = Append("a", Head(), [b"once"], writes=[Write("c", "k", b"v", expected=None)])
    assert await store.append([append, append]) + await store.append([append]) == [COMMITTED] * 3
    await add(store, "a", b"later")
    assert await store.append([append]) == [STALE]
    assert (await store.read([("a", 0)]))[0].entries == [b"once", b"later"]


async def test_racing_writers_lose_and_double_nothing(store, replica):
    async def writer(target, name):
        for n in range(10):
            while await add(target, "a", f"{name}.{n}".encode()) is STALE:
                pass

    await asyncio.gather(*(writer([store, replica][name % 2], name) for name in range(6)))
    ((head, entries),) = await store.read([("a", 0)])
    assert sorted(entries) == [f"{name}.{n}".encode() for name in range(6) for n in range(10)]
    assert head == Head().after(entries)


async def test_a_cancelled_call_leaves_no_reply_for_the_next(store):
    await store.write([Write("c", str(n), b"%d" % n) for n in range(30)])
    for n in range(30):
        abandoned = asyncio.create_task(store.get("c", ["0"]))
        for _ in range(n % 4):
            await asyncio.sleep(0)
        abandoned.cancel()
        assert await store.get("c", [str(n)]) == [b"%d" % n]


@pytest.mark.parametrize("reverse", [False, True])
async def test_indexes_agree_with_sorting(store, reverse):
    rng = random.Random(1)
    names = ["a", "ab", "a\0b", "1:a", "é", ""]
    logs = ["x", "xy", "y\0z", "雪", "😀", *map(str, range(20))]
    model = {name: {} for name in names}
    for _ in range(200):
        log = rng.choice(logs)
        if rng.random() < 0.1:
            await store.delete(log)
            changes = dict.fromkeys(names)
        else:
            changes = {
                name: rng.choice([None, "", "1", "10", "b", "\uffff", "😀"]) for name in rng.sample(names, 3)
            }
            await add(store, log, indexes=changes)
        for name, position in changes.items():
            model[name][log] = position
    for name, places in model.items():
        listed = []
        while page := await store.page(name, after=listed[-1] if listed else None, limit=4, reverse=reverse):
            assert len(page) <= 4
            listed += page
        expected = [Listed(position, log) for log, position in places.items() if position is not None]
        assert listed == sorted(expected, reverse=reverse)
        assert await store.count(name) == len(expected) > 0


async def test_deleting_removes_the_log_and_its_records(store):
    await add(store, "a", indexes={"all": "1"}, writes=[Write("summaries", "a", b"v")])
    assert await store.delete("a", writes=[Write("summaries", "a", None)])
    assert not await store.delete("a")
    assert await store.read([("a", 0)]) == [Tail(Head(), [])]
    assert (await store.count("all"), await store.records("summaries")) == (0, {})


async def test_deleting_at_another_head_changes_nothing(store):
    blob = await store.put_blob(b"kept")
    await add(store, "a", b"1", b"2", indexes={"all": "1"}, writes=[Write("c", "a", b"v")], blobs=[blob])
    head, forget = Head().after([b"1", b"2"]), [Write("c", "a", None)]
    for other in (Head(), Head().after([b"1"]), Head().after([b"1", b"lost in a failover"])):
        assert not await store.delete("a", expected=other, writes=forget)
    assert await store.read([("a", 0)]) == [Tail(head, [b"1", b"2"])]
    assert (await store.count("all"), await store.records("c")) == (1, {"a": b"v"})
    assert await store.get_blob(blob) == b"kept"
    assert await store.delete("a", expected=head, writes=forget)
    assert not await store.delete("a", expected=head)
    assert (await store.count("all"), await store.records("c"), await store.get_blob(blob)) == (0, {}, None)


async def test_compare_and_set(store):
    assert await store.write([Write("c", "k", b"", expected=None)]) is COMMITTED
    assert await store.write([Write("c", "k", b"", expected=None)]) is COMMITTED
    assert await store.write([Write("c", "k", b"mine", expected=None)]) is STALE
    assert await store.write([Write("c", "other", b"v"), Write("c", "k", None, expected=b"no")]) is STALE
    assert await add(store, "a", writes=[Write("c", "k", b"v", expected=b"no")]) is STALE
    assert await store.get("c", ["missing", "k", "other"]) == [None, b"", None]
    assert await store.read([("a", 0)]) == [Tail(Head(), [])]
    assert await store.write([Write("c", "k", None, expected=b"")]) is COMMITTED
    assert await store.get("c", ["k"]) == [None]


async def test_expired_records_are_gone_and_leave_no_short_page(store):
    keys = [f"{n:02}" for n in range(20)]
    await store.write([Write("c", key, b"v", ttl_seconds=0.01) for key in keys])
    await store.write([Write("c", key, b"v", ttl_seconds=1000 if key < "10" else None) for key in keys[::4]])
    await store.write([Write("c0", "0", b"another collection")])

    async def expired():
        return await store.get("c", ["19"]) == [None]

    await eventually(expired)
    for _ in ("before the sweep", "after it"):
        assert list(await store.records("c", limit=3)) == ["00", "04", "08"]
        assert list(await store.records("c", after="08", limit=3)) == ["12", "16"]
        await store.ping()
    assert await store.write([Write("c", "19", b"new", expected=None)]) is COMMITTED


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 1])
async def test_a_blob_reads_back(store, size):
    data = random.Random(size).randbytes(size)
    assert await store.get_blob(blob_id(data)) is await store.blob_size(blob_id(data)) is None
    assert await store.put_blob(data) == await store.put_blob(data) == blob_id(data)
    assert (await store.get_blob(blob_id(data)), await store.blob_size(blob_id(data))) == (data, size)


async def test_usage_follows_the_data(store):
    before, _ = await store.usage()
    await store.put_blob(bytes(3_000_000))
    assert (await store.usage())[0] > before + 2_000_000


async def test_a_blob_lasts_as_long_as_something_keeps_it(store):
    blob = await store.put_blob(b"image")
    for log in ("a", "a", "b"):
        await add(store, log, blobs=[blob])
    for _ in range(2):
        await store.write([Write("catalogs", "k", b"v", blobs=[blob])])
    for log in ("a", "a", "b"):
        await store.delete(log)
    await store.write([Write("catalogs", "k", None), Write("catalogs", "renamed", b"v", blobs=[blob])])
    assert await store.get_blob(blob) == b"image"
    await store.write([Write("catalogs", "renamed", b"a version without it")])
    assert await store.get_blob(blob) is None
    assert await add(store, "c", blobs=[blob]) is BLOB_MISSING
    assert await store.write([Write("catalogs", "k", b"v", blobs=[blob])]) is BLOB_MISSING


async def test_a_fresh_upload_survives_the_deletion_of_its_last_keeper(store):
    blob = await store.put_blob(b"image")
    await add(store, "old", blobs=[blob])
    await store.put_blob(b"image")
    await store.delete("old")
    assert await add(store, "new", blobs=[blob]) is COMMITTED


async def test_unused_and_unfinished_blobs_are_swept(store):
    held = await store.put_blob(b"held")
    store.unused_blob_seconds = 0
    kept, unused = await store.put_blob(b"kept"), await store.put_blob(b"unused")
    await add(store, "a", blobs=[kept])
    assert await store._put_chunk("unfinished", 0, b"first", None) is Upload.CONTINUE
    assert await add(store, "b", blobs=["unfinished"]) is BLOB_MISSING
    await store.ping()
    assert [await store.get_blob(blob) for blob in (held, kept, unused)] == [b"held", b"kept", None]
    assert await store._put_chunk("unfinished", 1, b"second", 11) is Upload.START_AGAIN


async def test_every_change_wakes_its_topics_alone(store):
    async with store.subscribe("t", "u") as mine, store.subscribe("other") as other:
        await settle(mine)
        await settle(other)
        for change in (
            add(store, "a", wake=["t"]),
            store.write([Write("c", "k", b"v")], wake=["u"]),
            store.delete("a", wake=["t"]),
        ):
            await change
            assert await mine.wait(30)
        assert not await mine.wait(0.05)
        assert not await other.wait(0)


async def test_a_thousand_waiters_hear_of_another_process(store, replica):
    async def wait(subscription, key):
        while await store.get("c", [key]) == [None]:
            assert await subscription.wait(30)

    keys = list(map(str, range(1000)))
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        for key in keys:
            tasks.create_task(wait(await stack.enter_async_context(store.subscribe(key)), key))
        await asyncio.sleep(0.2)
        await replica.write([Write("c", key, b"v") for key in keys], wake=keys)
    assert not store._wakeups.topics
