"""Rows that wait on disk."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np


class ScratchTable:
    """A table in a nameless file, used by whole rows. Unlike a map, it takes no memory and reports a full disk."""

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

    def __getitem__(self, rows: int | slice) -> np.ndarray:
        if not isinstance(rows, slice):
            return self[rows : rows + 1][0]
        self._file.seek(rows.start * self._row_bytes)
        values = self._file.read((rows.stop - rows.start) * self._row_bytes)
        return np.frombuffer(values, self.dtype).reshape(-1, self.shape[1])

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        self._file.seek(rows.start * self._row_bytes)
        self._file.write(np.ascontiguousarray(values, self.dtype).data)
        self._file.flush()
