"""Finding the rows of a rank's tables."""

import numpy as np

from mfsim.network.computed import slabs

ROW = np.uint32  # the type of every table of row numbers
PADDING = -1

_COMPACT = 4  # numbers for each one in use, up to which a plain table is worth its memory
_RUN = 16  # the mean length of runs from which they take its place


class RowIndex:
    """The row of each of some numbers, or PADDING for any other. Its size follows theirs, and not the network's.

    It keeps runs in which both count upwards or, where those are short and the numbers lie close, a plain table.
    """

    def __init__(self, numbers: np.ndarray, rows: np.ndarray) -> None:
        self._first, extent = (int(numbers.min()) - 1, int(np.ptp(numbers)) + 3) if len(numbers) else (0, 1)
        breaks, self._table = np.ones(len(numbers), bool), np.zeros(0, np.int32)
        for slab in slabs(len(numbers) - 1):
            pairs = slice(slab.start, slab.stop + 1)
            breaks[1:][slab] = (np.diff(numbers[pairs]) != 1) | (np.diff(rows[pairs]) != 1)
        if _RUN * np.count_nonzero(breaks) >= len(numbers) and extent <= _COMPACT * len(numbers) + 2**12:
            self._table = np.full(extent, PADDING, np.int32)  # with one entry to spare at each end
            for slab in slabs(len(numbers)):
                self._table[numbers[slab] - self._first] = rows[slab]
        else:
            places = np.flatnonzero(breaks)
            order = np.argsort(numbers[places], kind="stable")
            self._starts, self._rows = numbers[places[order]], rows[places[order]].astype(np.int32)
            self._lengths = np.diff(places, append=len(numbers))[order].astype(np.uint32)

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        if len(self._table):
            return self._table.take(np.subtract(numbers, self._first, dtype=np.intp), mode="clip")
        numbers = numbers.astype(self._starts.dtype, copy=False)
        runs = np.searchsorted(self._starts[1:], numbers, "right") if len(self._starts) > 1 else 0
        offsets = np.subtract(numbers, self._starts[runs], dtype=np.int64)
        return np.where(offsets.view(np.uint64) < self._lengths[runs], self._rows[runs] + offsets, PADDING).astype(
            np.int32
        )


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
    """The distinct values of integers from 0 up, in order. `np.unique` is several times slower on millions."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]
