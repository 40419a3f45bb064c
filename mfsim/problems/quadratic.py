"""Scorers of quadratic forms, which read the instance's own numbers in float64."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mfsim.lanes import Index, Lanes, Span, Table, aligned_rows, count, like, record, total_of, where, widen
from mfsim.network.computed import SLAB, slabs
from mfsim.network.term import Matrix
from mfsim.problems.scoring import Scoring, Sites, always_valid


@record
class Coding(NamedTuple):
    """The variable that an answer stands for."""

    slope: float
    shift: float

    def value(self, answer: Lanes) -> Lanes:
        return self.slope * widen(answer) + self.shift


AS_IT_IS, AS_SPIN = Coding(1.0, 0.0), Coding(2.0, -1.0)


@record
class SparseRows(NamedTuple):
    """A matrix's rows for a rank's own sites."""

    starts: Table
    sources: Table
    weights: Table

    @classmethod
    def of(cls, matrix: Matrix, sites: Sites) -> "SparseRows":
        rows = matrix if sites.is_whole(matrix.shape[0]) else matrix[sites.own]
        starts = np.array(rows.indptr)  # a copy, so that a mapped file that changes cannot lead outside the tables
        return cls(starts, sites.rows(rows.indices), np.asarray(rows.data))

    def product(self, answers: Table, k: int, coding: Coding, total: Lanes) -> Lanes:
        for entry in range(self.starts[k], self.starts[k + 1]):
            total += self.weights[entry] * coding.value(answers[self.sources[entry]])
        return total

    def begin(self, answers: Table, coding: Coding) -> None:
        pass


@record
class DenseRows(NamedTuple):
    matrix: Table
    own: Table  # the rows of this rank
    sources: Table
    values: Table  # scratch space
    index: Index  # a span, for one trial

    def begin(self, answers: Table, coding: Coding) -> None:
        for j in range(len(self.sources)):
            self.values[j] = coding.value(answers[self.sources[j]])

    def product(self, answers: Table, k: int, coding: Coding, total: Lanes) -> Lanes:
        """Multiply one row in four sums, which do not wait on each other."""
        row, x, n = self.matrix[self.own[k]], self.values, count(self.index)
        a = b = c = d = where(x[like(self.index, 0)] > 0, 0, 0)
        for j in range(0, len(row) - 4 * n + 1, 4 * n):
            i = like(self.index, j)
            a, b = a + x[i] * row[i], b + x[i + n] * row[i + n]
            c, d = c + x[i + 2 * n] * row[i + 2 * n], d + x[i + 3 * n] * row[i + 3 * n]
        for j in range(len(row) - len(row) % (4 * n), len(row)):
            total += row[j] * x[j]
        return total + total_of(a + b + c + d, self.index)


@record
class QuadraticForm(NamedTuple):
    bounds: Table
    own: Table
    rows: Any
    coding: Coding
    scale: float
    linear: Table
    offset: float

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        zero = total
        self.rows.begin(answers, self.coding)
        for k in range(self.bounds[module], self.bounds[module + 1]):
            field = self.scale * self.rows.product(answers, k, self.coding, zero) + self.linear[k]
            total += self.coding.value(answers[self.own[k]]) * field
        return total

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        return always_valid(score + self.offset)


def _sums_are_exact(matrix: np.ndarray) -> bool:
    """Whether float32 holds the sum of any row exactly, with any signs."""
    some_rows = (matrix[slab] for slab in slabs(len(matrix), 1 + SLAB // len(matrix)))
    return all(
        (rows == np.rint(rows)).all() and np.abs(rows, dtype=float).sum(axis=1).max() < 2**24 for rows in some_rows
    )


def quadratic_form(
    sites: Sites, coding: Coding, scale: float, matrix: Matrix, linear: np.ndarray, offset: float = 0
) -> Scoring:
    """scale · vᵀ matrix v + linear · v + offset, for binary v. `linear` covers the rank's own sites."""
    if scipy.sparse.issparse(matrix):
        rows: Any = SparseRows.of(matrix, sites)
    else:
        stored = np.asarray(
            matrix.T if matrix.flags.f_contiguous else np.ascontiguousarray(matrix)
        )  # the form is the same
        values = aligned_rows((len(matrix) + 8, sites.width), np.float32 if _sums_are_exact(stored) else float)
        index = Span(8) if sites.width == 1 else 0
        rows = DenseRows(stored, sites.own, sites.rows(np.arange(len(matrix))), values, index)
    return Scoring(QuadraticForm(sites.bounds, sites.live, rows, coding, float(scale), linear, float(offset)))
