"""The inner loop of a dense product, with a panel of sums held in registers.

Unlike BLAS it takes weights that were packed once, and adds in one fixed order whatever the
number of trials or threads.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfsim.lanes.compiler.arithmetic import call_llvm, coerce, splat
from mfsim.lanes.compiler.memory import address, load, prefetch, store
from mfsim.lanes.compiler.types import LanesType

_AHEAD = 2048  # bytes of weights, which are too many to stay in the nearer caches


@intrinsic
def multiply_panel(_: Any, frame: Any, weights: Any, sources: Any, targets: Any, job: Any) -> Any:
    """frame[targets[t + r]] = Σ_j weights[w + j][r] · frame[sources[s + j]], for job = (w, s, t, depth)."""
    height, width = weights.width, frame.width
    # One trial has no lanes to fill, so there the panel's rows are the vector.
    total_type = LanesType(frame.dtype, height if width == 1 else width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def entry(argument: int, start: Any, offset: Any) -> Any:
            return address(context, builder, signature.args[argument], args[argument], builder.add(start, offset))

        def frame_row(argument: int, start: Any, offset: Any) -> Any:
            row = builder.zext(builder.load(entry(argument, start, offset)), cgutils.intp_t)
            return address(context, builder, frame, args[0], row)

        w, s, t, depth = (builder.load(builder.gep(builder.extract_value(args[4], 0), [k])) for k in _constants(4))
        zero = ir.Constant(context.get_value_type(total_type), None)
        totals = [cgutils.alloca_once_value(builder, zero) for _ in range(1 if width == 1 else height)]
        with cgutils.for_range(builder, depth) as loop:
            column, source = entry(1, w, loop.index), frame_row(2, s, loop.index)
            prefetch(builder, column, height * weights.dtype.bitwidth // 8, _AHEAD)
            if width == 1:
                x = splat(builder, builder.load(source), height)
                stored = LanesType(weights.dtype, height)
                factors = [coerce(context, builder, load(context, builder, column, stored), stored, total_type)]
            else:
                x = load(context, builder, source, total_type)
                factors = [splat(builder, builder.load(builder.gep(column, [r])), width) for r in _constants(height)]
            for total, factor in zip(totals, factors, strict=True):
                builder.store(call_llvm(builder, "fmuladd", factor, x, builder.load(total)), total)
        sums = [builder.load(total) for total in totals]
        if width == 1:
            sums = [builder.extract_element(sums[0], r) for r in _constants(height)]
        for r, value in zip(_constants(height), sums, strict=True):
            store(builder, frame_row(3, t, r), value)
        return context.get_dummy_value()

    return types.none(frame, weights, sources, targets, job), lower


def _constants(count: int) -> list[Any]:
    return [cgutils.intp_t(k) for k in range(count)]
