"""What a survey costs fusion on Redis with 50 analysts, at 1,000 images and at 100,000.

Each image has ten detections and no pixels, unless `--files` gives each a tiny file of its own. A turn is one
answer and the next question, and its cost is fusion's CPU time.
"""

import argparse
import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.sized_cases import ANIMAL_SIZE, goal
from benchmarks.surveys import large_survey
from narrows import Player, Scene, Survey, connect_async, read_image
from narrows.engine.image import Image
from narrows.engine.simulation.analyst import SimulatedAnalyst
from narrows.engine.survey_evidence import gather
from narrows.runtime.processes import PrivateRedis, ServeProcess

NAMES = [f"a{number}" for number in range(50)]


class Stopwatch:
    """A server's CPU seconds and the wall clock's, since the last reading."""

    def __init__(self, server):
        self.process, self._last = psutil.Process(server.child.pid), np.array([0, time.monotonic()])

    def read(self):
        now = np.array([sum(self.process.cpu_times()[:2]), time.monotonic()])
        elapsed, self._last = now - self._last, now
        return elapsed


def with_files(scenes):
    """The server never decodes these, so one pixel with a number after it stands for a photograph."""
    png = read_image(np.zeros((1, 1), np.uint8)).data
    return {
        key: Scene(scene.bounds, image=Image.of(png + key.encode(), 2400, 1350), target_size=ANIMAL_SIZE)
        for key, scene in scenes.items()
    }


async def play(search, analysts, rounds):
    """Every analyst answers this many questions. Returns how many were answered in all."""

    async def answer(name, analyst):
        for done in range(rounds):
            if not (question := await search.ask(name)):
                return done
            await search.tell(question, *analyst.reply(question))
        return rounds

    return sum(await asyncio.gather(*(answer(*pair) for pair in analysts.items())))


async def longest_turn(search, analysts, during):
    """The longest that one analyst waits for their next question, in seconds, until some work is done."""
    task, waits = asyncio.ensure_future(during), []
    question = await search.ask("a3")
    while question and not (waits and task.done()):
        reply, began = analysts["a3"].reply(question), time.monotonic()
        await search.tell(question, *reply)
        question = await search.ask("a3")
        waits.append(time.monotonic() - began)
        await asyncio.sleep(0.05)
    await task
    return max(waits, default=float("nan"))


async def measure(images, options, folder):
    scenes, looks, truth = large_survey(images, 0)
    survey = Survey(with_files(scenes) if options.files else scenes)
    analysts = {name: SimulatedAnalyst(truth, name) for name in NAMES}
    with PrivateRedis(folder) as redis:
        arguments = "fusion", "--store", redis.url, "--blobs", str(folder / "blobs")
        with ServeProcess(*arguments) as first, ServeProcess(*arguments) as second:
            async with connect_async(first.address) as client, connect_async(second.address) as other:
                watch = Stopwatch(first)
                watch.read()
                search = await client.create_search(survey, map(Player.analyst, NAMES), confidence=None)
                await search.add_evidence(*gather(looks))
                await search.ask("a0")
                times = {"start": watch.read()}
                times["a turn"] = 1 / await play(search, analysts, options.rounds) * watch.read()
                await search.estimate()
                times["the estimate"] = watch.read()
                answers = await search.answers()
                watch.read()
                waits = {}
                for name, answer in (("a recent", answers[-len(NAMES)]), ("the first", answers[0])):
                    waits[name] = await longest_turn(search, analysts, search.retract(answer))
                    times[f"retracting {name} answer"] = watch.read()
                gigabytes = watch.process.memory_info().rss / 2**30
                cold = Stopwatch(second)
                cold.read()
                await (await other.get_search(search.id)).ask("a2")
                times["a cold replica's first question"] = cold.read()
    print(f"{images:,} images, {len(answers)} answers, {gigabytes:.2f} GB. CPU seconds (and elapsed):")
    for name, (cpu, elapsed) in times.items():
        print(f"  {name:32}{cpu:8.4f} ({elapsed:.4f})", flush=True)
    for name, wait in waits.items():
        print(f"  Another analyst waits at most {wait:.2f} s while {name} answer is retracted.")
    return times["a turn"][0], gigabytes, times["a cold replica's first question"][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000, help="the size of the large survey")
    parser.add_argument("--rounds", type=int, default=6, help="how many questions each analyst answers")
    parser.add_argument("--files", action="store_true", help="upload a file for each image")
    options, figures = parser.parse_args(), []
    for images in (options.images // 100, options.images):
        with TemporaryDirectory() as folder:
            figures.append(asyncio.run(measure(images, options, Path(folder))))
    (small, _, _), (large, gigabytes, cold) = figures
    goal("a turn, large against small", f"{large / small:.1f} times", "3", large <= 3 * small)
    goal("fusion's memory", f"{gigabytes:.2f} GB", "2 GB", gigabytes < 2)
    goal("a cold replica", f"{cold:.1f} s of CPU", "10 s", cold <= 10)


if __name__ == "__main__":
    main()
