"""Expected information gain for every column at once (Cohen and Lake, eq. 2).

The gain is H(answer) - H(answer | object). Both depend on the belief only through its mass on each of a
column's levels, so the one pass over the cells adds up those masses and does nothing else.
"""

import numpy as np

from narrows.engine.arrays import Array, Bytes, Flags, Floats, Ints, kernel, scalar_kernel
from narrows.engine.catalog.lanes import GROUP, GROUPS, LANES, TILE, tile_sums
from narrows.engine.catalog.space import BLANK

_WORD = GROUP * GROUPS
_BLOCK = 48
"""Words of objects summed in single precision before the sum moves to double. They fit the fastest cache."""
_MOST_MASKS = 16
"""For a column with more levels, a plain histogram of its cells takes less memory."""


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
def average_rows(table: Floats, regimes: Floats) -> tuple[Floats, Floats]:
    """A [row, regime, answer] table averaged over the regimes, and each row's entropy in bits."""
    rows, entropy = np.zeros((len(table), table.shape[2])), np.zeros(len(table))
    for row in range(len(table)):
        for a in range(table.shape[2]):
            chance = 0.0
            for k in range(len(regimes)):
                chance += regimes[k] * table[row, k, a]
            rows[row, a] = chance
            entropy[row] -= chance * np.log2(chance) if chance > 0 else 0.0
    return rows, entropy


@kernel
def level_masks(cells: Bytes, starts: Ints, blanks: Flags) -> tuple[Array, Ints]:
    """Which objects are on each level, as [tile, word, mask] bits; and where each column's masks begin.

    With no blanks, a column's last level is the rest, and needs no mask.
    """
    first = np.zeros(len(cells) + 1, dtype=np.int64)
    for q in range(len(cells)):
        needed = starts[q + 1] - starts[q] - (not blanks[q])
        first[q + 1] = first[q] + (needed if needed <= _MOST_MASKS else 0)
    masks = np.zeros((-(-first[-1] // TILE), -(-cells.shape[1] // _WORD), TILE), dtype=np.uint32)
    for q in range(len(cells)):
        for o in range(cells.shape[1]):
            mask = first[q] + cells[q, o]
            if mask < first[q + 1]:
                masks[mask // TILE, o // _WORD, mask % TILE] |= 1 << o % _WORD
    return masks, first


@kernel
def _mask_masses(masks: Array, probabilities: Floats, count: int) -> Floats:
    masses, sums = np.zeros(len(masks) * TILE), np.empty(TILE, dtype=np.float32)
    tables = np.empty((_BLOCK * GROUPS, LANES), dtype=np.float32)
    for begin in range(0, masks.shape[1], _BLOCK):
        words = min(_BLOCK, masks.shape[1] - begin)
        for group in range(words * GROUPS):
            tables[group, 0] = 0
            for bit in range(GROUP):
                o = begin * _WORD + group * GROUP + bit
                weight = np.float32(probabilities[o] if o < count and probabilities[o] > 1e-30 else 0.0)
                for subset in range(1 << bit):
                    tables[group, (1 << bit) + subset] = tables[group, subset] + weight
        for tile in range(len(masks)):
            tile_sums(masks, (tile * masks.shape[1] + begin) * TILE, words, tables, sums)
            for mask in range(TILE):
                masses[tile * TILE + mask] += sums[mask]
    return masses


@scalar_kernel
def level_masses(
    cells: Bytes, masks: Array, first: Ints, starts: Ints, blanks: Flags, wanted: Flags, probabilities: Floats
) -> Floats:
    """The objects' mass on each level of each wanted column."""
    count, total = cells.shape[1], 0.0
    for o in range(count):
        total += probabilities[o]
    masses, masked = np.zeros(starts[-1]), _mask_masses(masks, probabilities, count)
    for q in range(len(cells)):
        if first[q] < first[q + 1]:
            rest, start, mask = total, np.uint64(starts[q]), np.uint64(first[q])
            for level in range(np.uint64(first[q + 1] - first[q])):
                masses[start + level] = masked[mask + level]
                rest -= masked[mask + level]
            if not blanks[q]:
                masses[starts[q + 1] - 1] = max(rest, 0.0)
        elif wanted[q]:
            for o in range(count):
                if cells[q, o] != BLANK:
                    masses[starts[q] + cells[q, o]] += probabilities[o]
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
) -> tuple[Floats, Floats]:
    """The parts of each column's gain, short of the logarithms, which NumPy takes faster than a loop does.

    Mass on no level belongs to blank cells and to "absent", which answer like the average object.

    Returns:
        [(belief, average), column, answer] distributions, the average only if some mass needs it; and
        [(entropy expected from known cells, mass on no level), column].
    """
    columns, answers = len(first_row), table.shape[1]
    said = np.ones((2, columns, answers))
    terms, kinds = np.zeros((2, columns)), 1
    noise, unknown = terms[0], terms[1]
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
        for a in range(0, answers, 3):  # Three at a time, which shares the loop's own cost among them.
            b, c = np.uint64(min(a + 1, answers - 1)), np.uint64(min(a + 2, answers - 1))
            first = second = third = 1e-300
            for level in range(levels):
                mass, at = masses[start + level], row + level
                first += mass * table[at, np.uint64(a)]
                second += mass * table[at, b]
                third += mass * table[at, c]
            said[0, q, a], said[0, q, b], said[0, q, c] = first, second, third
        for a in range(answers if unknown[q] else 0):
            average = 1e-300
            for level in range(levels):
                average += shares[start + level] * table[row + level, a]
            said[0, q, a] += unknown[q] * average
            said[1, q, a] = average
    return said[:kinds], terms


@scalar_kernel
def gains_bits(said: Floats, log_said: Floats, terms: Floats, wanted: Flags) -> Floats:
    """From `predict` and the logarithms of its distributions; -inf where a column is not wanted."""
    gains, noise, unknown = np.full(len(wanted), -np.inf), terms[0], terms[1]
    for q in range(len(wanted)):
        if wanted[q]:
            gain = -noise[q]
            for a in range(said.shape[2]):
                gain -= said[0, q, a] * log_said[0, q, a]
            for a in range(said.shape[2] if unknown[q] else 0):
                gain += unknown[q] * said[1, q, a] * log_said[1, q, a]
            gains[q] = max(gain, 0.0)
    return gains
