"""Measurements of each trial, which modules measure and a team combines with the same bits on any number of ranks.

Floating-point sums depend on their order. So the ranks first agree on the largest part of each sum, and then split
every part into two pieces on fixed grids, whose sums are exact (Demmel and Nguyen, "Fast Reproducible Floating-Point
Summation").
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfsim.exchange.routes import Reduction
from mfsim.exchange.transfer import Transfer
from mfsim.lanes import Table, inline, record

# These are added up over the modules: the first two at every check, and the rest only in *detailed* tiles.
STABILITY, SCORE, ENERGY, MODULAR_ENERGY, STALENESS, DISTANCE, CHANGED = range(SUMMED := 7)
# Of these the largest magnitude counts.
WILD, MOVED, FLIPPED, OVERFLOWED, OVERDUE = range(SUMMED, MEASUREMENTS := 12)

_EXPONENT, _SMALLEST_UNIT = 0x7FF << 52, 2.0**-1000


@record
class ReducedTable(NamedTuple):
    """A table that the team reduces."""

    own: Table
    team: Table
    transfer: Transfer = Transfer()

    @classmethod
    def of(cls, table: np.ndarray, alone: bool) -> "ReducedTable":
        return cls(table if alone else table.copy(), table)

    def reduce(self, first: int, end: int) -> None:
        if first < end:
            self.transfer.start(first, end, overlapping=False, tick=0)
            self.transfer.finish(first, end, overlapping=False, tick=0)


@record
class Measurements(NamedTuple):
    """Every table has a tile on its first axis, a measurement on its second and a lane on its last."""

    parts: Table  # with an axis between for this rank's modules
    peaks: Table
    sums: Table
    grids: tuple[float, float]  # adding one of these and taking it away again rounds to its grid
    leading_bits: ReducedTable  # of the peaks
    pieces: ReducedTable  # a coarse and a fine one for each sum
    detailed_pieces: ReducedTable

    @classmethod
    def of(cls, tiles: int, rows: int, width: int, all_rows: int, alone: bool) -> "Measurements":
        """A rank has `rows` parts of each measurement, and the network `all_rows`."""
        room = 2 + math.ceil(math.log2(all_rows))
        return cls(
            np.zeros((tiles, MEASUREMENTS, rows, width)),
            np.zeros((tiles, MEASUREMENTS, width)),
            np.zeros((tiles, SUMMED, width)),
            (1.5 * 2.0**room, 1.5 * 2.0 ** (2 * room - 52)),
            ReducedTable.of(np.zeros((tiles, MEASUREMENTS, width), np.int32), alone),
            ReducedTable.of(np.zeros((tiles, 2 * ENERGY, width)), alone),
            ReducedTable.of(np.zeros((tiles, 2 * SUMMED, width)), alone),
        )

    @property
    def reductions(self) -> dict[str, Reduction]:
        """The reduction of each table that the team combines, by the name of its field."""
        shared = {name: field for name, field in self._asdict().items() if isinstance(field, ReducedTable)}
        return {
            name: Reduction(own, team, "max" if own.dtype == np.int32 else "sum")
            for name, (own, team, _) in shared.items()
        }

    def connected(self, transfer: Callable[[str], Transfer]) -> "Measurements":
        return self._replace(
            **{name: getattr(self, name)._replace(transfer=transfer(name)) for name in self.reductions}
        )

    def overdue(self) -> bool:
        """Whether any rank had passed its deadline at the last observation."""
        return self.peaks[0][OVERDUE][0] > 0

    def combine(self, first: int, detailed: int, end: int) -> None:
        """Turn `parts` into `peaks` and `sums` for some tiles. Those before `detailed` have energies and errors."""
        for tile in range(first, end):
            for measurement in range(MEASUREMENTS):
                if tile < detailed or not ENERGY <= measurement < SUMMED:
                    _peak(self.parts[tile][measurement], self.leading_bits.own[tile][measurement])
        self.leading_bits.reduce(first, end)
        for tile in range(first, end):
            for measurement in range(MEASUREMENTS):
                bits, peaks = self.leading_bits.team[tile][measurement], self.peaks[tile][measurement]
                for lane in range(len(peaks)):
                    peaks[lane] = np.int64(np.int64(bits[lane]) << 32).view(np.float64)
        self.add_up(self.detailed_pieces, first, detailed)
        self.add_up(self.pieces, detailed, end)

    def add_up(self, pieces: ReducedTable, first: int, end: int) -> None:
        measurements = range(len(pieces.own[0]) // 2)
        for tile in range(first, end):
            for measurement in measurements:
                coarse, fine = pieces.own[tile][2 * measurement], pieces.own[tile][2 * measurement + 1]
                _split(self.parts[tile][measurement], self.peaks[tile][measurement], self.grids, coarse, fine)
        pieces.reduce(first, end)
        for tile in range(first, end):
            for measurement in measurements:
                coarse, fine = pieces.team[tile][2 * measurement], pieces.team[tile][2 * measurement + 1]
                for lane in range(len(coarse)):
                    self.sums[tile][measurement][lane] = (coarse[lane] + fine[lane]) * _unit(
                        self.peaks[tile][measurement][lane]
                    )


@inline
def _peak(parts: Table, leading_bits: Table) -> None:
    """Infinite where any part is not a number."""
    for lane in range(len(leading_bits)):
        peak = 0.0
        for row in range(len(parts)):
            size = abs(parts[row][lane])
            peak = peak if size <= peak else size if size == size else math.inf
        leading_bits[lane] = np.float64(peak).view(np.int64) >> 32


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
