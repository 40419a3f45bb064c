"""What the processor offers, as Numba will compile for it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy.typing import DTypeLike

_REGISTER_BYTES = {"avx512f": 64, "avx": 32, "sse2": 16}
_FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of MXCSR


@cache
def processor_model() -> tuple[str, str]:
    """Its name and its features, as NUMBA_CPU_NAME and NUMBA_CPU_FEATURES give them if they are set."""
    name = llvm.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    return name, get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


@cache
def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target, (name, features) = llvm.Target.from_triple(llvm.get_process_triple()), processor_model()
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


@cache
def instruction_set() -> str:
    """The widest x86 vector extension in use, or "generic" for 16-byte vectors elsewhere."""
    return next((name for name in _REGISTER_BYTES if f"+{name}" in processor_model()[1].split(",")), "generic")


def fuses_multiply_add() -> bool:
    """As every processor does but the older ones of x86. All that do give the same bits."""
    return not llvm.get_process_triple().startswith("x86") or bool(
        {"+fma", "+avx512f"} & {*processor_model()[1].split(",")}
    )


def register_bytes() -> int:
    return _REGISTER_BYTES.get(instruction_set(), 16)


def register_width(dtype: DTypeLike) -> int:
    """How many numbers one vector register holds."""
    return register_bytes() // np.dtype(dtype).itemsize


def _control_register(builder: Any, instruction: str, slot: Any) -> None:
    if instruction_set() in _REGISTER_BYTES:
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
