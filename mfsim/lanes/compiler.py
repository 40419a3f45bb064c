"""Compiling kernels, and keeping them on disk between runs."""

import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from types import FunctionType
from typing import Any, TypeVar

import numba
import platformdirs
from numba import types
from numba.core.registry import cpu_target
from numba.core.typing.collections import NamedTupleAttribute
from numba.extending import infer_getattr, intrinsic, overload_method, register_jitable

from mfsim.lanes.processor import instruction_set
from mfsim.lanes.types import form_of, type_of

T = TypeVar("T")

# Kernels allocate nothing, so they need no reference counts; a division by zero gives infinity.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PACKAGE = Path(__file__).parent.parent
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
    """A compiled function that Python calls with numbers, arrays and records of them."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        return self.compiled_for(*args)(*args)

    def compiled_for(self, *args: Any) -> Callable[..., Any]:
        """The machine code for arguments of these types. It checks none, so a call takes a microsecond."""
        form = form_of(args)
        if form not in self._entries:
            self._entries[form] = self._compile(tuple(map(type_of, args)))
        return self._entries[form]

    def _compile(self, signature: tuple[Any, ...]) -> Callable[..., Any]:
        # Numba's cache misses edits to callees, and one index for all signatures is unsafe between
        # processes. So each signature is a function of its own, named for all that went into it.
        code = self._function.__code__
        files = {Path(code.co_filename), *_source_files(signature)}
        cacheable = all(file.is_file() for file in files)
        sources = [file.read_bytes() for file in sorted(files)] if cacheable else []
        digest = hashlib.sha256(repr((_package_digest(), instruction_set(), signature, sources)).encode())
        function = FunctionType(code, self._function.__globals__)
        function.__qualname__ = f"{code.co_name}_{digest.hexdigest()[:20]}"
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            dispatcher = numba.njit(function, cache=cacheable, no_cfunc_wrapper=True, **_OPTIONS)
        finally:
            numba.config.CACHE_DIR = users_folder
        began, entry = perf_counter(), dispatcher.compile(signature)
        if dispatcher.stats.cache_misses:
            _compile_times.append(perf_counter() - began)
        return entry


def compiling_seconds() -> float:
    """What this process has spent on kernels that were not in the cache."""
    return sum(_compile_times)


@cache
def start_compiler() -> None:
    """Do now the tenth of a second of work with which Numba begins its first kernel, cached or not."""
    cpu_target.target_context.refresh()


def _source_files(kinds: Any) -> Iterator[Path]:
    """Where the records among these types are defined, plugins included."""
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            methods = [member for name, member in vars(kind.instance_class).items() if not name.startswith("_")]
            yield from (Path(method.__code__.co_filename) for method in methods if inspect.isfunction(method))
        if isinstance(kind, types.BaseTuple):
            yield from _source_files(kind)


@cache
def _package_digest() -> str:
    sources = (file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))
    compiled = (source for source in sources if b"@inline" in source or b"@intrinsic" in source)
    return hashlib.sha256(b"".join(compiled) + (_PACKAGE / "lanes" / "types.py").read_bytes()).hexdigest()


@cache
def cache_folder() -> Path:
    """The first folder that this user owns and can write: NUMBA_CACHE_DIR, their cache, or a temporary one."""
    spare = Path(tempfile.gettempdir()) / f"mfsim-{os.getuid()}"
    for folder in map(Path, filter(None, [numba.config.CACHE_DIR, platformdirs.user_cache_dir("mfsim"), spare])):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            if folder != spare or folder.lstat().st_uid == os.getuid():  # cached code is run, so trust no other's
                return folder
    return Path(tempfile.mkdtemp(prefix="mfsim-"))
