"""Kernels, and the procedures that they become once their tables are bound.

Compiled code calls a procedure like a function, in a few nanoseconds, and knows nothing of it but its `Signature`. So a
loop is compiled once, whatever it calls: a step of any dynamics, a transfer through shared memory, or a Python function
that calls MPI.
"""

import ctypes
from collections.abc import Callable, Sequence
from inspect import signature as python_signature
from typing import Any, TypeVar, cast

from mfsim.lanes.arguments import INTEGERS, RESULT, Code, as_words, form_of
from mfsim.lanes.loading import LoadedKernel, compiling, load
from mfsim.lanes.primitives import call_address, call_object, keep_denormals, restore_denormals


class Signature(Code):
    """A kind of procedure. A subclass declares, in `__call__`, the integers that each call gives and what it does."""

    def __init_subclass__(cls) -> None:
        _, *parameters = python_signature(vars(cls)["__call__"]).parameters
        cls.parameters = tuple(parameters)


S = TypeVar("S", bound=Signature)


class Procedure(Code):
    """A kernel with all its arguments but up to six last integers, which each call gives."""

    def __init__(self, code: LoadedKernel, arguments: tuple[Any, ...], parameters: tuple[str, ...]) -> None:
        words = as_words(arguments, [code.address, 0])
        self._words = (ctypes.c_ssize_t * len(words))(*words)
        self._call = code.for_python
        self.address = ctypes.addressof(self._words)
        self.parameters = parameters
        self.kept: Any = arguments  # alive, for as long as the words point to them

    def __call__(self, *integers: int) -> int:
        """Returns the integer that the kernel returns, if it does. Other threads run meanwhile."""
        if len(integers) != len(self.parameters):
            raise TypeError(f"the procedure takes {self.parameters}, but was given {len(integers)} integers")
        if self._call(self.address, *integers, *(0,) * (INTEGERS - len(integers))):
            raise RuntimeError("compiled code raised an exception")
        return self._words[RESULT]


class _Absent(Code):
    def __init__(self, parameters: tuple[str, ...]) -> None:
        self.parameters = parameters

    def __call__(self, *integers: int) -> None:
        pass


class kernel:
    """A compiled function of numbers, arrays, procedures and records of them."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._parameters = tuple(function.__code__.co_varnames[: function.__code__.co_argcount])
        self._loaded: dict[tuple[Any, ...], LoadedKernel] = {}

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def bind(self, *args: Any) -> Procedure:
        """Compile for these first arguments, unless that has been done or is in the cache."""
        form = form_of(args)
        if self._lacks(form):
            with compiling():
                if self._lacks(form):  # another thread may have compiled it meanwhile
                    self._loaded[form] = load(self._function, args)
        return Procedure(self._loaded[form], args, self._parameters[len(args) :])

    def bind_as(self, signature: type[S], *args: Any) -> S:
        """Bind the first arguments as `bind` does, for a procedure that compiled code will call.

        What is left must be the signature's parameters.
        """
        _check(signature, self._parameters[len(args) :], self._function.__name__)
        return cast(S, self.bind(*args))

    def _lacks(self, form: tuple[Any, ...]) -> bool:
        loaded = self._loaded.get(form)
        return loaded is None or loaded.dependencies.have_changed()


def _check(signature: type[Signature], parameters: tuple[str, ...], name: str) -> None:
    if parameters != signature.parameters:
        raise TypeError(f"{name} takes {parameters}, but {signature.__name__} declares {signature.parameters}")


def absent(signature: type[S]) -> S:
    """The procedure that does nothing. It is false, and compiled code skips it."""
    return cast(S, _Absent(signature.parameters))


def in_order(signature: type[S], procedures: Sequence[S]) -> S:
    """One procedure that calls all of these."""
    for procedure in procedures:
        _check(signature, procedure.parameters, "a procedure")
    present = [procedure for procedure in procedures if procedure]
    if len(present) <= 1:
        return present[0] if present else absent(signature)
    half = len(present) // 2
    first = in_order(signature, present[:half])
    second = in_order(signature, present[half:])
    return _forwarding(signature, _both.bind(first.address, second.address), kept=(first, second))


def in_python(signature: type[S], function: Callable[..., object]) -> S:
    """A procedure that calls a Python function. What that raises ends the compiled caller too."""
    python_signature(function).bind(*signature.parameters)  # raises a TypeError if it cannot take them
    count = len(signature.parameters)
    return _forwarding(signature, _in_python.bind(id(function), count), kept=function)


def _forwarding(signature: type[S], procedure: Procedure, kept: Any) -> S:
    """A procedure that passes on all six integers serves any signature, and so is compiled once for all."""
    procedure.parameters = signature.parameters
    procedure.kept = kept
    return cast(S, procedure)


@kernel
def _both(first: int, second: int, a: int, b: int, c: int, d: int, e: int, f: int) -> None:
    call_address(first, (a, b, c, d, e, f))
    call_address(second, (a, b, c, d, e, f))


@kernel
def _in_python(function: int, count: int, a: int, b: int, c: int, d: int, e: int, f: int) -> None:
    mode = keep_denormals()
    call_object(function, count, (a, b, c, d, e, f))
    restore_denormals(mode)
