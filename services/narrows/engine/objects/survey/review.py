"""The sites of a survey, each in a stratum."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.evidence import Detections, Evidence, ScoreMap
from narrows.engine.objects import boxes, rasters
from narrows.engine.objects.detections import Found, merge
from narrows.engine.objects.review import Review
from narrows.engine.objects.sites import CELL, DETECTED, REJECTED, Glance
from narrows.engine.objects.survey import strata
from narrows.engine.objects.survey.groups import Groups, SurveySites
from narrows.engine.objects.survey.images import ImageSet
from narrows.engine.player import Player
from narrows.engine.question import Answer, Target
from narrows.engine.region import Tile
from narrows.engine.scene.geometry import Geometry
from narrows.engine.survey_evidence import AddedImages, SurveyDetections

_NEIGHBOURS = np.arange(-2, 3)
"""Images this close in the survey's order count as near one another. They are often frames of one burst."""


class SurveyReview(Review[SurveySites]):
    """A site may move to another stratum as its surroundings become known, until somebody looks at it.

    Attributes:
        labels: By image, the labels that the user gave it.
        stated_miss: The largest share of targets that any detector is said to miss, if any has looked.
    """

    cell_side = 8.0

    def __init__(
        self,
        images: ImageSet,
        seeking: str,
        size_in: Callable[[Geometry], float],
        players: Mapping[str, Player],
    ) -> None:
        super().__init__(SurveySites(), players)
        self.seeking, self._size_in = seeking, size_in
        self.groups = Groups(self.sites)
        self.labels: dict[str, Mapping[str, str]] = {}
        self.stated_miss = 0.0
        self._near: Flags = np.zeros(0, bool)
        self._blank: Flags = np.zeros(0, bool)
        self._scanned: Flags = np.zeros(0, bool)
        self._add(images)

    def _add(self, images: ImageSet) -> None:
        first, count = len(self.keys), len(images.scenes)
        if not count:
            return
        sizes: dict[tuple[object, ...], float] = {}
        for scene in images.scenes.values():
            if (key := (scene.bounds, scene.tolerance, scene.target_size)) not in sizes:
                sizes[key] = self._size_in(scene)
        each = [sizes[scene.bounds, scene.tolerance, scene.target_size] for scene in images.scenes.values()]
        rows, sites = self.add_images(images.scenes, each), self.sites
        sites.area[rows] = (
            np.ceil(16 * boxes.areas(sites.box[rows]) / np.square(each)[sites.image[rows] - first]) / 16
        )
        self.labels |= images.labels
        self._near = np.append(self._near, np.zeros(count, bool))
        self._blank = np.append(self._blank, np.ones(count, bool))
        self._scanned = np.append(self._scanned, np.zeros(count, bool))
        self._stratify(rows)

    # Looks.

    def take_looks(self, looks: Sequence[Evidence]) -> None:
        found: list[Found] = []
        scanned: list[int] = []
        for look in looks:
            if isinstance(look, AddedImages):
                self._add(look)
            elif isinstance(look, SurveyDetections):
                numbers = [self.numbers[key] for key in look.images]
                found.append(self._found_in_many(look, numbers))
                scanned += numbers
            elif isinstance(look, Detections):
                scanned.append(self.numbers[look.image])
                found.append(self.found(look, scanned[-1], self.sought(look.labels, len(look.boxes))))
            elif isinstance(look, ScoreMap):
                scanned.append(self.numbers[look.image])
                found.append(self._peaks(look, scanned[-1]))
            if isinstance(look, SurveyDetections | Detections | ScoreMap):
                self.stated_miss = max(self.stated_miss, 1 - look.recall)
        if not found:
            return
        merge(self.sites, found)
        self._scanned[scanned] = True
        images, scores, sought = (
            np.concatenate([getattr(part, name) for part in found]) for name in ("image", "score", "sought")
        )
        self._blank[images[scores >= strata.STRONG_SCORE]] = False
        self._restratify(
            np.union1d(scanned, self._draw_near(images[sought & (scores >= strata.LIKELY_SCORE)]))
        )

    def sought(self, labels: Sequence[str], count: int) -> Flags:
        return is_sought(labels, count, self.seeking)

    def _found_in_many(self, look: SurveyDetections, numbers: list[int]) -> Found:
        images, count = np.repeat(numbers, look.counts), len(look.scores)
        extents = np.repeat([self.scenes[number].extent for number in numbers], look.counts, axis=0)
        scores = 1 - 1 / (1 + look.calibration.ratio(look.scores)) if look.calibration else look.scores
        sought, sources = self.sought(look.labels, count), np.full(count, self.source(look.player))
        return Found(
            images, boxes.clipped(look.boxes, extents), scores, sought, np.zeros(count, bool), sources
        )

    def _peaks(self, look: ScoreMap, image: int) -> Found:
        scene = self.scenes[image]
        response = rasters.response(look, scene, np.array(look.area or scene.bounds), self.sizes[image])
        count, scores = len(response.peaks), response.peak_scores
        if look.calibration:
            scores = 1 - 1 / (1 + look.calibration.ratio(scores))
        each, sources = np.ones(count, bool), np.full(count, self.source(look.player, is_map=True))
        return Found(np.full(count, image), response.peaks, scores, each, each, sources)

    # Strata.

    def _draw_near(self, images: Array) -> Ints:
        """Note that these images hold a likely target, and give those that have only now become near one."""
        around = (images[:, None] + _NEIGHBOURS).clip(0, len(self.keys) - 1).ravel()
        around = np.unique(around[~self._near[around]])
        self._near[around] = True
        return around

    def _restratify(self, images: Ints) -> None:
        if len(images):
            self._stratify(np.concatenate([self.sites.within(image) for image in images.tolist()]))

    def _stratify(self, rows: Ints) -> None:
        sites = self.sites
        rows = rows[(sites.lookers[rows, 0] < 0) | (sites.stratum[rows] < 0)]
        cells, things = rows[sites.kind[rows] == CELL], rows[sites.kind[rows] == DETECTED]
        images = sites.image[cells]
        sites.stratum[cells] = strata.of_ground(
            self._near[images], self._blank[images], self._scanned[images]
        )
        sites.stratum[things] = strata.of_boxes(
            sites.score[things],
            sites.other_score[things],
            sites.source[things],
            sites.overlaps[things],
            self._near[sites.image[things]],
        )
        sites.changed.append(rows)

    # Answers and decisions.

    def take_answer(self, answer: Answer) -> None:
        super().take_answer(answer)
        if answer.marks:
            self._restratify(self._draw_near(np.array([self.numbers[mark.image] for mark in answer.marks])))

    def add_candidate(self, image: int, point: Floats, outline: Floats | None, glance: Glance | None) -> int:
        """A find counts for the stratum of its ground only if that ground was being swept."""
        row, sites = super().add_candidate(image, point, outline, glance), self.sites
        sites.stratum[row] = strata.pack(strata.INCIDENTAL, 0, 0)
        if glance is not None:
            cells = self.near(image, glance.tiles)
            cells = cells[(sites.kind[cells] == CELL) & sites.visibility(cells, glance.tiles).any(axis=1)]
            for cell in cells[boxes.hold(sites.box[cells], point)][:1]:
                sites.stratum[row] = sites.stratum[cell]
        return row

    def take_rejection(self, target: Target) -> None:
        if isinstance(target, Tile):
            point = boxes.centres(np.array(target.box))
            self.settle(self.site_at(self.numbers[target.image], point, target.box), REJECTED)


def is_sought(labels: Sequence[str], count: int, seeking: str) -> Flags:
    """Which boxes have the label that is sought, in any letter case. A box with no label counts too."""
    if not (seeking and labels):
        return np.ones(count, bool)
    wanted = {label for label in set(labels) if label.casefold().strip() in (seeking.casefold().strip(), "")}
    return np.fromiter((label in wanted for label in labels), bool, count)
