"""One form for all the ways of storing a matrix, so that no result depends on which of them the user chose."""

from bisect import bisect_left
from typing import Any

import numpy as np
import scipy

from mfsim.formats.checks import is_sparse, slabs

_DENSE_FROM = 0.2  # the share of non-zero entries


def canonical(matrix: Any) -> Any:
    """An array in C order, or a CSR array with rising indices, no duplicates and no stored zeros.

    The given matrix is never changed. It is copied only if it has another form, and a mapped array not even then.
    SciPy sorts and sums a sparse matrix in place whenever it needs to, but leaves a canonical one alone.
    """
    if not is_sparse(matrix):
        return matrix if isinstance(matrix, np.memmap) else np.ascontiguousarray(matrix)
    if not isinstance(matrix, scipy.sparse.csr_array):
        matrix = scipy.sparse.csr_array(matrix)
    if _indices_rise(matrix) and all(slab.all() for slab in slabs(matrix.data)):
        return matrix
    parts = np.array(matrix.data), np.array(matrix.indices), np.array(matrix.indptr)
    copy = scipy.sparse.csr_array(parts, shape=matrix.shape)
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy


def _indices_rise(matrix: Any) -> bool:
    """Whether they do within each row. SciPy's own test would copy a mapped matrix whole."""
    start, previous = 0, -1
    for columns in slabs(matrix.indices):
        end = start + len(columns)
        rises = np.diff(columns, prepend=previous) > 0
        row_starts = matrix.indptr[bisect_left(matrix.indptr, start) : bisect_left(matrix.indptr, end)]
        rises[row_starts - start] = True
        if not rises.all():
            return False
        start, previous = end, columns[-1]
    return True


def is_dense(matrix: Any) -> bool:
    """Whether a canonical matrix has so many entries that an array suits it, judged by some of its rows."""
    size = matrix.shape[0]
    rows = np.arange(0, size, 1 + size // 64)
    if is_sparse(matrix):
        entries = (matrix.indptr[rows + 1] - matrix.indptr[rows]).sum()
    else:
        entries = np.count_nonzero(matrix[rows])
    return bool(entries > _DENSE_FROM * len(rows) * size)
