"""Colouring: Potts annealing of the graph's core, with more weight on the edges that keep failing."""

from typing import Any

import numpy as np
from scipy import sparse

from mfsim.problems import Instance
from mfsim.problems.coloring import Coloring, pattern, potts_network
from mfsim.problems.cuts import Edges
from mfsim.results.numbers import counted
from mfsim.solver.cores import CoreDecomposition
from mfsim.solver.multilevel import trials_for
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_FIRST_STEPS, _GROWTH = 200, 1.4
_FORGETTING = 0.2  # the share of an edge's extra weight that each run takes back


class ColoringStrategy(Strategy):
    """With `colors`, the fewest conflicts. Without, the fewest colours that leave none."""

    settings = ("colors",)

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        problem = Coloring.parse({"file": data, **settings}, "solve")
        drawing = problem.drawing()
        self.source, self.links = drawing.graph, pattern(drawing.adjacency)
        self.edges = Edges.of(self.links)
        self.colors = problem.colors if settings else None
        self.objective_name, self.target = ("conflicts", 0) if settings else ("colors", None)

    def run(self, search: RankSearch) -> None:
        cores, nothing = CoreDecomposition(self.links), np.zeros(0, int)
        greedy = cores.completed(nothing, nothing)
        conflicts = self._offer(search, greedy % (self.colors or len(greedy)))
        if self.colors:
            if conflicts and self.colors > 1:
                self._anneal(search, cores, self.colors)
            return
        fewest = cores.clique_size()
        while (best := int(search.tally.score)) > fewest and not search.over():
            self._anneal(search, cores, best - 1)

    def _anneal(self, search: RankSearch, cores: CoreDecomposition, colors: int) -> None:
        """Longer and longer runs, until one leaves no conflict."""
        core = cores.core(colors)
        links = self.links[core][:, core]
        weights, steps = sparse.triu(links, 1), float(_FIRST_STEPS)
        problem = {"kind": "coloring", "file": links, "colors": colors}
        run = {"trials": trials_for(len(core) * colors)}
        instance: Instance | None = None
        while not search.over():
            engine = Restarts(search, instance, problem=problem, run=run)
            found = engine.run(run={"t_max": engine.affordable(round(steps))})
            for labels in found["solution"][found["objective"].argsort()]:
                if not self._offer(search, cores.completed(core, labels)) or search.over():
                    return
            failing = (found["solution"][:, weights.row] == found["solution"][:, weights.col]).mean(axis=0)
            weights.data += failing - _FORGETTING * (weights.data - 1)
            instance = engine.instance
            instance.network = potts_network((weights + weights.T).tocsr(), colors)
            steps *= _GROWTH

    def _offer(self, search: RankSearch, labels: np.ndarray) -> int:
        """Returns the conflicts."""
        used, labels = np.unique(labels, return_inverse=True)
        conflicts = int(np.count_nonzero(labels[self.edges.heads] == labels[self.edges.tails]))
        objective = conflicts if self.colors else np.nan if conflicts else len(used)
        details: dict[str, Any] = {"colors": len(used), "conflicts": conflicts}
        if self.colors and conflicts > max(search.target or 0, 0):
            details["divergence"] = (
                f"no colouring with {counted(self.colors, 'colour')} was found: the best has "
                f"{counted(conflicts, 'conflict')}. Allow more colours or time, or accept conflicts with --target."
            )
        search.offer(labels, objective, **details)
        return conflicts
