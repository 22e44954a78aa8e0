"""What the benchmarks of pointing and of surveys share: public data sets, options, and tables."""

import argparse
import csv
import json
import os
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from examples.detector import detect
from narrows import Detections, Player, Scene
from narrows.engine.simulation.analyst import REFERENCE, SimulatedAnalyst
from narrows.formats.images import read_pixels

DATA = Path(os.environ["NARROWS_TEST_DATA"]) if os.environ.get("NARROWS_TEST_DATA") else None
NAMES = "ana", "ben", "cleo", "dev", "eli", "fay", "gus"
SHIP_SIZE, PEDESTRIAN_SIZE, ANIMAL_SIZE = 40, 100, 150
STREET = Scene([(0, 1280), (0, 720)], target_size=PEDESTRIAN_SIZE)
TRAP = Scene([(0, 2400), (0, 1350)], target_size=ANIMAL_SIZE)


def parser_for(description, parts):
    """The options of both benchmarks."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--only", default="", help="the cases whose names hold each of these words")
    parser.add_argument("--runs", type=int, help="how many runs each case gets")
    parser.add_argument("--seed", type=int, default=0, help="the first run's seed")
    parser.add_argument("--analysts", type=int, default=1, help="how many simulated analysts play")
    parser.add_argument("--vary", action="append", default=[], help="change the analyst, as in miss=0.1")
    parser.add_argument(
        "--sweep-tiles", type=int, default=1, help="tiles in a question of the baseline's sweep"
    )
    parser.add_argument("--each", action="store_true", help="print every run")
    return parser


def run_parts(parser, parts):
    options = parser.parse_args()
    changes = {name: float(value) for name, value in (change.split("=") for change in options.vary)}
    options.behaviour = replace(REFERENCE, **changes)
    if DATA is None:
        print("NARROWS_TEST_DATA does not name a folder of the public data sets, so their cases are skipped.")
    for name in options.parts or parts:
        if name not in parts:
            parser.error(f"{name!r} is not one of {', '.join(parts)}")
        print(f"\n== {name}: {parts[name].__doc__.splitlines()[0]}", flush=True)
        parts[name](options)


def seeds(options, usual):
    return range(options.seed, options.seed + (options.runs or usual))


def chosen(options, name):
    return all(word in name for word in options.only.split())


def team(truth, options, behaviour=None, count=None):
    """The players that a search is told of, and the simulated analysts behind them."""
    names = NAMES[: count or options.analysts]
    analysts = {name: SimulatedAnalyst(truth, name, behaviour or options.behaviour) for name in names}
    return [Player.analyst(name) for name in names], analysts


def geometric_mean(values):
    values = list(values)
    return float(np.exp(np.log(values).mean())) if values else float("nan")


def goal(what, figure, wanted, met):
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (goal: {wanted})", flush=True)


def _rows(path):
    with open(DATA / path, newline="") as file:
        return list(csv.DictReader(file))


def _boxes(rows):
    """Rows with corners, as [box, axis, (low, high)]. A row with blank corners holds no box."""
    corners = [[row[name] for name in ("xmin", "xmax", "ymin", "ymax")] for row in rows if row["xmin"]]
    return np.array(corners, dtype=float).reshape(-1, 2, 2)


def _grouped(rows, column):
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


@cache
def port():
    """The radar scene, the boxes of `examples/detector.py`, and the nine ships."""
    image = Scene.read(DATA / "sar/port.png").image
    scene = Scene([(0, image.width), (0, image.height)], target_size=SHIP_SIZE)
    return scene, detect(SimpleNamespace(pixels=read_pixels(image))), _boxes(_rows("sar/ships.csv"))


@cache
def pedestrians():
    """By image: the expert's boxes, and a list of the boxes that each of seven people drew."""
    truth = {image: _boxes(rows) for image, rows in _grouped(_rows("pedestrians/truth.csv"), "image").items()}
    drawn = {
        image: [_boxes(own) for own in _grouped(rows, "person").values()]
        for image, rows in _grouped(_rows("pedestrians/marks.csv"), "image").items()
    }
    return truth, drawn


@cache
def animals():
    """The camera traps' true boxes, by class and then by image."""
    return {
        label: {image: _boxes(own) for image, own in _grouped(rows, "image").items()}
        for label, rows in _grouped(_rows("camera_traps/truth.csv"), "label").items()
    }


@cache
def trap_detections(lowest_score=0.0):
    """The detector's output on each camera-trap image, by image, cut at a score."""
    classes = (DATA / "camera_traps/classes.txt").read_text().splitlines()
    found = _grouped(json.loads((DATA / "camera_traps/predictions.json").read_text()), "image_id")
    looks = {}
    for image in (row["image"] for row in _rows("camera_traps/images.csv")):
        rows = [row for row in found[image] if row["score"] >= lowest_score and min(row["bbox"][2:]) > 0]
        corners = np.array([row["bbox"] for row in rows]).reshape(-1, 4)
        corners[:, 2:] += corners[:, :2]
        labels = [classes[row["category_id"]] for row in rows]
        scores = [row["score"] for row in rows]
        looks[image] = Detections.from_corners(corners, scores, labels=labels, image=image)
    return looks
