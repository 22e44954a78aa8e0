"""Plays many searches to their end, and follows the services' memory and Redis's.

    python -m tests.faults.soak --searches 100000

Memory rises until the caches are full. It is flat if it then grows by under 5% over the second half.
"""

import asyncio
import itertools
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
import redis

from narrows import Player, models
from narrows.engine.settings import Settings
from narrows.runtime.processes import PrivateRedis, ServeProcess
from narrows.wire import pb
from narrows.wire.settings import encode_settings
from narrows.wire.spaces import encode_space
from tests.faults.clients import Clients
from tests.faults.workload import CATALOG, SCENE

SAMPLES = 10
FLAT = 1.05


async def soak(address, searches, answers, sample):
    rng, numbers, uploads = random.Random(0), itertools.count(1), {}
    kinds = [
        encode_settings(
            Settings.resolve(space, [Player("ana", model)], max_questions=answers),
            encode_space(space, uploads),
            uploads,
        )
        for space, model in [(SCENE, models.Symmetric(0.2)), (CATALOG, None)]
    ]
    told = 0

    async def play():
        nonlocal told
        while (number := next(numbers)) <= searches:
            search_id = f"{rng.getrandbits(64):016x}"
            create = pb.CreateSearchRequest(search_id=search_id, settings=kinds[number % 2])
            await clients.call(rng, "CreateSearch", create)
            turn, ask = pb.Turn(), pb.AskRequest(search_id=search_id, player="ana", wait_seconds=1)
            while not turn.outcome:
                if turn.HasField("question"):
                    tell = pb.TellRequest(
                        search_id=search_id,
                        question={"id": turn.question.id},
                        answer=rng.choice(turn.question.options),
                        request_id=f"{rng.getrandbits(64):016x}",
                    )
                    turn = (await clients.call(rng, "Tell", tell)).turn
                    told += 1
                else:
                    turn = (await clients.call(rng, "Ask", ask)).turn
            if number % (searches // SAMPLES) == 0:
                sample(number, told)

    async with Clients([address], streamed_share=0.98) as clients:
        for make in uploads.values():
            await clients.call(rng, "PutBlob", [pb.PutBlobRequest(chunk=make())])
        await asyncio.gather(*(play() for _ in range(128)))


@click.command(help=__doc__)
@click.option("--searches", default=100_000)
@click.option("--answers", default=10, help="The most in each search.")
@click.option("--cache-mb", type=int, help="Each service's cache. By default, its default.")
def main(searches, answers, cache_mb):
    def cache(name):
        return [f"--{name}-cache-mb", str(cache_mb)] if cache_mb else []

    def sample(number, told):
        sizes.append(
            [psutil.Process(service.child.pid).memory_info().rss / 1e6 for service in (fusion, selector)]
        )
        with redis.Redis(host="127.0.0.1", port=store.port) as client:
            used = client.info()["used_memory"]
        print(
            f"{number:>9,} {told:>10,} {sizes[-1][0]:>10.0f} {sizes[-1][1]:>12.0f} {used / number:>21,.0f}",
            flush=True,
        )

    sizes = []
    with (
        TemporaryDirectory() as folder,
        PrivateRedis(Path(folder)) as store,
        ServeProcess("selector", "--store", store.url, *cache("selector")) as selector,
        ServeProcess(
            "fusion", "--store", store.url, "--selector", selector.address, *cache("fusion")
        ) as fusion,
    ):
        print(" searches    answers  fusion MB  selector MB  Redis bytes a search")
        try:
            asyncio.run(soak(fusion.address, searches, answers, sample))
        except Exception:
            print(fusion.output[-4000:], selector.output[-4000:])
            raise
    growth = max(last / middle for middle, last in zip(sizes[SAMPLES // 2 - 1], sizes[-1], strict=True))
    print(f"growth over the second half: {growth - 1:.1%}")
    sys.exit(growth > FLAT)


if __name__ == "__main__":
    main()
