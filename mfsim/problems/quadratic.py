"""Quadratic forms of 0/1 answers, in float64 and in an order that no batch size changes."""

from functools import partial

import numpy as np
from scipy import sparse

from mfsim.lanes import Table, aligned_rows, in_lanes, kernel, widen
from mfsim.network.term import Matrix


def quadratic_form(matrix: Matrix, linear: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """xᵀ matrix x + linear · x, for each column x of the answers."""
    if not sparse.issparse(matrix):
        values = np.zeros(answers.shape[1])
        transposed = matrix.T if matrix.flags.f_contiguous else np.ascontiguousarray(matrix)  # the same form
        _dense_form(np.asarray(transposed), linear, np.ascontiguousarray(answers.T, float), values)
        return values
    x = in_lanes(answers)
    values = aligned_rows(x.shape[1:], float)
    _sparse_form(*map(np.asarray, (matrix.indptr, matrix.indices, matrix.data)), linear, x, values)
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


@partial(kernel, fastmath={"reassoc", "contract"})
def _dense_form(matrix: Table, linear: Table, x: Table, values: Table) -> None:
    for i in range(len(linear)):
        row = matrix[i]
        for trial in range(len(values)):
            answer = x[trial]
            if answer[i]:
                field = linear[i]
                for j in range(len(linear)):
                    field += row[j] * answer[j]
                values[trial] += field
