"""Users' own problems, dynamics and link rules."""

import importlib.util
import sys
from pathlib import Path
from traceback import extract_tb
from typing import Any, TypeVar

from mfsim.config.recording import file_digest
from mfsim.dynamics import DYNAMICS, Dynamics
from mfsim.errors import InputError
from mfsim.exchange.links import LINK_RULES, LinkRule
from mfsim.lanes import mistake
from mfsim.problems import PROBLEMS, Problem

Kind = TypeVar("Kind", bound=type[Problem] | type[Dynamics] | type[LinkRule])


def register(cls: Kind) -> Kind:
    """A class decorator that makes a problem, a dynamics or a link rule available under its `kind`."""
    registry: Any = PROBLEMS if issubclass(cls, Problem) else DYNAMICS if issubclass(cls, Dynamics) else LINK_RULES
    registry.add(cls)
    return cls


def load_plugin(name: Any) -> Path:
    """Import a file once, under a name that is the same on every rank and that the kernel cache can find again."""
    path = (getattr(name, "folder", Path()) / str(name)).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"plugins: there is no Python file {path}")
    module_name = f"mfsim_plugin_{file_digest(path)[:16]}"
    if module_name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(module_name, path)
        sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[module_name])
        except BaseException as error:
            del sys.modules[module_name]
            if isinstance(error, Exception):
                raise _located(error, path) from None
            raise
    return path


def _located(error: Exception, path: Path) -> InputError:
    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
    line, text = (error.lineno, error.msg) if isinstance(error, SyntaxError) and not lines else (lines[-1], error)
    return mistake(str(path), line or 1, f"{type(error).__name__}: {text}")
