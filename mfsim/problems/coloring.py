"""Graph colouring: a Potts neuron for each vertex, or a binary neuron for each vertex and colour."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse

from mfsim.errors import InputError
from mfsim.network import Diagonal, Groups, Network, Outputs, Sparse
from mfsim.network.term import Matrix
from mfsim.problems.annealing import Spectrum, annealing_defaults, annealing_steps, schedule
from mfsim.problems.base import Defaults, Instance, Use, Verdict, check_size
from mfsim.problems.cuts import MOST_LABELS, Edges
from mfsim.problems.graphs import Drawing, GraphInstance, GraphProblem


class Coloring(GraphProblem):
    """E = B Σ_edges Σ_a x_ia x_ja, and for binary neurons + A Σ_i (Σ_a x_ia − 1)²/2. Weights and loops are ignored."""

    kind: str = "coloring"
    colors: int = Field(4, ge=1, le=MOST_LABELS, description="K.")
    edge_penalty: float | None = Field(None, gt=0, description="B: the weight of an edge whose ends share a colour.")
    vertex_penalty: float = Field(1.0, description="A: for binary neurons, the weight of one colour a vertex.")
    self_coupling: float = Field(-0.05, description="For binary neurons, added to w_ii = −A.")

    default_dynamics = "meanfield"

    def drawing(self) -> Drawing:
        drawing = super().drawing()
        if not drawing.graph.size:
            raise InputError("the graph has no vertices to colour")
        return drawing

    def build(self, use: Use) -> Instance:
        drawing, k = self.drawing(), self.colors
        n, links = drawing.graph.size, pattern(drawing.adjacency)
        check_size(n * k, f"problem.colors = {k}")
        critical = critical_temperature(links, k)
        if Outputs.POTTS in use.outputs:
            penalty = self.edge_penalty or 1.0
            network = potts_network(links * penalty, k)
        else:
            penalty = self.edge_penalty or 0.37 / critical
            network = use.binary(self._one_hot_network(links * penalty))
        return Colors(network, drawing, Edges.of(links), use, penalty, critical)

    def _one_hot_network(self, weights: Matrix) -> Network:
        k, size = self.colors, weights.shape[0] * self.colors
        terms = (
            Sparse(weights, k, weight=-1.0),
            Groups(np.arange(size, dtype=np.int32) // k, weight=-self.vertex_penalty),
            Diagonal(np.full(size, self.self_coupling)),
        )
        return Network(terms, np.full(size, self.vertex_penalty), Outputs.UNIT, k)


def pattern(adjacency: Matrix) -> Matrix:
    return sparse.csr_array((np.ones(adjacency.nnz), adjacency.indices, adjacency.indptr), adjacency.shape)


def critical_temperature(links: Matrix, colors: int) -> float:
    """T_c = |λ_min| / K, below which vertices begin to prefer a colour."""
    return max(1.0, -Spectrum.of(links.dot, links.shape[0]).lowest) / colors


def potts_network(weights: Matrix, colors: int) -> Network:
    return Network((Sparse(weights, colors, weight=-1.0),), np.zeros(weights.shape[0] * colors), Outputs.POTTS, colors)


@dataclass
class Colors(GraphInstance):
    network: Network
    drawing: Drawing
    edges: Edges
    use: Use
    penalty: float
    critical: float
    objective_name: str = "conflicts"

    def judge(self, answers: np.ndarray) -> Verdict:
        """Conflicts are the edges whose ends are alike, plus the vertices without a colour."""
        labels = self._labels(answers)
        conflicts = len(self.edges.weights) - self.edges.cut(labels)
        if self.network.outputs is not Outputs.POTTS:
            conflicts += (labels == self.network.site).sum(axis=0)
        return Verdict(conflicts, conflicts == 0)

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """Each vertex's colour, or −1 where it has none."""
        labels = self._labels(answers).T.astype(np.int32)
        return np.where(labels == self.network.site, -1, labels)

    def _labels(self, answers: np.ndarray) -> np.ndarray:
        """Of binary neurons, a vertex takes the first that is on, or K if none is."""
        if self.network.outputs is Outputs.POTTS:
            return answers
        k = self.network.site
        from_last = np.arange(k, 0, -1, dtype=np.uint16)[:, None]
        return k - (answers.reshape(-1, k, answers.shape[1]) * from_last).max(axis=1)

    def defaults(self) -> Defaults:
        used = {"problem": {"edge_penalty": self.penalty}}
        if self.network.outputs is Outputs.POTTS:
            return used | self._potts_defaults()
        if self.use.dynamics not in ("id", "hopfield"):
            return used | annealing_defaults(self.network, self.use)
        dynamics: dict[str, Any] = {"beta": 20.0, "noise": schedule(0.25, 0)}
        if self.use.dynamics == "id":
            dynamics |= {"alpha": 0.135, "tau_x": 0.004}
        initial = [1e-3 / self.network.site, min(0.999, 2 / self.network.site)]
        run = {"dt": 0.045, "t_max": 2700, "check_every": 5, "stop": "solved", "initial": initial}
        return used | {"dynamics": dynamics, "run": run}

    def _potts_defaults(self) -> Defaults:
        hot, cold = self.penalty * max(0.8 * self.critical, 0.15), self.penalty * 0.1
        return {
            "dynamics": {
                "beta": schedule(1 / hot, 1 / cold),
                "noise": schedule(0.7 * hot, 0.7 * cold),
                "gamma": -0.6 * self.penalty,
            },
            "run": {"t_max": annealing_steps(6000, self.drawing.graph.size, self.use), "stop": "solved"},
        }
