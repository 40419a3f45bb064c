"""Groups that are the rows, columns or diagonals of a square board."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np

from mfsim.network.computed import Computed
from mfsim.network.groups import Groups
from mfsim.network.layouts import Layout


@dataclass(frozen=True, eq=False)
class Lines(Groups):
    """All that there is to know of a line follows from its two ends, which are on the board's rim."""

    @classmethod
    def of(cls, n: int, down: int, across: int, weight: float) -> Self:
        """The lines on which down · row + across · column is constant. Each factor is −1, 0 or 1."""

        def line(squares: np.ndarray) -> np.ndarray:
            row, column = np.divmod(squares, n)
            return (n - 1) * (down < 0) + down * row + across * column

        return cls(Computed(n * n, line, np.int32), weight=weight)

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
