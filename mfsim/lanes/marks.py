"""Marking code for the compiler, which is imported only once a kernel is missing from the cache."""

import inspect
import linecache
from typing import Any, TypeVar

from mfsim.errors import InputError

T = TypeVar("T")

inlined: set[Any] = set()  # all functions that compiled code can call
methods: set[Any] = set()  # of all records
unregistered: list[Any] = []  # functions that the compiler has yet to hear of
directing: set[Any] = set()


def inline(function: T) -> T:
    """Let compiled code call `function`, at no cost."""
    inlined.add(function)
    unregistered.append(function)
    return function


def directs(function: T) -> T:
    """Mark a kernel that leaves the arithmetic to procedures.

    With its loops left alone it compiles in half the time.
    """
    directing.add(function)
    return function


def record(cls: type[T]) -> type[T]:
    """Let compiled code call the methods of a NamedTuple. Each class gets its own machine code."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_") and member not in methods:
            methods.add(inline(member))
    return cls


def is_record(cls: type) -> bool:
    return any(inspect.isfunction(member) and member in methods for member in vars(cls).values())


class Primitive:
    """Stands for a function of the compiler's that writes LLVM's language, or for what that makes of `arguments`."""

    def __init__(self, path: str, *arguments: Any) -> None:
        self.path, self.arguments = path, arguments

    def __call__(self, *_: Any) -> Any:
        raise TypeError(f"only compiled code can call {self.path}")


def returned_by(method: str, expected: str) -> Primitive:
    """What checks the form of a result of this method, which users write."""
    return Primitive("mistakes.returned_by", method, expected)


def mistake(file: str, line: int, advice: str) -> InputError:
    return InputError(f"{file}, line {line}:\n    {linecache.getline(file, line).strip()}\n{advice}")
