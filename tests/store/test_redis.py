"""What only Redis can get wrong: its settings, its memory, its connections and its secrets."""

import asyncio
import re
import signal
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path

import pytest
import redis

from narrows.engine.errors import InvalidInput, Overloaded, Unavailable
from narrows.runtime.processes import free_port
from narrows.store.interface import Append, Head, Result, Unsuitable, Write
from narrows.store.redis import connections, safety
from narrows.store.urls import open_store
from tests.support.certificates import Authority
from tests.support.waiting import eventually


@pytest.fixture
async def connect():
    async with AsyncExitStack() as stack:

        async def connect(url, **options):
            store = await open_store(url, **options)
            stack.push_async_callback(store.close)
            return store

        yield connect


def admin(server, *command):
    with redis.Redis(host="127.0.0.1", port=server.port) as client:
        return client.execute_command(*command)


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("appendonly", "no", "appendonly yes"),
        ("appendfsync", "everysec", "appendfsync always"),
        ("no-appendfsync-on-rewrite", "yes", "no-appendfsync-on-rewrite no"),
        ("maxmemory-policy", "allkeys-lru", "maxmemory-policy noeviction"),
    ],
)
async def test_a_volatile_redis_is_refused_by_setting(start_redis, connect, caplog, name, value, remedy):
    server = start_redis(f"--{name}", value)
    with pytest.raises(Unsuitable, match=remedy):
        await (await connect(server.url)).write([Write("c", "k", b"v")])
    assert admin(server, "DBSIZE") == 0
    await (await connect(server.url, allow_volatile=True)).ping()
    assert remedy in caplog.text


async def test_a_redis_that_comes_back_volatile_is_refused(start_redis, connect):
    server = start_redis()
    store = await connect(server.url)
    await store.ping()
    server.kill()
    server.command += ["--appendfsync", "no"]
    server.start()
    with pytest.raises(Unsuitable, match="appendfsync always"):
        await store.write([Write("c", "k", b"v")])


async def test_hidden_settings_are_named_and_the_rest_still_checked(start_redis, connect, caplog):
    hidden = "--rename-command", "CONFIG", ""
    await (await connect(start_redis(*hidden).url)).ping()
    assert "could not check that it has `appendfsync always`" in caplog.text
    with pytest.raises(Unsuitable, match="noeviction"):
        await (await connect(start_redis(*hidden, "--maxmemory-policy", "volatile-lru").url)).ping()


def test_old_and_clustered_servers_are_named():
    assert "7.0 or later" in safety.why_incompatible({"redis_version": "6.2.14"})
    assert "Cluster" in safety.why_incompatible({"redis_version": "10.0.1", "cluster_enabled": "1"})


async def test_a_later_format_is_left_alone(shared_redis, redis_url, connect):
    admin(shared_redis, "SET", "narrows:format", 2)
    with pytest.raises(Unsuitable, match="format 2"):
        await (await connect(redis_url)).ping()


async def test_a_full_redis_refuses_whole_writes_and_still_deletes(start_redis, connect):
    server = start_redis()
    store = await connect(server.url)
    blob = await store.put_blob(bytes(3_000_000))
    first = Append(
        "a", Head(), [b"1"], {"all": "1"}, writes=[Write("c", "k", b"v", blobs=[blob])], blobs=[blob]
    )
    await store.append([first])
    admin(server, "CONFIG", "SET", "maxmemory", 1)
    admin(server, "SCRIPT", "FLUSH")
    store = await connect(server.url)
    for refused in (
        store.append([Append("a", first.head, [b"2"], {"all": None})]),
        store.write([Write("c", "k", None), Write("c", "new", b"v")]),
        store.put_blob(b"more"),
    ):
        with pytest.raises(Overloaded, match="full"):
            await refused
    await store.ping()
    assert (await store.usage())[1] == 1
    assert (await store.read([("a", 0)]), await store.count("all")) == ([(first.head, [b"1"])], 1)
    assert await store.delete("a")
    assert await store.write([Write("c", "k", None)]) is Result.COMMITTED
    assert admin(server, "KEYS", "*") == [b"narrows:format"]


