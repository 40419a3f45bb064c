"""Output files that are whole or absent, and never replace anything by accident."""

import errno
import fcntl
import glob
import logging
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from mfsim.errors import InputError


def fresh_name(stem: str, suffix: str = ".h5") -> Path:
    """Under results/. The random part keeps apart runs that start in the same second."""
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
        raise InputError(f"{path} needs about {size / 1e6:,.2f} MB, but its disk has {free / 1e6:,.2f} MB free")


class Reservation:
    """A name that one piece of work writes to again and again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.note_own()

    def note_own(self) -> None:
        self._own = _identity(self.path)

    def destination(self) -> Path:
        """The name, or from now on another beside it if someone else has put a file there."""
        if _identity(self.path) not in (None, self._own):
            taken, self.path = self.path, self.path.with_stem(f"{self.path.stem}-{secrets.token_hex(2)}")
            logging.getLogger("mfsim").warning("mfsim: another program wrote %s, so this goes to %s", taken, self.path)
        return self.path


@contextmanager
def reserved(path: Path, *, replace: bool) -> Iterator[Reservation]:
    """As `claim`, and keep every other run from this name until the block ends or the process dies."""
    claim(path, replace=True)
    with _locked(path):
        claim(path, replace=replace)
        for leftover in (real := path.resolve()).parent.glob(f".{glob.escape(real.name)}.{'?' * 8}.partial"):
            with suppress(OSError):
                leftover.unlink()
        yield Reservation(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = _hidden(path, "lock")
    with writing(path):
        file = lock.open("ab")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing {path}. Wait for it to end, or choose another name.") from None
        except OSError:  # a file system without locks, where `Reservation.destination` still keeps the runs apart
            pass
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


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
        raise InputError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}.{kept}") from None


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
    """As far as the file system and this user's rights allow."""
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
