"""Users' own problems, dynamics and link rules."""

import hashlib
import sys
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any, TypeVar

from mfsim.dynamics import DYNAMICS, Dynamics
from mfsim.errors import InputError
from mfsim.exchange.links import LINK_RULES, LinkRule
from mfsim.lanes import mistake
from mfsim.problems import PROBLEMS, Problem
from mfsim.settings import Registry

Kind = TypeVar("Kind", bound=type[Problem] | type[Dynamics] | type[LinkRule])

_registered: list[Any] = []  # every class so far, in order
_registered_by: dict[str, list[Any]] = {}  # the classes that each plugin's module has registered


def register(cls: Kind) -> Kind:
    """A class decorator that makes a problem, a dynamics or a link rule available under its `kind`."""
    _registry_of(cls).add(cls)
    _registered.append(cls)
    return cls


def _registry_of(cls: type) -> Registry[Any]:
    if issubclass(cls, Problem):
        return PROBLEMS
    return DYNAMICS if issubclass(cls, Dynamics) else LINK_RULES


def load_plugin(name: Any) -> Path:
    """Put in force the kinds that a file defines now. It is imported once for each content that it has."""
    path = (getattr(name, "folder", Path()) / str(name)).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"plugins: there is no Python file {path}")
    source = path.read_bytes()
    module_name = f"mfsim_plugin_{hashlib.sha256(source).hexdigest()[:16]}"  # the same on every rank
    if module_name not in _registered_by:
        earlier = len(_registered)
        _import(source, path, module_name)
        _registered_by[module_name] = _registered[earlier:]
    for cls in _registered_by[module_name]:  # another file, or another content, may have taken the kind since
        _registry_of(cls).add(cls)
    return path


def _import(source: bytes, path: Path, module_name: str) -> None:
    """Python's own loader would take stale bytecode after an edit that keeps the size, within one second."""
    module = sys.modules[module_name] = ModuleType(module_name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        del sys.modules[module_name]
        raise _located(error, path) from None


def _located(error: Exception, path: Path) -> InputError:
    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
    line, text = (error.lineno, error.msg) if isinstance(error, SyntaxError) and not lines else (lines[-1], error)
    return mistake(str(path), line or 1, f"{type(error).__name__}: {text}")
