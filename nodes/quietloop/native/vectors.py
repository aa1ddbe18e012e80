"""`blend` in the processor's vector instructions.

For a short row LLVM's own vectoriser spends longer on checking for overlap than on the arithmetic. The
operations and their order are those of the plain loop, so the result is the same to the bit.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from quietloop.native import BLOCK, blend

__all__ = ["blend"]

LANES = ir.VectorType(ir.DoubleType(), BLOCK)


@intrinsic
def _blend_block(_: Any, target: Any, keep: Any, gain: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def place(kind: Any, array: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [args[4]]), LANES.as_pointer())

        def scaled(factor: Any, pointer: Any) -> Any:
            factors = LANES(ir.Undefined)
            for lane in range(BLOCK):
                factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
            return builder.fmul(factors, builder.load(pointer, align=8))

        into = place(target, args[0])
        builder.store(builder.fadd(scaled(args[1], into), scaled(args[2], place(source, args[3]))), into, align=8)

    if target.layout == source.layout == "C" and target.dtype == source.dtype == types.float64:
        return types.none(target, types.float64, types.float64, source, types.intp), generate
    return None


@overload(blend, jit_options={"forceinline": True})
def _blend(target, keep, gain, source, count):  # type: ignore[no-untyped-def]
    def blend(target, keep, gain, source, count):  # type: ignore[no-untyped-def]
        for start in range(0, count - BLOCK + 1, BLOCK):
            _blend_block(target, keep, gain, source, start)
        for i in range(count & -BLOCK, count):
            target[i] = keep * target[i] + gain * source[i]

    return blend
