"""Max-cut, QUBO and Ising on a lattice, whose bonds each rank works out for its own sites."""

from dataclasses import dataclass, replace

import numpy as np

from mfsim.formats import Graph
from mfsim.network.computed import ByNeuron, slabs
from mfsim.network.rows import ROW
from mfsim.network.terms.lattice import Lattice
from mfsim.problems.base import check_size
from mfsim.problems.graphs import Drawing
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.spin_model import Model


@dataclass(frozen=True, eq=False)
class LatticeModel:
    """`unary`, which has no pairs of its own, plus weight · pair(v[i], v[j]) for each bond."""

    unary: Model
    lattice: Lattice

    def ising(self) -> tuple[Lattice, ByNeuron]:
        """W and h, as `Model.ising` has them."""
        to_bias, to_weight = self.unary.signs
        term, bias = replace(self.lattice, weight=to_weight), to_bias * self.unary.linear
        return term, bias + term.row_sums(term.size) if self.unary.bits else bias

    def scoring(self, sites: Sites) -> Scoring:
        axes = self.lattice.bonds(sites.own[:1])[0].shape[1]
        tails = np.empty((len(sites.own), axes), ROW)
        are_signs = self.lattice.distribution in ("pm1", 1, -1)
        weights = np.empty(tails.shape, np.int8 if are_signs else float)
        for slab in slabs(len(tails)):
            following, weights[slab] = self.lattice.bonds(sites.own[slab])
            tails[slab] = sites.rows(following)
        heads = np.repeat(sites.live.view(ROW), axes)
        return self.unary.scoring_of(sites, axes * sites.bounds, heads, tails.ravel(), weights.ravel())


def lattice_graph(lattice: Lattice) -> Drawing:
    """Written out whole. A flat one has its sites where they lie."""
    check_size(lattice.size, "problem.shape")
    tails, weights = lattice.bonds(sites := np.arange(lattice.size))
    graph = Graph(lattice.size, np.repeat(sites, tails.shape[1]), tails.ravel(), weights.ravel())
    flat = len(lattice.shape) == 2
    return Drawing(
        graph, np.column_stack(np.unravel_index(sites, lattice.shape)[::-1]) / max(lattice.shape) if flat else None
    )
