"""Turning an answer with marks into likelihoods at the sites that it showed.

Suppose that a person takes a site for a target. They then mark it at one look with the chance d, which falls
with the tile's area. Otherwise only a stray mark lands there, with the chance e. So a mark multiplies that
person's likelihood ratio at the site by 1 + d / e, and a look without one multiplies it by 1 - d.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats, Ints
from narrows.engine.marks import Mark
from narrows.engine.objects import boxes
from narrows.engine.objects.perception import Lapses
from narrows.engine.objects.sites import MARKED, Sites

_TWICE = 0.25
"""Marks this close, in target sizes, where two tiles overlap are one thing that was marked in both."""
_MOST_STRAY = 0.5


class Viewing(NamedTuple):
    """One person's look at some tiles of one image. `detection` is d, as [tile, care]."""

    person: int
    tiles: Floats
    detection: Floats


class Report(NamedTuple):
    """What one look said of some sites: d as [site, care], and e if they were marked."""

    rows: Ints
    detection: Floats
    stray: float | None = None

    @classmethod
    def unmarked(cls, sites: Sites, rows: Ints, viewing: Viewing) -> "Report":
        visibility = sites.visibility(rows, viewing.tiles)
        seen = visibility.any(axis=1)
        return cls(rows[seen], (visibility[seen, :, None] * viewing.detection).max(axis=1))

    @classmethod
    def marked(cls, sites: Sites, row: int, viewing: Viewing, stray: float) -> "Report":
        """e is rounded to a power of four, so that similar marks have the same likelihood."""
        tile = int(boxes.shared_areas(viewing.tiles, sites.box[row]).argmax())
        return cls(np.array([row]), viewing.detection[tile : tile + 1], 4.0 ** round(np.log2(stray) / 2))

    def log_ratios(self, sites: Sites, lapses: Lapses) -> Floats:
        chances = self.detection * lapses.attention
        if self.stray is None:
            return np.log1p(-chances)
        excess = lapses.on_ground if sites.kind[self.rows[0]] == MARKED else lapses.on_boxes
        return np.log1p(chances / min(max(self.stray, excess), _MOST_STRAY))


class Sighting(NamedTuple):
    """The marks on one candidate, who made them, and the box that it had before."""

    box: Floats
    points: tuple[Floats, ...] = ()
    outlines: tuple[Floats, ...] = ()
    people: frozenset[int] = frozenset()

    def plus(self, person: int, point: Floats, outline: Floats | None) -> "Sighting":
        outlines = self.outlines if outline is None else (*self.outlines, outline)
        return Sighting(self.box, (*self.points, point), outlines, self.people | {person})

    def best_box(self, rough: bool, size: float) -> Floats:
        """What people drew, or the detector's box if the marks are on it, or a box about them."""
        if self.outlines:
            return np.asarray(np.mean(self.outlines, axis=0))
        centre = np.mean(self.points, axis=0)
        if rough or not boxes.hold(self.box, centre):
            return boxes.around(centre, np.maximum(boxes.sides(self.box), size))
        return self.box


def once_each(marks: list[Mark], tiles: Floats, size: float) -> list[Mark]:
    """The marks of one answer, without those that repeat another."""
    if len(marks) == 1:
        return marks
    points = np.array([mark.point for mark in marks])
    apart = np.linalg.norm(points[:, None] - points, axis=2) / size
    in_two = boxes.hold(tiles, points[:, None]).sum(axis=1) > 1
    repeats = np.tril((apart == 0) | ((apart < _TWICE) & in_two & in_two[:, None]), -1).any(axis=1)
    return [mark for mark, repeat in zip(marks, repeats, strict=True) if not repeat]
