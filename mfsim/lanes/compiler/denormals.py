"""The processor's way with numbers too small to be normal."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfsim.lanes.processor import instruction_set

_FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of MXCSR


def _control_register(builder: Any, instruction: str, slot: Any) -> None:
    if instruction_set() != "generic":
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.sse.{instruction}")
        builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


def _changed_mode(change: Callable[[Any, Any], Any]) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        _control_register(builder, "stmxcsr", slot)
        mode = builder.load(slot)
        builder.store(change(builder, mode), slot)
        _control_register(builder, "ldmxcsr", slot)
        return mode

    return types.int32(), lower


@intrinsic
def flush_denormals(_: Any) -> Any:
    """Treat denormals as zero, since decaying states would slow x86 a hundredfold. Returns the old mode."""
    return _changed_mode(lambda builder, mode: builder.or_(mode, mode.type(_FLUSH_TO_ZERO)))


@intrinsic
def keep_denormals(_: Any) -> Any:
    """The usual mode. Returns the old one."""
    return _changed_mode(lambda builder, mode: builder.and_(mode, mode.type(~_FLUSH_TO_ZERO)))


@intrinsic
def restore_denormals(_: Any, mode: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _control_register(builder, "ldmxcsr", cgutils.alloca_once_value(builder, args[0]))
        return context.get_dummy_value()

    return types.none(types.int32), lower
