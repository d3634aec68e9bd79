"""Two instructions that Numba does not write by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
"""Single-precision numbers in a cache line."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@intrinsic  # type: ignore[untyped-decorator]  # Numba is untyped.
def sum_rows(_: Any, matrix: Any, rows: Any, column: Any) -> Any:
    """In a kernel: `tuple(matrix[rows, column : column + LANES].sum(axis=0))`, row after row.

    Numba makes vector instructions only of long loops, and a row may be as short as one of them.
    """
    result = types.UniTuple(types.float32, LANES)

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        cells = context.make_array(matrix)(context, builder, given[0])
        chosen = context.make_array(rows)(context, builder, given[1])
        start, width = builder.gep(cells.data, [given[2]]), builder.extract_value(cells.shape, 1)
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, chosen.nitems) as loop:
            row = builder.zext(builder.load(builder.gep(chosen.data, [loop.index])), width.type)
            place = builder.gep(start, [builder.mul(row, width)])
            more = builder.load(builder.bitcast(place, _VECTOR.as_pointer()), align=4)
            builder.store(builder.fadd(builder.load(total), more), total)
        sums = [builder.extract_element(builder.load(total), width.type(n)) for n in range(LANES)]
        return context.make_tuple(builder, result, sums)

    return result(types.float32[:, ::1], types.int32[::1], types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel: start loading `array[index]` into the cache, and do not wait for it."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        place = builder.gep(context.make_array(array)(context, builder, given[0]).data, [given[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading_data_to_keep = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(place, cgutils.voidptr_t), *reading_data_to_keep])

    return types.void(array, types.uint64), generate
