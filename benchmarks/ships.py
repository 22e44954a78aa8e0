"""Each of the nine ships in a radar image of a port is the target in turn, under default settings.

The detector is that of `examples/detector.py`. The simulated analyst is wrong one time in ten, and the search
is not told. A ship is located if the search ends `found`, at a point in the ship's published box or within
the tolerance of that box's centre. The image and the boxes are from HRSID.
"""

import argparse
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from examples.detector import detect
from narrows import Detections, Player, Scene, Search, models, read_detections
from narrows.engine.simulation import Behaviour, World, play
from narrows.formats.images import read_pixels

GOAL = 0.9
ANALYST = Behaviour(models.Symmetric(0.1))
STUBBORN = Behaviour(models.Symmetric(0.1), repeats=1)


def port(data):
    """The scene, the detector's boxes, and the ships'."""
    scene = Scene.read(data / "sar/port.png")
    seen = detect(SimpleNamespace(pixels=read_pixels(scene.image)))
    return scene, seen, read_detections(data / "sar/ships.csv", scene).boxes


def holds(boxes, points):
    return ((boxes[..., 0] <= points) & (points <= boxes[..., 1])).all(axis=-1)


def without(seen, ship):
    """As if the detector had missed this ship altogether."""
    apart = ((seen.boxes[..., 1] <= ship[:, 0]) | (seen.boxes[..., 0] >= ship[:, 1])).any(axis=1)
    return Detections(seen.boxes[apart], seen.scores[apart])


def by_sight(search, ship, seed):
    """An analyst who says yes on seeing a quarter of the ship, or a box that is half ship."""
    random = np.random.default_rng([seed, *ship.astype(int).flat])
    while question := search.ask("ana"):
        boxes = question.region.array
        common = np.diff(boxes.clip(ship[:, :1], ship[:, 1:])).prod(axis=1)
        sees = common.sum() >= np.diff(ship).prod() / 4 or (common >= np.diff(boxes).prod(axis=1) / 2).any()
        search.tell(question, sees != (random.random() < 0.1))


def locate(scene, seen, ship, seed, analyst=ANALYST):
    """Whether the ship was located, whether the search was sure and wrong, and how many answers it took."""
    search = Search(scene, [Player("ana")], seed=seed, max_questions=300)
    search.add_evidence(seen)
    world = World(scene, ship.mean(axis=1), f"{seed} {ship.tolist()}")
    if analyst is by_sight:
        by_sight(search, ship, seed)
    else:
        play(search, world, analyst)
    best = search.belief.best().target
    right = bool(holds(ship, best) or world.matches(best))
    sure = search.outcome in ("found", "absent")
    return (
        right and search.outcome == "found",
        sure and not (right and search.outcome == "found"),
        len(search.answers),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="200 runs for each figure, not 20")
    runs = 200 if parser.parse_args().full else 20
    if not os.environ.get("NARROWS_TEST_DATA"):
        print("Skipped: NARROWS_TEST_DATA does not name a folder of the public data sets.")
        return
    scene, seen, ships = port(Path(os.environ["NARROWS_TEST_DATA"]))
    print(f"{len(seen.boxes)} detections, {runs} runs each. Located / sure but wrong / median answers.")
    print(f"Goal: {GOAL:.0%} located, as detected.\n")
    titles = "as detected", "its boxes removed", "repeats mistakes", "removed, sees parts"
    print("ship  detector  " + "".join(f"{title:20}" for title in titles))
    for number, ship in enumerate(ships, 1):
        hit = (holds(ship, seen.boxes.mean(axis=2)) & holds(seen.boxes, ship.mean(axis=1))).any()
        print(f"{number:4}  {'saw it' if hit else 'missed':10}", end="")
        fewer = without(seen, ship)
        for boxes, analyst in ((seen, ANALYST), (fewer, ANALYST), (seen, STUBBORN), (fewer, by_sight)):
            located, wrong, answers = zip(
                *(locate(scene, boxes, ship, n, analyst) for n in range(runs)), strict=True
            )
            print(f"{np.mean(located):4.0%} {np.mean(wrong):4.0%} {np.median(answers):4.0f}      ", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