async def test_a_full_disk_stops_redis_and_loses_nothing_that_was_acknowledged(start_redis, connect):
    server = start_redis()
    server.stop()
    # A limit on the size of files fails a write as a full disk does, and needs no privilege.
    unlimited = server.command
    server.command = ["sh", "-c", "trap '' XFSZ; ulimit -f 200; exec \"$@\"", "sh", *unlimited]
    server.start()
    store, head = await connect(server.url), Head()
    with pytest.raises(Unavailable):
        for _ in range(100):
            await store.append([append := Append("a", head, [bytes(10_000)])])
            head = append.head
    assert server.child.wait(30) == 1 and head.revision

    server.command = unlimited
    server.start()
    assert (await store.read([("a", 0)]))[0].head == head


async def test_a_killed_redis_loses_nothing_and_waiters_resume(start_redis, connect):
    server = start_redis()
    store = await connect(server.url)
    append = Append("a", Head(), [b"1"])
    async with store.subscribe("t") as subscription:
        assert await subscription.wait(30)
        await asyncio.gather(store.append([append]), store.ping(), store.ping())
        server.kill()
        with pytest.raises(Unavailable):
            await store.ping()
        server.start()
        assert await store.read([("a", 0)]) == [(append.head, [b"1"])]
        assert await subscription.wait(30), "what was published meanwhile is lost, so reconnecting must wake"
        await store.write([], wake=["t"])
        assert await subscription.wait(30)


async def test_a_restart_between_calls_goes_unnoticed(start_redis, connect):
    server = start_redis()
    store = await connect(server.url)
    await asyncio.gather(*(store.ping() for _ in range(5)))
    server.kill()
    server.start()
    assert await store.write([Write("c", "k", b"v")]) is Result.COMMITTED


async def test_a_frozen_redis_times_out(start_redis, connect, monkeypatch):
    server = start_redis()
    store = await connect(server.url)
    await store.write([Write("c", "k", b"v")])
    server.child.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match="did not answer"):
            patch.setattr(connections, "TIMEOUT_SECONDS", 0.1)
            await store.get("c", ["missing"])
    finally:
        server.child.send_signal(signal.SIGCONT)
    assert await store.get("c", ["k"]) == [b"v"]


async def test_a_replica_is_unready_until_it_is_promoted(start_redis, connect):
    primary, server = start_redis(), start_redis()
    store = await connect(server.url)
    await store.ping()
    admin(server, "REPLICAOF", "127.0.0.1", primary.port)
    with pytest.raises(Unavailable, match="replica"):
        await store.ping()
    admin(server, "REPLICAOF", "NO", "ONE")
    await store.ping()


async def replicate(primary, replica):
    admin(replica, "REPLICAOF", "127.0.0.1", primary.port)
    await eventually(lambda: admin(primary, "INFO", "replication").get("slave0", {}).get("state") == "online")
    await eventually(lambda: admin(primary, "WAIT", 1, 100))


async def test_what_was_acknowledged_survives_a_failover(start_redis, connect, monkeypatch):
    primary, replica = start_redis("--repl-diskless-sync-delay", "0"), start_redis()
    store = await connect(primary.url)
    await store.ping()
    await replicate(primary, replica)
    await store.ping()
    first = Append("a", Head(), [b"1"])
    second = Append("a", first.head, [b"2"])
    assert await store.append([first]) == [Result.COMMITTED]

    monkeypatch.setattr(connections, "REPLICA_SECONDS", 0.1)
    replica.child.send_signal(signal.SIGSTOP)
    for unsafe in (
        lambda: store.append([second]),
        lambda: store.append([second]),
        lambda: store.read([("a", 0)]),
    ):
        with pytest.raises(Unavailable, match="no replica"):
            await unsafe()
    primary.kill()
    replica.child.send_signal(signal.SIGCONT)
    admin(replica, "REPLICAOF", "NO", "ONE")
    promoted = await connect(replica.url)
    assert await promoted.append([second]) == [Result.COMMITTED]
    assert (await promoted.read([("a", 0)]))[0].entries == [b"1", b"2"]


