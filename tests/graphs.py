"""Graphs with known answers, and plain checks of labellings."""

import numpy as np
from scipy import sparse

from mfsim.formats import Graph


def random_adjacency(n, p, seed=0):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < p, 1)
    return (upper + upper.T).astype(int)


def ring_of_cliques(cliques, size):
    """Shuffled. The best cut into `cliques` parts has that many edges."""
    adjacency = np.kron(np.eye(cliques, dtype=int), 1 - np.eye(size, dtype=int))
    firsts = np.arange(cliques) * size
    adjacency[firsts, np.roll(firsts, 1) + 1] = adjacency[np.roll(firsts, 1) + 1, firsts] = 1
    order = np.random.default_rng(0).permutation(cliques * size)
    return adjacency[np.ix_(order, order)]


def queen_graph(n):
    row, column = np.divmod(np.arange(n * n), n)
    down, across = abs(np.subtract.outer(row, row)), abs(np.subtract.outer(column, column))
    return ((down == 0) | (across == 0) | (down == across)) - np.eye(n * n, dtype=int)


def with_vertex_weights(adjacency, sizes):
    upper = sparse.triu(adjacency, 1)
    return Graph(len(sizes), upper.row, upper.col, upper.data, vertex_weights=np.asarray(sizes))


def cut_of(adjacency, labels):
    return np.triu(adjacency * np.not_equal.outer(labels, labels)).sum()


def conflicts_of(adjacency, labels):
    return np.triu((adjacency != 0) & np.equal.outer(labels, labels), 1).sum()


def matrix_b(weights):
    """[B_1 … B_{N−1}] of Wu, Ban and Wu's figure 3: B_k has the k-th subdiagonal, and row k right of the diagonal."""
    blocks = [np.diag(np.diag(weights, -k), -k) for k in range(1, len(weights))]
    for row, block in enumerate(blocks):
        block[row, row + 1 :] = weights[row, row + 1 :]
    return np.hstack(blocks)
