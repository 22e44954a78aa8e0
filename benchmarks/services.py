"""Answers a second through the services, on Intel218 with every answer synced to Redis's disk.

The peer is Optuna's ask and tell through its gRPC proxy, with a random sampler and an unsynced Redis.
Each rate is the best of several rounds. Run with `python -m benchmarks.services [--full]`.
"""

import argparse
import asyncio
import gc
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import deque
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import uvloop

from narrows import Catalog, Player, connect, models
from narrows.client import connect_async
from narrows.engine.scale import FIVE_POINT
from narrows.runtime.processes import PrivateRedis, Process, ServeProcess, free_port

INTEL218 = Path(os.environ.get("NARROWS_TEST_DATA", "."), "intel218/intel218.csv")
# A player's model, and the search's settings.
MODELS = {"papers'": (models.CohenLake(), {"policy": "information", "absent": 0}), "default": (None, {})}
IN_FLIGHT = 256
ROUNDS = 5
OPTUNA_SERVER = """
import sys, optuna
from optuna.storages.journal import JournalRedisBackend, JournalStorage
optuna.storages.run_grpc_proxy_server(
    JournalStorage(JournalRedisBackend(sys.argv[1])), host="127.0.0.1", port=int(sys.argv[2])
)
"""


class Games:
    """Searches for random objects, whose answers are drawn beforehand from Cohen and Lake's Table 1."""

    def __init__(self, catalog, kind):
        self.catalog = catalog
        self.model, self.settings = MODELS[kind]
        random, self._scripts = np.random.default_rng(0), deque()
        for row in random.integers(len(catalog.objects), size=300):
            shares = [
                column.levels[cell, 1]
                for column, cell in zip(catalog.columns, catalog.cells[row], strict=True)
            ]
            cumulative = models.CohenLake().graded(np.array(shares))[:, 0].cumsum(axis=1)
            said = (random.random((len(shares), 1)) > cumulative[:, :-1]).sum(axis=1)
            self._scripts.append([FIVE_POINT[word] for word in said])

    def script(self):
        self._scripts.rotate()
        return self._scripts[0]

    def create(self, client, players=("ana",), **settings):
        team = [Player(name, self.model) for name in players]
        return client.create_search(self.catalog, team, **self.settings, **settings)


class OptunaServer(Process):
    def __init__(self, redis_url):
        self.port = free_port()
        super().__init__([sys.executable, "-c", OPTUNA_SERVER, redis_url, str(self.port)])

    def is_ready(self):
        return "Listening" in self.output


@contextmanager
def optuna_rate():
    import optuna

    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        redis = stack.enter_context(PrivateRedis(folder, "--appendonly", "no"))
        server = stack.enter_context(OptunaServer(redis.url))
        storage = optuna.storages.GrpcStorageProxy(host="127.0.0.1", port=server.port)
        storage.wait_server_ready()

        def study():
            trials = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0))
            for _ in range(30):
                trial = trials.ask()
                trials.tell(trial, trial.suggest_float("x", 0, 1))
            return 30

        yield partial(rate, study)


def rate(batch, seconds):
    batch()
    count, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        count += batch()
    return count / (time.perf_counter() - started)


def unary_rate(address, games, seconds):
    with connect(address) as client:

        def game():
            search, script, count = games.create(client), games.script(), 0
            while question := search.ask("ana"):
                search.tell(question, script[question.topic])
                count += 1
            return count

        return rate(game, seconds)


class Crowd:
    """Open searches, of which 256 at a time have an answer in flight over the asyncio client."""

    def __init__(self, client, games):
        self._client, self._games = client, games
        self._idle = deque()

    async def _begin(self):
        search = await self._games.create(self._client)
        return search, self._games.script(), await search.ask("ana")

    async def _answer(self, search, script, question):
        """Return the game with its next question, or a new one; and how long the answer took."""
        started = time.perf_counter()
        await search.tell(question, script[question.topic])
        question = await search.ask("ana")
        seconds = time.perf_counter() - started
        return (search, script, question) if question else await self._begin(), seconds

    async def grow(self, size):
        """Each new search has had one answer, so that its belief is of its full size."""

        async def add():
            game, _ = await self._answer(*await self._begin())
            self._idle.append(game)

        while len(self._idle) < size:
            await asyncio.gather(*(add() for _ in range(min(IN_FLIGHT, size - len(self._idle)))))
        gc.freeze()

    async def play(self, seconds, in_turn=False):
        """Play the newest searches, or all of them in turn. Return the answers a second, and their p99."""
        take, latencies, started = self._idle.popleft if in_turn else self._idle.pop, [], time.perf_counter()

        async def work():
            while time.perf_counter() < started + seconds:
                game, latency = await self._answer(*take())
                self._idle.append(game)
                latencies.append(latency)

        await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
        return len(latencies) / (time.perf_counter() - started), float(np.quantile(latencies, 0.99))


