"""Compiled kernels, kept on disk between runs. A damaged, full or missing cache costs only time.

Numba's own cache misses edits to callees and constants, shares one unlocked index among processes and processors, and
runs whatever bytes it finds. Here each kernel is one file, named for all that went into it and headed by its checksum.
A file is loaded only if nobody but this user can have written it.
"""

import hashlib
import os
import stat
import sys
import tempfile
import uuid
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import llvmlite
import numpy as np
import platformdirs

from mfsim.lanes.dependencies import Dependencies
from mfsim.lanes.processor import checks_bounds, processor_model

_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LARGE_KERNEL = 2**20  # bytes


def compiler_digest() -> str:
    """A hash of the compiler as it is on disk now: the sources of this package, and the versions of its tools.

    Numba's version is read from its file, since importing it is slow.
    """
    numba = Path(find_spec("numba").origin)  # type: ignore[union-attr,arg-type]
    files = [*sorted(Path(__file__).parent.rglob("*.py")), numba.with_name("_version.py")]
    digest = hashlib.sha256(f"{sys.implementation.cache_tag} {llvmlite.__version__} {np.__version__}".encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


COMPILER_AT_START = compiler_digest()


class MachineCode(NamedTuple):
    object_file: bytes
    needs_numba: bool  # whether it calls any of Numba's own C functions


class CacheEntry:
    """The place of one function's machine code, for one form of arguments on this model of processor."""

    def __init__(self, function_name: str, dependencies: Dependencies) -> None:
        inputs = (COMPILER_AT_START, processor_model(), dependencies.digest)
        self.name = f"{function_name}_{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}"
        folder = cache_folder()
        # The debug mode's errors work only in the process that compiled them, so its kernels are not kept.
        is_kept = dependencies.is_complete and not checks_bounds()
        self._path = folder / (self.name + _SUFFIX) if folder and is_kept else None

    def load(self) -> MachineCode | None:
        content = _checked_content(self._path) if self._path else None
        return MachineCode(object_file=content[1:], needs_numba=bool(content[0])) if content else None

    def save(self, code: MachineCode) -> None:
        if self._path is None:
            return
        content = bytes([code.needs_numba]) + code.object_file
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            try:
                draft.touch(mode=0o600, exist_ok=False)
                draft.write_bytes(_checksum(self._path, content) + content)
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so that no kernel can pass for another."""
    return hashlib.sha256(path.name.encode() + content).digest()


def _checked_content(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        checksum = file.read(_CHECKSUM_BYTES)
        content = file.read()
        if _is_private(os.fstat(file.fileno())) and _checksum(path, content) == checksum:
            return content
    return None


def _is_private(status: os.stat_result) -> bool:
    """Whether this user owns a file or folder, and nobody else can write to it."""
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@cache
def cache_folder() -> Path | None:
    """This user's private folder in the first of the `cache_places` that can have one."""
    for place in cache_places():
        folder = place / f"mfsim-kernels-{os.geteuid()}"
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(folder.lstat()):
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def cache_places() -> list[Path]:
    """NUMBA_CACHE_DIR if it is set, the user's cache, and the folder of temporary files. Any may be shared."""
    places = [platformdirs.user_cache_path("mfsim")]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        places.insert(0, Path(chosen))
    with suppress(OSError):  # no temporary folder can be written
        places.append(Path(tempfile.gettempdir()))
    return places


class CacheState(NamedTuple):
    sound: int
    damaged: int
    write_error: str | None


def examine_cache(folder: Path) -> CacheState:
    sound = [_checked_content(file) is not None for file in folder.glob(f"*{_SUFFIX}")]
    write_error = None
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_LARGE_KERNEL))
    except OSError as error:
        write_error = error.strerror
    return CacheState(sound.count(True), sound.count(False), write_error)
