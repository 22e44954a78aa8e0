"""Sheets and a sweep: a baseline, and how a competent team reviews a detector's output today."""

import math
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Detections, Evidence, ScoreMap
from narrows.engine.marks import Mark, Sheet, Tile
from narrows.engine.objects.survey.space import Survey
from narrows.engine.player import Player
from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Ranking, Space, Turn
from narrows.engine.question import Topic
from narrows.engine.region import as_box
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import AddedImages, SurveyDetections

Procedure = Generator[Sheet, Sequence[Mark], list[Tile]]
"""Yields each sheet, is sent the marks that it got, and returns the targets that it found."""

_OVERLAP = 0.5
"""Neighbouring tiles of the sweep share this many target sizes, so that no target is lost on a corner."""
_CELLS_FOR_A_TILE = 4
"""A score map's best cells stand in for detections. This many for each tile of the sweep take about as long
as the sweep does."""


@POLICIES.register("sheets_and_sweep")
@dataclass(frozen=True)
class SheetsAndSweep(Policy):
    """Show the detections by score, then sweep the ground in random order, and go round again.

    In a scene, a second look at a mark confirms it and ends the procedure. In a survey every mark is listed,
    and is shown as settled from then on. The search's belief may stop it sooner, unless `confidence` is None.

    Attributes:
        rounds: How often it goes through the detections and the sweep before it gives up.
        crops: How many detections one sheet shows.
        side: The longest side of a tile of the sweep, in target sizes.
        sweep_tiles: How many tiles of the sweep one question shows.
    """

    rounds: int = 2
    crops: int = 9
    side: float = 8.0
    sweep_tiles: int = 1

    spaces = (Scene, Survey)
    generic = True

    def __post_init__(self) -> None:
        checks.whole("rounds", self.rounds, 1)
        checks.whole("crops", self.crops, 1)
        checks.number("side", self.side, 1)
        checks.whole("sweep_tiles", self.sweep_tiles, 1)

    def check(self, space: Space, players: Sequence[Player]) -> None:
        super().check(space, players)
        if not _target_size(space):
            raise InvalidInput("target_size: sheets and a sweep need one to size their tiles; give it")
        if not all(player.points or player.max_questions == 0 for player in players):
            raise InvalidInput("players: sheets and a sweep need marks; give Player.analyst(name)")

    def rank(self, turn: Turn) -> Ranking:
        return [] if (sheet := self.choose(turn)) is None else [(sheet, 1.0)]

    def choose(self, turn: Turn) -> Topic | None:
        """Go through the procedure from its start with the answers so far, up to its first new sheet.

        A sheet that another player has open, or that this one skipped, counts as having got no marks.
        """
        replies: dict[Topic, list[Sequence[Mark]]] = defaultdict(list)
        for answer in turn.answers:
            replies[answer.question.topic].append(answer.marks or ())
        for question in turn.pending:
            replies[question.topic].append(())
        space = turn.space
        assert isinstance(space, Scene | Survey)
        scenes = dict(space.scenes)
        looks: list[Evidence] = []
        for look in turn.looks:
            scenes |= look.scenes if isinstance(look, AddedImages) else {}
            looks += look if isinstance(look, SurveyDetections) else [look]
        steps = self.procedure(scenes, looks, _target_size(space), "" not in scenes, turn.seed[0])
        with suppress(StopIteration):
            sheet = next(steps)
            while replies[sheet] or sheet in turn.barred:
                sheet = steps.send(replies[sheet].pop(0) if replies[sheet] else ())
            return sheet
        return None

    def procedure(
        self, scenes: Mapping[str, Scene], looks: Iterable[Evidence], size: float, find_all: bool, seed: int
    ) -> Procedure:
        sweep = [tile for image, scene in scenes.items() for tile in self.sweep(image, scene, size)]
        crops = self._crops(scenes, looks, size)
        centres = {crop: tuple(sum(side) / 2 for side in crop.box) for crop in crops}
        random = np.random.default_rng(seed)
        found: list[Tile] = []
        for _ in range(self.rounds):
            shuffled = [sweep[index] for index in random.permutation(len(sweep))]
            # The crops are read lazily, so that one whose target has been marked meanwhile is left out.
            unmarked = (crop for crop in crops if not any(_holds_centre(place, crop) for place in found))
            for tiles in _batches((unmarked, self.crops), (shuffled, self.sweep_tiles)):
                settled = (place for place in found if any(_overlap(place, tile) for tile in tiles))
                marks = yield Sheet(tiles, settled, map(centres.get, tiles))
                if find_all:
                    found += [around(mark, size, scenes[mark.image]) for mark in marks]
                    continue
                for mark in marks:
                    scene = scenes[mark.image]
                    if again := (yield Sheet((around(mark, 2 * size, scene),), (), [mark.point])):
                        closest = min(again, key=lambda other: math.dist(other.point, mark.point))
                        return [around(closest, size, scene)]
        return found

    def sweep(self, image: str, scene: Scene, size: float) -> list[Tile]:
        """The fewest equal tiles that cover a scene."""
        overlap, intervals = _OVERLAP * size, []
        for low, high in scene.bounds:
            count = max(1, math.ceil((high - low - overlap) / (self.side * size - overlap)))
            starts = np.linspace(low, high - overlap, count + 1).tolist()
            intervals.append([(starts[n], min(high, starts[n + 1] + overlap)) for n in range(count)])
        return [Tile(image, box) for box in product(*intervals)]

    def _crops(self, scenes: Mapping[str, Scene], looks: Iterable[Evidence], size: float) -> list[Tile]:
        """Each detection with half a target's size of its surroundings, best first."""
        scored: list[tuple[float, Tile]] = []
        for look in looks:
            if isinstance(look, Detections):
                scene, boxes, scores = scenes[look.image], look.boxes, look.scores
            elif isinstance(look, ScoreMap):
                scene = scenes[look.image]
                wanted = max(self.crops, _CELLS_FOR_A_TILE * len(self.sweep(look.image, scene, size)))
                boxes, scores = _best_cells(look, scene, wanted)
            else:
                continue
            for box, score in zip(boxes, scores.tolist(), strict=True):
                scored.append((score, _tile(look.image, box + np.array([-size, size]) / 2, scene)))
        return [tile for _, tile in sorted(scored, key=lambda pair: -pair[0])]


