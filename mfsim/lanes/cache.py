"""Compiled kernels, kept on disk between runs. A damaged, full or missing cache costs only time.

Numba's own cache misses edits to callees, shares one unlocked index among processes and processors, and runs
whatever bytes it finds. Here each kernel is one file, named for all that went into it and headed by its checksum.
"""

import hashlib
import inspect
import os
import pickle
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
import platformdirs
from numba import types
from numba.core import serialize

from mfsim.lanes.processor import processor_model

_PACKAGE = Path(__file__).parent.parent
_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LARGE_KERNEL = 2**20  # bytes


class CacheEntry:
    """The place of one function's machine code, for one signature on this model of processor."""

    def __init__(self, function: Any, signature: tuple[Any, ...]) -> None:
        code, folder = function.__code__, cache_folder()
        files = sorted({Path(code.co_filename), *_source_files(signature)})
        sources = [(str(file), file.read_bytes()) for file in files if file.is_file()]
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        inputs = _package_digest(), tools, processor_model(), function.__qualname__, signature, sources
        self.name = f"{code.co_name}_{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}"
        self._path = folder / (self.name + _SUFFIX) if folder and len(sources) == len(files) else None
        self._signature = signature

    def load(self) -> bytes | None:
        if self._path is None or (content := _checked_content(self._path)) is None:
            return None
        signature, code = pickle.loads(content)
        # Classes made at run time can differ in more than their names and sources.
        return code if signature == self._signature else None

    def save(self, code: bytes) -> None:
        if self._path is None:
            return
        content = serialize.dumps((self._signature, code))
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)


def _checked_content(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() == checksum:
            return content
    return None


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
    sources = ((file.parent.name, file.read_bytes()) for file in sorted(_PACKAGE.rglob("*.py")))
    compiled = (source for package, source in sources if package == "lanes" or b"@inline" in source)
    return hashlib.sha256(b"".join(compiled)).hexdigest()


@cache
def cache_folder() -> Path | None:
    """The first folder that this user can write: NUMBA_CACHE_DIR, their cache, or a temporary one that they own."""
    for folder in _usual_folders():
        with suppress(OSError):
            return _writable(folder)
    with suppress(OSError):
        spare = _writable(Path(tempfile.gettempdir()) / f"mfsim-{os.getuid()}")
        owned = spare.lstat().st_uid == os.getuid()  # cached code is run, so trust no other's
        return spare if owned else Path(tempfile.mkdtemp(prefix="mfsim-"))
    return None


def _usual_folders() -> list[Path]:
    return [Path(name) for name in (numba.config.CACHE_DIR, platformdirs.user_cache_dir("mfsim")) if name]


def _writable(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


class CacheState(NamedTuple):
    sound: int
    damaged: int
    temporary: bool
    write_error: str | None


def examine_cache(folder: Path) -> CacheState:
    sound = [_checked_content(file) is not None for file in folder.glob(f"*{_SUFFIX}")]
    write_error = None
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_LARGE_KERNEL))
    except OSError as error:
        write_error = error.strerror
    return CacheState(sound.count(True), sound.count(False), folder not in _usual_folders(), write_error)
