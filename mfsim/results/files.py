"""Output files that are whole or absent, and never replace anything by accident."""

import glob
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from mfsim.errors import InputError


def fresh_name(stem: str, suffix: str = ".h5") -> Path:
    """Under results/. The random part keeps apart runs that start in the same second."""
    return Path("results") / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}{suffix}"


def claim(path: Path, *, replace: bool, size: int = 0) -> None:
    """Make sure, before the work starts, that `size` bytes can be written to `path`."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file; give the name of one")
    if path.exists() and not replace:
        raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial") if replace else ():
            leftover.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to the folder {path.parent}: {error.strerror}") from None
    if (free := shutil.disk_usage(path.parent).free) < size:
        raise InputError(f"{path} needs about {size / 1e6:,.1f} MB, but its disk has {free / 1e6:,.1f} MB free")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A temporary file that becomes `path` once it is safely on disk. Until then, any older `path` stays."""
    path = path.resolve()  # write through a link, not over it
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield temporary
        _sync(temporary)
        temporary.replace(path)
        _sync(path.parent)
    except OSError as error:
        kept = " The file from before is untouched." if path.exists() else ""
        raise InputError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}.{kept}") from None
    finally:
        temporary.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
