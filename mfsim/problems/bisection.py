"""Graph bisection: section 3.2 of Wu, Ban and Wu."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from mfsim.network import Diagonal, Network, Outputs, Sparse
from mfsim.problems.balance import Balance, Balanced, tuning_for
from mfsim.problems.base import Instance, Use
from mfsim.problems.split import Split


class Bisection(Balanced):
    """E = −½ Σ T_ij s_i s_j + (a/2) (Σ s)², which is equation 18."""

    kind: str = "bisection"
    imbalance: float = Field(0.0, ge=0, description="By how many percent a side may exceed half the vertices.")
    lone_coupling: float | None = Field(
        None, ge=0, description="The self-coupling of a vertex that has no edges, in units of the mean edge weight."
    )

    def build(self, use: Use) -> Instance:
        drawing = self.drawing()
        parts = self.instance(drawing, Split.of(drawing.graph, 2, self.imbalance), use)
        return replace(parts, other_settings={"lone_coupling": self._lone_coupling(use)})

    def network(self, split: Split, use: Use, balance: Balance) -> Network:
        outputs = use.outputs[0]
        terms = Sparse(split.couplings), balance.penalty(split, outputs)
        network = use.binary(Network(terms, np.zeros(len(split.sizes)), Outputs.SPIN).without_diagonal())
        lone = self._lone_coupling(use) * (abs(split.couplings).sum(axis=1) == 0)
        if lone.any():
            own = Network((Diagonal(lone),), np.zeros(len(lone)), Outputs.SPIN).recoded(outputs)
            network = replace(network, terms=(*network.terms, *own.terms), bias=network.bias + own.bias)
        return replace(network, terms=(*network.terms, *balance.influences(split, outputs)))

    def _lone_coupling(self, use: Use) -> float:
        """Vertices with no edges all have the same input, which is near 0. A self-coupling keeps each on a side."""
        if self.lone_coupling is not None:
            return self.lone_coupling
        return 0.0 if self.is_plain else tuning_for(use).lone_coupling
