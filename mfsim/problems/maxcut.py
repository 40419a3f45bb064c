"""Max-cut: a spin for each vertex."""

from dataclasses import replace

import numpy as np

from mfsim.formats import Graph
from mfsim.formats.text import remark
from mfsim.network.computed import Computed
from mfsim.problems.graphs import Drawing
from mfsim.problems.spin_model import NO_PAIRS, Model
from mfsim.problems.spins import SpinProblem


def _lists_both_directions(graph: Graph) -> bool:
    heads, tails = graph.heads, graph.tails
    if heads.sum() != tails.sum() or (heads == tails).all():  # which spares nearly all other graphs the sorting
        return False
    return np.array_equal(np.sort(heads * graph.size + tails), np.sort(tails * graph.size + heads))


class MaxCut(SpinProblem):
    """Maximise the weight of the edges whose ends lie on different sides, Σ w (1 − s s) / 2."""

    kind: str = "maxcut"

    objective_name = "cut"
    has_edges = True

    def unary(self, size: int) -> Model:
        return Model(*NO_PAIRS, Computed.full(size, 0.0), maximize=True, pair=(0.5, -0.5))

    def model(self, drawing: Drawing) -> Model:
        graph = drawing.graph
        if graph.format == "edge_list" and _lists_both_directions(graph):
            remark("the list has every edge in both directions, which add up, so each cut counts every edge twice.")
        edge = graph.heads != graph.tails
        edges = {"heads": graph.heads[edge], "tails": graph.tails[edge], "weights": graph.weights[edge].astype(float)}
        return replace(self.unary(graph.size), **edges, linear=np.zeros(graph.size))
