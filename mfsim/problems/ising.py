"""The Ising model, with dimod's signs."""

from typing import ClassVar

import numpy as np

from mfsim.formats import Graph
from mfsim.problems.qubo import Qubo


class Ising(Qubo):
    """Minimise Σ h s + Σ J s s + offset, with each s ±1. Entries on the diagonal are fields h."""

    kind: str = "ising"

    objective_name = "energy"
    low = -1
    bits: ClassVar = False

    def entries(self, graph: Graph) -> np.ndarray:
        """Both halves of a matrix count, as in dimod. A list of couplings in Gset's layout has no other half."""
        return graph.weights if graph.format in ("gset", "sparse") else graph.qubo_weights()
