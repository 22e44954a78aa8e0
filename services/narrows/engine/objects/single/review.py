"""The sites of one scene, with their prior weights, and answers that are given in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.evidence import Click, Detections, Evidence, ScoreMap
from narrows.engine.objects import boxes, rasters
from narrows.engine.objects.detections import Found
from narrows.engine.objects.marking import Viewing
from narrows.engine.objects.perception import CARE_PRIOR, FALSE_YES, Analyst, level_likelihoods
from narrows.engine.objects.review import Review
from narrows.engine.objects.sites import CELL, DETECTED, REJECTED, Sites
from narrows.engine.player import Player
from narrows.engine.question import Answer, Target
from narrows.engine.scale import LEANING
from narrows.engine.scene.geometry import Geometry

_FINEST = 0.3
"""A cell is not split once its longer side is under this many target sizes."""
_CUT_SHARE, _HEAVY_SHARE = 0.002, 0.02
"""The shares of the belief at which a cell is split, if a question cuts it and in any case."""
_SIZE_SPREAD = 0.5
"""The log of a target's length has a Student's t distribution of this scale about that of the target size."""
_MISLED = 0.5
"""The most that a miss counts against a site, from somebody who marked a place that is then rejected."""
_SAME_POINT = 0.05
_SURE_SCORE = 1.05
"""A score s from 0 to 1 counts as the odds s / (this - s)."""


class SceneSites(Sites):
    """The sites of a scene have these columns too.

    Attributes:
        home: The cell of the scene's first grid that holds the site's centre.
        share: The site's area, as a share of that cell. It is 0 for a cell that has been split.
        peak: The prior weight that score maps give it.
        direct: [site, care]. The log likelihood ratio from answers whose errors are independent.
    """

    home: Array
    share: Floats
    peak: Floats
    direct: Floats

    def __init__(self) -> None:
        number = (), np.float64, 0
        super().__init__(
            home=((), np.int64, 0), share=number, peak=number, direct=((len(CARE_PRIOR),), np.float64, 0)
        )


class _Word(NamedTuple):
    """An answer in words: its probability, as [tile, care], if the player sees the target, and if not."""

    analyst: Analyst
    tiles: Floats
    if_seen: Floats
    otherwise: Floats


class SceneReview(Review[SceneSites]):
    """A review that also keeps the prior, and takes answers in words.

    Attributes:
        yeses: How many times people have said yes in words.
        log_care: For each regime of care, the log likelihood of the answers in words if nothing is there.
    """

    cell_side = 4.0

    def __init__(
        self, scene: Geometry, size: float, players: Mapping[str, Player], misleading: Floats
    ) -> None:
        """`misleading` holds the places that will be rejected. A yes to one of them tells nothing."""
        super().__init__(SceneSites(), players)
        self.scene, self.size, self._misleading = scene, size, misleading
        cells = self.add_images({"": scene}, [size])
        self.sites.home[:], self.sites.share[:] = cells, 1
        across, down = self.shape = self.shapes[0]
        self.edges = boxes.edges(scene.extent, (across, down))
        raster = np.ones((1, 1)) if scene.prior is None else scene.by_axes(scene.prior)
        self._prior = self._on_grid(raster, scene.extent)
        self._prior /= self._prior.sum()
        self._scans, self._recalled, self._boxed, self._mapped = np.zeros((4, len(cells)))
        self.yeses = 0
        self.rejected: list[Target] = []
        self._words: list[_Word] = []
        self._clicks: dict[str, tuple[int, float]] = {}
        self.log_care = np.zeros(len(CARE_PRIOR))

    @property
    def heard_a_sensor(self) -> bool:
        """Whether a player with independent errors is answering. Enough such answers find any target."""
        return any(word.analyst.player.dependence is None for word in self._words)

    def _on_grid(self, masses: Array, area: Floats) -> Floats:
        return rasters.integrate(masses, area, self.edges).ravel()

    def weights(self) -> Floats:
        """The prior weight of each site. They sum to less than 1 where a detector looked and saw little.

        Where a detector looked, the ground keeps 1 - recall of its prior, and the rest goes to the
        detections by their odds. Looks that overlap are averaged.
        """
        sites, scans = self.sites, np.maximum(self._scans, 1)
        ground = self._prior * (1 - self._recalled / scans) + self._mapped / scans
        weights: Floats = ground[sites.home] * sites.share + sites.peak / scans[sites.home]
        rows = np.flatnonzero(sites.kind == DETECTED)
        if len(rows):
            scores = np.maximum(sites.score[rows].astype(np.float64), 0)
            odds = scores / (_SURE_SCORE - scores) if scores.max() <= 1 else scores
            misfit = np.log(boxes.sides(sites.box[rows]).max(axis=1) / self.size) / _SIZE_SPREAD
            shares = odds / (1 + misfit**2 / 2) ** 1.5 * self._prior_density(boxes.centres(sites.box[rows]))
            recalled = float(self._prior @ (self._boxed / scans)) * min(1.0, scores.sum())
            weights[rows] += recalled * shares / max(shares.sum(), 1e-300)
        return np.where((sites.status == REJECTED) | self._at_rejected(), 0.0, weights)

    def _at_rejected(self) -> Flags:
        """The candidates, and the cells no larger than a target, whose centres are at a rejected point."""
        sites = self.sites
        if not self.rejected:
            return np.zeros(sites.count, bool)
        small = (sites.kind != CELL) | (boxes.sides(sites.box).max(axis=1) <= self.size)
        result: Flags = small & self.is_rejected(boxes.centres(sites.box))
        return result

    def is_rejected(self, points: Floats) -> Flags:
        if not self.rejected:
            return np.zeros(len(points), bool)
        from scipy.spatial import KDTree

        result: Flags = KDTree(self.rejected).query(points)[0] < _SAME_POINT * self.size
        return result

    def _prior_density(self, points: Floats) -> Floats:
        if self.scene.prior is None:
            return np.ones(len(points))
        raster = self.scene.by_axes(self.scene.prior)
        result: Floats = raster.flat[self._places(points, raster.shape)]
        return result

    def _places(self, points: Floats, shape: tuple[int, ...]) -> Ints:
        steps = ((points - self.scene.extent[:, 0]) / self.scene.sides * shape).astype(int)
        return np.asarray(np.ravel_multi_index(tuple(steps.T), shape, mode="clip"))

    # Looks.

    def take_looks(self, looks: Sequence[Evidence]) -> None:
        found, peaks = [], []
        for look in looks:
            if isinstance(look, Detections):
                area = self._area(look)
                covered = self._scan(np.ones((1, 1)), area, look.recall)
                self._boxed += covered * look.recall
                found.append(self.found(look, 0))
                peaks.append(np.zeros(len(look.boxes)))
            elif isinstance(look, ScoreMap):
                area = self._area(look)
                response = rasters.response(look, self.scene, area, self.size)
                recalled = look.recall * float(self._prior @ self._scan(response.seen, area, look.recall))
                self._mapped += recalled * self._on_grid(response.background, area)
                nothing, each = np.zeros(len(response.peaks)), np.ones(len(response.peaks), bool)
                found.append(Found(nothing.astype(int), response.peaks, nothing, each, each, nothing - 1))
                peaks.append(recalled * response.peak_shares)
            elif isinstance(look, Click):
                self._merge(found, peaks)
                found, peaks = [], []
                self._click(look)
        self._merge(found, peaks)

    def _area(self, look: Detections | ScoreMap) -> Floats:
        return self.scene.extent if look.area is None else np.array(look.area)

    def _scan(self, seen: Floats, area: Floats, recall: float) -> Floats:
        """Count a detector's look, and give the share of each cell that it covered."""
        cell_area = float(self.scene.sides.prod()) / len(self._prior)
        covered = self._on_grid(seen * (boxes.areas(area) / seen.size / cell_area), area)
        self._scans += covered
        self._recalled += covered * recall
        return covered

    def _merge(self, found: list[Found], peaks: list[Floats]) -> None:
        if found:
            rows, new = self.merge(found)
            np.add.at(self.sites.peak, rows, np.concatenate(peaks))
            self._adopt(new)

    def _adopt(self, rows: Ints) -> None:
        """Give new candidates the prior of the ground under them, and the earlier answers in words."""
        sites = self.sites
        sites.home[rows] = self._places(boxes.centres(sites.box[rows]), self.shape)
        sites.share[rows] = min(1.0, self.size**2 * len(self._prior) / float(self.scene.sides.prod()))
        for word in self._words:
            self._hear(rows, word)

    def add_candidate(
        self, image: int, point: Floats, outline: Floats | None, viewing: Viewing | None
    ) -> int:
        row = super().add_candidate(image, point, outline, viewing)
        self._adopt(np.array([row]))
        return row

    def _click(self, click: Click) -> None:
        """Of one player's clicks, only the latest counts."""
        row = self.site_at(0, np.array(click.point))
        places = float(self.scene.sides.prod()) / self.size**2
        log_ratio = float(np.log1p(max(places, 1.0) * (1 - click.mistaken) / max(click.mistaken, 1e-12)))
        earlier, amount = self._clicks.get(click.player or click.look, (row, 0.0))
        self.sites.direct[earlier] -= amount
        self.sites.direct[row] += log_ratio
        self._clicks[click.player or click.look] = row, log_ratio

    def take_rejection(self, target: Target) -> None:
        """Whoever marked it may have been looking for the wrong thing, so their misses count for little."""
        sites, row = self.sites, self.site_at(0, np.array(target))
        self.settle(row, REJECTED)
        self.rejected.append(target)
        misled = list(self.sightings[row].people) if sites.marked[row] else []
        theirs = np.isin(sites.lookers, misled)
        sites.log_ratios[theirs] = np.maximum(sites.log_ratios[theirs], np.log(_MISLED))
        self.viewings[0] = tuple(seen for seen in self.viewings.get(0, ()) if seen.person not in misled)

    # Answers in words.

    def take_answer(self, answer: Answer) -> None:
        analyst, leaning = self.analysts[answer.player], LEANING.get(answer.value, 0.5)
        if answer.marks or leaning > 0:
            analyst.points = bool(answer.marks)
        if answer.marks or (leaning == 0 and analyst.points and analyst.player.dependence):
            super().take_answer(answer)
            return
        tiles = answer.question.region.array
        analyst.time(len(tiles), float(boxes.areas(tiles).sum()) / self.size**2, 0, answer.seconds)
        if leaning > 0 and self._misled(answer):
            return
        if analyst.player.response.dependence is None:
            response = analyst.player.response
            table = response.regimes @ response.graded(np.array([0.0, 1.0]))
            chances = np.maximum(table[:, response.options.index(answer.value)], 1e-12)
            otherwise, if_seen = (
                np.full(len(CARE_PRIOR), chances[0]),
                np.full((len(tiles), len(CARE_PRIOR)), chances[1]),
            )
        else:
            yes, false_yes = self.yes_rates(analyst, tiles)
            if_seen, otherwise = (leaning * rate + (1 - leaning) * (1 - rate) for rate in (yes, false_yes))
        word = _Word(analyst, tiles, if_seen, otherwise)
        self._split(_CUT_SHARE, tiles)
        self._hear(np.flatnonzero(self.sites.share), word)
        self._words.append(word)
        self.yeses += leaning > 0.5 and analyst.player.dependence is not None
        self.log_care += np.log(otherwise)
        self._split(_HEAVY_SHARE)

    def _misled(self, answer: Answer) -> bool:
        """Whether the tiles show a place that is rejected later, and did not say to pass over it."""
        places = boxes.around(self._misleading, self.size)
        shown = (boxes.shared_areas(places[:, None], answer.question.region.array) > 0).any(axis=1)
        for settled in answer.question.settled:
            shown &= ~boxes.hold(np.array(settled.box), self._misleading)
        return bool(shown.any())

    def yes_rates(self, analyst: Analyst, tiles: Floats) -> tuple[Floats, Floats]:
        """How often a player says yes to a target in full view, as [tile, care], and to nothing."""
        response = analyst.player.response
        if response.dependence is None:
            false_yes, miss = response.regimes @ response.errors()
            return np.full((len(tiles), len(CARE_PRIOR)), 1 - miss), np.full(len(CARE_PRIOR), false_yes)
        detection = analyst.detection(boxes.areas(tiles) / self.size**2, self.size)
        return FALSE_YES + (1 - FALSE_YES) * detection, FALSE_YES

    def in_view(self, rows: Ints, tiles: Floats) -> Floats:
        """[site, tile]: the chance that enough of a target there is in the tile for the answer to be yes.

        People say yes to a part of a thing, so this rises from 0 at a twentieth of its box to 1 at a half.
        """
        outlines = self.sites.box[rows]
        cell = (self.sites.kind[rows] == CELL)[:, None]
        things = np.where(cell[..., None], boxes.around(boxes.centres(outlines), self.size), outlines)
        things = boxes.clipped(things, self.scene.extent)
        shared = boxes.shared_areas(things[:, None], tiles)
        by_share = (shared / np.maximum(boxes.areas(things), 1e-300)[:, None] - 0.05) / 0.45
        sharp = np.maximum(by_share, 0.8 * shared / boxes.areas(tiles)).clip(0, 1)
        widened = tiles + np.array([-0.2, 0.2]) * self.size
        coarse = boxes.shared_areas(outlines[:, None], widened) / boxes.areas(outlines)[:, None]
        return np.where(cell & (boxes.sides(outlines).max(axis=1) > self.size)[:, None], coarse, sharp)

    def _hear(self, rows: Ints, word: _Word) -> None:
        view = self.in_view(rows, word.tiles)
        seen = view.any(axis=1)
        rows, view = rows[seen], view[seen]
        ratios = word.if_seen[view.argmax(axis=1)] / word.otherwise
        log_ratios = np.log1p(np.minimum(view.sum(axis=1), 1)[:, None] * (ratios - 1))
        if word.analyst.player.dependence is None:
            self.sites.direct[rows] += log_ratios
        else:
            self.sites.record(rows, word.analyst.number, log_ratios)

    def _split(self, share: float, tiles: Floats | None = None) -> None:
        """Quarter the cells that hold more than a share of the belief, or those of them that tiles cut."""
        sites = self.sites
        while True:
            direct = np.exp(sites.direct[:, 1] - sites.direct[:, 1].max())
            masses = self.weights() * level_likelihoods(sites.log_ratios)[:, 1, -1] * direct
            rows = np.flatnonzero((masses > share * masses.sum()) & (sites.kind == CELL))
            rows = rows[boxes.sides(sites.box[rows]).max(axis=1) > _FINEST * self.size]
            if tiles is not None:
                view = self.in_view(rows, tiles).sum(axis=1)
                rows = rows[(view > 0.1) & (view < 0.9)]
            if not len(rows):
                return
            halves = boxes.sides(sites.box[rows])[:, None] / 2
            corners = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)])
            quarters = boxes.around(boxes.centres(sites.box[rows])[:, None] + corners * halves, halves)
            children = sites.split(rows.repeat(4), quarters.reshape(-1, 2, 2))
            sites.share[children] /= 4
            sites.share[rows] = 0
