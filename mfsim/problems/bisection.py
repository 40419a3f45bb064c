"""Graph bisection: section 3.2 of Wu, Ban and Wu."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from mfsim.network import Network, Outputs, Sparse
from mfsim.problems.balance import Balance, Balanced
from mfsim.problems.base import Instance, Use
from mfsim.problems.split import Split


class Bisection(Balanced):
    """E = −½ Σ T_ij s_i s_j + (a/2) (Σ s)², which is equation 18."""

    kind: str = "bisection"
    imbalance: float = Field(0.0, ge=0, description="By how many percent a side may exceed half the vertices.")

    def build(self, use: Use) -> Instance:
        drawing = self.drawing()
        return self.instance(drawing, Split.of(drawing.graph, 2, self.imbalance), use)

    def network(self, split: Split, use: Use, balance: Balance) -> Network:
        everyone, last = balance.terms(split, use.outputs[0])
        spins = Network((Sparse(split.couplings), everyone), np.zeros(len(split.sizes)), Outputs.SPIN)
        network = use.binary(spins.without_diagonal())
        return replace(network, terms=(*network.terms, *last))
