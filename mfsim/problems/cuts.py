"""Counting what a labelling of the vertices cuts and holds, in float64."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mfsim.lanes import Table, aligned_rows, in_lanes, kernel, where, widen
from mfsim.network.term import Matrix

MOST_LABELS = 2**16 - 1


@dataclass(frozen=True)
class Edges:
    """Each edge once."""

    heads: np.ndarray
    tails: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, adjacency: Matrix) -> Self:
        upper = sparse.triu(adjacency, 1)
        return cls(upper.row.astype(np.uint32), upper.col.astype(np.uint32), upper.data.astype(float))

    def cut(self, labels: np.ndarray) -> np.ndarray:
        """The weight of the edges whose ends differ, for each column of labels."""
        tiled = in_lanes(labels)
        cuts = aligned_rows(tiled.shape[1:], float)
        _cut(self.heads, self.tails, self.weights, tiled, cuts)
        return np.asarray(cuts).ravel()[: labels.shape[1]]


def part_sizes(labels: np.ndarray, sizes: np.ndarray, parts: int) -> np.ndarray:
    """Part by column."""
    tiled = in_lanes(labels)
    totals = aligned_rows((parts, *tiled.shape[1:]), float)
    _add_sizes(sizes.astype(float), tiled, totals)
    return np.asarray(totals).reshape(parts, -1)[:, : labels.shape[1]]


@kernel
def _cut(heads: Table, tails: Table, weights: Table, labels: Table, cuts: Table) -> None:
    for tile in range(len(cuts)):
        total = cuts[tile]
        for k in range(len(weights)):
            difference = widen(labels[heads[k]][tile]) - widen(labels[tails[k]][tile])
            total = where(abs(difference) > 0, total + weights[k], total)
        cuts[tile] = total


@kernel
def _add_sizes(sizes: Table, labels: Table, totals: Table) -> None:
    for vertex in range(len(sizes)):
        for tile in range(len(labels[vertex])):
            label = widen(labels[vertex][tile])
            for part in range(len(totals)):
                total = totals[part][tile]
                totals[part][tile] = where(abs(label - part) > 0, total, total + sizes[vertex])
