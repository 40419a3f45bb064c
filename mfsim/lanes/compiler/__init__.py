"""From Python to machine code. Nothing else in mfsim imports Numba, and a warm cache spares a run this import."""

import ctypes
from typing import Any

from llvmlite import binding as llvm
from numba import config, intp
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from mfsim.errors import InputError
from mfsim.lanes.cache import COMPILER_AT_START, MachineCode, compiler_digest
from mfsim.lanes.compiler import bits, denormals, memory, panel, records  # noqa: F401  # they define the primitives
from mfsim.lanes.compiler.calls import entry_points
from mfsim.lanes.compiler.translation import forget_outdated, translated
from mfsim.lanes.compiler.types import type_of
from mfsim.lanes.dependencies import Dependencies
from mfsim.lanes.marks import directing
from mfsim.lanes.processor import target_machine

# A compiler that was edited or upgraded between the start of this process and its import is not the one in the keys.
_MATCHES_THE_KEYS = compiler_digest() == COMPILER_AT_START


@global_compiler_lock
def machine_code(
    function: Any, arguments: tuple[Any, ...], dependencies: Dependencies, name: str
) -> tuple[MachineCode, bool]:
    """The machine code of the procedure `name`, and whether it can serve other processes.

    The first parameters of the function are like these arguments, and the rest are integers.
    """
    if config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but mfsim's kernels run only as compiled code. Unset it.")
    forget_outdated(dependencies)
    integers = [intp] * (function.__code__.co_argcount - len(arguments))
    compiled = translated(function, (*map(type_of, arguments), *integers))
    module = llvm.parse_assembly(str(entry_points(compiled, len(arguments), name)))
    module.link_in(compiled.library._get_module_for_linking(), preserve=True)
    for symbol in *module.functions, *module.global_variables:
        if not symbol.is_declaration and not symbol.name.startswith(name):
            symbol.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    if function in directing:
        options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
    builder = llvm.create_pass_builder(target_machine(), options)
    builder.getModulePassManager().run(module, builder)
    wanted = [symbol.name for symbol in (*module.functions, *module.global_variables) if symbol.is_declaration]
    alone = all(symbol.startswith("llvm.") or hasattr(ctypes.pythonapi, symbol) for symbol in wanted)
    portable = _MATCHES_THE_KEYS and not compiled.library.has_dynamic_globals
    return MachineCode(target_machine().emit_object(module), needs_numba=not alone), portable


def offer_numba_functions() -> None:
    """Tell LLVM where Numba's own C functions are."""
    _ = cpu_target.target_context
