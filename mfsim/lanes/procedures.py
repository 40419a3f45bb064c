"""Kernels, and the procedures that they become once their tables are bound.

Compiled code calls any procedure in the same way, in a few nanoseconds. So a loop is compiled once, whatever it calls:
a step of any dynamics, a transfer through shared memory, or a Python function that calls MPI.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from mfsim.garbage import rare_collections
from mfsim.lanes.arguments import INTEGERS, RESULT, Code, as_words, form_of
from mfsim.lanes.cache import CacheEntry, MachineCode
from mfsim.lanes.dependencies import Dependencies
from mfsim.lanes.primitives import call, call_object, keep_denormals, restore_denormals
from mfsim.lanes.processor import target_machine

_compiler_lock = threading.RLock()
_compile_times: list[float] = []

# Such a function raises whatever a Python procedure has raised within it.
_FOR_PYTHON = ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * (1 + INTEGERS))


class _Loaded(NamedTuple):
    address: int
    for_python: Callable[..., int]
    dependencies: Dependencies


class Procedure(Code):
    """A kernel with all its arguments but up to six last integers, which each call gives."""

    def __init__(self, code: _Loaded, arguments: tuple[Any, ...]) -> None:
        words = as_words(arguments, [code.address, 0])
        self._words = (ctypes.c_ssize_t * len(words))(*words)
        self.address, self._call = ctypes.addressof(self._words), code.for_python
        self.kept: Any = arguments  # alive, for as long as the words point to them

    def __call__(self, *integers: int) -> int:
        """Returns the integer that the kernel returns, if it does. Other threads run meanwhile."""
        if self._call(self.address, *integers, *(0,) * (INTEGERS - len(integers))):
            raise RuntimeError("compiled code raised an exception")
        return self._words[RESULT]


NOTHING: Any = Code()  # the procedure that compiled code skips


class kernel:
    """A compiled function of numbers, arrays, procedures and records of them."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._loaded: dict[tuple[Any, ...], _Loaded] = {}

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def bind(self, *args: Any) -> Procedure:
        """Compile for these first arguments, unless that has been done or is in the cache."""
        form = form_of(args)
        if self._lacks(form):
            _make_forks_wait()
            with _compiler_lock:
                if self._lacks(form):  # another thread may have compiled it meanwhile
                    self._loaded[form] = _compiled(self._function, args)
        return Procedure(self._loaded[form], args)

    def _lacks(self, form: tuple[Any, ...]) -> bool:
        loaded = self._loaded.get(form)
        return loaded is None or loaded.dependencies.have_changed()


@cache
def _make_forks_wait() -> None:
    """A child that was forked while another thread compiled would wait for that thread for ever.

    This is registered late, since the latest handlers run first: the fork must not hold the locks of logging or h5py
    while it waits for a thread that may need them.
    """
    lock = _compiler_lock
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def compiling_seconds() -> float:
    """What this process has spent on kernels that were not in the cache."""
    return sum(_compile_times)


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


def _compiled(function: Any, arguments: tuple[Any, ...]) -> _Loaded:
    dependencies = Dependencies(function, form_of(arguments))
    entry = CacheEntry(function.__code__.co_name, dependencies)
    code = _machine_code(function, arguments, dependencies, entry).object_file
    engine = _engine(next(turn for turn in count() if not _engine(turn).get_function_address(entry.name)))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address, for_python = (engine.get_function_address(entry.name + suffix) for suffix in ("", "_for_python"))
    return _Loaded(address, _FOR_PYTHON(for_python), dependencies)


@cache
def _engine(turn: int) -> Any:
    """What loads machine code. A name that is defined again, as in a notebook, goes to the next one."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__())


def in_order(procedures: Sequence[Procedure]) -> Procedure:
    """One procedure that calls all of these."""
    present = [procedure for procedure in procedures if procedure is not NOTHING]
    if len(present) <= 1:
        return present[0] if present else NOTHING
    return _both.bind(in_order(present[: len(present) // 2]), in_order(present[len(present) // 2 :]))


@kernel
def _both(first: Procedure, second: Procedure, a: int, b: int, c: int, d: int, e: int, f: int) -> None:
    call(first, a, b, c, d, e, f)
    call(second, a, b, c, d, e, f)


def in_python(function: Callable[[int, int, int], object]) -> Procedure:
    """A procedure that calls a Python function with three integers. What that raises ends the compiled caller too."""
    procedure = _in_python.bind(id(function))
    procedure.kept = function
    return procedure


@kernel
def _in_python(function: int, a: int, b: int, c: int) -> None:
    mode = keep_denormals()
    call_object(function, a, b, c)
    restore_denormals(mode)
