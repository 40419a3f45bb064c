"""Colouring: Potts annealing of the graph's core, with more weight on the edges that keep failing."""

from typing import Any

import numpy as np
from scipy import sparse

from mfsim.problems import Instance
from mfsim.problems.coloring import Coloring, pattern, potts_network
from mfsim.problems.cuts import Edges
from mfsim.results.text.numbers import counted
from mfsim.solver.cores import CoreDecomposition
from mfsim.solver.enumeration import in_order_of_appearance, labellings
from mfsim.solver.multilevel import trials_for
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_FIRST_STEPS, _GROWTH = 200, 1.4
_FORGETTING = 0.2  # the share of an edge's extra weight that each run takes back


class ColoringStrategy(Strategy):
    """Seeks the fewest conflicts if `colors` is given, and else the fewest colours that leave none.

    Without, the fewest colours that leave none.
    """

    settings = ("colors",)

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        problem = Coloring.parse({"file": data, **settings}, "solve")
        drawing = problem.drawing()
        self.source, self.links = drawing.graph, pattern(drawing.adjacency)
        self.edges = Edges.of(self.links)
        self.colors = problem.colors if settings else None
        self.objective_name, self.target = ("conflicts", 0) if settings else ("colors", None)
        self.size, self.values = self.source.size, range(self.colors or self.source.size + 1)

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        return in_order_of_appearance(solution)

    def run(self, search: RankSearch) -> None:
        cores, nothing = CoreDecomposition(self.links), np.zeros(0, int)
        if self.start is not None:
            self._offer(search, self.start)
        self._offer(search, cores.completed(nothing, nothing) % (self.colors or self.size))
        if self.colors:
            if search.best and self.colors > 1:
                self._color(search, cores, cores.core(self.colors), self.colors)
            if not search.tally.proof and (not search.best or self.colors == 1):
                search.prove("bound")
        else:
            fewest = cores.clique_size()
            while (best := int(search.tally.score)) > fewest and not search.tally.proof and not search.over():
                self._color(search, cores, cores.core(best - 1), best - 1)
            if best == fewest:
                search.prove("bound")
        colors = self.colors or int(search.tally.score)
        while search.limits.keep > 1 and colors > 1 and not search.over():  # for others like the best
            if self._color(search, cores, np.arange(self.size), colors):
                return

    def _color(self, search: RankSearch, cores: CoreDecomposition, core: np.ndarray, colors: int) -> bool:
        """Seek a colouring without conflicts. Returns whether every one was tried."""
        if (every := labellings(len(core), colors)) is None:
            self._anneal(search, cores, core, colors)
            return False
        edges = Edges.of(self.links[core][:, core])
        conflicts = np.count_nonzero(every[:, edges.heads] == every[:, edges.tails], axis=1)
        for labels in every[np.lexsort((every.max(axis=1, initial=0), conflicts))[: search.limits.keep]]:
            self._offer(search, cores.completed(core, labels))
        if self.colors or conflicts.min():
            search.prove("enumeration")
        return True

    def _anneal(self, search: RankSearch, cores: CoreDecomposition, core: np.ndarray, colors: int) -> None:
        """Longer and longer runs, until one leaves no conflict."""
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
