"""Couplings listed one by one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mfsim.lanes import Index, Lanes, Table, count, first, like
from mfsim.network.computed import ByNeuron, Computed
from mfsim.network.rows import ROW
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator

_SLAB = 2**19  # weights handled at a time, so that splitting takes little more memory than its result


@dataclass(frozen=True, eq=False)
class Sparse(Term):
    """W = matrix. With `copies` = K, every site has K neurons, each coupled to its likes: matrix ⊗ I."""

    matrix: Matrix
    copies: int = 1

    is_local = True

    def rows(self, neurons: np.ndarray) -> Matrix:
        whole = len(neurons) == self.matrix.shape[0] and self.weight == self.copies == 1
        if whole and np.array_equal(neurons, np.arange(len(neurons))):
            return self.matrix
        sites, copy = np.divmod(neurons, self.copies)
        block = self.matrix[sites]
        columns = block.indices
        if self.copies > 1:
            columns = columns * np.int64(self.copies) + np.repeat(copy, np.diff(block.indptr))
        entries = block.data * np.float64(self.weight), columns, block.indptr
        return sparse.csr_array(entries, shape=(len(neurons), self.matrix.shape[1] * self.copies))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.weight * (self.matrix @ x.reshape(-1, self.copies)).ravel()

    def row_sums(self, size: int) -> ByNeuron:
        def at(neurons: np.ndarray) -> np.ndarray:
            entries = self.matrix[neurons // self.copies].tocoo()
            return self.weight * np.bincount(entries.row, entries.data, len(neurons))

        return Computed(size, at)

    def diagonal(self) -> ByNeuron:
        def at(neurons: np.ndarray) -> np.ndarray:
            entries = self.matrix[neurons // self.copies].tocoo()
            own = entries.col == neurons[entries.row] // self.copies
            return self.weight * np.bincount(entries.row[own], entries.data[own], len(neurons))

        return Computed(self.matrix.shape[0] * self.copies, at)

    def footprint(self) -> int:
        return 2 * self.matrix.nnz * self.copies

    def links(self) -> Matrix:
        return self.matrix

    def row_lengths(self, neurons: np.ndarray) -> np.ndarray | None:
        return super().row_lengths(neurons) if self.copies == 1 else None

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return split_rows(self, share)


def split_rows(term: Term, share: Share) -> tuple[Operator, Operator]:
    """Split any term weight by weight."""
    inner, outer = [], []
    for live in share.slabs(max(1, _SLAB * len(share.module_of) // max(1, term.footprint()))):
        block = term.rows(share.neurons[live])
        block = block if sparse.issparse(block) else sparse.csr_array(block)
        rows = np.repeat(live.astype(ROW), np.diff(block.indptr))
        sources, weights = block.indices, block.data.astype(share.dtype)
        if share.module_count > 1:
            far = share.module_of[sources] != share.owners[rows] + share.modules.start
            outer.append((rows[far], share.listen(share.owners[rows[far]], sources[far]), weights[far]))
            rows, sources, weights = rows[~far], sources[~far], weights[~far]
        inner.append((rows, share.row_of[sources].astype(ROW), weights))
    return _joined(inner, share), _joined(outer, share) if outer else Nothing()


def _joined(slabs: list[tuple[np.ndarray, np.ndarray, np.ndarray]], share: Share) -> Operator:
    rows, sources, weights = map(np.concatenate, zip(*slabs, strict=True))
    slabs.clear()
    return WeightList.pack(rows, sources, weights, len(share.neurons), share.span)


@operator
class WeightList(NamedTuple):
    """Compressed rows. Rows that are taken together have their entries interleaved, and padded to one length."""

    starts: Table
    sources: Table
    weights: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        entry, end, n = self.starts[first(i)], self.starts[first(i) + count(i)], count(i)
        while entry + 3 * n < end:  # in fours, so that a long row does not wait for each addition in turn
            four = self.product(source, i, entry) + self.product(source, i, entry + n)
            total += four + self.product(source, i, entry + 2 * n) + self.product(source, i, entry + 3 * n)
            entry += 4 * n
        while entry < end:
            total += self.product(source, i, entry)
            entry += n
        return total

    def product(self, source: Table, i: Index, entry: int) -> Lanes:
        return self.weights[like(i, entry)] * source[self.sources[like(i, entry)]]

    @classmethod
    def pack(cls, rows: np.ndarray, sources: np.ndarray, weights: np.ndarray, height: int, span: int) -> Operator:
        """From entries sorted by row."""
        starts = np.searchsorted(rows, np.arange(height + 1, dtype=rows.dtype))
        if span == 1:
            return cls(starts, sources, weights)
        padded = np.zeros(height + 1, int)
        padded[span::span] = span * np.diff(starts).reshape(-1, span).max(axis=1)
        padded = padded.cumsum()
        place = padded[rows] + (np.arange(len(rows)) - starts[rows]) * span + rows % span
        packed = cls(padded, np.zeros(padded[-1], ROW), np.zeros(padded[-1], weights.dtype))
        packed.sources[place], packed.weights[place] = sources, weights
        return packed
