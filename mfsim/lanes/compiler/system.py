"""What compiled code needs to work beside other processes: ordered loads and stores, a clock, and a way to give way."""

import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def c_function(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(cgutils.int32_t, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def load_acquire(_: Any, table: Any) -> Any:
    """The first integer of a table. Whatever its writer stored before it can then be read."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.extract_value(args[0], 0), "acquire", 8)

    return types.int64(table), lower


@intrinsic
def store_release(_: Any, table: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store_atomic(args[1], builder.extract_value(args[0], 0), "release", 8)
        return context.get_dummy_value()

    return types.none(table, types.int64), lower


@intrinsic
def nanoseconds(_: Any) -> Any:
    """The time on a clock that never goes back."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = cgutils.alloca_once(builder, cgutils.intp_t, 2)
        c_function(builder, "clock_gettime", cgutils.int32_t(time.CLOCK_MONOTONIC), parts)
        seconds, rest = (builder.load(cgutils.gep(builder, parts, k)) for k in range(2))
        return builder.add(builder.mul(seconds, seconds.type(10**9)), rest)

    return types.int64(), lower


@intrinsic
def yield_core(_: Any) -> Any:
    """Let another process run, if one is waiting for this core."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        c_function(builder, "sched_yield")
        return context.get_dummy_value()

    return types.none(), lower
