"""A lock on an output's name that holds between hosts, and ends with its owner.

`flock` alone is not enough, since many cluster file systems keep it within one node or lack it. So the lock is a file
that names its owner, who rewrites it at intervals. Another process can tell that an owner on its own host has died from
the process number. An owner on another host counts as dead once the file has stopped changing. No clocks are compared.
"""

import errno
import fcntl
import json
import logging
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic, sleep
from typing import NamedTuple, Self

_RENEW_EVERY = 2.0  # seconds
_PATIENCE = 10.0  # seconds without a renewal, after which an owner counts as dead
_LOOK_EVERY = 0.1  # seconds


class Owner(NamedTuple):
    host: str
    pid: int
    token: str  # It tells apart the locks of one process, and processes that were given the same number.

    @classmethod
    def named_in(cls, content: bytes | None) -> Self | None:
        """None if there is no lock, or if it is empty, as it is for a moment after it has been made."""
        try:
            return cls(*json.loads(content or b"")["owner"])
        except (ValueError, KeyError, TypeError):
            return None

    def has_surely_died(self) -> bool:
        import psutil  # Only a process that finds a lock pays for this.

        if self.host != _this_host():
            return False
        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.NoSuchProcess)


class Lock:
    """One that this process has taken. It can lose it, if it is suspended for so long that it seems dead."""

    def __init__(self, path: Path) -> None:
        """Raises `FileExistsError` if there is a lock at this path."""
        self._path = path
        self._owner = Owner(_this_host(), os.getpid(), secrets.token_hex(8))
        self._renewals = 0
        self._released = Event()
        self._file = path.open("xb", buffering=0)
        try:
            self._renew()
        except OSError:
            path.unlink()
            self._file.close()
            raise
        with suppress(OSError):  # Where it works, it answers at once, and even for an owner that is suspended.
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self._renewer = Thread(target=self._keep_renewing, daemon=True)
        self._renewer.start()

    @classmethod
    def take(cls, path: Path) -> Self | None:
        """None if a living process has the lock. That of a dead one is taken over."""
        while True:
            with suppress(FileExistsError):
                return cls(path)
            found = _content(path)
            if _owner_lives(path):
                return None
            if _content(path) == found:  # Otherwise another process has taken it over in the meantime.
                path.unlink(missing_ok=True)

    def is_held(self) -> bool:
        """Whether no other process has taken it over. One that has, and has ended since, shows in what it wrote."""
        return Owner.named_in(_content(self._path)) in (self._owner, None)

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(OSError), self._file:
            if Owner.named_in(_content(self._path)) == self._owner:
                self._path.unlink()

    def _keep_renewing(self) -> None:
        while not self._released.wait(_RENEW_EVERY):
            with suppress(OSError):
                self._renew()
                os.fsync(self._file.fileno())  # Other hosts see only what has reached the server.

    def _renew(self) -> None:
        self._renewals += 1
        content = json.dumps({"owner": self._owner, "renewals": self._renewals})
        os.pwrite(self._file.fileno(), content.encode(), 0)


def is_abandoned(path: Path) -> bool:
    """Whether there is a lock whose owner is known to have died. It does not wait to find out."""
    owner = Owner.named_in(_content(path))
    return owner is not None and owner.has_surely_died() and not _is_flocked(path)


def _owner_lives(path: Path) -> bool:
    if is_abandoned(path):
        return False
    if _is_flocked(path):
        return True
    first = _content(path)
    if first is None:
        return False
    logging.getLogger("mfsim").warning("mfsim: waiting up to %g s to see if %s is still in use", _PATIENCE, path)
    deadline = monotonic() + _PATIENCE
    while monotonic() < deadline:
        sleep(_LOOK_EVERY)
        if (latest := _content(path)) != first:
            return latest is not None
    return False


def _is_flocked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _content(path: Path) -> bytes | None:
    """The file is opened anew each time, since that is when a network file system looks for changes."""
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):
            return None
        raise


def _this_host() -> str:
    """A name for the processes that share their numbers with this one. Containers can share a host's name."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.exists() else ''}"
