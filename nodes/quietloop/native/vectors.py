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
type_callable(add_product)(lambda _: lambda target, weights, matrix, count: types.none)


@lower_builtin(blend, _VECTOR, _REAL, _REAL, _VECTOR, types.intp)
def _blend(context: Any, builder: Any, _: Any, args: Any) -> Any:
    target, source = (context.make_array(_VECTOR)(context, builder, args[i]) for i in (0, 3))
    with _loop(builder, args[4], BLOCK) as start:
        into, other = _block_at(builder, target, start), _block_at(builder, source, start)
        builder.store(builder.fadd(_scaled(builder, args[1], into), _scaled(builder, args[2], other)), into, align=8)
    return context.get_dummy_value()


@lower_builtin(add_product, _VECTOR, _VECTOR, _MATRIX, types.intp)
def _add_product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    target, weights, matrix = (context.make_array(signature.args[i])(context, builder, args[i]) for i in range(3))
    rows, width = cgutils.unpack_tuple(builder, matrix.shape)
    with _loop(builder, args[3], BLOCK) as start:
        into = _block_at(builder, target, start)
        total = cgutils.alloca_once_value(builder, builder.load(into, align=8))  # This stays in a register.
        with _loop(builder, rows, 1) as row:
            block = _block_at(builder, matrix, builder.add(builder.mul(row, width), start))
            term = _scaled(builder, builder.load(builder.gep(weights.data, [row])), block)
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), into, align=8)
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
