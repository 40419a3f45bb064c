"""The Ising model, with dimod's signs."""

from typing import ClassVar

import numpy as np

from mfsim.formats import Graph
from mfsim.formats.text import remark
from mfsim.problems.qubo import Qubo


class Ising(Qubo):
    """Minimise Σ h s + Σ J s s + offset, with each s ±1. Entries on the diagonal are fields h."""

    kind: str = "ising"

    objective_name = "energy"
    low = -1
    takes_models_of = "ising"
    bits: ClassVar = False

    def entries(self, graph: Graph) -> np.ndarray:
        """Both halves of a matrix count, as in dimod. A list of couplings in Gset's layout has no other half."""
        if graph.format == "pairs" and graph.names and (loops := graph.heads[graph.heads == graph.tails]).size:
            name = graph.names[loops[0]]
            remark(
                f"the pair {(name, name)!r} is taken as a field on {name!r}, like any entry on the diagonal. dimod "
                "and the sampler take it as a constant, since s s = 1. Use `bias` or `offset` to say which."
            )
        return graph.weights if graph.format in ("gset", "sparse") else graph.qubo_weights()
