"""What code is compiled for: the processor, and whether it is to be debugged."""

import os
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from numpy.typing import DTypeLike

_REGISTER_BYTES = {"avx512f": 64, "avx": 32, "sse2": 16}


@cache
def processor_model() -> tuple[str, str]:
    """The processor's name and features, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES give others."""
    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    return name, os.environ.get(
        "NUMBA_CPU_FEATURES", "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    )


@cache
def checks_bounds() -> bool:
    """Whether MFSIM_DEBUG=1 asks for a check on each index into a table, which makes kernels several times slower."""
    return os.environ.get("MFSIM_DEBUG") == "1"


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
    """Whether the processor fuses multiplication and addition, as all but the older ones of x86 do.

    All that do give the same bits.
    """
    return not llvm.get_process_triple().startswith("x86") or bool(
        {"+fma", "+avx512f"} & {*processor_model()[1].split(",")}
    )


def register_bytes() -> int:
    return _REGISTER_BYTES.get(instruction_set(), 16)


def register_width(dtype: DTypeLike) -> int:
    """How many numbers one vector register holds."""
    return register_bytes() // np.dtype(dtype).itemsize


def panel_height(width: int, dtype: DTypeLike) -> int:
    """How many rows of a dense product to sum at once, for lanes of this width."""
    register = register_width(dtype)
    if width == 1:
        return 4 * register
    free_registers = 24 if instruction_set() == "avx512f" else 12
    return min(16, free_registers * register // max(width, register))
