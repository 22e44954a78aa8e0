"""The innermost loop of a catalog's step: many sums over subsets of the objects at once.

A few objects have few enough subsets for all their sums to fit one vector. A single shuffle of that vector
then looks up the sum for as many subsets as it has lanes. The compiler cannot find this by itself, but it
lowers these vectors to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

GROUP = 4 if "+avx512f" in _FEATURES else 3
"""The objects that one lookup covers."""
LANES = 1 << GROUP
GROUPS = 32 // GROUP
"""In a word, which has a bit for each of its objects."""
_VECTORS = 4
TILE = _VECTORS * LANES
"""The subsets that are summed together, so that no addition waits for the one before."""


@intrinsic  # type: ignore[untyped-decorator]
def tile_sums(_: Any, members: Any, begin: Any, words: Any, tables: Any, sums: Any) -> Any:
    """Put each of `TILE` subsets' weight in `sums`.

    From the flat index `begin`, `members` is [word, subset]. `tables` is [group, which of its objects].
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(32)
        integers, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)
        begin, words = arguments[1:3]

        def vectors(argument: int, kind: Any, start: Any = None) -> Any:
            data = context.make_array(signature.args[argument])(context, builder, arguments[argument]).data
            return builder.bitcast(builder.gep(data, [start or word(0)]), kind.as_pointer())

        def load(pointer: Any, row: Any, width: int, column: int) -> Any:
            place = builder.add(builder.mul(row, row.type(width)), row.type(column))
            return builder.load(builder.gep(pointer, [place]), align=4)

        def shuffle(table: Any, places: Any) -> Any:
            found = floats(None)
            for lane in map(word, range(LANES)):
                value = builder.extract_element(table, builder.extract_element(places, lane))
                found = builder.insert_element(found, value, lane)
            return found

        members, tables, sums = vectors(0, integers, begin), vectors(3, floats), vectors(4, floats)
        totals = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(_VECTORS)]
        with cgutils.for_range(builder, words) as loop:
            for group in range(GROUPS):
                table = load(tables, loop.index, GROUPS, group)
                for number, total in enumerate(totals):
                    bits = builder.lshr(load(members, loop.index, _VECTORS, number), integers(group * GROUP))
                    found = shuffle(table, builder.and_(bits, integers(LANES - 1)))
                    builder.store(builder.fadd(builder.load(total), found), total)
        for number, total in enumerate(totals):
            builder.store(builder.load(total), builder.gep(sums, [word(number)]), align=4)

    return types.void(members, types.intp, types.intp, tables, sums), generate
