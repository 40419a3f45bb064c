"""K-way partition by Potts neurons."""

import numpy as np
from pydantic import Field

from mfsim.network import Diagonal, Groups, Multipliers, Network, Outputs, Sparse
from mfsim.problems.annealing import Spectrum, schedule
from mfsim.problems.balance import Parts, Split
from mfsim.problems.base import Defaults, Instance, Use
from mfsim.problems.graphs import GraphProblem


class Partition(GraphProblem):
    kind: str = "partition"
    parts: int = Field(2, ge=1, le=2**16 - 1, description="K.")
    imbalance: float = Field(3.0, ge=0, description="By how many percent a part may exceed an even share.")
    balance_penalty: float | None = Field(None, ge=0, description="a, in units of the mean edge weight.")
    multiplier_rate: float | None = Field(
        None, ge=0, description="How fast a Lagrange multiplier learns the imbalance. 0 if `balance_penalty` is set."
    )

    default_dynamics = "meanfield"

    def build(self, use: Use) -> Instance:
        use.choose("partition", Outputs.POTTS)
        drawing = self.drawing()
        split = Split.of(drawing.graph, self.parts, self.imbalance)
        n, k = len(split.sizes), self.parts
        penalty = 0.2 + 3 * split.degree / n if self.balance_penalty is None else self.balance_penalty
        rate = (penalty / 10 * (self.balance_penalty is None)) if self.multiplier_rate is None else self.multiplier_rate
        unit = 1 / split.sizes.mean() ** 2
        groups = Groups(
            np.tile(np.arange(k), n), None if unit == 1 else np.repeat(split.sizes, k), weight=-penalty * unit
        )
        terms = (
            Sparse(split.couplings, k),
            groups,
            Diagonal(-groups.diagonal()),
            Multipliers(groups, split.share, weight=rate * unit),
        )
        network = Network(terms, -groups.multiply(np.full(n * k, 1 / k)), Outputs.POTTS, k)

        def tuned() -> Defaults:
            c = k / Spectrum.of(lambda x: (y := split.couplings @ (x - x.mean())) - y.mean(), n).highest
            return {
                "problem": {"balance_penalty": penalty, "multiplier_rate": rate},
                "dynamics": {"beta": schedule(c, 50)},
            }

        return Parts(network, drawing, split, tuned)
