"""Places in the plane for the vertices of a graph that brings none."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

_SMALL, _SMALL_EDGES = 300, 1500  # up to which any graph is legible
_LARGE_EDGES = 300_000  # past which a layout takes too long
_PIVOTS = 16
_SPREAD = 0.15  # the least share of the picture that a mesh fills; a torus collapses into a ring
_ROUNDS = 150


def embed(size: int, edges: np.ndarray, lengths: np.ndarray) -> np.ndarray | None:
    """Positions whose distances follow those in the graph, or None where any drawing would be a tangle.

    The edges are distinct, and their `lengths` count only in a small graph.
    """
    if size <= _SMALL and len(edges) <= _SMALL_EDGES:
        return _by_stress(dijkstra(sparse.csr_array((lengths, edges.T), (size, size)), directed=False))
    if len(edges) > _LARGE_EDGES:
        return None
    graph = sparse.csr_array((np.ones(len(edges)), edges.T), (size, size))
    return _by_pivots(graph + graph.T)


def _by_stress(distances: np.ndarray) -> np.ndarray:
    """Stress majorisation, as in Gansner, Koren and North, "Graph drawing by stress majorization"."""
    joined = np.isfinite(distances)
    distances = np.where(joined, distances, 0.7 * distances[joined].max() + 1)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10, hermitian=True)
    points = _scaled(distances) @ [1, 1j] + np.random.default_rng(0).normal(0, 0.01, (len(distances), 2)) @ [1, 1j]
    for _ in range(_ROUNDS):
        apart = points[:, None] - points
        points = inverse @ (weights * distances * apart / (np.abs(apart) + 1e-12)).sum(axis=1)
    return np.column_stack([points.real, points.imag])


def _by_pivots(graph: sparse.csr_array) -> np.ndarray | None:
    """Brandes and Pich's pivot MDS, which suits meshes: connected graphs that are many edges across."""
    distances = [dijkstra(graph, indices=0)]
    if not 1.5 * np.log2(graph.shape[0]) < distances[0].max() < np.inf:
        return None
    while len(distances) < _PIVOTS:
        distances.append(dijkstra(graph, indices=np.min(distances, axis=0).argmax()))
    points = _scaled(np.transpose(distances))
    cells = ((points - points.min(axis=0)) / np.ptp(points, axis=0).max() * np.sqrt(len(points))).astype(int)
    return points if len(np.unique(cells @ [len(points), 1])) > _SPREAD * len(points) else None


def _scaled(distances: np.ndarray) -> np.ndarray:
    """Classical scaling, from the distances of every vertex to some."""
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    points = (vectors * np.sqrt(values))[:, :2]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
