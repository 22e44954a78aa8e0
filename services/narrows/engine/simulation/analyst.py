"""A simulated person who looks at tiles and points at targets.

Nothing here is shared with what a search assumes of an analyst, so a search that does well against this
person has not merely met its own model.
"""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from random import Random
from typing import NamedTuple

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.marks import Mark, Sheet, Tile
from narrows.engine.question import Question
from narrows.engine.search import Search
from narrows.engine.simulation.ground_truth import NO_BOXES, GroundTruth, area, area_inside, nearest


@dataclass(frozen=True, kw_only=True)
class AnalystBehaviour:
    """How long a person takes and how they err. The defaults are the reference analyst of the benchmarks.

    They are assumptions, not measurements. Below, L is the target's size and A is a tile's area.

    Attributes:
        question_seconds: What each question takes, apart from its tiles and marks.
        tile_seconds: A tile takes this, plus A / (scan_side L)^2 seconds.
        scan_side: The side of the square that they scan in one second, in target sizes.
        mark_seconds: What each mark takes.
        visible_share: They see a target that has this share of its area in one tile.
        filling_share: They also see one that fills this share of the tile.
        miss: At each look they miss a target with probability
            miss + clutter_miss (1 - exp(-A / (clutter_side L)^2)).
        hard: The share of targets that are hard to see. The same ones are hard for everybody.
        sees_hard: The chance that one person can see a hard target at all.
        fooled: The share of the detector's false boxes that one person marks at every look.
        stray: The share of questions in which they mark a random place.
        aim: The standard deviation of a mark about its target's centre on each axis, in target sizes.
    """

    question_seconds: float = 1.5
    tile_seconds: float = 0.5
    scan_side: float = 8.0
    mark_seconds: float = 0.5
    visible_share: float = 0.4
    filling_share: float = 0.5
    miss: float = 0.03
    clutter_miss: float = 0.4
    clutter_side: float = 30.0
    hard: float = 0.03
    sees_hard: float = 0.3
    fooled: float = 0.01
    stray: float = 0.005
    aim: float = 0.1

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if name.endswith(("_side", "_share")):
                checks.positive(name, getattr(self, name))
            else:
                most = math.inf if name.endswith("_seconds") or name == "aim" else 1
                checks.number(name, getattr(self, name), 0, most)


REFERENCE = AnalystBehaviour()
FLAWLESS = AnalystBehaviour(miss=0, clutter_miss=0, hard=0, fooled=0, stray=0, aim=0)
"""Marks the centre of every target in view, and takes as long as the reference analyst."""


class Reply(NamedTuple):
    answer: tuple[Mark, ...] | bool
    seconds: float


