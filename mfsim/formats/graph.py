"""The weighted graph that every graph and QUBO format is read into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.checks import SLAB, check_finite, is_sparse
from mfsim.formats.labels import Labelled, Labels, in_standard_order
from mfsim.formats.storage import canonical, is_dense
from mfsim.formats.text import narrowed, remark

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRAPH_PROBLEMS = ("maxcut", "qubo", "ising", "coloring", "partition")
MATRIX_PROBLEMS = (*GRAPH_PROBLEMS, "linear")
_LISTED_UP_TO = 1000  # rows of a dense matrix, whose entries then take little memory as a list


@dataclass(frozen=True, eq=False)
class Graph:
    """Entries that each count once and add up. Those with head == tail are loops, or a diagonal."""

    size: int
    heads: np.ndarray
    tails: np.ndarray
    weights: np.ndarray
    vertex_weights: np.ndarray | None = None
    names: Labels | None = None
    format: str = "matrix"
    problems: tuple[str, ...] = GRAPH_PROBLEMS
    mirrored: bool = False  # the entries are one triangle of a symmetric matrix

    @classmethod
    def from_matrix(cls, matrix: Any, name: str = "the matrix", format: str = "matrix") -> Graph:
        """The upper triangle of a symmetric matrix, or every entry of any other. The matrix may be `Labelled`."""
        from scipy import sparse

        labelled = matrix if isinstance(matrix, Labelled) else Labelled(matrix)
        matrix, names = labelled.values, None
        if labelled.rows or labelled.columns:
            matrix, names, _ = labelled.as_square(name)
        check_finite(matrix, name)
        if len(shape := np.shape(matrix)) != 2 or shape[0] != shape[1]:
            raise InputError(f"{name}: a graph needs a square matrix, not one of shape {shape}.")
        matrix = canonical(matrix)
        if not is_sparse(matrix) and shape[0] > _LISTED_UP_TO and is_dense(matrix):
            return DenseGraph(np.asarray(matrix), format, names)
        dtype = np.int64 if np.can_cast(matrix.dtype, np.int64) else np.float64
        square = sparse.csr_array(matrix.astype(dtype))
        mirrored = (square != square.T).nnz == 0
        entries = sparse.triu(square) if mirrored else square.tocoo()
        heads, tails = (axis.astype(np.int64) for axis in entries.coords)
        weights = narrowed(entries.data)
        return cls(
            shape[0], heads, tails, weights, names=names, format=format, problems=MATRIX_PROBLEMS, mirrored=mirrored
        )

    @classmethod
    def from_edges(cls, edges: Sequence[tuple[Any, Any, Any]], format: str, vertices: Iterable[Any] = ()) -> Self:
        """Build a graph from (name, name, weight) for each edge.

        The graph has the `vertices` too, even those without an edge.
        """
        ends = [name for edge in edges for name in edge[:2]]
        names = in_standard_order([*vertices, *ends])
        index = {name: position for position, name in enumerate(names)}
        heads, tails = np.array([index[name] for name in ends], np.int64).reshape(-1, 2).T.copy()
        weights = np.array([weight for _, _, weight in edges])
        check_finite(weights, "the weights of the edges")
        return cls(len(names), heads, tails, narrowed(weights), names=names, format=format)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """Any kind of NetworkX graph. An edge or a vertex without a `weight` has weight 1."""
        _check_biases(graph)
        listed = cls.from_edges(list(graph.edges(data="weight", default=1)), "networkx", graph.nodes)
        sizes = [graph.nodes[name].get("weight", 1) for name in listed.names or ()]
        if any(size != 1 for size in sizes) and all(isinstance(size, Real) for size in sizes):
            check_finite(sizes, "the weights of the vertices")
            return replace(listed, vertex_weights=narrowed(np.array(sizes)))
        return listed

    def pieces(self) -> Iterator[Any]:
        """All that the graph consists of, for a hash."""
        return (getattr(self, field.name) for field in fields(self))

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


def _check_biases(graph: Any) -> None:
    """The attribute `bias` of a NetworkX graph is not read, so a model that is held in it must not pass unnoticed."""
    vertices = [attributes for _, attributes in graph.nodes(data=True)]
    is_from_dimod = any("vartype" in attributes for attributes in vertices)
    edges = (attributes for _, _, attributes in graph.edges(data=True))
    if is_from_dimod or any("bias" in attributes and "weight" not in attributes for attributes in edges):
        raise InputError(
            "this NetworkX graph holds a model in its attributes 'bias', which mfsim does not read. "
            "Pass the model instead: dimod.from_networkx_graph(graph, vartype), with the vartype 'SPIN' or 'BINARY'."
        )
    if any(isinstance(attributes.get("bias"), Real) for attributes in vertices):
        remark("the attribute 'bias' of the graph's vertices is not read. Only the setting `bias` gives biases.")


@dataclass(frozen=True, eq=False)
class QuadraticModel(Graph):
    """A graph whose source states the whole objective, so that it can be run as no problem but its own."""

    offset: float = 0.0
    maximize: bool = False

    @classmethod
    def of(cls, graph: Graph, **changes: Any) -> Self:
        return cls(**vars(graph) | changes)


class DenseGraph(Graph):
    """A large dense matrix. Its entries take several times its memory, so they are listed only if they are used."""

    matrix: np.ndarray

    def __init__(self, matrix: np.ndarray, format: str, names: Labels | None = None) -> None:
        vars(self).update(matrix=matrix, size=len(matrix), names=names, format=format, problems=MATRIX_PROBLEMS)

    @cached_property
    def mirrored(self) -> bool:
        return all((self.matrix[rows] == self.matrix[:, rows].T).all() for rows in self._slabs())

    @cached_property
    def heads(self) -> np.ndarray:
        return np.concatenate([heads for heads, _, _ in self._entries()])

    @cached_property
    def tails(self) -> np.ndarray:
        return np.concatenate([tails for _, tails, _ in self._entries()])

    @cached_property
    def weights(self) -> np.ndarray:
        return narrowed(np.concatenate([weights for _, _, weights in self._entries()]))

    def diagonal(self) -> Graph:
        """The loops alone."""
        vertices = np.arange(self.size)
        return Graph(self.size, vertices, vertices, np.array(self.matrix.diagonal(), float), names=self.names)

    def pieces(self) -> Iterator[Any]:
        """The same bytes as if the entries were listed."""
        sums = [narrowed(np.abs(weights, dtype=float)).sum() for _, _, weights in self._entries()]
        weight_type = np.result_type(*sums) if sum(map(float, sums)) < 2**61 else float
        yield self.size
        for part, dtype in enumerate([np.int64, np.int64, weight_type]):
            yield from (entries[part].astype(dtype) for entries in self._entries())
        yield from (getattr(self, field.name) for field in fields(self)[4:])

    def _slabs(self) -> Iterator[slice]:
        step = max(1, SLAB // self.size)
        return (slice(start, start + step) for start in range(0, self.size, step))

    def _entries(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for rows in self._slabs():
            slab = np.triu(self.matrix[rows], rows.start) if self.mirrored else self.matrix[rows]
            heads, tails = np.nonzero(slab)
            yield heads + rows.start, tails, slab[heads, tails]
