"""`blend` and `add_product` in the processor's vector instructions.

For a short row LLVM's own loops spend longer on checking for overlap and on unrolling than on the arithmetic. The
operations and their order are those of the plain loops, so the results are the same to the bit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.extending import type_callable

from quietloop.native import BLOCK, add_product, blend

BUILT_IN = blend, add_product

_LANES = ir.VectorType(ir.DoubleType(), BLOCK)
_VECTOR, _MATRIX, _REAL = types.float64[::1], types.float64[:, ::1], types.float64

type_callable(blend)(lambda _: lambda target, keep, gain, source, count: types.none)
type_callable(add_product)(lambda _: lambda target, left, right, count: types.none)


@lower_builtin(blend, _VECTOR, _REAL, _REAL, _VECTOR, types.intp)
def _blend(context: Any, builder: Any, _: Any, args: Any) -> Any:
    target, source = (context.make_array(_VECTOR)(context, builder, args[i]) for i in (0, 3))
    with _loop(builder, args[4], BLOCK) as start:
        into, other = _block_at(builder, target, start), _block_at(builder, source, start)
        builder.store(builder.fadd(_scaled(builder, args[1], into), _scaled(builder, args[2], other)), into, align=8)
    return context.get_dummy_value()


@lower_builtin(add_product, _MATRIX, _MATRIX, _MATRIX, types.intp)
def _add_product(context: Any, builder: Any, _: Any, args: Any) -> Any:
    """The sums stay in registers, two rows at a time, so that one adds while the other waits."""
    target, left, right = (context.make_array(_MATRIX)(context, builder, value) for value in args[:3])
    rows, inner = (builder.extract_value(matrix.shape, 0) for matrix in (target, right))

    def index(matrix: Any, row: Any, column: Any) -> Any:
        return builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)

    with _loop(builder, rows, 2) as first, _loop(builder, args[3], BLOCK) as start:
        second = builder.add(first, rows.type(1))
        pair = first, builder.select(builder.icmp_signed("<", second, rows), second, first)
        places = [_block_at(builder, target, index(target, row, start)) for row in pair]
        totals = [cgutils.alloca_once_value(builder, builder.load(place, align=8)) for place in places]
        with _loop(builder, inner, 1) as k:
            for row, total in zip(pair, totals, strict=True):
                factor = builder.load(builder.gep(left.data, [index(left, row, k)]))
                term = _scaled(builder, factor, _block_at(builder, right, index(right, k, start)))
                builder.store(builder.fadd(builder.load(total), term), total)
        for place, total in zip(places, totals, strict=True):
            builder.store(builder.load(total), place, align=8)
    return context.get_dummy_value()


@contextmanager
def _loop(builder: Any, stop: Any, step: int) -> Iterator[Any]:
    """`for i in range(0, stop, step)`, which LLVM is told not to unroll."""
    with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(step)) as (index, _):
        yield index
        last = builder.block
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    marks = ir.MDValue(builder.module, [], str(len(builder.module.metadata)))
    marks.operands = marks, hint  # A loop's marks must begin with themselves.
    last.terminator.set_metadata("llvm.loop", marks)


def _block_at(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [index]), _LANES.as_pointer())


def _scaled(builder: Any, factor: Any, block: Any) -> Any:
    factors = _LANES(ir.Undefined)
    for lane in range(BLOCK):
        factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
    return builder.fmul(factors, builder.load(block, align=8))
