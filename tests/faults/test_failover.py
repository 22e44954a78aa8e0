"""A failover to a replica that lagged: acknowledged answers are lost, but nothing is built on them."""

import random
import shutil
from types import SimpleNamespace

import grpc
import pytest

from narrows import Player, models
from narrows.engine.settings import Settings
from narrows.store.urls import open_store
from narrows.wire import pb
from narrows.wire.settings import encode_settings
from narrows.wire.spaces import encode_space
from tests.faults.check import TOLERANCE, belief_error
from tests.faults.clients import Clients
from tests.faults.workload import SCENE, Watched


async def test_a_reused_revision_fools_no_cache_and_no_watcher(start_redis, serve, tmp_path):
    redis, rng = start_redis(), random.Random(0)
    data = redis.command[redis.command.index("--dir") + 1]
    fusions = [serve("fusion", "--store", redis.url) for _ in range(2)]
    settings = Settings.resolve(SCENE, [Player("radar", models.Symmetric(0.2), fresh=True)])

    async def answer(replica, value):
        turn = (await clients.call(rng, "Ask", pb.AskRequest(search_id="s", player="radar"), replica)).turn
        tell = pb.TellRequest(search_id="s", question=turn.question, answer=value)
        return (await clients.call(rng, "Tell", tell, replica)).turn.revision

    async with Clients([fusion.address for fusion in fusions]) as clients:
        first, second = clients.replicas
        message = encode_settings(settings, encode_space(SCENE, {}), {})
        await clients.call(rng, "CreateSearch", pb.CreateSearchRequest(search_id="s", settings=message))
        await answer(first, "yes")
        shutil.copytree(data, tmp_path / "lagging")
        lost_revision, watched = await answer(first, "yes"), Watched()
        await clients.watch(rng, "s", watched, stop_at_head=True)

        redis.kill()
        redis.command += ["--dir", str(tmp_path / "lagging")]
        redis.start()
        assert await answer(second, "no") == lost_revision
        await answer(first, "no")
        estimate = await clients.call(rng, "GetEstimate", pb.GetEstimateRequest(search_id="s"), first)
        with pytest.raises(grpc.aio.AioRpcError, match="ALREADY_EXISTS"):
            await clients.watch(rng, "s", watched, stop_at_head=True)

    store = await open_store(redis.url)
    entries = [pb.Entry.FromString(entry) for entry in (await store.read([("s", 0)]))[0].entries]
    await store.close()
    values = [
        event.answered.value for entry in entries for event in entry.events if event.HasField("answered")
    ]
    assert values == ["yes", "no", "no"]
    assert belief_error(SimpleNamespace(space=SCENE, blobs={}), entries, estimate) < TOLERANCE
