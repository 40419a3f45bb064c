"""Getting a kernel's machine code into this process, from the cache or else from the compiler."""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from mfsim.garbage import rare_collections
from mfsim.lanes.arguments import INTEGERS, form_of
from mfsim.lanes.cache import CacheEntry, MachineCode
from mfsim.lanes.dependencies import Dependencies
from mfsim.lanes.processor import target_machine

_lock = threading.RLock()
_compile_times: list[float] = []

# Such a function raises whatever a Python procedure has raised within it.
_FOR_PYTHON = ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * (1 + INTEGERS))


class LoadedKernel(NamedTuple):
    address: int  # of the entry for compiled callers
    for_python: Callable[..., int]
    dependencies: Dependencies


@cache
def compiling() -> AbstractContextManager[Any]:
    """The lock that a thread holds while it loads a kernel.

    A fork waits for it too, or the child would wait for that thread for ever. That is arranged only on first use,
    since the latest handlers run first: the fork must not hold the locks of logging or h5py while it waits for a
    thread that may need them.
    """
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
    return _lock


def compiling_seconds() -> float:
    """What this process has spent on kernels that were not in the cache."""
    return sum(_compile_times)


def load(function: Any, arguments: tuple[Any, ...]) -> LoadedKernel:
    """The function for first arguments like these. The caller holds the lock of `compiling`."""
    dependencies = Dependencies(function, form_of(arguments))
    entry = CacheEntry(function.__code__.co_name, dependencies)
    code = _machine_code(function, arguments, dependencies, entry)
    engine = _engine_without(entry.name)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    for_python = _FOR_PYTHON(engine.get_function_address(f"{entry.name}_for_python"))
    return LoadedKernel(engine.get_function_address(entry.name), for_python, dependencies)


def _machine_code(
    function: Any, arguments: tuple[Any, ...], dependencies: Dependencies, entry: CacheEntry
) -> MachineCode:
    began = perf_counter()
    code = entry.load()
    if code and not code.needs_numba:
        return code
    with rare_collections():
        from mfsim.lanes import compiler

        compiler.offer_numba_functions()
        if not code:
            code, portable = compiler.machine_code(function, arguments, dependencies, entry.name)
            if portable:
                entry.save(code)
            _compile_times.append(perf_counter() - began)
    return code


def _engine_without(name: str) -> Any:
    """An engine of LLVM's that can take this name. One that is defined again, as in a notebook, needs another."""
    engines = map(_engine, count())
    return next(engine for engine in engines if not engine.get_function_address(name))


@cache
def _engine(number: int) -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__())
