"""Kernels, and the procedures that they become once their tables are bound.

Compiled code calls any procedure in the same way, in a few nanoseconds. So a loop is compiled once, whatever it calls:
a step of any dynamics, a transfer through shared memory, or a Python function that calls MPI.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from mfsim.lanes.cache import CacheEntry
from mfsim.lanes.compiler import machine_code
from mfsim.lanes.processor import keep_denormals, restore_denormals, target_machine
from mfsim.lanes.types import Code, form_of, type_of
from mfsim.lanes.words import ENTRY, INTEGERS, RESULT, as_words

# Such a function raises whatever a Python procedure has raised within it.
_FOR_PYTHON = ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * (1 + INTEGERS))


class _Loaded(NamedTuple):
    address: int
    for_python: Callable[..., int]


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
        if form not in self._loaded:
            with global_compiler_lock:
                if form not in self._loaded:  # another thread may have compiled it meanwhile
                    self._loaded[form] = _compiled(self._function, tuple(map(type_of, args)))
        return Procedure(self._loaded[form], args)


def _compiled(function: Any, signature: tuple[Any, ...]) -> _Loaded:
    entry = CacheEntry(function, signature)
    if (code := entry.load()) is None:
        code, portable = machine_code(function, signature, entry.name)
        if portable:
            entry.save(code)
    engine = _engine(next(turn for turn in count() if not _engine(turn).get_function_address(entry.name)))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address, for_python = (engine.get_function_address(entry.name + suffix) for suffix in ("", "_for_python"))
    return _Loaded(address, _FOR_PYTHON(for_python))


@cache
def _engine(turn: int) -> Any:
    """What loads machine code. A name that is defined again, as in a notebook, goes to the next one."""
    _ = cpu_target.target_context  # which tells LLVM where Numba's own C functions are
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__())


@intrinsic
def call(_: Any, procedure: Any, *integers: Any) -> Any:
    """How compiled code calls a procedure."""
    given = types.StarArgTuple.from_types([types.intp] * len(integers))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(cgutils.is_not_null(builder, args[0])):
            words = builder.inttoptr(args[0], ENTRY.args[0])
            code = builder.inttoptr(builder.load(words), ENTRY.as_pointer())
            unused = [cgutils.intp_t(0)] * (INTEGERS - len(integers))
            failed = builder.call(code, [words, *cgutils.unpack_tuple(builder, args[1], len(integers)), *unused])
            with builder.if_then(failed, likely=False):
                context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(procedure, given), lower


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
    _call_object(function, a, b, c)
    restore_denormals(mode)


@intrinsic
def _call_object(_: Any, *integers: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python, (function, *values) = context.get_python_api(builder), cgutils.unpack_tuple(builder, args[0])
        kind = ir.FunctionType(python.pyobj, [python.pyobj, python.cstring], var_arg=True)
        forms = context.insert_const_string(builder.module, "L" * len(values))
        lock = python.gil_ensure()
        result = builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "PyObject_CallFunction"),
            [builder.inttoptr(function, python.pyobj), forms, *values],
        )
        python.decref(result)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.StarArgTuple.from_types([types.intp] * len(integers))), lower
