"""Summing weights over many subsets at once, by the method of the Four Russians.

Each subset is a bit mask over the items. For each group of four items, the sums of all its 16 subsets are
put in a table. A mask's total is then one table lookup for each group, and not one addition for each item.
A table fits in a vector register, where one shuffle instruction does the lookup for 16 masks. The compiler
cannot find that by itself, so the innermost loop is written in LLVM's vector operations.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from narrows.engine.arrays import Array, Flags, Floats, kernel

AVAILABLE = not config.DISABLE_JIT
"""Python cannot interpret the innermost loop."""

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_GROUP = 4 if "+avx512f" in _FEATURES else 3
"""The items in a group. Narrower registers hold the table of only three."""
_LANES = 1 << _GROUP
_GROUPS = 32 // _GROUP
"""The groups in one 32-bit word of a mask."""
_WORD = _GROUP * _GROUPS
_VECTORS = 4
_TILE = _VECTORS * _LANES
"""The masks that are summed together, so that no addition has to wait for the one before."""
_CHUNK = 48
"""The most words that are summed in single precision at a time. Their tables fit in the fastest cache."""


def pack(subsets: Iterable[Flags], count: int, items: int) -> Array:
    """The bit masks of `count` subsets, as [chunk, tile, word, mask in the tile], the order of reading."""
    chunks = -(-items // (_CHUNK * _WORD))
    masks = np.zeros((chunks, -(-count // _TILE), -(-items // (chunks * _WORD)), _TILE), dtype=np.uint32)
    words = chunks * masks.shape[2]
    members, bits = np.zeros(words * _WORD, dtype=np.bool_), np.zeros((words, 32), dtype=np.bool_)
    for number, subset in enumerate(subsets):
        members[:items] = subset
        bits[:, :_WORD] = members.reshape(words, _WORD)
        mask = np.packbits(bits, bitorder="little").view("<u4")
        masks[:, number // _TILE, :, number % _TILE] = mask.reshape(chunks, -1)
    return masks


@kernel
def sums(masks: Array, weights: Floats) -> Floats:
    """The total weight of each packed subset, followed by zeros to the end of the last tile."""
    chunks, tiles, words, _ = masks.shape
    totals, tile_totals = np.zeros(tiles * _TILE), np.empty(_TILE, dtype=np.float32)
    tables = np.zeros((words * _GROUPS, _LANES), dtype=np.float32)
    for chunk in range(chunks):
        for group in range(words * _GROUPS):
            for bit in range(_GROUP):
                item = chunk * words * _WORD + group * _GROUP + bit
                # Tiny weights are dropped, since arithmetic on subnormal numbers is slow.
                weight = np.float32(weights[item] if item < len(weights) and weights[item] > 1e-30 else 0.0)
                for subset in range(1 << bit):
                    tables[group, (1 << bit) + subset] = tables[group, subset] + weight
        for tile in range(tiles):
            _look_up(masks, (chunk * tiles + tile) * words * _TILE, words, tables, tile_totals)
            for mask in range(_TILE):
                totals[tile * _TILE + mask] += tile_totals[mask]
    return totals


@intrinsic  # type: ignore[untyped-decorator]
def _look_up(_: Any, masks: Any, begin: Any, words: Any, tables: Any, sums: Any) -> Any:
    """Set sums[mask] to the total, over the words and their groups, of tables[group, the mask's bits there].

    From the flat index `begin`, `masks` is [word, mask in the tile].
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(32)
        integers, floats = ir.VectorType(word, _LANES), ir.VectorType(ir.FloatType(), _LANES)
        begin, words = arguments[1:3]

        def vectors(argument: int, kind: Any, start: Any = None) -> Any:
            data = context.make_array(signature.args[argument])(context, builder, arguments[argument]).data
            return builder.bitcast(builder.gep(data, [start or word(0)]), kind.as_pointer())

        def load(pointer: Any, row: Any, width: int, column: int) -> Any:
            place = builder.add(builder.mul(row, row.type(width)), row.type(column))
            return builder.load(builder.gep(pointer, [place]), align=4)

        def shuffle(table: Any, bits: Any) -> Any:
            """Each lane's entry in the table, at the lane's lowest bits."""
            if _LANES == 8 and "+avx2" in _FEATURES:
                # This instruction ignores the higher bits, but LLVM would still clear them first.
                kind = ir.FunctionType(floats, [floats, integers])
                permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.permps")
                return builder.call(permute, [table, bits])
            found, places = floats(None), builder.and_(bits, integers(_LANES - 1))
            for lane in map(word, range(_LANES)):
                value = builder.extract_element(table, builder.extract_element(places, lane))
                found = builder.insert_element(found, value, lane)
            return found

        masks, tables, sums = vectors(0, integers, begin), vectors(3, floats), vectors(4, floats)
        totals = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(_VECTORS)]
        with cgutils.for_range(builder, words) as loop:
            for group in range(_GROUPS):
                table = load(tables, loop.index, _GROUPS, group)
                for number, total in enumerate(totals):
                    bits = builder.lshr(load(masks, loop.index, _VECTORS, number), integers(group * _GROUP))
                    builder.store(builder.fadd(builder.load(total), shuffle(table, bits)), total)
        for number, total in enumerate(totals):
            builder.store(builder.load(total), builder.gep(sums, [word(number)]), align=4)

    return types.void(masks, types.intp, types.intp, tables, sums), generate