def _target_size(space: Space) -> float:
    """Zero if it is not stated."""
    assert isinstance(space, Scene | Survey)
    return space.target_size or next(iter(space.scenes.values())).target_size or 0.0


def around(mark: Mark, side: float, scene: Scene) -> Tile:
    """The square about a mark, within its scene."""
    return _tile(mark.image, np.add.outer(mark.point, (-side / 2, side / 2)), scene)


def _tile(image: str, box: Floats, scene: Scene) -> Tile:
    return Tile(image, as_box(box.clip(scene.extent[:, :1], scene.extent[:, 1:])))


def _best_cells(look: ScoreMap, scene: Scene, count: int) -> tuple[Floats, Floats]:
    scores = scene.by_axes(
        look.scores if look.looked is None else np.where(look.looked, look.scores, -np.inf)
    )
    best = np.argsort(-scores, axis=None)[:count]
    area = np.array(look.area or scene.bounds)
    cell = np.ptp(area, axis=1) / scores.shape
    low = area[:, 0] + np.transpose(np.unravel_index(best, scores.shape)) * cell
    return np.stack([low, low + cell], axis=2), scores.ravel()[best]


def _batches(*groups: tuple[Iterable[Tile], int]) -> Iterator[tuple[Tile, ...]]:
    """The tiles of each group in turn, so many at a time."""
    for tiles, count in groups:
        remaining = iter(tiles)
        while batch := tuple(islice(remaining, count)):
            yield batch


def _overlap(one: Tile, other: Tile) -> bool:
    pairs = zip(one.box, other.box, strict=True)
    return one.image == other.image and all(a[0] < b[1] and b[0] < a[1] for a, b in pairs)


def _holds_centre(place: Tile, crop: Tile) -> bool:
    """Whether the middle half of a marked place holds the crop's centre."""
    pairs = zip(place.box, crop.box, strict=True)
    return place.image == crop.image and all(abs(sum(a) - sum(b)) / 2 < (a[1] - a[0]) / 4 for a, b in pairs)
