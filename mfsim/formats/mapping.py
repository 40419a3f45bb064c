"""Arrays that are mapped from large files, and what happens when such a file is cut short.

Saving a file again first empties it, and reading a map beyond the end of its file raises SIGBUS, which would kill the
process. The handler here puts zeros in the place of the map instead. The work then goes on until it next compares its
files with those that it began on, and stops there with a message, before it reports or saves anything.
"""

import ctypes
import mmap
import signal
import weakref
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

MAPPED_FROM = 2**25  # bytes; smaller files are read whole

_MAP_FIXED = 0x10  # on Linux and macOS alike
_LIBC = ctypes.CDLL(None)


class FileStamp(NamedTuple):
    """What tells one state of a file from another without reading it."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """The stamp of the file at `path`, or None if there is none."""
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)

    def is_overwritten(self, path: Path) -> bool:
        """Whether this very file has been written to. One that was deleted or replaced lives on in its maps."""
        now = FileStamp.of(path)
        return now is not None and now.inode == self.inode and now != self


class _Map(NamedTuple):
    path: Path
    stamp: FileStamp | None
    length: int


_maps: dict[int, _Map] = {}  # by their addresses
_ever_mapped: set[FileStamp | None] = set()


def was_mapped(stamp: FileStamp) -> bool:
    """Whether this process has mapped the file in that state."""
    return stamp in _ever_mapped


def mapped_array(
    path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], order: Literal["C", "F"]
) -> np.memmap:
    """A read-only array over the file's bytes from `offset` on."""
    _previous_handler()
    stamp = FileStamp.of(path)
    array = np.memmap(path, dtype, "r", offset, shape, order)
    lead = offset % mmap.ALLOCATIONGRANULARITY  # a map begins on a page
    address = array.ctypes.data - lead
    _maps[address] = _Map(path, stamp, lead + array.nbytes)
    _ever_mapped.add(stamp)
    weakref.finalize(array, _maps.pop, address, None)
    return array


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _on_bus_error(number: int) -> None:
    """The faulty read is repeated when this returns. Python's own handlers run too late for that."""
    overwritten = [address for address, one in _maps.items() if one.stamp and one.stamp.is_overwritten(one.path)]
    for address in overwritten:
        length = _maps.pop(address).length
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
        _LIBC.mmap(ctypes.c_void_p(address), ctypes.c_size_t(length), mmap.PROT_READ, flags, -1, ctypes.c_long(0))
    if not overwritten:  # the fault has another cause, and takes its usual course
        _LIBC.signal(number, ctypes.c_void_p(_previous_handler()))


@cache
def _previous_handler() -> int | None:
    """Install the handler, and return the address of the one that it replaces."""
    _LIBC.signal.restype = ctypes.c_void_p
    return _LIBC.signal(int(signal.SIGBUS), _on_bus_error)
