"""A sparse matrix that stays in its file."""

import mmap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from mfsim.formats.checks import SLAB


class MappedCsr(scipy.sparse.csr_array):
    """The members of an .npz are seldom aligned, so SciPy would copy all of them to read one row.

    These methods copy a slab at a time, and give back the pages that they have read.
    """

    def __getitem__(self, key: Any) -> Any:
        if not (isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype.kind in "iu" and self._maps()):
            return super().__getitem__(key)
        firsts = self.indptr[:-1][key]
        lengths = self.indptr[1:][key] - firsts
        starts = np.concatenate([[0], lengths.cumsum()])
        return self._copied(np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths), starts)

    def __matmul__(self, other: Any) -> Any:
        if not (isinstance(other, np.ndarray) and self._maps()):
            return super().__matmul__(other)
        return np.concatenate([slab @ other for _, slab in self._slabs()])

    def diagonal(self, k: int = 0) -> np.ndarray:
        if k or not self._maps():
            return super().diagonal(k)
        return np.concatenate([slab.diagonal(first) for first, slab in self._slabs()])

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        if out is not None or not self._maps():
            return super().sum(axis, dtype, out)
        parts = (slab.astype(dtype or self.dtype).sum(axis) for _, slab in self._slabs())
        return np.concatenate(list(parts)) if axis in (1, -1) else sum(parts)

    def _slabs(self) -> Iterator[tuple[int, Any]]:
        """Consecutive rows, and the number of the first."""
        edges = np.linspace(0, self.shape[0], 2 + self.nnz // SLAB).astype(int)
        for first, end in pairwise(edges):
            starts = self.indptr[first : end + 1]
            yield first, self._copied(slice(starts[0], starts[-1]), starts - starts[0])

    def _copied(self, entries: Any, starts: np.ndarray) -> Any:
        index = self.indices.dtype if starts[-1] <= self.nnz else np.int64
        parts = np.array(self.data[entries]), np.array(self.indices[entries]), starts.astype(index)
        for pages in self._maps():
            pages.madvise(mmap.MADV_DONTNEED)
        return scipy.sparse.csr_array(parts, shape=(len(starts) - 1, self.shape[1]))

    def _maps(self) -> list[mmap.mmap]:
        """None for the matrices that SciPy derives from this one, which share its class but lie in memory."""
        return [base for base in map(_base, (self.data, self.indices)) if isinstance(base, mmap.mmap)]


def _base(array: Any) -> Any:
    return _base(array.base) if isinstance(array, np.ndarray) and array.base is not None else array
