"""Plays searches while faults are injected, and then checks everything that any client was told.

    python -m tests.faults.harness --answers 100000 --faults 200

The seed fixes the faults, their order and the players' choices. It cannot fix how they interleave.
"""

import asyncio
import random
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from narrows.store.urls import open_store
from tests.faults.check import violations
from tests.faults.clients import Clients
from tests.faults.cluster import Cluster
from tests.faults.workload import Workload


@dataclass
class Report:
    counts: Counter
    faults: Counter
    violations: list


async def run(
    folder, *, answers, faults, store="redis", seed=0, searches=16, longest_pause=1.0, program="narrows"
):
    async with Cluster(folder, store, program, longest_pause) as cluster:
        await cluster.start()
        cluster.callback(
            lambda: print(*cluster.logged_errors()[:5], sep="\n", end="")
        )  # If the run breaks off.
        async with Clients(cluster.fronts) as clients, asyncio.TaskGroup() as tasks:
            workload = Workload(clients, seed)
            for _ in range(searches):
                tasks.create_task(workload.play_searches())
            await _inject(cluster, workload, random.Random(seed), answers, faults)
            workload.stopping = True
        await cluster.kill_everything()

        found = [f"error in a service's log: {line}" for line in cluster.logged_errors()]
        opened = await open_store(cluster.store_url)
        for search_id, history in workload.histories.items():
            (tail,) = await opened.read([(search_id, 0)])
            found += (f"{violation} ({search_id})" for violation in violations(history, tail))
        await opened.close()

    beliefs = sum(len(history.estimates) for history in workload.histories.values())
    totals = Counter(answers=workload.answers, searches=len(workload.histories), beliefs=beliefs)
    tells = [tell for history in workload.histories.values() for tell in history.tells.values()]
    totals["answers with marks"] = sum(tell.HasField("marks") for tell in tells)
    totals["looks at surveys"] = sum(len(history.looks) for history in workload.histories.values())
    return Report(totals + clients.counts, cluster.injected, found)


async def _inject(cluster, workload, rng, answers, faults):
    """Spread the faults evenly over the answers, with every kind in each round. At most two overlap."""

    async def until(count):
        while workload.answers < count:
            await asyncio.sleep(0.01)

    async def inject(*fault):
        await cluster.inject(*fault)
        slots.release()

    kinds, slots = [], asyncio.Semaphore(2)
    step = max(1, answers // (faults + 1))
    async with asyncio.TaskGroup() as tasks:
        for number in range(1, faults + 1):
            kinds = kinds or rng.sample(cluster.faults(), len(cluster.faults()))
            name, method, targets = kinds.pop()
            await until(number * step)
            await slots.acquire()
            tasks.create_task(inject(name, method, rng.choice(targets), rng.random()))
    await until(max(answers, workload.answers + step))


@click.command(help=__doc__)
@click.option("--answers", default=100_000)
@click.option("--faults", default=200)
@click.option("--store", type=click.Choice(["redis", "sqlite"]), default="redis")
@click.option("--seed", default=0)
@click.option("--searches", default=32, help="How many are played at once.")
@click.option("--longest-pause", default=8.0, help="In seconds. The default outlasts the store's timeout.")
def main(**options):
    with TemporaryDirectory() as folder:
        report = asyncio.run(run(Path(folder), **options))
    for name, count in [*report.counts.items(), *sorted(report.faults.items())]:
        print(f"{count:>9,}  {name}")
    print(*report.violations[:50], f"{len(report.violations):>9,}  violations", sep="\n")
    sys.exit(bool(report.violations))


if __name__ == "__main__":
    main()
