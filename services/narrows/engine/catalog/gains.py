"""Expected information gain for every column at once (Cohen and Lake, eq. 2).

The gain is H(answer) - H(answer | object). Both depend on the belief only through its mass on each of a
column's levels, so the one pass over the cells adds up those masses and does nothing else.

Columns with the same levels form a block, which is laid out as [level, column] so that the rest is
vectorised across its columns. `order` lists the columns block by block, and `blocks` has a row for each:
(columns, levels, its first row in a table of responses, how many of its levels have masks).
"""

import numpy as np

from narrows.engine.arrays import Array, Bytes, Flags, Floats, Ints, kernel, scalar_kernel
from narrows.engine.catalog.lanes import GROUP, GROUPS, LANES, TILE, tile_sums
from narrows.engine.catalog.table import BLANK

_WORD = GROUP * GROUPS
_CHUNK = 48
"""Words of objects summed in single precision before the sum moves to double. They fit the fastest cache."""
_FEWEST_FOR_VECTORS = 4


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
def level_masks(cells: Bytes, order: Ints, blocks: Ints) -> Array:
    """Which objects are on each masked level of each column, as [tile, word, mask] bits."""
    total = 0
    for b in range(len(blocks)):
        total += blocks[b, 0] * blocks[b, 3]
    masks = np.zeros((-(-total // TILE), -(-cells.shape[1] // _WORD), TILE), dtype=np.uint32)
    begin = first = 0
    for b in range(len(blocks)):
        columns, masked = blocks[b, 0], blocks[b, 3]
        for q in range(columns):
            for o, level in enumerate(cells[order[begin + q]]):
                if level < masked:
                    mask = first + level * columns + q
                    masks[mask // TILE, o // _WORD, mask % TILE] |= 1 << o % _WORD
        begin, first = begin + columns, first + columns * masked
    return masks


@kernel
def _mask_masses(masks: Array, probabilities: Floats, count: int) -> Floats:
    masses, sums = np.zeros(len(masks) * TILE), np.empty(TILE, dtype=np.float32)
    tables = np.empty((_CHUNK * GROUPS, LANES), dtype=np.float32)
    for begin in range(0, masks.shape[1], _CHUNK):
        words = min(_CHUNK, masks.shape[1] - begin)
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


@kernel
def level_masses(
    cells: Bytes, masks: Array, order: Ints, blocks: Ints, wanted: Flags, probabilities: Floats, size: int
) -> Floats:
    """The objects' mass on each level of each wanted column: `size` numbers, block by block."""
    count, total = cells.shape[1], 0.0
    for o in range(count):
        total += probabilities[o]
    masses, sums = np.zeros(size), _mask_masses(masks, probabilities, count)
    begin = first = start = 0
    for b in range(len(blocks)):
        columns, levels, masked = blocks[b, 0], blocks[b, 1], blocks[b, 3]
        block, found = masses[start:], sums[first:]
        for i in range(masked * columns):
            block[i] = found[i]
        if not masked:
            for q in range(columns):
                topic = order[begin + q]
                for o in range(count if wanted[topic] else 0):
                    if cells[topic, o] != BLANK:
                        block[np.uint64(cells[topic, o] * columns + q)] += probabilities[o]
        elif masked < levels:  # With no blanks, the last level is the rest.
            rest = block[masked * columns :]
            for level in range(masked):
                for q in range(columns):
                    rest[q] += block[np.uint64(level * columns + q)]
            for q in range(columns):
                rest[q] = max(total - rest[q], 0.0)
        begin, first, start = begin + columns, first + masked * columns, start + levels * columns
    return masses


@kernel
def predict(
    masses: Floats, shares: Floats, blocks: Ints, table: Floats, row_entropy: Floats, count: int
) -> tuple[Floats, Floats]:
    """The parts of each column's gain, short of the logarithms, which NumPy takes faster than a loop does.

    Mass on no level belongs to blank cells and to "absent", which answer like the average object. `shares`
    are that object's masses.

    Returns:
        [(belief, average), answer, column] distributions, the average only if some mass needs it; and
        [(entropy expected from known cells, mass on no level), column]. Both are flat, and in `order`.
    """
    answers = table.shape[1]
    said, terms = np.full(2 * answers * count, 1e-300), np.zeros(2 * count)
    average, unknown, entropies = said[answers * count :], terms[count:], np.ones((len(table), 2))
    for row in range(len(table)):
        entropies[row, 0] = row_entropy[row]
    begin, start, kinds = 0, 0, 1
    for b in range(len(blocks)):
        columns, levels, row = blocks[b, 0], blocks[b, 1], blocks[b, 2]
        _blend(terms, count, begin, masses, start, columns, levels, row, entropies)
        _blend(said, count, begin, masses, start, columns, levels, row, table)
        needed = False
        for q in range(np.uint64(begin), np.uint64(begin + columns)):
            unknown[q] = 1 - unknown[q] if unknown[q] < 1 - 1e-6 else 0.0  # Less is only rounding.
            needed |= unknown[q] > 0
        if needed:
            kinds = 2
            _blend(average, count, begin, shares, start, columns, levels, row, table)
        begin, start = begin + columns, start + levels * columns
    for a in range(answers if kinds == 2 else 0):
        for q in range(count):
            said[np.uint64(a * count + q)] += unknown[q] * average[np.uint64(a * count + q)]
    return said[: kinds * answers * count], terms


@scalar_kernel
def _blend(
    sums: Floats,
    count: int,
    begin: int,
    masses: Floats,
    start: int,
    columns: int,
    levels: int,
    row: int,
    table: Floats,
) -> None:
    """Add a block's [level, column] masses times its [level, answer] rows to flat [answer, column] sums."""
    for a in range(table.shape[1]):
        # Unsigned, so that indexing spends nothing on the chance of a negative index.
        to = np.uint64(a * count + begin)
        if columns < _FEWEST_FOR_VECTORS:
            for q in range(np.uint64(columns)):
                total = sums[to + q]
                for level in range(levels):
                    total += table[np.uint64(row + level), a] * masses[np.uint64(start + level * columns) + q]
                sums[to + q] = total
        else:
            for level in range(levels):
                chance, at = table[row + level, a], np.uint64(start + level * columns)
                for q in range(np.uint64(columns)):
                    sums[to + q] += chance * masses[at + q]


@kernel
def gains_bits(
    said: Floats, log_said: Floats, terms: Floats, answers: int, order: Ints, wanted: Flags
) -> Floats:
    """From `predict` and the logarithms of its distributions; -inf where a column is not wanted."""
    count = len(order)
    losses, unknown, gains = terms[:count], terms[count:], np.empty(count)
    for row in range(len(said) // count):
        chances, logs = said[row * count :], log_said[row * count :]
        for q in range(count):
            losses[q] += chances[q] * logs[q] * (1.0 if row < answers else -unknown[q])
    for q, topic in enumerate(order):
        gains[topic] = max(-losses[q], 0.0) if wanted[topic] else -np.inf
    return gains
