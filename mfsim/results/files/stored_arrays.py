"""A large array that stays in its result file until it is used."""

import hashlib
import io
import os
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from mfsim.errors import InputError
from mfsim.network.computed import slabs

_CHECKSUM_BYTES = 4  # zlib ends each chunk with a checksum of this length
_SLAB_BYTES = 2**23


class StoredArray:
    """An array that gives the values which its file held when it was loaded, or else an error.

    It keeps the file open, so it can still be read after the file has been replaced or deleted. That does not help if
    the file is overwritten in place, or if a pickled copy has to open it again by name. So the array also remembers
    the checksums of its chunks, and compares them whenever it reads. Unlike an inode or a time of modification, these
    are the same on every host and in every copy of the file.
    """

    def __init__(self, path: Path, name: str, shape: tuple[int, ...], fingerprint: bytes) -> None:
        self.shape = shape
        self._path = path
        self._name = name
        self._fingerprint = fingerprint
        self._descriptor: int | None = None
        with suppress(OSError):  # On a host that cannot see the file, only reading fails.
            self._open()

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> Self | None:
        """The array of this dataset, or None if its file cannot be opened again, so that it has to be read now."""
        array = cls(Path(dataset.file.filename).absolute(), dataset.name, dataset.shape, fingerprint=b"")
        if array._descriptor is None or not _still_has_its_name(dataset.file):
            return None
        array._fingerprint = _fingerprint(dataset, array._descriptor)
        return array

    def _open(self) -> int:
        if self._descriptor is None:
            self._descriptor = os.open(self._path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
        return self._descriptor

    def __getitem__(self, key: Any) -> np.ndarray:
        try:
            descriptor = self._open()
        except OSError as error:
            raise InputError(f"cannot read {self._name} from {self._path}: {error.strerror}") from None
        changed = (
            f"cannot read {self._name} from {self._path}: "
            "the file has changed since this run was loaded, or is damaged. Load it again."
        )
        try:
            with h5py.File(_PrivateReader(descriptor), "r") as file:
                dataset = file[self._name]
                if dataset.shape != self.shape:
                    raise InputError(changed)
                values = dataset[key]
                # The comparison comes last, so that it also notices a change during the reading.
                fingerprint = _fingerprint(dataset, descriptor)
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            raise InputError(changed) from error
        if fingerprint != self._fingerprint:
            raise InputError(changed)
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Nothing can alter the array, so a copy of a run may share it and its open file."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self._name, self.shape, self._fingerprint)


def _still_has_its_name(file: h5py.File) -> bool:
    """Whether no other file has taken the name of this open one, as each checkpoint of a live run does."""
    try:
        with h5py.File(file.filename, "r", driver="stdio", locking=False) as named:
            return bool(named.id.fileno == file.id.fileno)
    except OSError:
        return False


def _fingerprint(dataset: h5py.Dataset, descriptor: int) -> bytes:
    """A hash that changes with the dataset's values.

    It is quick to make from the checksum that ends each chunk. All values have to be read only for a file of the first
    format, which has no checksums, or with an HDF5 before 1.10.10 or 1.12.3, which cannot list the chunks.
    """
    digest = hashlib.sha256(dataset.dtype.str.encode())

    def add_checksum(chunk: h5py.h5d.StoreInfo) -> None:
        end = chunk.byte_offset + chunk.size
        digest.update(os.pread(descriptor, _CHECKSUM_BYTES, end - _CHECKSUM_BYTES))

    if dataset.compression == "gzip" and hasattr(dataset.id, "chunk_iter"):
        dataset.id.chunk_iter(add_checksum)
    else:
        rows_at_a_time = max(1, _SLAB_BYTES * len(dataset) // dataset.nbytes)
        for rows in slabs(len(dataset), rows_at_a_time):
            digest.update(dataset[rows].tobytes())
    return digest.digest()


class _PrivateReader(io.RawIOBase):
    """Reads an open file from a position of its own. Threads and forked processes share that of the descriptor."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._position
        elif whence == os.SEEK_END:
            offset += os.fstat(self._descriptor).st_size
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._position)
        self._position += count
        return count
