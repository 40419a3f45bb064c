"""Compiled kernels, kept on disk between runs. A damaged, full or missing cache costs only time.

Numba's own cache misses edits to callees, shares one unlocked index among processes and processors, and runs
whatever bytes it finds. Here each kernel is one file, named for all that went into it and headed by its checksum.
"""

import hashlib
import inspect
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import platformdirs

from mfsim.lanes.processor import processor_model

_LANES, _PACKAGE = Path(__file__).parents[:2]
_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LARGE_KERNEL = 2**20  # bytes


class MachineCode(NamedTuple):
    object_file: bytes
    needs_numba: bool  # whether it calls any of Numba's own C functions


class CacheEntry:
    """The place of one function's machine code, for one form of arguments on this model of processor."""

    def __init__(self, function: Any, form: tuple[Any, ...]) -> None:
        code, folder, records = function.__code__, cache_folder(), set(_records(form))
        files = sorted({code.co_filename, *(file for kind in records for file in _source_files(kind))})
        sources = [(file, hashlib.sha256(Path(file).read_bytes()).digest()) for file in files if Path(file).is_file()]
        inputs = _package_digest(), processor_model(), function.__qualname__, form, sources
        self.name = f"{code.co_name}_{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}"
        lasting = len(sources) == len(files) and all(map(_is_importable, records))
        self._path = folder / (self.name + _SUFFIX) if folder and lasting else None

    def load(self) -> MachineCode | None:
        content = self._path and _checked_content(self._path)
        return MachineCode(content[1:], bool(content[0])) if content else None

    def save(self, code: MachineCode) -> None:
        if self._path is None:
            return
        content = bytes([code.needs_numba]) + code.object_file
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


def _records(form: Any) -> Iterator[type]:
    if isinstance(form, tuple):
        yield from chain.from_iterable(map(_records, form))
    elif hasattr(form, "_fields"):
        yield form


def _source_files(record: type) -> set[str]:
    methods = [member for name, member in vars(record).items() if not name.startswith("_")]
    return {method.__code__.co_filename for method in methods if inspect.isfunction(method)}


def _is_importable(record: type) -> bool:
    """Classes made at run time can differ in more than their names and sources."""
    return record.__module__ != "__main__" and getattr(sys.modules.get(record.__module__), record.__name__, 0) is record


@cache
def _package_digest() -> str:
    """Of all that any kernel may call, and of the tools. Numba's version is read, since importing it is slow."""
    sources = (file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")) if _LANES not in file.parents)
    compiled = [*map(Path.read_bytes, sorted(_LANES.rglob("*.py"))), *(text for text in sources if b"@inline" in text)]
    numba = Path(find_spec("numba").origin).with_name("_version.py").read_bytes()  # type: ignore[union-attr,arg-type]
    tools = f"{sys.implementation.cache_tag} {llvmlite.__version__}".encode()
    return hashlib.sha256(b"".join([*compiled, numba, tools])).hexdigest()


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
    return [Path(name) for name in (os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir("mfsim")) if name]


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
