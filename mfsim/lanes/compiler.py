"""Compiling kernels."""

import inspect
from collections.abc import Callable
from functools import cache
from time import perf_counter
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.collections import NamedTupleAttribute
from numba.extending import infer_getattr, intrinsic, overload_method, register_jitable

from mfsim.lanes.cache import CacheEntry
from mfsim.lanes.types import form_of, type_of

T = TypeVar("T")

# Kernels allocate nothing, so they need no reference counts; a division by zero gives infinity.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_compile_times: list[float] = []


def inline(function: T) -> T:
    """Let compiled code call `function`, at no cost."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)  # type: ignore[no-any-return,unused-ignore]


def record(cls: type[T]) -> type[T]:
    """Let compiled code call the methods of a NamedTuple. Each class gets its own machine code."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            _declare_method(name, member.__code__.co_argcount)
    return cls


@cache
def _declare_method(name: str, arguments: int) -> None:
    def resolve(self: Any, *args: Any) -> Any:
        return getattr(self.instance_class, name, None)

    # Numba binds a call by this signature, so methods of one name must take equally many arguments.
    parameters = [inspect.Parameter(f"a{k}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for k in range(arguments)]
    resolve.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options={"forceinline": True, **_OPTIONS})(resolve)


for _kind in types.NamedTuple, types.NamedUniTuple:
    # Look among a record's fields first, or one record's method would hide another's field of that name.
    infer_getattr(type("Fields", (NamedTupleAttribute,), {"key": _kind}))


@intrinsic
def refill(_: Any, model: Any, values: Any) -> Any:
    """A record of the same class as `model`, with its numbers read from a table."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.extract_value(args[1], 0)
        fields = [builder.load(builder.gep(data, [context.get_constant(types.intp, k)])) for k in range(len(model))]
        return context.make_tuple(builder, model, fields)

    return model(model, values), lower


class kernel:
    """A compiled function that Python calls with numbers, arrays and records of them. It releases the GIL."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        return self.compiled_for(*args)(*args)

    def compiled_for(self, *args: Any) -> Callable[..., Any]:
        """The machine code for arguments of these types. It checks none, so a call takes a microsecond."""
        form = form_of(args)
        if form not in self._entries:
            with global_compiler_lock:
                if form not in self._entries:  # another thread may have compiled it meanwhile
                    self._entries[form] = self._compile(tuple(map(type_of, args)))
        return self._entries[form]

    def _compile(self, signature: tuple[Any, ...]) -> Callable[..., Any]:
        start_compiler()
        entry = CacheEntry(self._function, signature)
        if (compiled := entry.load()) is None:
            # Machine code from several processes meets in one, so its symbols must differ wherever the code does.
            function = FunctionType(self._function.__code__, self._function.__globals__)
            function.__qualname__ = entry.name
            began = perf_counter()
            dispatcher = numba.njit(signature, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
            _compile_times.append(perf_counter() - began)
            compiled = dispatcher.overloads[signature]
            entry.save(compiled)
        return compiled.entry_point


def compiling_seconds() -> float:
    """What this process has spent on kernels that were not in the cache."""
    return sum(_compile_times)


@cache
def start_compiler() -> None:
    """Do now the tenth of a second of work with which Numba begins its first kernel, cached or not."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()
