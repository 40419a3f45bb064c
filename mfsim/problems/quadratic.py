"""Quadratic forms of 0/1 answers, in float64 and in an order that no batch size changes."""

import numpy as np
from scipy import sparse

from mfsim.lanes import Table, aligned_rows, in_lanes, kernel, widen
from mfsim.network.term import Matrix


def quadratic_form(matrix: Matrix, linear: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """xᵀ matrix x + linear · x, for each column x of the answers."""
    x = in_lanes(answers)
    values = aligned_rows(x.shape[1:], float)
    if sparse.issparse(matrix):
        _sparse_form(*map(np.asarray, (matrix.indptr, matrix.indices, matrix.data)), linear, x, values)
    else:
        rows = matrix.T if matrix.flags.f_contiguous else np.ascontiguousarray(matrix)  # the same form either way
        _dense_form(np.asarray(rows), linear, x.transpose(1, 0, 2).astype(float, order="C"), values)
    return np.asarray(values).ravel()[: answers.shape[1]]


@kernel
def _sparse_form(starts: Table, columns: Table, weights: Table, linear: Table, x: Table, values: Table) -> None:
    for i in range(len(linear)):
        for tile in range(len(values)):
            own = widen(x[i][tile])
            field = 0 * own + linear[i]
            for k in range(starts[i], starts[i + 1]):
                field += weights[k] * widen(x[columns[k]][tile])
            values[tile] += own * field


@kernel
def _dense_form(matrix: Table, linear: Table, x: Table, values: Table) -> None:
    """Four rows at a time, for four sums that do not wait on each other."""
    last = len(linear) - 1
    for i in range(0, last + 1, 4):
        rows = matrix[i], matrix[min(i + 1, last)], matrix[min(i + 2, last)], matrix[min(i + 3, last)]
        for tile in range(len(values)):
            a = b = c = d = 0 * values[tile]
            for j in range(last + 1):
                one = x[tile][j]
                a, b, c, d = a + one * rows[0][j], b + one * rows[1][j], c + one * rows[2][j], d + one * rows[3][j]
            for k in range(min(4, last + 1 - i)):
                values[tile] += x[tile][i + k] * ((a, b, c, d)[k] + linear[i + k])
