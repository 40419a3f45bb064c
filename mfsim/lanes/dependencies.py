"""What a kernel is compiled from: the functions that it can reach, and the constants that those read.

They are taken from the objects in memory, never from source files, which may have been edited since their import.
"""

import dis
import hashlib
from collections.abc import Sequence
from enum import Enum
from functools import cache
from inspect import isfunction
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from mfsim.lanes.arguments import Span
from mfsim.lanes.marks import Primitive, directing, inlined

# A value as the compiler sees it: text, or a tuple of descriptions. A function that it refers to stands as itself.
Description: TypeAlias = "str | FunctionType | tuple[Description, ...]"

_CONSTANTS = bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype, Enum, Span
_LIBRARY_FUNCTIONS = BuiltinFunctionType, np.ufunc, type(np.sum)
_OPAQUE = "<opaque>"  # stands for a value whose effect on the machine code cannot be told


class Dependencies:
    """Everything in Python that decides the machine code of one function for one form of arguments.

    Attributes:
        functions: The description of each function that the kernel can reach.
        digest: A hash of them all, which is the same in every process that has the same code.
        is_complete: Whether the digest covers everything. It does not if a user's code reads an opaque value, such
            as a function that Numba has compiled already.
    """

    def __init__(self, function: Any, form: tuple[Any, ...]) -> None:
        root = (function, _describe(form))
        self.functions: dict[FunctionType, Description] = {}
        numbers: dict[FunctionType, int] = {}
        texts = [_as_text(root, numbers)]
        while len(self.functions) < len(numbers):
            for reached in list(numbers)[len(self.functions) :]:
                self.functions[reached] = _describe_function(reached)
                texts.append(_as_text(self.functions[reached], numbers))
        self.digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()
        self._of_users = [reached for reached in self.functions if not _is_ours(reached)]
        self.is_complete = not any(_OPAQUE in texts[1 + numbers[reached]] for reached in self._of_users)

    def have_changed(self) -> bool:
        """Whether a user has since redefined a constant or a helper function, as happens in a notebook."""
        return any(_describe_function(function) != self.functions[function] for function in self._of_users)


def users_code_digest(records: Sequence[type]) -> str | None:
    """A hash of the users' functions that these records reach, and of their constants. None if they reach none.

    It can be compared only with one that the same version of Python has made.
    """
    dependencies = Dependencies(_nothing, tuple(records))
    own = [description for function, description in dependencies.functions.items() if not _is_ours(function)]
    return hashlib.sha256(_as_text(tuple(own), {}).encode()).hexdigest()[:16] if own else None


def _nothing() -> None:
    """Stands for the kernel, where only the records count."""


def _is_ours(function: FunctionType) -> bool:
    return str(function.__module__).startswith("mfsim.")


def _as_text(description: Description, numbers: dict[FunctionType, int]) -> str:
    """Functions are written as numbers, and those that have none yet are added to `numbers`."""
    if isinstance(description, str):
        return description
    if isinstance(description, tuple):
        return f"({','.join([_as_text(part, numbers) for part in description])})"
    return f"#{numbers.setdefault(description, len(numbers))}"


def _describe_function(function: FunctionType) -> Description:
    """Describe a function's code, and the present value of all that it reads from outside."""
    code = function.__code__
    attributes = _names(code)
    # A script's variable may share its name with an attribute, and would then seem to be read. Telling the two apart
    # is slow, and is not needed for mfsim's own modules, whose variables are constants.
    global_names = attributes if _is_ours(function) else _global_names(code)
    read = {name: function.__globals__[name] for name in global_names if name in function.__globals__}
    read |= zip(code.co_freevars, (cell.cell_contents for cell in function.__closure__ or ()), strict=True)
    return (
        _code_digest(code),
        "directs" if function in directing else "computes",
        _describe(function.__defaults__, attributes),
        *((name, _describe(value, attributes)) for name, value in read.items()),
    )


def _describe(value: Any, attributes: tuple[str, ...] = ()) -> Description:
    """Describe a value. Of a module, only the members named in `attributes` count."""
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if isfunction(value):
        return value if value in inlined else _OPAQUE
    if isinstance(value, Primitive):
        return f"{value.path}{value.arguments}"
    if isinstance(value, tuple):
        items = (_describe(item, attributes) for item in value)
        return (_describe(type(value)), *items)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, ModuleType):
        return _describe_module(value, attributes)
    if isinstance(value, type):
        return _describe_class(value)
    if isinstance(value, _LIBRARY_FUNCTIONS):
        return f"{getattr(value, '__module__', 'numpy')}.{value.__name__}"
    if isfunction(source := getattr(value, "py_func", None)):
        # Numba may have compiled it with older constants, but an edit to its source still shows.
        return _OPAQUE, source
    return _OPAQUE


def _describe_module(module: ModuleType, attributes: tuple[str, ...]) -> Description:
    members = []
    for name in attributes:
        if name in vars(module):
            others = tuple(other for other in attributes if other != name)  # modules may import each other
            members.append((name, _describe(vars(module)[name], others)))
    return tuple(members)


def _describe_class(cls: type) -> Description:
    if issubclass(cls, Enum):
        return repr(list(cls))
    if not hasattr(cls, "_fields"):
        return f"{cls.__module__}.{cls.__qualname__}"
    methods = [(name, member) for name, member in sorted(vars(cls).items()) if isfunction(member) and member in inlined]
    defaults = tuple(getattr(cls, "_field_defaults", {}).values())
    return (cls.__name__, repr(vars(cls).get("_fields")), _describe(defaults), *methods)


@cache
def _code_digest(code: CodeType) -> str:
    """It leaves out the file and the line numbers, so code that has only moved keeps its kernels."""
    constants = [_code_digest(item) if isinstance(item, CodeType) else repr(item) for item in code.co_consts]
    parts = (code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _inner_code(code: CodeType) -> list[CodeType]:
    """The code of the functions and comprehensions that are defined within."""
    return [item for item in code.co_consts if isinstance(item, CodeType)]


@cache
def _names(code: CodeType) -> tuple[str, ...]:
    """The names of the globals and the attributes that the code uses."""
    return code.co_names + tuple(name for inner in _inner_code(code) for name in _names(inner))


@cache
def _global_names(code: CodeType) -> tuple[str, ...]:
    own = tuple(use.argval for use in dis.get_instructions(code) if use.opname == "LOAD_GLOBAL")
    return own + tuple(name for inner in _inner_code(code) for name in _global_names(inner))
