"""Groups that are the rows, columns or diagonals of a square board."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from mfsim.lanes import Index, Lanes, Table, record
from mfsim.network.computed import Computed
from mfsim.network.layouts import Layout
from mfsim.network.operators.members import sums_of
from mfsim.network.share import Share
from mfsim.network.term import Operator, operator
from mfsim.network.terms.groups import Groups, GroupSums


@dataclass(frozen=True, eq=False)
class Lines(Groups):
    """All that there is to know of a line follows from its two ends, which are on the board's rim."""

    across: int = 0  # how the line's number grows along a row

    @classmethod
    def of(cls, n: int, down: int, across: int, weight: float) -> Self:
        """The lines on which down · row + across · column is constant. `down` is −1, 0 or 1, `across` 0 or 1."""

        def line(squares: np.ndarray) -> np.ndarray:
            row, column = np.divmod(squares, n)
            return (n - 1) * (down < 0) + down * row + across * column

        return cls(Computed(n * n, line, np.int32), across=across, weight=weight)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        n = isqrt(len(self.labels))
        rim = np.unique(np.outer(np.arange(n), [1, 1, n, n]) + np.array([0, n * (n - 1), 0, n - 1]))
        lines = self.labels[rim]
        return rim[np.unique(lines, return_index=True)[1]], rim[::-1][np.unique(lines[::-1], return_index=True)[1]]

    @cached_property
    def totals(self) -> np.ndarray:
        first, last = np.array(np.divmod(self._ends, isqrt(len(self.labels)))).transpose(1, 0, 2)
        return 1 + abs(last - first).max(axis=0)

    def shared(self, module_of: Layout) -> np.ndarray:
        return np.not_equal(*module_of[np.array(self._ends)]) if module_of.convex else super().shared(module_of)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        inner, outer = super().split(share)
        if share.stretches is None:
            return inner, outer
        rows = share.stretches.rows
        sums = inner.first_row + sums_of(inner.members, rows, share.span)
        return LineSums(inner, CrossingLines(sums - rows) if self.across else OwnLines(sums)), outer


@operator
class LineSums(NamedTuple):
    sums: GroupSums
    lines: "CrossingLines | OwnLines"

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        self.sums.prepare(source, target, theta_ex, module)

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.sums.field(source, i, total)

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        self.sums.add(frame, i, x)

    def along(self, source: Table, stretch: int) -> Operator:
        return self.lines.of(source, stretch, self.sums.weight)


@record
class CrossingLines(NamedTuple):
    shifts: Table

    def of(self, source: Table, stretch: int, weight: float) -> Operator:
        return Crossing(self.shifts[stretch], weight)


@record
class OwnLines(NamedTuple):
    rows: Table

    def of(self, source: Table, stretch: int, weight: float) -> Operator:
        return RowLine(self.rows[stretch], source[self.rows[stretch]], weight)


@operator
class Crossing(NamedTuple):
    """The lines that cross a stretch have their sums in consecutive rows."""

    shift: int
    weight: float

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weight * source[i + self.shift]

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        frame[i + self.shift] += x


@operator
class RowLine(NamedTuple):
    """The line that a stretch lies in, whose sum stays in a register."""

    row: int
    sum: Lanes
    weight: float

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weight * self.sum

    def add_total(self, frame: Table, total: Lanes) -> None:
        frame[self.row] += total
