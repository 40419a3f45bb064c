"""The weighted graph that every graph and QUBO format is read into."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.checks import check_finite, is_sparse
from mfsim.formats.text import narrowed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRAPH_PROBLEMS = ("maxcut", "qubo", "ising", "coloring", "partition")
MATRIX_PROBLEMS = (*GRAPH_PROBLEMS, "linear")


@dataclass(frozen=True, eq=False)
class Graph:
    """Entries that each count once and add up. Those with head == tail are loops, or a diagonal."""

    size: int
    heads: np.ndarray
    tails: np.ndarray
    weights: np.ndarray
    vertex_weights: np.ndarray | None = None
    names: tuple[Hashable, ...] | None = None
    format: str = "matrix"
    problems: tuple[str, ...] = GRAPH_PROBLEMS
    mirrored: bool = False  # the entries are one triangle of a symmetric matrix

    @classmethod
    def from_matrix(cls, matrix: Any, name: str = "the matrix") -> Self:
        """The upper triangle of a symmetric matrix, or every entry of any other."""
        from scipy import sparse

        check_finite(matrix, name)
        matrix = matrix if is_sparse(matrix) else np.asarray(matrix)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"{name}: a graph needs a square matrix, not one of shape {matrix.shape}.")
        dtype = np.int64 if np.can_cast(matrix.dtype, np.int64) else np.float64
        square = sparse.csr_array(matrix.astype(dtype))
        square.sum_duplicates()
        square.eliminate_zeros()
        mirrored = (square != square.T).nnz == 0
        entries = sparse.triu(square) if mirrored else square.tocoo()
        heads, tails = (axis.astype(np.int64) for axis in entries.coords)
        weights = narrowed(entries.data)
        return cls(square.shape[0], heads, tails, weights, problems=MATRIX_PROBLEMS, mirrored=mirrored)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """Any kind of NetworkX graph. An edge without a `weight` has weight 1."""
        index = {name: position for position, name in enumerate(graph.nodes)}
        edges = list(graph.edges(data="weight", default=1))
        heads, tails = (np.array([index[edge[end]] for edge in edges], np.int64) for end in (0, 1))
        weights = np.array([weight for _, _, weight in edges])
        check_finite(weights, "the graph's edge weights")
        return cls(len(index), heads, tails, narrowed(weights), names=tuple(index), format="networkx")

    def qubo_weights(self) -> np.ndarray:
        """The weights w for which f(x) = Σ w x[head] x[tail] is the QUBO that the source means."""
        return np.where(self.heads == self.tails, 1, 2) * self.weights if self.mirrored else self.weights

    def adjacency(self) -> csr_array:
        """The symmetric matrix of summed weights, without loops. Edges of weight 0 stay as stored zeros."""
        from scipy import sparse

        edge = self.heads != self.tails
        heads, tails = self.heads[edge], self.tails[edge]
        ends = np.minimum(heads, tails), np.maximum(heads, tails)
        # Summing one triangle and then mirroring it makes the two halves equal to the last bit.
        upper = sparse.csr_array((self.weights[edge], ends), shape=(self.size, self.size)).tocoo()
        both = np.concatenate(upper.coords), np.concatenate(upper.coords[::-1])
        return sparse.csr_array((np.tile(upper.data, 2), both), shape=upper.shape)
