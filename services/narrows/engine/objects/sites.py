"""The places where a target may be, and the looks that people have had at each.

A *site* is either a candidate, which is one box that may be a target, or a cell of ground, which may hide
targets that nobody has seen. Sites are rows of one table of arrays, and are never removed.
"""

from typing import Any, Self

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.objects import boxes
from narrows.engine.objects.perception import CARE_PRIOR

CELL, DETECTED, MARKED = range(3)
"""Kinds of site. A marked site is a candidate that began as a mark where there was no box."""
OPEN, ACCEPTED, REJECTED = range(3)
NO_SCORE = -np.inf

Columns = dict[str, tuple[tuple[int, ...], type, float]]
"""By name, the shape of a column's entries, their type and their first value."""

_COLUMNS: Columns = {
    "image": ((), np.int32, 0),
    "box": ((2, 2), np.float64, 0),
    "first_box": ((2, 2), np.float32, 0),
    "kind": ((), np.int8, CELL),
    "status": ((), np.int8, OPEN),
    "rough": ((), np.bool_, False),
    "overlaps": ((), np.bool_, False),
    "source": ((), np.int16, 0),
    "score": ((), np.float32, NO_SCORE),
    "other_score": ((), np.float32, NO_SCORE),
    "marked": ((), np.bool_, False),
    "lookers": ((1,), np.int16, -1),
    "log_ratios": ((1, len(CARE_PRIOR)), np.float32, 0),
}


class Sites:
    """A table of sites. Each attribute below is an array with a row for each site.

    Attributes:
        box: The best outline so far. `first_box` is the one that it began with, to which detections are
            matched, so that the result does not depend on how they were batched.
        rough: Whether the box only says roughly where the thing is: it comes from a mark or from a score
            map, or the edge of a detector's tile cut it.
        overlaps: Whether it lies mostly on an earlier or stronger candidate of the sought class.
        source: The number of the detector that gave its `score`.
        score: The best score for the class that is sought, and `other_score` for any other class.
        lookers: The people who have looked at it, in order, padded with -1.
        log_ratios: [site, looker, care], as `perception.level_likelihoods` takes them.
    """

    image: Array
    box: Floats
    first_box: Array
    kind: Array
    status: Array
    rough: Flags
    overlaps: Flags
    source: Array
    score: Array
    other_score: Array
    marked: Flags
    lookers: Array
    log_ratios: Array

    def __init__(self, **more: tuple[tuple[int, ...], type, float]) -> None:
        self.count = 0
        self._layout = _COLUMNS | more
        self._storage: dict[str, Array] = {
            name: np.empty((0, *shape), kind) for name, (shape, kind, _) in self._layout.items()
        }
        self._members: dict[int, Ints] = {}
        self.changed: list[Ints] = []
        """Sites that are new or have changed. Whoever keeps a summary of the table empties this."""
        self._expose()

    def _expose(self) -> None:
        for name, column in self._storage.items():
            setattr(self, name, column[: self.count])

    def add(self, images: Array, outlines: Floats, kind: int, **columns: Any) -> Ints:
        """Append sites, and give their rows."""
        start, end = self.count, self.count + len(images)
        if end > len(self._storage["kind"]):
            for name, old in self._storage.items():
                self._storage[name] = np.full(
                    (end + end // 8 + 64, *old.shape[1:]), self._layout[name][2], old.dtype
                )
                self._storage[name][:start] = old[:start]
        for name, values in (
            columns | {"image": images, "box": outlines, "first_box": outlines, "kind": kind}
        ).items():
            self._storage[name][start:end] = values
        self.count = end
        self._expose()
        rows = np.arange(start, end)
        order = np.argsort(images, kind="stable")
        numbers, firsts = np.unique(images[order], return_index=True)
        ordered, edges = rows[order], [*firsts.tolist(), len(rows)]
        for image, first, last in zip(numbers.tolist(), edges, edges[1:], strict=False):
            earlier, new = self._members.get(image), ordered[first:last]
            self._members[image] = new if earlier is None else np.concatenate([earlier, new])
        self.changed.append(rows)
        return rows

    def split(self, rows: Ints, outlines: Floats) -> Ints:
        """Append cells that have new boxes, and are otherwise the same as these."""
        others = self._storage.keys() - {"image", "box", "first_box", "kind"}
        return self.add(
            self.image[rows], outlines, CELL, **{name: self._storage[name][rows] for name in others}
        )

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _members=dict(self._members), changed=list(self.changed))
        twin._storage = {name: column.copy() for name, column in self._storage.items()}
        twin._expose()
        return twin

    def within(self, image: int) -> Ints:
        return self._members.get(image, np.empty(0, np.int64))

    def visibility(self, rows: Ints, tiles: Floats) -> Floats:
        """[site, tile]: 1 if the tile shows the site, 1/2 if it shows a part of a candidate, and else 0.

        A cell counts only if nearly all of it is shown, since the rest could still hide a target.
        """
        outlines = self.box[rows]
        shared = boxes.shared_areas(outlines[:, None], tiles)
        share = shared / np.maximum(boxes.areas(outlines), 1e-300)[:, None]
        part = (share >= 0.3) | (shared >= 0.7 * boxes.areas(tiles))
        return np.where(
            (self.kind[rows] == CELL)[:, None], share >= 0.9, np.where(share >= 0.6, 1.0, part / 2)
        )

    def record(self, rows: Ints, person: int, log_ratios: Floats) -> None:
        """Multiply one person's likelihood ratios at these sites. No site may be named twice."""
        lookers = self.lookers[rows]
        free = (lookers == person) | (lookers < 0)
        if not free.any(axis=1).all():
            for name in ("lookers", "log_ratios"):
                old = self._storage[name]
                self._storage[name] = np.concatenate(
                    [old, np.full_like(old[:, :1], _COLUMNS[name][2])], axis=1
                )
            self._expose()
            return self.record(rows, person, log_ratios)
        places = free.argmax(axis=1)
        self.lookers[rows, places] = person
        self.log_ratios[rows, places] += log_ratios
        self.changed.append(rows)

    def log_ratios_of(self, rows: Ints, person: int) -> Floats:
        """One person's log ratios at these sites, for typical care. They are 0 where they have not looked."""
        result: Floats = (self.log_ratios[rows, :, 1] * (self.lookers[rows] == person)).sum(axis=1)
        return result

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._storage.values()) + 200 * len(self._members)