@pytest.mark.parametrize("managed", [False, True])
async def test_without_its_replica_redis_is_used_only_if_it_has_a_file(
    start_redis, connect, monkeypatch, managed
):
    options = ("--appendonly", "no", "--rename-command", "CONFIG", "") if managed else ()
    primary, replica = start_redis("--repl-diskless-sync-delay", "0", *options), start_redis()
    await replicate(primary, replica)
    await (store := await connect(primary.url)).ping()
    replica.kill()
    await eventually(lambda: not admin(primary, "INFO", "replication")["connected_slaves"])
    monkeypatch.setattr(connections, "REPLICA_SECONDS", 0.1)
    with pytest.raises(Unavailable, match="no replica") if managed else nullcontext():
        await store.ping()


async def test_subscriptions_share_one_connection_and_lapse(start_redis, connect):
    server = start_redis()
    store = await connect(server.url)
    async with AsyncExitStack() as stack:
        for topic in range(1000):
            await stack.enter_async_context(store.subscribe(str(topic)))
        await eventually(lambda: len(admin(server, "PUBSUB", "CHANNELS")) == 1000)
        assert admin(server, "INFO")["connected_clients"] <= 3
    await eventually(lambda: not admin(server, "PUBSUB", "CHANNELS"))


async def test_passwords_and_tls(start_redis, connect, tmp_path):
    authority, port = Authority(tmp_path), free_port()
    cert, key = authority.issue("redis")
    files = "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", authority.ca
    start_redis("--requirepass", "p@ss/w0rd", "--tls-port", str(port), *map(str, files))
    where = f"127.0.0.1:{port}?ssl_certfile={cert}&ssl_keyfile={key}&ssl_ca_certs="

    store = await connect(f"rediss://{where}{authority.ca}", password="p@ss/w0rd\n")
    async with store.subscribe("t") as subscription:
        assert await subscription.wait(30)
    await store.write([Write("c", "k", b"v")])
    assert await (await connect(f"rediss://:p%40ss%2Fw0rd@{where}{authority.ca}")).get("c", ["k"]) == [b"v"]

    for password in (None, "wrong-secret"):
        with pytest.raises(Unsuitable, match="password") as refusal:
            await (await connect(f"rediss://{where}{authority.ca}", password=password)).ping()
        assert "wrong-secret" not in str(refusal.value)
    with pytest.raises(Unavailable, match="certificate"):
        await (
            await connect(f"rediss://{where}{Authority(tmp_path, 'other').ca}", password="p@ss/w0rd")
        ).ping()


@pytest.mark.parametrize(
    "url",
    [
        "postgres://u:secret@127.0.0.1",
        "redis://:secret@127.0.0.1:port",
        "redis://user:secret/x@127.0.0.1",
        "redis://:12/secret@127.0.0.1",
        "redis://:secret@127.0.0.1?unknown=1",
        "redis://:secret@127.0.0.1/one",
        "sqlite://",
        "",
    ],
)
async def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(InvalidInput, match="store: ") as refusal:
        await open_store(url)
    assert "secret" not in str(refusal.value)


def documented_acl():
    manual = Path(__file__).parents[2].joinpath("docs/access.md").read_text()
    (rules,) = re.findall(r"^ACL SETUSER narrows on >PASSWORD (.*)", manual, re.MULTILINE)
    return ["ACL", "SETUSER", "app", "on", ">pw", *rules.split()]


async def test_a_user_without_our_channels_is_refused_before_any_write(start_redis, connect):
    server = start_redis()
    admin(server, *documented_acl(), "resetchannels")
    store = await connect(server.url.replace("//", "//app@"), password="pw")
    with pytest.raises(Unsuitable, match="channels"):
        await store.append([Append("a", Head(), [b"1"], wake=["t"])])
    assert admin(server, "DBSIZE") == 0


async def test_the_documented_user_is_enough(start_redis, connect, caplog):
    server = start_redis("--repl-diskless-sync-delay", "0")
    await replicate(server, replica := start_redis())
    admin(server, *documented_acl())
    store = await connect(server.url.replace("//", "//app@") + "/1", password="pw")
    async with store.subscribe("t") as subscription:
        assert await subscription.wait(30)
        assert await store.append([Append("a", Head(), [b"1"], wake=["t"])]) == [Result.COMMITTED]
        assert await subscription.wait(30)
    await store.ping()
    assert (await store.usage())[0] and admin(server, "DBSIZE") == 0
    assert admin(server, "ACL", "LOG") == [] and "could not check" not in caplog.text
    replica.kill()  # It would not stop until its first file was written.
