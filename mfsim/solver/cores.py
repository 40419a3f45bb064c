"""The part of a colouring that needs no search: vertices with fewer neighbours than there are colours."""

import numpy as np

from mfsim.lanes import Table, kernel
from mfsim.network.term import Matrix

_CLIQUE_STARTS = 30


class CoreDecomposition:
    """The graph taken apart by removing a vertex of least degree again and again."""

    def __init__(self, links: Matrix) -> None:
        self._starts, self._neighbours = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        self._depth = np.diff(self._starts)
        self._order = np.argsort(self._depth, kind="stable")
        firsts = np.searchsorted(self._depth[self._order], np.arange(self._depth.max() + 1))
        _decompose(self._starts, self._neighbours, self._depth, self._order, np.argsort(self._order), firsts)

    def core(self, colors: int) -> np.ndarray:
        """The vertices that are left once all that can always find a free colour are gone."""
        return np.flatnonzero(self._depth >= colors)

    def completed(self, core: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """These colours on the core, and on each other vertex the lowest that is free."""
        labels = np.full(len(self._order), -1)
        labels[core] = colors
        barred_for = np.full(len(labels) + labels.max() + 1, -1)
        _fill(self._starts, self._neighbours, self._order[::-1].copy(), labels, barred_for)
        return labels

    def clique_size(self) -> int:
        """The size of the largest clique that a greedy search finds. No colouring has fewer colours."""
        rank, largest = np.argsort(self._order), 1
        for vertex in self._order[-_CLIQUE_STARTS:]:
            candidates, size = self._around(vertex), 1
            while len(candidates):
                chosen, size = candidates[rank[candidates].argmax()], size + 1
                candidates = np.intersect1d(candidates, self._around(chosen), assume_unique=True)
            largest = max(largest, size)
        return largest

    def _around(self, vertex: int) -> np.ndarray:
        return self._neighbours[self._starts[vertex] : self._starts[vertex + 1]]


@kernel
def _decompose(starts: Table, neighbours: Table, depth: Table, order: Table, place: Table, firsts: Table) -> None:
    """Batagelj and Zaveršnik's method: `order` stays sorted by remaining degree, each of which begins at `firsts`."""
    for position in range(len(order)):
        vertex = order[position]
        for k in range(starts[vertex], starts[vertex + 1]):
            other = neighbours[k]
            if depth[other] > depth[vertex]:
                front = firsts[depth[other]]
                ahead = order[front]
                order[place[other]], order[front] = ahead, other
                place[ahead], place[other] = place[other], front
                firsts[depth[other]] += 1
                depth[other] -= 1


@kernel
def _fill(starts: Table, neighbours: Table, order: Table, labels: Table, barred_for: Table) -> None:
    for position in range(len(order)):
        vertex = order[position]
        if labels[vertex] < 0:
            for k in range(starts[vertex], starts[vertex + 1]):
                if labels[neighbours[k]] >= 0:
                    barred_for[labels[neighbours[k]]] = vertex
            labels[vertex] = 0
            while barred_for[labels[vertex]] == vertex:
                labels[vertex] += 1
