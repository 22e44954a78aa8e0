"""The innermost loop of a catalog's step, written on vectors of sixteen.

Left to itself the compiler uses half of a wide processor's lanes. It lowers these vectors to whatever the
processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
LEVELS = 4


@intrinsic  # type: ignore[untyped-decorator]
def level_sums(_: Any, cells: Any, begin: Any, weights: Any, steps: Any, level: Any) -> Any:
    """The weight on `LEVELS` levels from `level`, in `steps` x `LANES` cells from flat index `begin`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, begin, weights, steps, level = arguments
        bytes_, floats = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(ir.FloatType(), LANES)

        def vectors(array: Any, kind: Any, start: Any, vector: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())

        cell_vectors = vectors(cells, signature.args[0], begin, bytes_)
        weight_vectors = vectors(weights, signature.args[2], begin.type(0), floats)
        first = builder.insert_element(bytes_(None), builder.trunc(level, ir.IntType(8)), level.type(0))
        first = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        sums = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(LEVELS)]
        with cgutils.for_range(builder, steps) as loop:
            cell = builder.load(builder.gep(cell_vectors, [loop.index]), align=1)
            weight = builder.load(builder.gep(weight_vectors, [loop.index]), align=4)
            for offset, total in enumerate(sums):
                matches = builder.icmp_unsigned("==", cell, builder.add(first, bytes_([offset] * LANES)))
                before = builder.load(total)
                builder.store(builder.select(matches, builder.fadd(before, weight), before), total)
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [ir.FloatType(), floats]),
            f"llvm.vector.reduce.fadd.v{LANES}f32",
        )
        zero = ir.FloatType()(0)
        totals = [builder.call(reduce, [zero, builder.load(total)], fastmath=["reassoc"]) for total in sums]
        return context.make_tuple(builder, signature.return_type, totals)

    return types.UniTuple(types.float32, LEVELS)(cells, types.intp, weights, types.intp, types.intp), generate
