"""Couplings listed one by one."""

from dataclasses import dataclass

import numpy as np
import scipy

from mfsim.network.computed import ByNeuron, Computed, slabs
from mfsim.network.operators.weight_lists import Diagonals, Entries, WeightList, on_diagonals
from mfsim.network.rows import PADDING, ROW
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, summed

_SLAB = 2**17  # weights handled at a time, so that splitting takes little more memory than its result


@dataclass(frozen=True, eq=False)
class Sparse(Term):
    """W = matrix. With `copies` = K, every site has K neurons, each coupled to its likes: matrix ⊗ I."""

    matrix: Matrix
    copies: int = 1

    is_local = True

    def __post_init__(self) -> None:
        # SciPy sorts a matrix in place when it needs to. Sums would then follow what had been done with it before.
        if not self.matrix.has_canonical_format:
            in_order = self.matrix.copy()
            in_order.sum_duplicates()
            object.__setattr__(self, "matrix", in_order)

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
        return scipy.sparse.csr_array(entries, shape=(len(neurons), self.matrix.shape[1] * self.copies))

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

    def adjacency(self) -> Matrix:
        return self.matrix

    def row_lengths(self, neurons: np.ndarray) -> np.ndarray | None:
        return super().row_lengths(neurons) if self.copies == 1 else None

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return split_rows(self, share)


def split_rows(term: Term, share: Share) -> tuple[Operator, Operator]:
    """Split any term weight by weight."""
    inner, outer, diagonals = [], [], []
    bounds = share.bounds(share.owners)
    length = share.span * max(1, _SLAB * len(share.module_of) // max(1, term.footprint()) // share.span)
    for slab in slabs(len(share.neurons), length):
        live = (slab.start + np.flatnonzero(share.neurons[slab] != PADDING)).astype(ROW)
        block = term.rows(share.neurons[live])
        block = block if scipy.sparse.issparse(block) else scipy.sparse.csr_array(block)
        own = Entries(np.repeat(live, np.diff(block.indptr)), block.indices, block.data.astype(share.dtype))
        if share.module_count > 1:
            far = share.module_of[own.sources] != share.owners[own.rows] + share.modules.start
            own, heard = own.take(~far), own.take(far)
            outer.append(heard._replace(sources=share.listen(share.owners[heard.rows], heard.sources)))
        own = own._replace(sources=share.row_of[own.sources].astype(ROW))
        if share.span > 1:
            regular, own = on_diagonals(own, share.span, bounds)
            diagonals.append(regular)
        inner.append(own)
    by_diagonals = Diagonals.pack(diagonals, len(share.neurons), share.span)
    return summed([by_diagonals, _joined(inner, share)]), _joined(outer, share)


def _joined(pieces: list[Entries], share: Share) -> Operator:
    entries = Entries.joined(pieces)
    return WeightList.pack(entries, len(share.neurons), share.span) if len(entries.rows) else Nothing()
