"""Counting what a labelling of the vertices cuts, in float64."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from mfsim.lanes import Lanes, Table, record, where, widen
from mfsim.network.term import Matrix
from mfsim.problems.scoring import Scoring, Sites, WholeScorer, always_valid

MOST_LABELS = 2**16 - 1


@dataclass(frozen=True)
class Edges:
    """Each edge once."""

    heads: np.ndarray
    tails: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, adjacency: Matrix) -> Self:
        upper = scipy.sparse.triu(adjacency, 1)
        return cls(upper.row.astype(np.uint32), upper.col.astype(np.uint32), upper.data.astype(float))

    def scorer(self, sites: Sites, one_hot: int = 0) -> "Cut":
        """The scorer of this rank's edges.

        With `one_hot`, each vertex has that many binary answers in place of a label.
        """
        size = max(1, one_hot)
        chosen, bounds = sites.select(self.heads * np.int64(size))
        neurons = (np.add.outer(ends[chosen] * np.int64(size), np.arange(size)) for ends in (self.heads, self.tails))
        heads, tails = (sites.rows(some)[:, 0].copy() for some in neurons)
        return Cut(bounds, heads, tails, self.weights[chosen], one_hot)

    def cut(self, labels: np.ndarray) -> np.ndarray:
        """The cut of each column of labels."""
        return WholeScorer(lambda sites: Scoring(self.scorer(sites)), len(labels))(labels)[0]


@record
class Cut(NamedTuple):
    """The weight of the edges whose ends have different labels. An edge belongs to its head's module."""

    bounds: Table
    heads: Table
    tails: Table
    weights: Table
    one_hot: int

    def label(self, answers: Table, row: int) -> Lanes:
        """The label of a vertex. Of binary answers, the first that is on, or their number if none is."""
        label = 0 * widen(answers[row]) + self.one_hot if self.one_hot else widen(answers[row])
        for k in range(self.one_hot - 1, -1, -1):
            label = where(answers[row + k] > 0, k, label)
        return label

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        for k in range(self.bounds[module], self.bounds[module + 1]):
            alike = self.label(answers, self.heads[k]) == self.label(answers, self.tails[k])
            total = where(alike, total, total + self.weights[k])
        return total

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        return always_valid(score)
