"""Finding the rows of a rank's tables."""

import numpy as np

from mfsim.network.computed import slabs

ROW = np.uint32  # the type of every table of row numbers
PADDING = -1

_COMPACT = 4  # numbers for each one in use, up to which a plain table is worth its memory


class RowIndex:
    """The row of each of some numbers, or PADDING for any other. Its size follows theirs, and not the network's."""

    def __init__(self, numbers: np.ndarray, rows: np.ndarray) -> None:
        self._numbers, self._rows, self._table = numbers, rows, np.zeros(0, np.int32)
        self._first, extent = (int(numbers.min()) - 1, int(np.ptp(numbers)) + 3) if len(numbers) else (0, 1)
        rising = all((np.diff(numbers[slab.start : slab.stop + 1]) > 0).all() for slab in slabs(len(numbers)))
        self._consecutive = rising and extent == len(numbers) + 2
        if extent <= _COMPACT * len(numbers) + 2**12 and not self._consecutive:
            self._table = np.full(extent, PADDING, np.int32)  # with one entry to spare at each end
            for slab in slabs(len(numbers)):
                self._table[numbers[slab] - self._first] = rows[slab]
        elif not rising:
            order = np.argsort(numbers, kind="stable")
            self._numbers, self._rows = numbers[order], rows[order]

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        if len(self._table):
            return self._table.take(np.subtract(numbers, self._first, dtype=np.intp), mode="clip")
        if self._consecutive:
            places = np.subtract(numbers, self._first + 1, dtype=np.intp)
        else:
            places = np.searchsorted(self._numbers, numbers.astype(self._numbers.dtype, copy=False))
        found = self._numbers.take(places, mode="clip") == numbers
        return np.where(found, self._rows.take(places, mode="clip"), PADDING).astype(np.int32, copy=False)


class Ghosts:
    """Rows for what other modules hold, claimed as they are first asked for."""

    def __init__(self) -> None:
        self.numbers, self._rows = np.zeros((2, 0), int)
        self.row_of = RowIndex(self.numbers, self._rows)

    def missing(self, numbers: np.ndarray) -> np.ndarray:
        return distinct(numbers[self.row_of[numbers] == PADDING])

    def add(self, numbers: np.ndarray, first_row: int) -> None:
        if len(numbers):
            self.numbers = np.concatenate([self.numbers, numbers])
            self._rows = np.concatenate([self._rows, first_row + np.arange(len(numbers))])
            self.row_of = RowIndex(self.numbers, self._rows)


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hashing is several times slower than a sort on millions of integers."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]