class SimulatedAnalyst:
    """Marks each target that they see, except those that the question shows as settled.

    The same truth, name and question id always give the same reply. To replay a real person, give the boxes
    that they drew as the truth, with the `FLAWLESS` behaviour.
    """

    def __init__(self, truth: GroundTruth, name: str = "", behaviour: AnalystBehaviour = REFERENCE) -> None:
        self.truth, self.name, self.behaviour = truth, name, behaviour
        self._visible: dict[str, tuple[Floats, int]] = {}

    def reply(self, question: Question) -> Reply:
        sheet = Sheet(question.tiles, question.settled)
        marks = self.marks(sheet, question.id)
        return Reply(marks, self.seconds(sheet, len(marks)))

    def seconds(self, sheet: Sheet, marks: int) -> float:
        behaviour = self.behaviour
        shown = float(area(np.array([tile.box for tile in sheet.tiles])).sum())
        return (
            behaviour.question_seconds
            + behaviour.tile_seconds * len(sheet.tiles)
            + shown / (behaviour.scan_side * self.truth.size) ** 2
            + behaviour.mark_seconds * marks
        )

    def marks(self, sheet: Sheet, number: int) -> tuple[Mark, ...]:
        """What they mark on a sheet, which is the search's question with this number."""
        behaviour, size = self.behaviour, self.truth.size
        random = Random(f"{self.truth.seed}/{self.name}/{number}")
        passed_over = {
            (place.image, nearest(np.array(place.box), self._things(place.image)[0]))
            for place in sheet.settled
        }
        marks = []
        for tile in sheet.tiles:
            box = np.array(tile.box)
            things, targets = self._things(tile.image)
            if not len(things):
                continue
            inside, shown = area_inside(things, box), float(area(box))
            enough = np.minimum(behaviour.visible_share * area(things), behaviour.filling_share * shown)
            clutter = 1 - math.exp(-shown / (behaviour.clutter_side * size) ** 2)
            miss = behaviour.miss + behaviour.clutter_miss * clutter
            for index in np.flatnonzero(inside >= enough).tolist():
                if (tile.image, index) in passed_over or (index < targets and random.random() < miss):
                    continue
                passed_over.add((tile.image, index))
                point = [random.gauss(centre, behaviour.aim * size) for centre in things[index].mean(axis=1)]
                marks.append(Mark(_within(point, box), image=tile.image))
        if random.random() < behaviour.stray:
            tile = random.choice(sheet.tiles)
            marks.append(Mark(tuple(random.uniform(*side) for side in tile.box), image=tile.image))
        return tuple(marks)

    def is_fooled_by(self, place: Tile) -> bool:
        """Whether a place is one of the false boxes that this person marks at every look."""
        things, targets = self._things(place.image)
        return nearest(np.array(place.box), things[targets:]) is not None

    def _things(self, image: str) -> tuple[Floats, int]:
        """What this person can take for a target in an image, and how many at the front are real ones."""
        if image not in self._visible:
            truth, behaviour = self.truth, self.behaviour
            shared = Random(f"{truth.seed}/hard/{image}")
            own = Random(f"{truth.seed}/{self.name}/sight/{image}")
            targets, false = truth.targets.get(image, NO_BOXES), truth.false_boxes.get(image, NO_BOXES)
            hard = np.array([shared.random() < behaviour.hard for _ in targets], bool)
            able = np.array([own.random() < behaviour.sees_hard for _ in targets], bool)
            fooling = np.array([own.random() < behaviour.fooled for _ in false], bool)
            real = targets[able | ~hard]
            self._visible[image] = np.concatenate([real, false[fooling]]), len(real)
        return self._visible[image]


class YesNoAnalyst(SimulatedAnalyst):
    """Cannot point, and says yes when the tiles together hold a share of some target's box."""

    def __init__(self, truth: GroundTruth, name: str = "", share: float = 0.25) -> None:
        super().__init__(truth, name, FLAWLESS)
        self.share = share

    def reply(self, question: Question) -> Reply:
        seen = False
        for image in {tile.image for tile in question.tiles}:
            tiles = np.array([tile.box for tile in question.tiles if tile.image == image])
            for box in self.truth.targets.get(image, NO_BOXES):
                seen |= _union_area(tiles.clip(box[:, :1], box[:, 1:])) >= self.share * float(area(box))
        return Reply(seen, self.seconds(Sheet(question.tiles, question.settled), 0))


def work(search: Search, analysts: Mapping[str, SimulatedAnalyst]) -> Iterator[float]:
    """Let analysts answer side by side, each at their own pace, until the search has nothing to ask.

    After each answer this yields the seconds that they have spent together. The last figure includes the time
    that they had put into questions which were still open when the search stopped.
    """
    busy: list[tuple[float, str, Question, Reply]] = []
    now = spent = 0.0
    while True:
        working = {name for _, name, _, _ in busy}
        for name, analyst in analysts.items():
            if name not in working and (question := search.ask(name)):
                reply = analyst.reply(question)
                heapq.heappush(busy, (now + reply.seconds, name, question, reply))
        if not busy or search.outcome:
            return
        now, _, question, reply = heapq.heappop(busy)
        search.tell(question, reply.answer, reply.seconds)
        spent += reply.seconds
        if search.outcome:
            spent += sum(open_reply.seconds - (due - now) for due, _, _, open_reply in busy)
        yield spent


def _within(point: list[float], tile: Floats) -> tuple[float, ...]:
    """Nobody can click outside a tile, so a mark on a target that the edge cuts stays just inside."""
    return tuple(np.clip(point, tile[:, 0], np.nextafter(tile[:, 1], -np.inf)).tolist())


def _union_area(boxes: Floats) -> float:
    """The edges of the boxes cut the plane into cells, and this adds up the cells that some box covers."""
    xs, ys = np.unique(boxes[:, 0]), np.unique(boxes[:, 1])
    across = (boxes[:, 0, :1] <= xs[:-1]) & (xs[1:] <= boxes[:, 0, 1:])
    down = (boxes[:, 1, :1] <= ys[:-1]) & (ys[1:] <= boxes[:, 1, 1:])
    return float(np.diff(xs) @ (across.T @ down) @ np.diff(ys))
