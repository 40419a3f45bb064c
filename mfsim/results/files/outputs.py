"""Output files that are whole or absent, and never replace anything by accident."""

import errno
import glob
import logging
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from mfsim.errors import InputError
from mfsim.results.files.locks import Lock, is_abandoned

T = TypeVar("T")

_READINGS = 5  # of a file that keeps changing


class CannotWrite(InputError):
    """The disk is full, or does not take a file for another reason. All further work would be lost too."""

    result: Any = None  # of a sweep that has no file: the points that it had finished


def fresh_name(stem: str, suffix: str = ".h5") -> Path:
    """A new name under results/. The random part keeps apart runs that start in the same second."""
    return Path("results") / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}{suffix}"


def claim(path: Path, *, replace: bool, size: int = 0) -> None:
    """Make sure, before the work starts, that `size` bytes can be written to `path`."""
    with writing(path):
        if (old := _status(path)) and not stat.S_ISREG(old.st_mode):
            raise InputError(f"{path} is not a file; give the name of one")
        if old and not replace:
            raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")
        probe = _temporary(path)
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    if (free := shutil.disk_usage(probe.parent).free) < size:
        raise CannotWrite(f"{path} needs about {size / 1e6:,.2f} MB, but its disk has {free / 1e6:,.2f} MB free")


def is_same_file(first: Path, second: Path) -> bool:
    """Whether both exist and are one file, under whatever names."""
    try:
        return first.samefile(second)
    except OSError:
        return False


def refuse_to_overwrite(output: Path, inputs: Mapping[str, Path]) -> None:
    """Even with --force, no work replaces one of its own `inputs`, whose keys say what they are."""
    for name, path in inputs.items():
        if is_same_file(path, output):
            raise InputError(f"{output} is the file of {name}, and would be lost. Choose another name.")


class Reservation:
    """A name that one piece of work writes to again and again."""

    def __init__(self, path: Path, lock: Lock) -> None:
        self.path = path
        self._reserved_path = path
        self._lock = lock
        self.note_own()

    def is_held(self) -> bool:
        """False if this process has stood still for so long that another has taken the name over."""
        return self._lock.is_held()

    def note_own(self) -> None:
        self._own = _identity(self.path)

    def destination(self) -> Path:
        """The name, or from now on another beside it if someone else has taken it or put a file there."""
        taken_over = self.path == self._reserved_path and not self.is_held()
        if taken_over or _identity(self.path) not in (None, self._own):
            taken, self.path = self.path, self.path.with_stem(f"{self.path.stem}-{secrets.token_hex(2)}")
            logging.getLogger("mfsim").warning("mfsim: another program wrote %s, so this goes to %s", taken, self.path)
        return self.path


@contextmanager
def reserved(path: Path, *, replace: bool) -> Iterator[Reservation]:
    """Claim a name as `claim` does, and keep every other run from it until the block ends or the process dies."""
    claim(path, replace=True)
    with writing(path):
        lock = Lock.take(_hidden(path, "lock"))
    if lock is None:
        raise InputError(f"another run is writing {path}. Wait for it to end, or choose another name.")
    try:
        claim(path, replace=replace)
        _remove_partial_files(path)
        yield Reservation(path, lock)
    finally:
        lock.release()


@contextmanager
def tidied_after(path: Path | None) -> Iterator[None]:
    """After ranks that reserve `path` have ended, remove the lock and the partial files that killed ones left."""
    try:
        yield
    finally:
        with suppress(OSError):
            if path and is_abandoned(lock := _hidden(path, "lock")):
                _remove_partial_files(path)
                lock.unlink()


def _remove_partial_files(path: Path) -> None:
    real = path.resolve()
    for leftover in real.parent.glob(f".{glob.escape(real.name)}.{'?' * 8}.partial"):
        with suppress(OSError):
            leftover.unlink()


@contextmanager
def atomically(target: Path | Reservation) -> Iterator[Path]:
    """A temporary file that becomes the target once it is safely on disk. Until then, any older file stays."""
    path = target if isinstance(target, Path) else target.path
    temporary = _temporary(path)
    try:
        with writing(path):
            temporary.parent.mkdir(parents=True, exist_ok=True)
            if old := _status(path):  # what was private stays so, even while it is being written
                temporary.touch(stat.S_IMODE(old.st_mode) | stat.S_IRUSR | stat.S_IWUSR)
            yield temporary
            _sync(temporary)
            if old:
                _copy_access(old, temporary)
            if isinstance(target, Path):
                temporary.replace(path.resolve())  # through a link, not over it
            else:
                shutil.move(temporary, target.destination().resolve())
                target.note_own()
        with suppress(OSError):  # the file is in place by now, even if its folder cannot be synced
            _sync(temporary.parent)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a full disk or a closed folder."""
    try:
        yield
    except OSError as error:
        kept = " The file from before is untouched." if _identity(path) else ""
        raise CannotWrite(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}.{kept}") from None


def read_unchanged(path: Path, read: Callable[[], T]) -> T:
    """What `read` returns from a file that it opens more than once. It starts again if the file changes meanwhile.

    It also starts again after an error, since a sweep that has been merged removes the files beside it a moment later.
    """
    for attempts_left in reversed(range(_READINGS)):
        before = _identity(path)
        try:
            value = read()
        except (InputError, KeyError):
            if attempts_left:
                continue
            raise
        if _identity(path) == before:
            return value
    raise InputError(f"{path} keeps changing while it is read. Try again later.")


def _hidden(path: Path, suffix: str) -> Path:
    real = Path(os.path.realpath(path))  # `resolve` would raise a RuntimeError at a loop of links
    return real.with_name(f".{real.name}.{suffix}")


def _temporary(path: Path) -> Path:
    return _hidden(path, f"{secrets.token_hex(4)}.partial")


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _copy_access(old: os.stat_result, path: Path) -> None:
    """Copy the old file's group and permissions, as far as the file system and this user's rights allow."""
    with suppress(OSError):
        os.chown(path, -1, old.st_gid)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(old.st_mode))


def _identity(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # some network mounts cannot sync
            raise
    finally:
        os.close(descriptor)
