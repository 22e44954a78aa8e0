"""What has been seen so far in a set of images: the sites, and everybody's looks and marks on them.

A scene and a survey share this. Each adds its own prior, and draws its own conclusions from the sites.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.marks import Mark, Sheet
from narrows.engine.objects import boxes
from narrows.engine.objects.association import NEW, associate
from narrows.engine.objects.detections import Found, merge
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.marking import Report, Sighting, Viewing, once_each
from narrows.engine.objects.perception import LARGEST_SIDE, OVERLAP, Analyst, Lapses
from narrows.engine.objects.sites import ACCEPTED, CELL, MARKED, OPEN, REJECTED, Sites
from narrows.engine.player import Player
from narrows.engine.protocols import Observation
from narrows.engine.question import Answer, Target
from narrows.engine.region import Box, Point, Tile, as_box
from narrows.engine.scene.geometry import Geometry

SitesT = TypeVar("SitesT", bound=Sites)

_CROP_SIDE, _CROP_MARGIN = 2.0, 0.8
"""In target sizes, the least side of a crop, and the least that it adds to its candidate's box."""
_MOST_CELLS = 200
"""On each axis of an image, unless its cells would then be too large to show."""


class Review(ABC, Generic[SitesT]):
    """Takes in observations, in order. Images are known by their number, in the order in which they came.

    Attributes:
        sizes: The target size in each image.
        shapes: How many cells of ground each image has on each axis.
        sightings: The marks on each candidate, by its row.
        viewings: Everybody's looks at each image.
        may_be_absent: False once a supervisor has rejected that conclusion.
    """

    cell_side: float
    """In target sizes."""

    def __init__(self, sites: SitesT, players: Mapping[str, Player]) -> None:
        self.sites = sites
        self.analysts = {
            name: Analyst(player, number) for number, (name, player) in enumerate(players.items())
        }
        self.keys: list[str] = []
        self.numbers: dict[str, int] = {}
        self.scenes: list[Geometry] = []
        self.sizes: list[float] = []
        self.shapes: list[tuple[int, int]] = []
        self.sightings: dict[int, Sighting] = {}
        self.viewings: dict[int, tuple[Viewing, ...]] = {}
        self.may_be_absent = True
        self._sources: dict[tuple[str | None, bool], int] = {}

    @property
    def people(self) -> int:
        """How many of the players are people, or else point. A sensor that only scans gives no opinion."""
        players = (analyst.player for analyst in self.analysts.values())
        return sum(player.points or player.dependence is not None for player in players)

    def observe(self, observations: Iterable[Observation]) -> None:
        """Looks that follow one another are taken together, which is much quicker."""
        looks: list[Evidence] = []
        for observation in observations:
            if isinstance(observation, Evidence) and not isinstance(observation, Accepted):
                looks.append(observation)
                continue
            if looks:
                self.take_looks(looks)
                looks = []
            if isinstance(observation, Answer):
                self.take_answer(observation)
            elif isinstance(observation, Accepted):
                self.accept(observation)
            elif observation.target is None:
                self.may_be_absent = False
            else:
                self.take_rejection(observation.target)
        if looks:
            self.take_looks(looks)

    @abstractmethod
    def take_looks(self, looks: Sequence[Evidence]) -> None: ...

    @abstractmethod
    def take_rejection(self, target: Target) -> None: ...

    # Images and detectors.

    def add_images(self, scenes: Mapping[str, Geometry], sizes: Sequence[float]) -> Ints:
        """Divide each image's ground into cells, and give their rows."""
        first, grids = len(self.keys), []
        known: dict[tuple[Box, float], tuple[tuple[int, int], Floats]] = {}
        for (key, scene), size in zip(scenes.items(), sizes, strict=True):
            if (scene.bounds, size) not in known:
                shape = self._shape(scene, size)
                known[scene.bounds, size] = shape, boxes.grid(scene.extent, shape)
            shape, cells = known[scene.bounds, size]
            self.numbers[key] = len(self.keys)
            self.keys.append(key)
            self.scenes.append(scene)
            self.sizes.append(size)
            self.shapes.append(shape)
            grids.append(cells)
        images = np.repeat(np.arange(first, len(self.keys)), [len(cells) for cells in grids])
        return self.sites.add(images, np.concatenate(grids), CELL)

    def _shape(self, scene: Geometry, size: float) -> tuple[int, int]:
        side = np.clip(scene.sides / _MOST_CELLS, self.cell_side * size, LARGEST_SIDE * size)
        for analyst in self.analysts.values():
            if analyst.player.largest:
                side = np.minimum(side, np.maximum(analyst.player.largest, size))
        across, down = np.ceil(scene.sides / side - 1e-9).astype(int).tolist()
        return across, down

    def source(self, player: str | None, is_map: bool = False) -> int:
        return self._sources.setdefault((player, is_map), len(self._sources))

    def found(self, look: Detections, image: int, sought: Flags | None = None) -> Found:
        """A look's boxes. One that reaches the edge of its look, inside the image, may have been cut."""
        extent, count = self.scenes[image].extent, len(look.boxes)
        outlines, cut = look.boxes.reshape(-1, 2, 2), np.zeros(count, bool)
        if look.area is not None:
            area = np.array(look.area)
            inner = (area - extent) * (1, -1) > 0
            cut = (inner & (np.abs(outlines - area) < 0.03 * self.sizes[image])).any(axis=(1, 2))
        scores = look.scores
        if look.calibration:
            scores = 1 - 1 / (1 + look.calibration.ratio(scores))
        sought = np.ones(count, bool) if sought is None else sought
        sources = np.full(count, self.source(look.player))
        return Found(np.full(count, image), boxes.clipped(outlines, extent), scores, sought, cut, sources)

    # Answers.

    def take_answer(self, answer: Answer) -> None:
        """An answer with marks. One without any says that none of the tiles holds a target."""
        analyst, question = self.analysts[answer.player], answer.question
        tiles: dict[str, list[Box]] = defaultdict(list)
        for tile in question.tiles:
            tiles[tile.image].append(tile.box)
        sizes = np.array([self.sizes[self.numbers[tile.image]] for tile in question.tiles])
        area = float((boxes.areas(question.region.array) / sizes**2).sum())
        marks = answer.marks or ()
        analyst.time(len(sizes), area, len(marks), answer.seconds)
        for key, shown in tiles.items():
            image, outlines = self.numbers[key], np.array(shown)
            size = self.sizes[image]
            viewing = Viewing(
                analyst.number, outlines, analyst.detection(boxes.areas(outlines) / size**2, size)
            )
            settled = [place.box for place in question.settled if place.image == key]
            self._view(
                image, viewing, settled, [mark for mark in marks if mark.image == key], analyst.stray / area
            )

    def _view(
        self, image: int, viewing: Viewing, settled: list[Box], marks: list[Mark], strays: float
    ) -> None:
        """`strays` is the expected number of stray marks for each unit of area."""
        sites, size = self.sites, self.sizes[image]
        rows = self.near(image, viewing.tiles)
        passed_over = self.named(rows, settled)
        unmarked = ~passed_over
        if marks:
            marks = once_each(marks, viewing.tiles, size)
            points = np.array([mark.point for mark in marks])
            outlines = [None if mark.box is None else np.array(mark.box) for mark in marks]
            things = sites.kind[rows] != CELL
            chosen = associate(sites, rows[things], passed_over[things], points, outlines, size)
            for row, point, outline in zip(chosen.tolist(), points, outlines, strict=True):
                if row == NEW:
                    row = self.add_candidate(image, point, outline, viewing)
                unmarked &= rows != row
                stray = strays * max(1.0, float(boxes.areas(sites.box[row])) / size**2)
                self.record(viewing.person, Report.marked(sites, row, viewing, stray))
                self._sight(row, viewing.person, point, outline)
        self.record(viewing.person, Report.unmarked(sites, rows[unmarked], viewing))
        self.viewings[image] = (*self.viewings.get(image, ()), viewing)

    def record(self, person: int, report: Report) -> None:
        self.sites.record(report.rows, person, report.log_ratios(self.sites, Lapses()))

    def _sight(self, row: int, person: int, point: Floats, outline: Floats | None) -> None:
        sites = self.sites
        sighting = self.sightings.get(row) or Sighting(sites.box[row].copy())
        sighting = self.sightings[row] = sighting.plus(person, point, outline)
        sites.marked[row] = True
        sites.rough[row] &= outline is None
        if sites.status[row] == OPEN:
            sites.box[row] = sighting.best_box(sites.rough[row], self.sizes[sites.image[row]])

    def add_candidate(
        self, image: int, point: Floats, outline: Floats | None, viewing: Viewing | None
    ) -> int:
        """A candidate where there was none."""
        extent = self.scenes[image].extent
        box = boxes.around(point.clip(*extent.T), self.sizes[image]) if outline is None else outline
        rows = self.sites.add(np.array([image]), box[None], MARKED, rough=outline is None)
        self.catch_up(rows)
        return int(rows[0])

    def catch_up(self, rows: Ints) -> None:
        """Whoever looked at the place of a new candidate before has passed over it."""
        images = self.sites.image[rows]
        for image in [image for image in np.unique(images).tolist() if image in self.viewings]:
            own = self.sites.within(image)
            for viewing in self.viewings[image]:
                self.record(viewing.person, Report.unmarked(self.sites, own[own >= rows[0]], viewing))

    def merge(self, found: Sequence[Found]) -> tuple[Ints, Ints]:
        """Take in detections. This gives the candidate that each is on, and the candidates that are new."""
        first = self.sites.count
        rows, new = merge(self.sites, found), np.arange(first, self.sites.count)
        self.catch_up(new)
        return rows, new

    def near(self, image: int, tiles: Floats) -> Ints:
        """The sites that reach into any of these tiles."""
        rows = self.sites.within(image)
        if len(rows) > 200:
            whole = np.stack([tiles[..., 0].min(axis=0), tiles[..., 1].max(axis=0)], axis=1)
            rows = rows[boxes.shared_areas(self.sites.box[rows], whole) > 0]
        return rows[(boxes.shared_areas(self.sites.box[rows, None], tiles) > 0).any(axis=1)]

    def named(self, rows: Ints, places: Sequence[Box]) -> Flags:
        """Which of these sites the boxes were copied from. A site's box may have moved a little since."""
        result = np.zeros(len(rows), bool)
        if places and len(rows):
            wanted, outlines = np.array(places)[:, None], self.sites.box[rows]
            shared = boxes.shared_areas(wanted, outlines) * (self.sites.kind[rows] != CELL)
            fit = shared / (boxes.areas(wanted) + boxes.areas(outlines) - shared)
            result[fit.argmax(axis=1)[fit.max(axis=1) > 0.5]] = True
        return result

    # A supervisor's decisions.

    def site_at(self, image: int, point: Floats, box: Box | None = None) -> int:
        """The candidate that a supervisor means, which is added if there is none."""
        sites, size = self.sites, self.sizes[image]
        outline = None if box is None else np.array(box)
        rows = self.near(image, (boxes.around(point, size) if outline is None else outline)[None])
        rows = rows[sites.kind[rows] != CELL]
        if box is None:
            copied = np.abs(boxes.centres(sites.box[rows]) - point).max(axis=1, initial=0) < 1e-6 * size
        else:
            copied = self.named(rows, [box])
        if copied.any():
            return int(rows[copied][0])
        row = int(associate(sites, rows, np.zeros(len(rows), bool), point[None], [outline], size)[0])
        return self.add_candidate(image, point, outline, None) if row == NEW else row

    def settle(self, row: int, status: int) -> None:
        self.sites.status[row] = status
        self.sites.changed.append(np.array([row]))

    def accept(self, look: Accepted) -> None:
        place = look.replaces or look.box
        self.vouch(
            self.site_at(self.numbers[look.image], boxes.centres(np.array(place)), place), np.array(look.box)
        )

    def vouch(self, row: int, box: Floats) -> None:
        self.sites.box[row], self.sites.rough[row] = box, False
        self.settle(row, ACCEPTED)

    # Tiles to show.

    def outline(self, row: int) -> Box:
        """A candidate's box, within its image."""
        return as_box(boxes.clipped(self.sites.box[row], self.scenes[self.sites.image[row]].extent))

    def crops(self, outlines: Floats, sizes: Array | float, player: Player) -> Floats:
        """Tiles that each show a box with some of its surroundings. They may reach past the image."""
        lengths = np.asarray(sizes)[..., None]
        lengths = np.maximum(boxes.sides(outlines) + _CROP_MARGIN * lengths, _CROP_SIDE * lengths)
        lengths = np.minimum(np.maximum(lengths, player.smallest or 0), player.largest or np.inf)
        return boxes.around(boxes.centres(outlines), lengths)

    def widened(self, tiles: Floats, sizes: Floats | float, player: Player) -> Floats:
        """Tiles with a margin, as far as the player's largest size allows."""
        lengths = boxes.sides(tiles) + 2 * OVERLAP * np.asarray(sizes)
        return boxes.around(boxes.centres(tiles), np.minimum(lengths, player.largest or np.inf))

    def view(self, image: int, player: Player) -> Floats:
        """The part of an image that a player can see."""
        extent = self.scenes[image].extent
        return extent if player.coverage is None else boxes.clipped(np.array(player.coverage), extent)

    def sheet(
        self,
        shown: Sequence[tuple[int, Floats]],
        is_settled: Callable[[Ints], Flags],
        asked: Sequence[int],
        centres: Sequence[Point | None],
    ) -> Sheet:
        """These tiles, with the sites in them that are rejected or `is_settled`, but not `asked` about."""
        settled = []
        for image in dict.fromkeys(image for image, _ in shown):
            tiles = np.array([tile for number, tile in shown if number == image])
            settled += self.settled(
                image, tiles, lambda rows: is_settled(rows) & ~(rows[:, None] == asked).any(axis=1)
            )
        return Sheet([Tile(self.keys[image], as_box(tile)) for image, tile in shown], settled, centres)

    def settled(self, image: int, tiles: Floats, is_settled: Callable[[Ints], Flags]) -> list[Tile]:
        rows = self.near(image, tiles)
        rows = rows[
            ((self.sites.status[rows] == REJECTED) | is_settled(rows)) & (self.sites.kind[rows] != CELL)
        ]
        return [Tile(self.keys[image], self.outline(row)) for row in rows.tolist()]
