"""The sites of a survey, each in a stratum."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from typing import Self

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.evidence import Detections, Evidence, ScoreMap
from narrows.engine.marks import Mark, Sheet
from narrows.engine.objects import boxes, rasters
from narrows.engine.objects.belief import TargetSizes
from narrows.engine.objects.detections import Found
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.marking import Report, Viewing
from narrows.engine.objects.perception import Analyst, Lapses
from narrows.engine.objects.review import Review
from narrows.engine.objects.sites import CELL, DETECTED, MARKED, REJECTED
from narrows.engine.objects.survey import strata
from narrows.engine.objects.survey.agreement import Agreement
from narrows.engine.objects.survey.groups import Groups, SurveySites
from narrows.engine.objects.survey.images import CELL_SIDE, ImageSet
from narrows.engine.objects.survey.overlaps import Overlaps
from narrows.engine.objects.survey.surroundings import Surroundings
from narrows.engine.player import Player
from narrows.engine.question import Answer, Target
from narrows.engine.region import Box, Tile, as_box
from narrows.engine.survey_evidence import AddedImages, SurveyDetections


class SurveyReview(Review[SurveySites]):
    """A site may move to another stratum as its surroundings become known, until somebody looks at it.

    Attributes:
        labels: By image, the labels that the user gave it.
        stated_miss: The largest share of targets that any detector is said to miss, if any has looked.
    """

    cell_side = CELL_SIDE

    def __init__(
        self,
        images: ImageSet,
        seeking: str,
        sizes: TargetSizes,
        players: Mapping[str, Player],
    ) -> None:
        super().__init__(SurveySites(), players)
        self.seeking, self._sizes = seeking, sizes
        self.groups = Groups(self.sites)
        self.labels: dict[str, Mapping[str, str]] = {}
        self.stated_miss = 0.0
        self.overlaps: Overlaps | None = None
        self._transforms: list[tuple[float, ...] | None] = []
        self._agreement = Agreement()
        self._reports: dict[int, list[Report]] = defaultdict(list)
        self._lapses: dict[int, Lapses] = {}
        self.surroundings = Surroundings()
        self._add(images)

    def copy(self, players: Mapping[str, Player]) -> Self:
        """An independent review of the same observations. `players` starts with those who have answered."""
        self.groups.regroup()
        twin = copy(self)
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        twin.groups, twin._agreement = self.groups.copy_for(twin.sites), deepcopy(self._agreement)
        twin.surroundings = deepcopy(self.surroundings)
        twin._reports.update({person: list(reports) for person, reports in self._reports.items()})
        twin.analysts = {
            name: copy(self.analysts[name]) if number in self._reports else Analyst(player, number)
            for number, (name, player) in enumerate(players.items())
        }
        return twin

    def _add(self, images: ImageSet) -> None:
        first, extents = len(self.keys), np.array([scene.extent for scene in images.scenes.values()])
        sizes: dict[tuple[object, ...], float] = {}
        for scene in images.scenes.values():
            if (key := (scene.bounds, scene.tolerance, scene.target_size)) not in sizes:
                sizes[key] = self._sizes.of(scene)
        each = [sizes[scene.bounds, scene.tolerance, scene.target_size] for scene in images.scenes.values()]
        rows, sites = self.add_images(images.scenes, each), self.sites
        sites.area[rows] = (
            np.ceil(16 * boxes.areas(sites.box[rows]) / np.square(each)[sites.image[rows] - first]) / 16
        )
        self._transforms += map(images.transforms.get, images.scenes)
        if self.overlaps or images.transforms:
            self.overlaps = Overlaps.of(
                np.array([scene.extent for scene in self.scenes]), self.sizes, self._transforms
            )
            sites.area[rows] *= self.overlaps.own_shares(sites.image[rows], sites.box[rows])
            sites.status[rows[sites.area[rows] == 0]] = REJECTED
        self.labels |= images.labels
        self.surroundings.add_images(extents, np.array(each))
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
                found[-1] = self._where_owned(found[-1])
                self.stated_miss = max(self.stated_miss, 1 - look.recall)
        if not found:
            return
        sites, flags, (rows, _) = self.sites, self.surroundings.flags, self.merge(found)
        flags[scanned] &= ~strata.UNSCANNED
        flags[
            sites.image[rows[np.maximum(sites.score[rows], sites.other_score[rows]) >= strata.STRONG_SCORE]]
        ] &= ~strata.BLANK
        near = self._note_likely(rows[(sites.score[rows] >= strata.LIKELY_SCORE) & ~sites.overlaps[rows]])
        self._restratify(np.union1d(np.append(scanned, sites.image[rows]), near))

    def _where_owned(self, found: Found) -> Found:
        """A box near its image's edge may have been cut, so in another image it is only rough."""
        if not self.overlaps:
            return found
        images, outlines = self.overlaps.owners(found.image, found.box)
        cut = (images != found.image) & (self.overlaps.margins(found.image, found.box) < 1)
        return found._replace(image=images, box=outlines, rough=found.rough | cut)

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

    def _note_likely(self, rows: Ints) -> Ints:
        """Note that these candidates are likely targets, and give the images that have become near one."""
        sites = self.sites
        rows = np.unique(rows[~sites.likely[rows]])
        sites.likely[rows] = True
        self.surroundings.count_likely(sites.image[rows], boxes.centres(sites.first_box[rows]))
        return self.surroundings.spread(strata.NEAR, sites.image[rows])

    def _restratify(self, images: Ints) -> None:
        if len(images):
            self._stratify(np.concatenate([self.sites.within(image) for image in images.tolist()]))

    def _stratify(self, rows: Ints) -> None:
        sites = self.sites
        rows = rows[(sites.lookers[rows, 0] < 0) | (sites.stratum[rows] < 0)]
        cells, things = rows[sites.kind[rows] == CELL], rows[sites.kind[rows] == DETECTED]
        flags = self.surroundings.flags
        sites.stratum[cells] = strata.of_ground(flags[sites.image[cells]])
        sites.stratum[things] = strata.of_boxes(
            sites.score[things],
            sites.other_score[things],
            sites.source[things],
            sites.overlaps[things],
            flags[sites.image[things]],
        )
        sites.changed.append(rows)

    # Answers and decisions.

    def take_answer(self, answer: Answer) -> None:
        answer, sites = self._marks_where_owned(answer), self.sites
        person = self.analysts[answer.player].number
        earlier = len(self._reports[person])
        super().take_answer(answer)
        rows = np.unique(np.concatenate([report.rows for report in self._reports[person][earlier:]]))
        first = rows[(sites.lookers[rows, 0] == person) & ~sites.counted[rows]]
        sites.counted[first] = True
        self._agreement.count(
            person,
            sites.stratum[first],
            sites.area[first] * (sites.kind[first] != MARKED),
            sites.marked[first],
        )
        if answer.marks:
            marked = rows[sites.marked[rows]]
            unboxed = marked[strata.family_of(sites.stratum[marked]) == strata.GROUND]
            beside = self.surroundings.spread(strata.BESIDE_MISS, sites.image[unboxed])
            self._restratify(np.union1d(self._note_likely(marked), beside))

    def _marks_where_owned(self, answer: Answer) -> Answer:
        """A mark on ground that belongs to another image becomes a close look at that place in it."""
        if not (self.overlaps and answer.marks):
            return answer
        tiles, marks = list(answer.question.tiles), []
        for mark in answer.marks:
            image = self.numbers[mark.image]
            owner, place = self._owned(image, boxes.around(np.array(mark.point), self.sizes[image]))
            if owner != image:
                box = mark.box and as_box(self.overlaps.move(np.array(mark.box), image, owner))
                mark = Mark(tuple(boxes.centres(place)), box, self.keys[owner])
                tiles.append(Tile(mark.image, as_box(place)))
            marks.append(mark)
        return answer._replace(
            question=answer.question._replace(topic=Sheet(tiles, answer.question.settled)), marks=tuple(marks)
        )

    def _owned(self, image: int, box: Floats) -> tuple[int, Floats]:
        if not self.overlaps:
            return image, box
        owners, outlines = self.overlaps.owners(np.array([image]), box[None])
        return int(owners[0]), outlines[0]

    def record(self, person: int, report: Report) -> None:
        self._reports[person].append(report)
        self.sites.record(
            report.rows, person, report.log_ratios(self.sites, self._lapses.get(person, Lapses()))
        )

    def reweigh(self) -> None:
        """Weigh all of an analyst's looks anew if what is known of their lapses has changed."""
        sites = self.sites
        for person, lapses in enumerate(self._agreement.lapses() if len(self._reports) > 1 else ()):
            if lapses != self._lapses.get(person, Lapses()):
                self._lapses[person], reports = lapses, self._reports[person]
                rows = np.concatenate([report.rows for report in reports])
                places = (sites.lookers[rows] == person).argmax(axis=1)
                sites.log_ratios[rows, places] = 0
                log_ratios = np.concatenate([report.log_ratios(sites, lapses) for report in reports])
                np.add.at(sites.log_ratios, (rows, places), log_ratios.astype(np.float32))
                sites.changed.append(rows)

    def add_candidate(
        self, image: int, point: Floats, outline: Floats | None, viewing: Viewing | None
    ) -> int:
        """A find counts for the stratum of its ground only if that ground was being swept."""
        row, sites = super().add_candidate(image, point, outline, viewing), self.sites
        sites.stratum[row] = strata.pack(strata.INCIDENTAL, 0, 0)
        if viewing is not None:
            cells = self.near(image, viewing.tiles)
            cells = cells[(sites.kind[cells] == CELL) & sites.visibility(cells, viewing.tiles).any(axis=1)]
            for cell in cells[boxes.hold(sites.box[cells], point)][:1]:
                sites.stratum[row] = sites.stratum[cell]
        return row

    def take_rejection(self, target: Target) -> None:
        if isinstance(target, Tile):
            self.settle(self._site_of(target.image, target.box), REJECTED)

    def accept(self, look: Accepted) -> None:
        row, image = self._site_of(look.image, look.replaces or look.box), self.numbers[look.image]
        box = np.array(look.box)
        self.vouch(row, self.overlaps.move(box, image, self.sites.image[row]) if self.overlaps else box)

    def _site_of(self, key: str, box: Box) -> int:
        """A box that was copied from the list stays in its image, even if its marks have since moved it."""
        image, outline = self.numbers[key], np.array(box)
        if not self.named(self.near(image, outline[None]), [box]).any():
            image, outline = self._owned(image, outline)
        return self.site_at(image, boxes.centres(outline), as_box(outline))

    def settled(self, image: int, tiles: Floats, is_settled: Callable[[Ints], Flags]) -> list[Tile]:
        """With what is settled in the same places in other images."""
        places = super().settled(image, tiles, is_settled)
        for other in sorted(set(self.overlaps.neighbours[image].tolist()) - {image}) if self.overlaps else ():
            assert self.overlaps
            for place in super().settled(other, self.overlaps.move(tiles, image, other), is_settled):
                places.append(
                    Tile(self.keys[image], as_box(self.overlaps.move(np.array(place.box), other, image)))
                )
        return places


def is_sought(labels: Sequence[str], count: int, seeking: str) -> Flags:
    """Which boxes have the label that is sought, however its words are joined, or no label."""
    if not (seeking and labels):
        return np.ones(count, bool)
    wanted = {label for label in set(labels) if _words(label) in (_words(seeking), [])}
    return np.fromiter((label in wanted for label in labels), bool, count)


def _words(label: str) -> list[str]:
    return label.casefold().replace("_", " ").replace("-", " ").split()
