"""Storing a column in one byte for each cell.

A cell stands for a distribution over its column's options. The distinct distributions in a column are its
levels, and the byte is the index of one.
"""

from hashlib import shake_128

import numpy as np

from narrows.engine import limits
from narrows.engine.arrays import Bytes, Floats
from narrows.engine.catalog.table import BLANK, FIVE_LEVELS, Column, graded_levels

_STEPS = 200
"""Shares of "yes" that are too many to list are rounded to this many steps."""
_HASH = np.frombuffer(shake_128(b"levels").digest(8 * limits.OPTIONS), dtype="<u8")


def to_levels(distributions: Floats, graded: bool) -> tuple[Floats, Bytes]:
    """A column's levels, and each [case, option] row's cell. A row of zeros is a blank.

    This is exact up to 255 distinct rows. Past that, each is rounded to the nearest of 255.
    """
    totals = distributions.sum(axis=1)
    known = totals > 0
    rows = (distributions[known] / totals[known, None]).round(9)
    levels, places = _graded(rows[:, 1]) if graded else _categorical(rows)
    cells = np.full(len(distributions), BLANK, dtype=np.uint8)
    cells[known] = places
    return levels, cells


def to_distributions(column: Column, cells: Bytes) -> Floats:
    """The inverse of `to_levels`."""
    table = np.zeros((BLANK + 1, len(column.options)))
    table[: len(column.levels)] = column.levels
    return table[cells]


def _graded(shares: Floats) -> tuple[Floats, Floats]:
    if (shares * 4 % 1 == 0).all():
        return FIVE_LEVELS, shares * 4
    distinct, places = np.unique(shares, return_inverse=True)
    if len(distinct) > BLANK:
        return graded_levels(np.arange(_STEPS + 1) / _STEPS), np.rint(shares * _STEPS)
    return graded_levels(distinct), places.astype(np.float64)


def _categorical(rows: Floats) -> tuple[Floats, Floats]:
    if not len(rows):
        return np.eye(rows.shape[1]), np.empty(0)
    # Sorting one number that stands for each row is many times faster than sorting the rows.
    keys = np.rint(rows * 1e9).astype(np.uint64) @ _HASH[: rows.shape[1]]
    distinct_keys, places = np.unique(keys, return_inverse=True)
    distinct = np.empty((len(distinct_keys), rows.shape[1]))
    distinct[places] = rows
    if len(distinct) > BLANK:
        distinct, nearest = _farthest_points(distinct)
        places = nearest[places]
    return distinct / distinct.sum(axis=1, keepdims=True), places.ravel().astype(np.float64)


def _farthest_points(rows: Floats) -> tuple[Floats, np.ndarray]:
    """Choose 255 rows by farthest-point sampling. Return them, and which of them is nearest to each row."""
    picked: list[int] = []
    nearest = np.zeros(len(rows), dtype=np.intp)
    distance = np.full(len(rows), np.inf)
    lengths = (rows**2).sum(axis=1)
    for place in range(BLANK):
        picked.append(int(distance.argmax()))
        to_newest = lengths - 2 * rows @ rows[picked[-1]] + lengths[picked[-1]]
        nearest[to_newest < distance] = place
        distance = np.minimum(distance, to_newest)
    return rows[picked], nearest
