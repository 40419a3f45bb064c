"""Figures of each trial, which modules measure and a team combines with the same bits on any number of ranks.

Floating-point sums depend on their order. So the ranks first agree on the largest part of each sum, and then split
every part into two pieces on fixed grids, whose sums are exact (Demmel and Nguyen, "Fast Reproducible Floating-Point
Summation").
"""

import math
from typing import NamedTuple

import numpy as np

from mfsim.exchange.routes import Reduction
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Table, call, inline, record

# These are added up over the modules,
STABILITY, ENERGY, MODULAR_ENERGY, SCORE, CHANGED = range(SUMMED := 5)
# and of these the largest magnitude counts.
WILD, MOVED, FLIPPED, OVERFLOWED, OVERDUE = range(SUMMED, FIGURES := 10)

_EXPONENT, _SMALLEST_UNIT = 0x7FF << 52, 2.0**-1000


@record
class Figures(NamedTuple):
    """Every table has a tile on its first axis, a figure on its second and a lane on its last."""

    parts: Table  # with an axis between for this rank's modules
    own_peaks: Table
    peaks: Table
    own_pieces: Table  # the coarse ones of all sums, and then the fine ones
    pieces: Table
    sums: Table
    grids: tuple[float, float]  # adding one of these and taking it away again rounds to its grid
    peak_transfer: Transfer = Transfer()
    piece_transfer: Transfer = Transfer()

    @classmethod
    def of(cls, tiles: int, rows: int, width: int, all_rows: int, alone: bool) -> "Figures":
        """A rank has `rows` parts of each figure, and the network `all_rows`."""
        peaks, pieces, sums = (np.zeros((tiles, length, width)) for length in (FIGURES, 2 * SUMMED, SUMMED))
        own_peaks, own_pieces = (table if alone else table.copy() for table in (peaks, pieces))
        room = 2 + math.ceil(math.log2(all_rows))
        grids = 1.5 * 2.0**room, 1.5 * 2.0 ** (2 * room - 52)
        return cls(np.zeros((tiles, FIGURES, rows, width)), own_peaks, peaks, own_pieces, pieces, sums, grids)

    @property
    def reductions(self) -> tuple[Reduction, Reduction]:
        return Reduction(self.own_peaks, self.peaks, "max"), Reduction(self.own_pieces, self.pieces)

    def overdue(self) -> bool:
        """Whether any rank was, at the last observation."""
        return self.peaks[0][OVERDUE][0] > 0

    def combine(self, first: int, end: int) -> None:
        """From `parts` to `peaks` and `sums`, for a range of tiles."""
        for tile in range(first, end):
            for figure in range(FIGURES):
                _peak(self.parts[tile][figure], self.own_peaks[tile][figure])
        call(self.peak_transfer.start, first, end, False)
        call(self.peak_transfer.finish, first, end, False)
        for tile in range(first, end):
            for figure in range(SUMMED):
                coarse, fine = self.own_pieces[tile][figure], self.own_pieces[tile][SUMMED + figure]
                _split(self.parts[tile][figure], self.peaks[tile][figure], self.grids, coarse, fine)
        call(self.piece_transfer.start, first, end, False)
        call(self.piece_transfer.finish, first, end, False)
        for tile in range(first, end):
            for figure in range(SUMMED):
                peaks, sums, pieces = self.peaks[tile][figure], self.sums[tile][figure], self.pieces[tile]
                for lane in range(len(sums)):
                    sums[lane] = (pieces[figure][lane] + pieces[SUMMED + figure][lane]) * _unit(peaks[lane])


@inline
def _peak(parts: Table, peaks: Table) -> None:
    """Infinite where any part is not a number."""
    for lane in range(len(peaks)):
        peak = 0.0
        for row in range(len(parts)):
            size = abs(parts[row][lane])
            peak = peak if size <= peak else size if size == size else math.inf
        peaks[lane] = peak


@inline
def _split(parts: Table, peaks: Table, grids: tuple[float, float], coarse: Table, fine: Table) -> None:
    for lane in range(len(peaks)):
        scale, high, low = 1 / _unit(peaks[lane]), 0.0, 0.0
        for row in range(len(parts)):
            part = parts[row][lane] * scale
            rounded = part + grids[0] - grids[0]
            high, low = high + rounded, low + (part - rounded + grids[1] - grids[1])
        coarse[lane], fine[lane] = high, low if peaks[lane] < math.inf else 0.0


@inline
def _unit(peak: float) -> float:
    """The greatest power of two up to `peak`."""
    power = np.int64(np.float64(peak).view(np.int64) & _EXPONENT).view(np.float64)
    return max(power, _SMALLEST_UNIT) if peak < math.inf else 1.0
