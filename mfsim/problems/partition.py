"""K-way partition by Potts neurons."""

import numpy as np
from pydantic import Field

from mfsim.network import Diagonal, Network, Outputs, Sparse
from mfsim.problems.balance import Balance, Balanced
from mfsim.problems.base import Instance, Use, check_size
from mfsim.problems.cuts import MOST_LABELS
from mfsim.problems.split import Split


class Partition(Balanced):
    """E = −½ Σ T_ij v_i · v_j + (a/2) Σ_parts (Σ_i v_i − N/K)², less each vertex's coupling to itself."""

    kind: str = "partition"
    parts: int = Field(2, ge=1, le=MOST_LABELS, description="K.")

    def build(self, use: Use) -> Instance:
        use.choose(self.kind, Outputs.POTTS)
        drawing = self.drawing()
        return self.instance(drawing, Split.of(drawing.graph, self.parts, self.imbalance), use)

    def network(self, split: Split, use: Use, balance: Balance) -> Network:
        k, size = split.parts, split.parts * len(split.sizes)
        check_size(size, f"problem.parts = {k}")
        groups, influences = balance.penalty(split, Outputs.POTTS), balance.influences(split, Outputs.POTTS)
        terms = Sparse(split.couplings, k), groups, Diagonal(-groups.diagonal()), *influences
        return Network(terms, -groups.multiply(np.full(size, 1 / k)), Outputs.POTTS, k)
