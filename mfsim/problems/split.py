"""A graph to be cut into parts, none of them too large."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import Graph
from mfsim.lanes import Lanes, Table, record, where, widen
from mfsim.network.scales import Spectrum
from mfsim.network.term import Matrix
from mfsim.problems.base import Verdict
from mfsim.problems.cuts import Cut, Edges
from mfsim.problems.scoring import INVALID, VALID, Scoring, Sites, WholeScorer


@dataclass(frozen=True, eq=False)
class Split:
    adjacency: Matrix
    sizes: np.ndarray  # of the vertices
    parts: int
    capacity: int  # of each part

    @classmethod
    def of(cls, graph: Graph, parts: int, imbalance: float) -> Self:
        """The capacity is that of Walshaw's archive: the even share rounded up, plus `imbalance` percent."""
        if parts > graph.size:
            raise InputError(f"a graph of {graph.size} vertices cannot be cut into {parts} parts")
        sizes = np.ones(graph.size, int) if graph.vertex_weights is None else np.asarray(graph.vertex_weights)
        if sizes.min() < 0 or not sizes.any() or (sizes % 1).any():
            raise InputError("vertex weights should be whole numbers that are not negative, and not all 0")
        capacity = int(-(-int(sizes.sum()) // parts) * (1 + Fraction(str(imbalance)) / 100))
        if sizes.max() > capacity:
            raise InputError(
                f"a vertex of weight {sizes.max()} fits in no part, as each may hold {capacity}. "
                "Allow more imbalance, or ask for fewer parts."
            )
        return cls(_strengths(graph).adjacency(), sizes.astype(int), parts, min(capacity, int(sizes.sum())))

    @cached_property
    def edges(self) -> Edges:
        return Edges.of(self.adjacency)

    @cached_property
    def couplings(self) -> Matrix:
        """The adjacency in units of the mean edge weight, in which penalties and temperatures are given."""
        weights = self.adjacency.data
        return self.adjacency / (np.abs(weights[weights != 0]).mean() if weights.any() else 1.0)

    @cached_property
    def field(self) -> float:
        """The root mean square of the input that a vertex gets from random spins, or 1 if that is more."""
        return max(1.0, float(np.sqrt((self.couplings.data**2).sum() / len(self.sizes))))

    @property
    def share(self) -> float:
        return self.sizes.sum() / self.parts

    def gains(self) -> np.ndarray:
        """Less for hubs, which would otherwise freeze long before the rest and drag their neighbours along."""
        strength = 1 + abs(self.couplings).sum(axis=1)
        return strength.mean() / strength

    def highest_mode(self, gains: np.ndarray) -> float:
        """The greatest eigenvalue of the amplified couplings, the pattern of all vertices alike aside."""
        root = np.sqrt(gains)
        alike = 1 / root / np.sqrt((1 / gains).sum())

        def multiply(x: np.ndarray) -> np.ndarray:
            image = root * (self.couplings @ (root * (x - alike * (alike * x).sum())))
            return image - alike * (alike * image).sum()

        return max(self.field, Spectrum.of(multiply, len(self.sizes)).highest)

    def scoring(self, sites: Sites) -> Scoring:
        scorer = BalancedCut(self.edges.scorer(sites), sites.bounds, sites.live, self.sizes[sites.own], self.capacity)
        return Scoring(scorer, self.parts, np.int64)

    @cached_property
    def _whole(self) -> WholeScorer:
        return WholeScorer(self.scoring, len(self.sizes))

    def judge(self, labels: np.ndarray) -> Verdict:
        return Verdict.of(*self._whole(labels))


@record
class BalancedCut(NamedTuple):
    """It counts the size of each part."""

    cut: Cut
    bounds: Table  # each module's vertices
    rows: Table
    sizes: Table
    capacity: int

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        for k in range(self.bounds[module], self.bounds[module + 1]):
            label = widen(answers[self.rows[k]])
            for part in range(len(counts)):
                counts[part] = where(label == part, counts[part] + self.sizes[k], counts[part])
        return self.cut.part(answers, counts, module, total)

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        outcome = 0 * score + VALID
        for part in range(len(counts)):
            outcome = where(counts[part] > self.capacity, INVALID, outcome)
        return score, outcome


def _strengths(graph: Graph) -> Graph:
    """An entry of a matrix ties two unknowns together whatever its sign."""
    return replace(graph, weights=abs(graph.weights)) if "linear" in graph.problems else graph
