"""Graph colouring: a Potts neuron for each vertex, or a binary neuron for each vertex and colour."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from pydantic import Field

from mfsim.errors import InputError
from mfsim.formats.text import remark
from mfsim.lanes import Lanes, Table, record, where
from mfsim.network import Diagonal, Groups, Network, Outputs, Sparse
from mfsim.network.scales import Spectrum
from mfsim.network.term import Matrix
from mfsim.problems.base import Defaults, Instance, ScoredByParts, Trait, Use, check_size
from mfsim.problems.cuts import MOST_LABELS, Cut, Edges
from mfsim.problems.graphs import Drawing, GraphInstance, GraphProblem
from mfsim.problems.scoring import Scoring, Sites, with_validity
from mfsim.problems.tuning import annealing_steps, in_unit, schedule, unit_of


class Coloring(GraphProblem):
    """E = B Σ_edges Σ_a x_ia x_ja, and for binary neurons + A Σ_i (Σ_a x_ia − 1)²/2. Weights and loops are ignored."""

    kind: str = "coloring"
    colors: int = Field(4, ge=1, le=MOST_LABELS, description="K.")
    edge_penalty: float | None = Field(None, gt=0, description="B: the weight of an edge whose ends share a colour.")
    vertex_penalty: float | None = Field(
        None,
        description="A: for binary neurons, the weight of one colour a vertex, and the unit of the other defaults.",
    )
    self_coupling: float | None = Field(None, description="For binary neurons, added to w_ii = −A.")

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
            for name in "vertex_penalty", "self_coupling":
                if getattr(self, name) is not None:
                    remark(f"problem.{name} changes nothing under '{use.dynamics}', since it is for binary neurons.")
            tuned = _for_potts(self.edge_penalty or 1.0, critical, n, use)
            network = potts_network(links * tuned["problem"]["edge_penalty"], k)
        else:
            tuned = _for_one_hot(critical, k, use)
            tuned = in_unit(tuned, self, abs(self.vertex_penalty or 0) or unit_of(tuned, self, "edge_penalty"))
            network = use.binary(_one_hot_network(links, k, **tuned["problem"]))
        return Colors(network, drawing, Edges.of(links), tuned)


def _for_potts(penalty: float, critical: float, vertices: int, use: Use) -> Defaults:
    used: Defaults = {"problem": {"edge_penalty": penalty}, "run": {"stop": "solved"}}
    if Trait.MEAN_FIELD in use.traits:
        hot, cold = penalty * max(0.8 * critical, 0.15), penalty * 0.1
        beta, noise = schedule(1 / hot, 1 / cold), schedule(0.7 * hot, 0.7 * cold)
        eta = 1.0 if use.update == "asynchronous" else 0.25  # or neighbours flee to the same colour together
        used["dynamics"] = {"beta": beta, "noise": noise, "gamma": -0.6 * penalty, "eta": eta}
        used["run"]["t_max"] = annealing_steps(6000, vertices, use.update)
    return used


def _for_one_hot(critical: float, colors: int, use: Use) -> Defaults:
    used: Defaults = {"problem": {"edge_penalty": 0.37 / critical, "vertex_penalty": 1.0, "self_coupling": -0.05}}
    if Trait.SIGMOID in use.traits:
        initial = [1e-3 / colors, min(0.999, 2 / colors)]
        used["run"] = {"dt": 0.045, "t_max": 2700, "check_every": 5, "stop": "solved", "initial": initial}
        used["dynamics"] = {"beta": 20.0, "noise": schedule(0.25, 0)}
        if Trait.NEGATIVE_RESISTANCE in use.traits:
            used["dynamics"] |= {"alpha": 0.135, "tau_x": 0.004}
    return used


def _one_hot_network(
    links: Matrix, colors: int, edge_penalty: float, vertex_penalty: float, self_coupling: float
) -> Network:
    size = links.shape[0] * colors
    terms = (
        Sparse(links * edge_penalty, colors, weight=-1.0),
        Groups(np.arange(size, dtype=np.int32) // colors, weight=-vertex_penalty),
        Diagonal(np.full(size, self_coupling)),
    )
    return Network(terms, np.full(size, vertex_penalty), Outputs.UNIT, colors)


def pattern(adjacency: Matrix) -> Matrix:
    return scipy.sparse.csr_array((np.ones(adjacency.nnz), adjacency.indices, adjacency.indptr), adjacency.shape)


def critical_temperature(links: Matrix, colors: int) -> float:
    """T_c = |λ_min| / K, below which vertices begin to prefer a colour."""
    return max(1.0, -Spectrum.of(links.dot, links.shape[0]).lowest) / colors


def potts_network(weights: Matrix, colors: int) -> Network:
    return Network((Sparse(weights, colors, weight=-1.0),), np.zeros(weights.shape[0] * colors), Outputs.POTTS, colors)


@dataclass
class Colors(GraphInstance, ScoredByParts):
    network: Network
    drawing: Drawing
    edges: Edges
    tuned: Defaults
    objective_name: str = "conflicts"

    def scoring(self, sites: Sites) -> Scoring:
        one_hot = self.network.site * (self.network.outputs is not Outputs.POTTS)
        firsts = sites.live[::one_hot] if one_hot else sites.live[:0]
        bounds = sites.bounds // one_hot if one_hot else 0 * sites.bounds
        return Scoring(Clashes(self.edges.scorer(sites, one_hot), len(self.edges.weights), bounds, firsts.copy()))

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """Each vertex's colour. Of binary neurons it takes the first that is on, or −1 if none is."""
        if self.network.outputs is Outputs.POTTS:
            return answers.T.astype(np.int32)
        k = self.network.site
        from_last = (answers.reshape(-1, k, answers.shape[1]) * np.arange(k, 0, -1, dtype=np.uint16)[:, None]).max(
            axis=1
        )
        return np.where(from_last, k - from_last.astype(np.int32), -1).T

    def defaults(self) -> Defaults:
        return self.tuned


@record
class Clashes(NamedTuple):
    """The edges whose ends are alike, plus the vertices without a colour."""

    cut: Cut
    edges: int
    bounds: Table  # each module's vertices, where those have binary neurons
    rows: Table

    def part(self, answers: Table, counts: Table, module: int, total: Lanes) -> Lanes:
        for k in range(self.bounds[module], self.bounds[module + 1]):
            total = where(self.cut.label(answers, self.rows[k]) == self.cut.one_hot, total - 1, total)
        return self.cut.part(answers, counts, module, total)

    def verdict(self, score: Lanes, counts: Table) -> tuple[Lanes, Lanes]:
        return with_validity(self.edges - score)
