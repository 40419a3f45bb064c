"""Graph bisection: section 3.2 of Wu, Ban and Wu."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from mfsim.network import Groups, Multipliers, Network, Outputs, Sparse
from mfsim.problems.annealing import annealing_defaults
from mfsim.problems.balance import Parts, Split
from mfsim.problems.base import Instance, Use
from mfsim.problems.graphs import GraphProblem


class Bisection(GraphProblem):
    """E = −½ Σ T_ij s_i s_j + (a/2) (Σ s)², which is equation 18."""

    kind: str = "bisection"
    imbalance: float = Field(0.0, ge=0, description="By how many percent a side may exceed half the vertices.")
    balance_penalty: float | None = Field(None, ge=0, description="a, in units of the mean edge weight.")
    multiplier_rate: float | None = Field(
        None, ge=0, description="How fast a Lagrange multiplier learns the imbalance. 0 if `balance_penalty` is set."
    )

    default_dynamics = "meanfield"

    def build(self, use: Use) -> Instance:
        drawing = self.drawing()
        split = Split.of(drawing.graph, 2, self.imbalance)
        n = len(split.sizes)
        penalty = 0.2 + 1.5 * split.degree / n if self.balance_penalty is None else self.balance_penalty
        rate = (penalty / 10 * (self.balance_penalty is None)) if self.multiplier_rate is None else self.multiplier_rate
        unit = 1 / split.sizes.mean() ** 2
        everyone = Groups(np.zeros(n, np.int32), None if unit == 1 else split.sizes, weight=-penalty * unit)
        network = use.binary(Network((Sparse(split.couplings), everyone), np.zeros(n), Outputs.SPIN).without_diagonal())
        if rate:
            goal = network.outputs.middle * split.sizes.sum()
            scale = 4 if network.outputs is Outputs.UNIT else 1
            network = replace(network, terms=(*network.terms, Multipliers(everyone, goal, weight=rate * unit * scale)))
        used = {"problem": {"balance_penalty": penalty, "multiplier_rate": rate}}
        return Parts(network, drawing, split, lambda: annealing_defaults(network, use) | used)
