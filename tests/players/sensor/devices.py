"""Sensors, sound and broken, that do what a search's label `does` says."""

import asyncio
import os
import time
from pathlib import Path

import numpy as np

from narrows import Classification, Detections, Mark, ScoreMap

TARGET = (123.0, 45.0)


def misbehave(view):
    does = view.labels.get("does")
    if "log" in view.labels:
        with open(view.labels["log"], "a") as log:
            print(os.getpid(), file=log)
    if "mended" in view.labels and Path(view.labels["mended"]).exists():
        return None
    if does == "hang":
        time.sleep(3600)
    if does == "raise":
        raise RuntimeError("the lens cap is on")
    if does == "crash":
        os._exit(3)
    return {"word": "perhaps not", "number": 0.0, "blank": "", "list": [False], "array": np.ones((2, 2))}.get(
        does
    )


def answer(question, view):
    print("what a sensor prints goes to the log")
    if (nonsense := misbehave(view)) is not None:
        return nonsense
    return None if view.labels.get("does") == "shrug" else np.bool_(question.contains(TARGET))


async def slowly(question, view, seconds):
    misbehave(view)
    await asyncio.sleep(seconds)
    return question.contains(TARGET)


def detect(view):
    if (nonsense := misbehave(view)) is not None:
        return nonsense
    does, pixels = view.labels.get("does"), view.pixels
    if view.scene is None:
        return Classification({view.labels["class"]: pixels.mean() / 255})
    if does == "tiles":
        half = pixels.shape[1] // 2
        return (ScoreMap(pixels[:, x : x + half], area=((x, x + half), (0, len(pixels)))) for x in (0, half))
    if does == "map":
        return ScoreMap(pixels)
    if does == "window":
        assert view.read(((120.5, 130), (-5, 50))).max() == pixels.max()
        assert view.read(level=2).shape == (75, 100)
    if does == "stray":
        return Detections.from_corners([(5000, 5000, 5010, 5010)])
    y, x = np.unravel_index(pixels.argmax(), pixels.shape)
    return Detections.from_corners([(x - 5, y - 5, x + 5, y + 5)])


def blobs(view, log):
    """A box round what is bright. Its third call fails."""
    with open(log, "a+") as file:
        print(*view.pixels.shape, file=file)
        file.seek(0)
        if len(file.readlines()) == 3:
            raise RuntimeError("out of memory")
    rows, columns = np.nonzero((view.read() > 1000).filled(False))
    return Detections.from_corners(
        [(min(columns), min(rows), max(columns) + 1, max(rows) + 1)] if len(rows) else []
    )


def point(question, view):
    """Marks each bright pixel in the tiles that no settled box holds."""
    marks = set()
    for image, box in question.tiles:
        for y, x in np.argwhere((view.images[image] if image else view).read(box)):
            x, y = int(box[0][0]) + x + 0.5, int(box[1][0]) + y + 0.5
            settled = (place.box for place in question.settled if place.image == image)
            if not any(left <= x <= right and top <= y <= bottom for (left, right), (top, bottom) in settled):
                marks.add(Mark((x, y), image=image))
    return list(marks)


def box_bright_pixels(view):
    if view.labels["image"] == "torn":
        return Detections.from_corners([(-90, -90, -80, -80)])
    corners = [(x - 5, y - 5, x + 5, y + 5) for y, x in np.argwhere(view.pixels)]
    return Detections.from_corners(corners, labels=[view.seeking] * len(corners))
