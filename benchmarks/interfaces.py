"""Each feature through the library, unary gRPC, the stream and the command line, on small and large spaces.

The server is `narrows serve` on a Redis that syncs every write. Simulating the player is not timed, except
over the stream. Run with `python -m benchmarks.interfaces [--full]`.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from time import perf_counter

import numpy as np
import uvloop

from benchmarks.engine import answers, random_catalog, square
from narrows import Catalog, Detections, Player, Search, connect, models
from narrows.client import connect_async
from narrows.runtime.processes import PrivateRedis, ServeProcess

FEATURES = ("create", "answer", "estimate", "rank", "retract")
IN_FLIGHT = 64


def detections(number):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 0.99, (number, 2, 1))
    return [Detections(corners + np.array([0, 0.004]), random.beta(2, 4, number))]


def spaces():
    """With the evidence that each search is given."""
    yield "100 x 50 catalog", random_catalog(100, 50), []
    yield "20,000 x 500 catalog", random_catalog(20_000, 500), []
    yield "square", square(), []
    yield "square, 2048 x 2048 prior", square(2048), []
    yield "square, 500 detections", square(), detections(500)
    yield "4-D box", square(dimensions=4), []


class Games:
    def __init__(self, space, looks, default):
        self.space, self.looks, self._seeds = space, looks, count()
        model, policy = (
            (models.CohenLake(), "information")
            if isinstance(space, Catalog)
            else (models.Symmetric(0.1), "bisection")
        )
        self.players = [Player("ana", None if default else model)]
        self.settings = {} if default else {"policy": policy, "absent": 0}

    def create(self, creator):
        return creator(self.space, self.players, **self.settings)

    def player(self):
        """A function from a question to its answer, about a new target."""
        seed = next(self._seeds)
        if isinstance(self.space, Catalog):
            said = answers(self.space, seed)
            return lambda question: question.options[said[question.topic]]
        random = np.random.default_rng(seed)
        target = random.random(self.space.dimensions)
        if self.looks:
            target = random.choice(self.looks[0].boxes).mean(axis=1)
        return lambda question: question.contains(target) != (random.random() < 0.1)


def feature_seconds(games, creator, seconds):
    """The mean time of each feature over whole searches, after one that is not counted."""
    times = defaultdict(list)

    @contextmanager
    def timed(feature):
        started = perf_counter()
        yield
        times[feature].append(perf_counter() - started)

    def game():
        with timed("create"):
            search = games.create(creator)
            for look in games.looks:
                search.add_evidence(look)
            question = search.ask("ana")
        player = games.player()
        while question:
            last, said = question, player(question)
            with timed("answer"):
                search.tell(question, said)
                question = search.ask("ana")
        with timed("estimate"):
            _ = search.estimate
        with timed("retract"):
            search.retract(last)
        with timed("rank"):
            search.rank("ana")

    game()
    times.clear()
    until = perf_counter() + seconds
    while perf_counter() < until:
        game()
    return {feature: np.mean(taken) for feature, taken in times.items()}


async def stream_seconds(games, address, seconds):
    """For each answer, with many searches in flight. Starting the next search is part of the work."""
    async with connect_async(address) as client:

        async def begin():
            search = await games.create(client.create_search)
            for look in games.looks:
                await search.add_evidence(look)
            return search, games.player(), await search.ask("ana")

        async def play(search, player, question):
            told = 0
            while perf_counter() < started + seconds:
                if not question:
                    search, player, question = await begin()
                await search.tell(question, player(question))
                question, told = await search.ask("ana"), told + 1
            return told

        begun = await asyncio.gather(*(begin() for _ in range(IN_FLIGHT)))
        started = perf_counter()
        told = sum(await asyncio.gather(*(play(*game) for game in begun)))
        return (perf_counter() - started) / told


def features(address, seconds):
    print(f"{'Milliseconds: library, unary':38}", *(f"{name:>16}" for name in FEATURES), f"{'stream':>8}")
    with connect(address) as client:
        for name, space, looks in spaces():
            for default in (False, True):
                games = Games(space, looks, default)
                local, remote = (
                    feature_seconds(games, way, seconds) for way in (Search, client.create_search)
                )
                streamed = uvloop.run(stream_seconds(games, address, 2 * seconds))
                cells = (f"{local[feature] * 1e3:8.2f}{remote[feature] * 1e3:8.2f}" for feature in FEATURES)
                kind = "defaults" if default else "papers'"
                print(f"{name:28}{kind:10}", *cells, f"{streamed * 1e3:8.2f}", flush=True)


def median_seconds(work, repeats):
    def once():
        started = perf_counter()
        work()
        return perf_counter() - started

    return np.median([once() for _ in range(repeats)])


def more_searches(address, sizes):
    """What a crowded store could slow down."""
    print(f"\n{'Milliseconds among this many searches':38}{'list':>10}{'filter':>10}{'poll':>10}")
    create = Games(random_catalog(100, 50), [], True).create

    async def add(number):
        async with connect_async(address) as client:
            for _ in range(number // 250):
                await asyncio.gather(*(create(client.create_search) for _ in range(250)))

    with connect(address) as client:
        create(partial(client.create_search, labels={"rare": "yes"}))
        for size, more in zip(sizes, np.diff(sizes, prepend=0), strict=True):
            uvloop.run(add(more))
            works = (
                lambda: next(client.list_searches()),
                lambda: list(client.list_searches(labels={"rare": "yes"})),
                lambda: client.next_questions("ana"),
            )
            print(f"{size:<38,}", *(f"{median_seconds(work, 15) * 1e3:9.2f}" for work in works))


def commands(address, folder):
    print("\nSeconds on the command line")
    table, served = Path(folder, "table.csv"), f"--server {address}"
    rows = np.random.default_rng(0).choice(["yes", "no"], (2000, 100))
    lines = [["name", *(f"q{n}?" for n in range(100))], *([f"o{n}", *row] for n, row in enumerate(rows))]
    table.write_text("\n".join(map(",".join, lines)))
    for command in (
        f"catalog show {table}",
        f"search create --catalog {table} --player ana --id timed {served}",
        f"search ask timed ana {served}",
        f"search show timed {served}",
        f"search list {served}",
        f"search report timed --output {folder}/report.html {served}",
        "hgr --trials 10000",
        f"demo --report {folder}/demo.html",
    ):
        arguments = [sys.executable, "-m", "narrows", *command.split()]
        took = median_seconds(partial(subprocess.run, arguments, check=True, stdout=subprocess.DEVNULL), 3)
        name = " ".join(word for word in command.split()[:2] if word.isalpha())
        print(f"narrows {name:30}{took:10.2f}", flush=True)


@contextmanager
def server():
    with (
        tempfile.TemporaryDirectory() as folder,
        PrivateRedis(folder) as redis,
        ServeProcess("selector", "fusion", "--store", redis.url) as process,
    ):
        yield process.address, folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["features", "searches", "commands"])
    parser.add_argument("--full", action="store_true", help="longer runs, and more searches")
    arguments = parser.parse_args()
    if "features" in arguments.parts:
        with server() as (address, _):
            features(address, 2 if arguments.full else 0.5)
    if "searches" in arguments.parts:
        with server() as (address, _):
            more_searches(address, (2500, 25_000) if arguments.full else (500, 5000))
    if "commands" in arguments.parts:
        with server() as (address, folder):
            commands(address, folder)


if __name__ == "__main__":
    main()
