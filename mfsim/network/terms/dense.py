"""Couplings held as a plain matrix."""

from dataclasses import dataclass

import numpy as np
import scipy

from mfsim.network.operators.packed import packed
from mfsim.network.operators.panels import PanelPlan
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Nothing, Operator, Term
from mfsim.network.terms.sparse import Sparse, split_rows

_SLAB_ROWS = 192  # a multiple of every panel height
_DENSE_FROM = 0.2  # the share of non-zero weights at which a plain matrix is the faster form


@dataclass(frozen=True, eq=False)
class Dense(Term):
    """W = matrix."""

    matrix: Matrix

    def rows(self, neurons: np.ndarray) -> Matrix:
        return np.float64(self.weight) * _plain(self.matrix[neurons])

    def multiply(self, x: np.ndarray) -> np.ndarray:
        product = self.matrix @ x if scipy.sparse.issparse(self.matrix) else np.einsum("ij,j", self.matrix, x)
        return self.weight * product

    def diagonal(self) -> np.ndarray:
        return np.float64(self.weight) * self.matrix.diagonal()

    def footprint(self) -> int:
        return self.matrix.shape[0] ** 2

    def adjacency(self) -> Matrix | None:
        return self.matrix if scipy.sparse.issparse(self.matrix) else None

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return _split_plain(self, share)


@dataclass(frozen=True, eq=False)
class Explicit(Term):
    """Structured terms written out as one plain matrix, a few rows at a time."""

    terms: tuple[Term, ...]
    size: int

    def rows(self, neurons: np.ndarray) -> Matrix:
        parts = (_plain(term.rows(neurons)) for term in self.terms)
        return self.weight * sum(parts, np.zeros((len(neurons), self.size)))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.weight * sum((term.multiply(x) for term in self.terms), np.zeros(self.size))

    def diagonal(self) -> np.ndarray:
        return self.weight * sum((term.diagonal() for term in self.terms), np.zeros(self.size))

    def footprint(self) -> int:
        return self.size**2

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return _split_plain(self, share)


def matrix_term(matrix: Matrix, weight: float = 1.0) -> Dense | Sparse:
    """The faster of `Dense` and `Sparse` for this matrix, however it is stored."""
    size = matrix.shape[0]
    if scipy.sparse.issparse(matrix):
        return (Dense if matrix.nnz > _DENSE_FROM * size**2 else Sparse)(matrix, weight=weight)
    sample = matrix[:: 1 + size // 64]
    if np.count_nonzero(sample) > _DENSE_FROM * sample.size:
        return Dense(matrix, weight=weight)
    return Sparse(scipy.sparse.csr_array(matrix), weight=weight)


def _plain(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if scipy.sparse.issparse(matrix) else np.asarray(matrix)


def _split_plain(term: Term, share: Share) -> tuple[Operator, Operator]:
    as_bits = packed(term, share)
    if share.sequential_neurons and as_bits is None:  # each field must be summed when its turn comes
        return split_rows(term, share)
    # The inner plan claims its rows even where bits take its place, since older checkpoints have them.
    inner, outer = None if share.sequential_neurons else PanelPlan(share, share.frame), PanelPlan(share, share.ghosts)
    module_of = np.asarray(share.module_of)
    for module, index in enumerate(share.modules if as_bits is None or share.module_count > 1 else ()):
        rows = np.flatnonzero((share.owners == module) & (share.neurons != PADDING))
        own, others = share.neurons[rows], np.flatnonzero(module_of != index)
        ghost_rows = share.listen(module, others)
        for start in range(0, len(rows), _SLAB_ROWS):
            slab = rows[start : start + _SLAB_ROWS]
            weights = term.rows(share.neurons[slab]).astype(share.dtype)
            if inner and as_bits is None:
                inner.multiply(module, inner.store(weights.take(own, axis=1)), rows, inner.fields + slab)
            outer.multiply(module, outer.store(weights.take(others, axis=1)), ghost_rows, outer.fields + slab)
    own_part = inner.operator() if inner and as_bits is None else as_bits
    return own_part, outer.operator() if share.module_count > 1 else Nothing()