async def measure_stream(fusion, redis, games, peer, seconds, full):
    async with connect_async(fusion.address) as client:
        crowd = Crowd(client, games)
        await crowd.grow(IN_FLIGHT)
        await crowd.play(2 * seconds)

        async def costed():
            before, started = cpu_seconds(fusion, redis), time.perf_counter()
            streamed, p99 = await crowd.play(seconds)
            answers = streamed * (time.perf_counter() - started)
            return streamed, p99, tuple((cpu_seconds(fusion, redis) - before) / answers * 1e6)

        streamed, p99, cpu = max([await costed() for _ in range(ROUNDS)])
        figure = f"{streamed:,.0f}/s, {streamed / peer:.1f}x, p99 {p99 * 1000:.0f} ms"
        show("256 searches over the stream", figure, "40x, 50 ms", streamed >= 40 * peer and p99 < 0.05)
        print(
            f"    CPU for each answer: client {cpu[0]:.0f} us, fusion {cpu[1]:.0f} us, Redis {cpu[2]:.0f} us"
        )
        if not full:
            return
        await crowd.grow(10_000)
        polls = [
            asyncio.create_task(client.next_questions(f"idle {n}", wait_seconds=300)) for n in range(1000)
        ]
        await crowd.play(2 * seconds)
        for name, in_turn in (
            ("256 of 10,000 searches, 1,000 players waiting", False),
            ("  all 10,000 in turn", True),
        ):
            crowded, _ = max([await crowd.play(seconds, in_turn) for _ in range(ROUNDS)])
            megabytes, share = peak_megabytes(fusion), crowded / streamed
            figure = f"{crowded:,.0f}/s, {share:.0%} of that, {megabytes:,.0f} MB"
            show(name, figure, "50%, 1,000 MB", share >= 0.5 and megabytes < 1000)
        assert not any(poll.done() for poll in polls)
        for poll in polls:
            poll.cancel()


def resume_seconds(writer, reader, games):
    """For a replica that has never seen a search of 1,000 answers to choose its next question."""
    names, times = [f"rater {number}" for number in range(6)], []
    with connect(writer) as client, connect(reader) as other:
        for _ in range(3):
            search, script = games.create(client, names, confidence=None), games.script()
            for number in range(1000):
                topic, name = number // 5, names[number % 5]
                search.tell(search.question(name, topic), script[topic])
            games.create(other).ask("ana")  # The replica has its kernels and the catalog, as one in use does.
            resumed = other.search_of(search.brief())
            started = time.perf_counter()
            resumed.ask(names[-1])
            times.append(time.perf_counter() - started)
    return float(np.median(times))


def command_seconds(*arguments, until):
    """The best of three runs, until some text is printed."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        command = [sys.executable, "-m", "narrows", *arguments]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            printed = b""
            while until not in printed:
                more = process.stdout.read1()
                assert more, printed
                printed += more
            times.append(time.perf_counter() - started)
            process.kill()
    return min(times)


def cpu_seconds(*processes):
    """Of this process and each of these, so far."""
    stats = [
        Path(f"/proc/{process.child.pid}/stat").read_text().rpartition(")")[2].split()
        for process in processes
    ]
    return np.array(
        [time.process_time(), *((int(s[11]) + int(s[12])) / os.sysconf("SC_CLK_TCK") for s in stats)]
    )


def peak_megabytes(process):
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def deployment():
    """Redis; a process with both services; and fusion and a selector apart."""
    with ExitStack() as stack:
        redis = stack.enter_context(PrivateRedis(stack.enter_context(tempfile.TemporaryDirectory())))

        def serve(*arguments):
            return stack.enter_context(ServeProcess(*arguments, "--store", redis.url))

        together, selector = serve("selector", "fusion"), serve("selector")
        yield redis, together, serve("fusion", "--selector", selector.address)


def show(work, figure, goal, met):
    print(f"  {work:48}{figure:34}goal {goal:16}{'met' if met else 'MISSED'}", flush=True)


def measure(games, seconds, full):
    with deployment() as (redis, together, apart):
        with optuna_rate() as optuna:
            timers = [optuna, *(partial(unary_rate, server.address, games) for server in (together, apart))]
            peer, unary, split = np.max([[timer(seconds) for timer in timers] for _ in range(ROUNDS)], axis=0)
        print(f"  Optuna through its gRPC proxy on Redis: {peer:,.0f} cycles/s")
        show("one client, unary", f"{unary:,.0f}/s, {unary / peer:.1f}x", "5x", unary >= 5 * peer)
        show("fusion and selector apart", f"{split:,.0f}/s, {split / peer:.1f}x", "2.5x", split >= 2.5 * peer)
        uvloop.run(measure_stream(together, redis, games, peer, seconds, full))
        with ServeProcess("fusion", "--store", redis.url) as cold:
            resume = resume_seconds(together.address, cold.address, games)
        figure = f"{resume * 1000:.0f} ms, {resume * unary:.0f} unary calls"
        show("resuming 1,000 answers on a cold replica", figure, "20 calls", resume * unary <= 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="longer runs, and 10,000 open searches")
    full = parser.parse_args().full
    seconds, catalog = 2 if full else 0.5, Catalog.read(INTEL218)
    for kind in MODELS:
        print(f"With the {kind} models")
        measure(Games(catalog, kind), seconds, full)
    print("The command line")
    for arguments, until, goal in ((["--help"], b"Commands", 0.3), (["play"], b"\n1. ", 1.5)):
        took = command_seconds(*arguments, until=until)
        show(f"narrows {arguments[0]}", f"{took:.2f} s", f"{goal} s", took <= goal)


if __name__ == "__main__":
    main()
