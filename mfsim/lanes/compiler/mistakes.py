"""A mistake in a user's compiled code, told in a few lines: the file, the line, and what to write instead."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaError
from numba.extending import intrinsic

from mfsim.errors import InputError, nearest
from mfsim.lanes.compiler.types import LanesType, MaskType
from mfsim.lanes.marks import mistake

_LIBRARIES = Path(__file__).parents[2], Path(numba.__file__).parent
_OF_A_VECTOR = "sqrt", "exp", "log", "tanh", "sigmoid", "logit", "sin", "cos", "arccos", "sign", "rint"
_FUNCTIONS = *_OF_A_VECTOR, "clip", "where", "minimum", "maximum"
_OTHER_NAMES = {"min": "minimum", "max": "maximum", "round": "rint", "acos": "arccos", "expit": "sigmoid"}
_BUILT_IN = {"abs": "abs(x)", "fabs": "abs(x)", "absolute": "abs(x)", "pow": "x ** y", "power": "x ** y"}

_failures: list[InputError] = []


def note_failure(function: Any, error: NumbaError) -> None:
    """Numba goes on to fail in each caller in turn, and buries the cause under their messages."""
    code, place = function.__code__, getattr(error, "loc", None)
    if not any(map(Path(code.co_filename).is_relative_to, _LIBRARIES)):
        line = place.line if place and place.filename == code.co_filename else code.co_firstlineno
        _failures.append(mistake(code.co_filename, line, _advice(function, line, str(error))))


@contextmanager
def explaining() -> Iterator[None]:
    """Around a compilation."""
    _failures.clear()
    try:
        yield
    except NumbaError as error:
        raise _failures[0] if _failures else error from None
    except InputError as error:
        raise InputError(str(error)) from None


def _advice(function: Any, line: int, message: str) -> str:
    if found := re.search(r"Unknown attribute '(\w+)' of type (\w+)", message):
        fields = getattr(function.__globals__.get(found[2]), "_fields", None)
        if found[2] in ("Lanes", "Mask"):
            return f"A vector has no '{found[1]}'. Treat it as one number, with the functions of mfsim.lanes."
        if fields is not None:
            return f"{found[2]} has no field '{found[1]}'. {nearest(found[1], fields)}"
    if found := re.search(r"NameError: name '(\w+)' is not defined", message):
        if found[1] in _FUNCTIONS:
            return f"Import it: from mfsim.lanes import {found[1]}"
        return f"'{found[1]}' is not defined. {nearest(found[1], function.__code__.co_varnames)}"
    if found := re.search(r"Untyped global name '(\w+)'.*<class 'function'>", message):
        return f"Compiled code can call {found[1]} only if it is decorated with mfsim.lanes.inline."
    if re.search(r"Function\(<class 'bool'>\).*?>>> bool\((Mask|Lanes)", message, re.DOTALL):
        return (
            "A vector holds many trials, so it cannot steer an `if`, `and` or `or`. "
            "Write where(condition, yes, no), from mfsim.lanes, and join conditions with & and |."
        )
    if found := re.search(r"No implementation of function.*?>>> (\w+)\((.*?)\)\n", message, re.DOTALL):
        return _instead_of(found[1], found[2])
    cause = next((text for text in message.splitlines() if text.strip() and not text.startswith("Failed in")), "")
    return f"This cannot be compiled: {cause.strip():.200}"


def _instead_of(name: str, arguments: str) -> str:
    ours = _OTHER_NAMES.get(name, name)
    if "Lanes" not in arguments and "Mask" not in arguments:
        return f"This {name} does not take plain numbers" + f"; math.{name} does." * (name in _OF_A_VECTOR)
    if ours in _FUNCTIONS:
        return f"Python's, NumPy's and math's {name} cannot take a vector. Use: from mfsim.lanes import {ours}"
    if name in _BUILT_IN:
        return f"NumPy's and math's {name} cannot take a vector. Write {_BUILT_IN[name]}."
    if "Mask" in arguments:
        return "A comparison is not a number. Write where(condition, 1, 0), from mfsim.lanes."
    return f"{name} cannot take a vector. Build it from + - * / **, abs, and {', '.join(_FUNCTIONS)} of mfsim.lanes."


def returned_by(method: str, expected: str) -> Any:
    """`check(record, value, model)` gives back what that method of the record has returned, if it is nested as the
    model is. Otherwise the kernel does not compile, and the message has `expected` formatted with the record's class.
    """

    @intrinsic
    def check(_: Any, owner: Any, value: Any, model: Any) -> Any:
        if _nesting(value) != _nesting(model):
            function, wanted = getattr(owner.instance_class, method), expected.format(owner.instance_class)
            advice = f"{method} should return {wanted}: {_nesting(model)}, not {_nesting(value)}."
            raise mistake(function.__code__.co_filename, _last_return(function), advice)
        return value(owner, value, model), lambda _, __, ___, args: args[1]

    return check


def _nesting(kind: Any) -> str:
    if isinstance(kind, types.BaseTuple):
        return f"({', '.join(map(_nesting, kind))}{',' * (len(kind) == 1)})"
    if isinstance(kind, MaskType):
        return "a comparison"
    return "value" if isinstance(kind, LanesType | types.Number) else "None" if kind is types.none else str(kind)


def _last_return(function: Any) -> int:
    first = function.__code__.co_firstlineno
    with suppress(OSError):  # typed at a prompt
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function))))
        return first - 1 + max((node.lineno for node in nodes if isinstance(node, ast.Return)), default=1)
    return first
