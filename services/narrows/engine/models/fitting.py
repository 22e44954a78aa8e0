"""Fitting a response table to repeated ratings (Cohen and Lake 2016)."""

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.models.matrix import Matrix


def fit_matrix(counts: ArrayLike, options: tuple[str, ...] = ()) -> Matrix:
    """P(answer | value), from [item, answer] counts of how people rated each object-question pair.

    With h an item's empirical distribution, P(a | v) = sum of h(a) h(v) / sum of h(v). An item with one
    rating says nothing of disagreement, and is left out. Each rating is also paired with itself, so with
    n ratings an item the table is 1/n of the way from the true one to perfect agreement.
    """
    ratings = checks.masses("counts", counts)
    if ratings.ndim != 2:
        raise InvalidInput("counts: give a row for each rated item, and a column for each answer")
    ratings = ratings[ratings.sum(axis=1) > 1.5]
    if not len(ratings):
        raise InvalidInput("ratings: no item is rated twice; give several raters' files, or repeated rows")
    shares = ratings / ratings.sum(axis=1, keepdims=True)
    joint = shares.T @ shares
    # A value that nobody gave keeps its place in the table, and answers as itself.
    joint += np.diag(joint.sum(axis=0) == 0)
    return Matrix(tuple(map(tuple, joint / joint.sum(axis=0))), options)
