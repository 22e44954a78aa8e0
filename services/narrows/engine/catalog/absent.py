"""How a target that is missing from the catalog is expected to be described.

A missing object usually has close relatives in the catalog. If it were expected to be like the average
object, its closest relative would fit the answers far better, and would be named in its place. So each answer
about it is predicted from the objects that fit the earlier answers best, as in nearest-neighbour regression.
To be found, an object has to go on predicting the answers better than that mixture does.
"""

import numpy as np

from narrows.engine.arrays import Bytes, Floats, kernel
from narrows.engine.catalog.masses import add_histogram

_NEIGHBOURS = 10
_LIKENESS = 0.15
_TINY = 1e-300
"""It is added to each probability, so that there are weights even when every object has been rejected."""


@kernel
def neighbour_weights(probabilities: Floats) -> Floats:
    """Each object's weight in the mixture. They sum to one.

    The probabilities are capped at the tenth largest, so that the ten likeliest objects count equally. A
    share of `_LIKENESS` follows them without that cap, since the missing object may be very like one.
    """
    cap = _kth_largest(probabilities, min(_NEIGHBOURS, len(probabilities)))
    capped_total = total = _TINY * len(probabilities)
    for o in range(len(probabilities)):
        capped_total += min(probabilities[o], cap)
        total += probabilities[o]
    capped_share, share = (1 - _LIKENESS) / capped_total, _LIKENESS / total
    weights = np.empty(len(probabilities))
    for o in range(len(probabilities)):
        weights[o] = capped_share * (min(probabilities[o], cap) + _TINY) + share * (probabilities[o] + _TINY)
    return weights


@kernel
def neighbours_mean(table: Floats, cells: Bytes, weights: Floats) -> Floats:
    """The weighted mean, over the objects, of each row of a [row, slot] table at the object's cell."""
    masses, means = np.zeros(table.shape[1]), np.zeros(len(table))
    add_histogram(masses, cells, weights)
    for row in range(len(table)):
        for slot in range(len(masses)):
            means[row] += table[row, slot] * masses[slot]
    return means


@kernel
def _kth_largest(values: Floats, k: int) -> float:
    largest = np.zeros(k)
    for o in range(len(values)):
        place = k - 1
        if values[o] > largest[place]:
            while place and values[o] > largest[place - 1]:
                largest[place] = largest[place - 1]
                place -= 1
            largest[place] = values[o]
    return float(largest[k - 1])
