"""Products of matrices with some tens of rows, inside compiled kernels.

At this size BLAS spends a third of its time repacking the operands, and numba cannot keep a loop's
sums in vector registers. So one tile of the product is written in LLVM's own vectors.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ..core.kinematics import Array, kernel

ROWS, COLUMNS = 6, 16  # A tile's sums fit the registers of AVX2, AVX-512 and NEON alike.
VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)


@kernel
def multiply(left: Array, right: Array, out: Array, add: bool) -> None:
    """Sets `out` to `left @ right`, or adds that. All are float32. The rows of `right` and `out`
    must be contiguous, and a multiple of COLUMNS long."""
    for row in range(0, len(out), ROWS):
        for column in range(0, out.shape[1], COLUMNS):
            _tile(left, right, out, add, row, column, len(out) - 1, len(right))  # type: ignore[call-arg]


@intrinsic
def _tile(
    _: Any, left: Any, right: Any, out: Any, add: Any, row: Any, column: Any, last: Any, depth: Any
) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        add, first, column, last, depth = arguments[3:]

        def at(which: int, *index: Any, kind: Any = VECTOR) -> Any:
            array_type = signature.args[which]
            array = context.make_array(array_type)(context, builder, arguments[which])
            pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
            return builder.bitcast(pointer, kind.as_pointer())

        # Past the end, the last row is worked out again.
        rows = [builder.add(first, first.type(step)) for step in range(ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
        old = [builder.load(at(2, r, column), align=4) for r in rows]
        sums = [
            cgutils.alloca_once_value(builder, builder.select(add, o, VECTOR(None))) for o in old
        ]
        with cgutils.for_range(builder, depth) as loop:
            line = builder.load(at(1, loop.index, column), align=4)
            for r, total in zip(rows, sums, strict=True):
                factor = _spread(builder, builder.load(at(0, r, loop.index, kind=VECTOR.element)))
                term = builder.fmul(factor, line, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for r, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), at(2, r, column), align=4)

    return numba.void(left, right, out, numba.boolean, *[numba.intp] * 4), build


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), COLUMNS)(None))
