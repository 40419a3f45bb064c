"""Rows that wait on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np


class ScratchTable:
    """A table in a nameless file. Unlike a map, it takes no memory and reports a full disk."""

    def __init__(self, folder: Path, shape: tuple[int, int], dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype
        self._row_bytes = shape[1] * dtype.itemsize
        self.nbytes = shape[0] * self._row_bytes
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._file.truncate(self.nbytes)

    def close(self) -> None:
        with suppress(OSError):  # from rows that a full disk has refused once already
            self._file.close()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        """Takes a row, or slices of rows and of columns."""
        if not isinstance(key, tuple):
            return self[key : key + 1, :][0]
        rows, columns = (range(*part.indices(length)) for part, length in zip(key, self.shape, strict=True))
        values = np.empty((len(rows), len(columns)), self.dtype)
        for place, piece in self._pieces(np.arange(rows.start, rows.stop), columns.start, values):
            self._file.seek(place)
            self._file.readinto(piece.data)
        return values

    def __setitem__(self, key: tuple[Any, slice], values: np.ndarray) -> None:
        """Takes a slice or an array of rows, and a slice of columns."""
        rows = np.arange(*key[0].indices(len(self))) if isinstance(key[0], slice) else key[0]
        for place, piece in self._pieces(rows, key[1].start or 0, np.ascontiguousarray(values, self.dtype)):
            self._file.seek(place)
            self._file.write(piece.data)
        self._file.flush()

    def _pieces(self, rows: np.ndarray, column: int, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The parts of `values` that lie together in the file, and where."""
        apart = (np.diff(rows) != 1) | (values.shape[1] < self.shape[1])
        for first, end in pairwise([0, *(1 + np.flatnonzero(apart)).tolist(), len(rows)]):
            yield int(rows[first]) * self._row_bytes + column * self.dtype.itemsize, values[first:end]
