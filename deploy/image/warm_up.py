"""Compile every kernel into Numba's cache, by playing each kind of search. It fails if one was missed.

Numba compiles a kernel anew for each layout of its arrays, and those that come off the wire are read-only.
So each search is played twice: in the library, and through a server in this process.
"""

import asyncio
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numba.extending import is_jitted

import narrows
from narrows import Catalog, Classification, Click, Detections, Player, Scene, ScoreMap, Search, models
from narrows.cli.serve import serving
from narrows.client.blocking import RemoteSearch
from narrows.engine.compiler import always_compile
from narrows.engine.evidence import Evidence
from narrows.engine.policies import POLICIES
from narrows.engine.simulation import Actor, World
from narrows.experiments.library import hgr, joint
from narrows.runtime.address import Address
from narrows.runtime.settings import Settings

SQUARE = [(0, 100), (0, 100)]
TABLE = b"name,Big?,Colour,Legs\nant,no,red,6\nbear,yes,brown,4\ncrow,,black,2\ndog,no,brown,4\n"
TEAMS = (
    [Player("ana"), Player("ben", tile_seconds=0.2, largest=60, clear_area=900)],
    [Player("ana", models.Symmetric(0.1), fresh=True), Player("ben", models.Detector(0.9, 0.1))],
    [Player("ana", models.Human(1.5, 0.45, 0.4, length=100)), Player("ben", models.CohenLake())],
)


def situations() -> Iterator[tuple[Scene | Catalog, list[Evidence]]]:
    random = np.random.default_rng(0)
    boxes = np.array([[(10, 20), (10, 20)], [(11, 21), (10, 20)], [(60, 70), (30, 40)]], float)
    scores, corner = random.random((16, 16), np.float32), ((3, 50), (7, 50))
    yield Scene([(0, 100)]), []
    yield Scene(SQUARE), []
    yield Scene(SQUARE, prior=random.random((8, 8))), [Click((40, 40))]
    yield Scene(SQUARE, 2), [Detections(boxes, random.random(3)), Detections(boxes[:1], area=corner)]
    yield Scene(SQUARE), [ScoreMap(scores), ScoreMap(scores[:5, :5], area=corner)]
    yield Scene.read(np.zeros((100, 100), np.uint8), prior=random.random((9, 7))), [ScoreMap(scores[:4, :6])]
    yield Catalog.builtin(), []
    names = [str(number) for number in range(200)]  # Only a table this large is summed through bit masks.
    yield Catalog.from_values(names, names, random.integers(-2, 3, (200, 200)) / 2), []
    yield Catalog.read(TABLE), [Classification({"ant": 0.6, "dog": 0.3})]


def play(search: Search | RemoteSearch, world: World, looks: list[Evidence], rounds: int) -> None:
    for look in looks:
        search.add_evidence(look)
    actor = Actor(world, models.Symmetric(0.05))
    for _ in range(rounds):
        # Both are asked before either answers, so that one question is chosen with another pending.
        for question in filter(None, [search.ask("ana"), search.ask("ben")]):
            search.tell(question, actor.answer(question))
    search.rank("ana")
    _ = search.estimate
    if isinstance(search, RemoteSearch):
        search.progress()
        search.heat_map((4,) * world.space.dimensions) if isinstance(
            world.space, Scene
        ) else search.likeliest()
    search.reject()
    search.ask("ana")
    search.confirm(world.target)


def play_all(create: Callable[..., Search | RemoteSearch], policies: list[str | None]) -> None:
    for (space, looks), team, policy in product(situations(), TEAMS, policies):
        with suppress(narrows.InvalidInput):  # Not every policy or model suits every space.
            search = create(space, team, policy=policy, seed=0, confidence=None)
            play(search, World.draw(space, 0), looks, rounds=3)
    for space, looks in situations():
        play(create(space, TEAMS[0], seed=0), World.draw(space, 0), looks, rounds=15)
    # Only a long search has enough boxes of no mass for them to be joined again.
    long = create(Scene(SQUARE), TEAMS[1], policy="bisection", seed=0, confidence=None)
    play(long, World.draw(Scene(SQUARE), 0), [], rounds=150)


async def play_served() -> None:
    with TemporaryDirectory() as folder:
        settings = Settings(store=f"sqlite:///{Path(folder, 'store')}", listen=Address("127.0.0.1", 0))
        async with serving(settings, ["selector", "fusion"]) as host:
            with narrows.connect(str(host.address), retry_seconds=600) as client:
                await asyncio.to_thread(play_all, client.create_search, [None, "information", "joint"])


def missed() -> list[str]:
    """The kernels that were not called, either from Python or from another kernel."""
    names = [found.name for found in pkgutil.walk_packages(narrows.__path__, "narrows.")]
    sources = [sys.modules.get(name) or import_module(name) for name in names if "__main__" not in name]
    kernels: set[Any] = {value for source in sources for value in vars(source).values() if is_jitted(value)}
    reached = [kernel for kernel in kernels if kernel.signatures]
    for kernel in reached:  # A kernel that came from the cache has its callees inside it.
        callees = map(kernel.py_func.__globals__.get, kernel.py_func.__code__.co_names)
        reached += [callee for callee in callees if is_jitted(callee) and callee not in reached]
    return sorted(f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels.difference(reached))


def main() -> None:
    always_compile()
    play_all(Search, [None, *POLICIES.names])
    asyncio.run(play_served())
    with TemporaryDirectory() as folder:
        hgr(trials=2, rounds=2, workers=0, checkpoints=folder)
        joint(errors=[0.1, 0.2], trials=2, rounds=2, workers=0, checkpoints=folder)
    if kernels := missed():
        sys.exit(f"Nothing in {Path(__file__).name} calls these kernels; add what does: {', '.join(kernels)}")


if __name__ == "__main__":
    main()
