"""Expected information gain for every column at once (Cohen and Lake, eq. 2).

The gain is H(answer) - H(answer | object). Both depend on the belief only through its mass on each of a
column's levels, so the one pass over the cells adds up those masses and does nothing else.
"""

import numpy as np

from narrows.engine.arrays import Bytes, Flags, Floats, Ints, kernel, scalar_kernel
from narrows.engine.catalog.lanes import LANES, LEVELS, level_sums
from narrows.engine.catalog.space import BLANK

_BLOCK = 4096
"""Objects summed in single precision before the sum moves to double. They also fit the fastest cache."""
_MOST_PASSES = 3
"""Past this many vectorised passes, of four levels each, a plain histogram is quicker."""


@kernel
def level_shares(cells: Bytes, starts: Ints) -> tuple[Floats, Flags]:
    shares = np.empty(starts[-1])
    blanks = np.zeros(len(cells), dtype=np.bool_)
    for q in range(len(cells)):
        counts = np.zeros(BLANK + 1)
        for o in range(cells.shape[1]):
            counts[cells[q, o]] += 1
        blanks[q] = counts[BLANK] > 0
        known, levels = cells.shape[1] - counts[BLANK], starts[q + 1] - starts[q]
        for level in range(levels):
            shares[starts[q] + level] = counts[level] / known if known else 1 / levels
    return shares, blanks


@kernel
def column_likelihood(
    table: Floats, first_row: Ints, starts: Ints, shares: Floats, q: int, answer: int
) -> Floats:
    levels = starts[q + 1] - starts[q]
    likelihood = np.zeros((levels + 1, table.shape[1]))
    for level in range(levels):
        for k in range(table.shape[1]):
            likelihood[level, k] = table[first_row[q] + level, k, answer]
            likelihood[levels, k] += shares[starts[q] + level] * likelihood[level, k]
    return likelihood


@kernel
def level_masses(cells: Bytes, starts: Ints, blanks: Flags, wanted: Flags, probabilities: Floats) -> Floats:
    """The objects' mass on each level of each wanted column. `cells` must be contiguous."""
    masses = np.zeros(starts[-1])
    histogram = np.zeros(BLANK + 1)
    weights = np.empty(min(_BLOCK, cells.shape[1]), dtype=np.float32)
    for begin in range(0, cells.shape[1], _BLOCK):
        end = min(begin + _BLOCK, cells.shape[1])
        total = 0.0
        for o in range(begin, end):
            weights[o - begin] = probabilities[o] if probabilities[o] > 1e-30 else 0.0
            total += probabilities[o]
        for q in range(len(cells)):
            if not wanted[q]:
                continue
            start, levels = starts[q], starts[q + 1] - starts[q]
            counted = levels if blanks[q] else levels - 1  # With no blanks, the last level is the rest.
            steps = (end - begin) // LANES if counted <= LEVELS * _MOST_PASSES else 0
            for level in range(0, counted, LEVELS):
                sums = level_sums(cells, q * cells.shape[1] + begin, weights, steps, level)
                histogram[level], histogram[level + 1], histogram[level + 2], histogram[level + 3] = sums
            for o in range(begin + steps * LANES, end):
                histogram[cells[q, o]] += weights[o - begin]
            rest = total
            for level in range(counted):
                masses[start + level] += histogram[level]
                rest -= histogram[level]
            if counted < levels:
                masses[start + counted] += max(rest, 0.0)
    return masses


@scalar_kernel
def predict(
    masses: Floats,
    starts: Ints,
    shares: Floats,
    first_row: Ints,
    table: Floats,
    row_entropy: Floats,
    wanted: Flags,
) -> tuple[Floats, Floats, Floats]:
    """The parts of each column's gain, short of the logarithms, which NumPy takes faster than a loop does.

    Mass on no level belongs to blank cells and to "absent", which answer like the average object.

    Returns:
        [(belief, average), column, answer] distributions, the average only if some mass needs it; the
        entropy expected from known cells; and the mass that is on no level.
    """
    columns, answers = len(first_row), table.shape[1]
    said = np.ones((2, columns, answers))
    noise, unknown, kinds = np.empty(columns), np.zeros(columns), 1
    for q in range(columns):
        if not wanted[q]:
            continue
        # Unsigned, so that indexing spends nothing on the chance of a negative index.
        start, row = np.uint64(starts[q]), np.uint64(first_row[q])
        levels, rest, entropy = np.uint64(starts[q + 1] - starts[q]), 1.0, 0.0
        for level in range(levels):
            rest -= masses[start + level]
            entropy += masses[start + level] * row_entropy[row + level]
        noise[q] = entropy
        if rest > 1e-6:  # Less is only rounding.
            unknown[q], kinds = rest, 2
        for a in range(answers):
            total, average = 1e-300, 1e-300
            for level in range(levels):
                total += masses[start + level] * table[row + level, a]
                average += shares[start + level] * table[row + level, a]
            said[0, q, a], said[1, q, a] = total + unknown[q] * average, average
    return said[:kinds], noise, unknown


@scalar_kernel
def gains_bits(said: Floats, log_said: Floats, noise: Floats, unknown: Floats, wanted: Flags) -> Floats:
    """From `predict` and the logarithms of its distributions; -inf where a column is not wanted."""
    gains = np.full(len(wanted), -np.inf)
    for q in range(len(wanted)):
        if wanted[q]:
            gain = -noise[q]
            for a in range(said.shape[2]):
                gain += unknown[q] * said[-1, q, a] * log_said[-1, q, a] - said[0, q, a] * log_said[0, q, a]
            gains[q] = max(gain, 0.0)
    return gains
