"""Max-cut: a spin for each vertex."""

import numpy as np

from mfsim.problems.graphs import Drawing
from mfsim.problems.spins import Model, SpinProblem


class MaxCut(SpinProblem):
    """Maximise the weight of the edges whose ends lie on different sides, Σ w (1 − s s) / 2."""

    kind: str = "maxcut"

    objective_name = "cut"
    has_edges = True

    def model(self, drawing: Drawing) -> Model:
        graph = drawing.graph
        edge = graph.heads != graph.tails
        edges = graph.heads[edge], graph.tails[edge], graph.weights[edge].astype(float)
        return Model(*edges, np.zeros(graph.size), maximize=True, pair=(0.5, -0.5))
