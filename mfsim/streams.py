"""Input that can be read only once, or by only one process: pipes, and stdin.

A `Stream` takes the place of such a path. It keeps what it has read, and pickles with it, so that every reader, every
rank and the hash see the same bytes.
"""

import os
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO, TextIOWrapper
from pathlib import Path, PosixPath
from typing import IO, Any

from mfsim.errors import InputError

MAX_BYTES = 2**31  # in a text file or a stream, or that a compressed file unpacks to

_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")  # something else in each process
_SPOOL = "MFSIM_STREAMS"


class InputWarning(UserWarning):
    """The input has been read, but perhaps not as its author meant."""


class Stream(PosixPath):
    """An absolute path whose content is read on first use, and kept."""

    @cached_property
    def content(self) -> bytes:
        spooled = pickle.loads(Path(os.environ[_SPOOL]).read_bytes()) if _SPOOL in os.environ else {}
        if str(self) in spooled:
            return spooled[str(self)]
        try:
            with super().open("rb") as file:
                return b"".join(pieces(file, self))
        except OSError as error:
            raise InputError(f"{self}: cannot be read: {error.strerror}.") from None

    def open(self, mode: str = "r", buffering: int = -1, *args: Any, **options: Any) -> Any:
        file = BytesIO(self.content)
        return file if "b" in mode else TextIOWrapper(file, *args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self),), {"content": self.content}


def input_path(name: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """The path of an input, which is a `Stream` if it has to be. `-` is stdin."""
    if isinstance(name, Stream):
        return name
    path = Path("/dev/stdin") if str(name) == "-" else folder / os.path.expanduser(name)  # noqa: PTH111, never raises
    try:
        return Stream(path.absolute()) if _DESCRIPTOR.fullmatch(str(path)) or path.is_fifo() else path
    except OSError:  # whoever opens it will name the cause
        return path


def read_streams(inputs: Any) -> dict[str, bytes]:
    """The content of each stream, at any depth of dicts and lists, by its name."""
    if isinstance(inputs, Stream):
        return {str(inputs): inputs.content}
    items = inputs.values() if isinstance(inputs, dict) else inputs if isinstance(inputs, list | tuple) else ()
    return {name: content for item in items for name, content in read_streams(item).items()}


@contextmanager
def spooled(contents: dict[str, bytes], folder: Path) -> Iterator[None]:
    """Within the block, the processes that this one starts find these contents under the streams' names."""
    try:
        (spool := folder / "streams").write_bytes(pickle.dumps(contents))
    except OSError as error:
        raise InputError(f"cannot keep {', '.join(contents)} for the ranks in {folder}: {error.strerror}") from None
    os.environ[_SPOOL] = str(spool)
    try:
        yield
    finally:
        del os.environ[_SPOOL]


def pieces(file: IO[Any], path: Path) -> Iterator[Any]:
    """A file's content bit by bit, so that a pipe or a small archive cannot go on without end."""
    total = 0
    while piece := file.read(2**24):
        total += len(piece)
        if total > MAX_BYTES:
            raise InputError(f"{path}: holds more than 2 GiB. Use an uncompressed .npy or .npz file.")
        yield piece
