"""Colouring: Potts annealing of the graph's core, with more weight on the edges that keep failing."""

from typing import Any

import numpy as np
from scipy import sparse

from mfsim.problems import Instance
from mfsim.problems.coloring import Coloring, pattern, potts_network
from mfsim.problems.cuts import Edges
from mfsim.studies.solving.levels import trials_for
from mfsim.studies.solving.peeling import Peeling
from mfsim.studies.solving.search import Search
from mfsim.studies.solving.strategy import Strategy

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

    def pursue(self, search: Search) -> None:
        with search.compiling():
            peeling, nothing = Peeling(self.links), np.zeros(0, int)
            greedy = peeling.completed(nothing, nothing)
        conflicts = self._offer(search, greedy % (self.colors or len(greedy)))
        if self.colors:
            if conflicts and self.colors > 1:
                self._anneal(search, peeling, self.colors)
            return
        fewest = peeling.clique_size()
        while (best := int(search.tally.score)) > fewest and not search.over():
            self._anneal(search, peeling, best - 1)

    def _anneal(self, search: Search, peeling: Peeling, colors: int) -> None:
        """Longer and longer runs, until one leaves no conflict."""
        core = peeling.core(colors)
        links = self.links[core][:, core]
        weights, steps = sparse.triu(links, 1), float(_FIRST_STEPS)
        problem = {"kind": "coloring", "file": links, "colors": colors}
        run = {"trials": trials_for(len(core) * colors)}
        instance: Instance | None = None
        while not search.over():
            engine = search.engine(instance, problem=problem, run=run)
            found = engine.run(run={"t_max": engine.affordable(round(steps))})
            for labels in found["solution"][found["objective"].argsort()]:
                if not self._offer(search, peeling.completed(core, labels)) or search.over():
                    return
            failing = (found["solution"][:, weights.row] == found["solution"][:, weights.col]).mean(axis=0)
            weights.data += failing - _FORGETTING * (weights.data - 1)
            instance = engine.instance
            instance.network = potts_network((weights + weights.T).tocsr(), colors)
            steps *= _GROWTH

    def _offer(self, search: Search, labels: np.ndarray) -> int:
        """Returns the conflicts."""
        used, labels = np.unique(labels, return_inverse=True)
        conflicts = int(np.count_nonzero(labels[self.edges.heads] == labels[self.edges.tails]))
        objective = conflicts if self.colors else np.nan if conflicts else len(used)
        search.offer(labels, objective, colors=len(used), conflicts=conflicts)
        return conflicts
