"""Multilevel partition: anneal a coarsened graph, then straighten the borders at each finer level."""

from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

import numpy as np

from mfsim.config import Config
from mfsim.problems.balance import Parts, usual_balance
from mfsim.problems.graphs import Drawing
from mfsim.problems.partition import Partition
from mfsim.problems.split import Split
from mfsim.solver.borders import straightened
from mfsim.solver.enumeration import in_order_of_appearance, labellings
from mfsim.solver.multilevel import MOST_VALUES, coarsened, refined, trials_for
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_KIND = {"kind": "partition"}
_UNEVEN = {"divergence": "no even parts were found; allow more imbalance"}

# No one setting serves all graphs, so the cycles take these in turn.
_COARSEST = 15, 30, 15, 10, 15, 30, 100  # vertices a part: meshes gain from few, and graphs with hubs from many
_STIFFNESS = 0.25, 0.12, 0.5, 0.25, 1.0  # of the penalty, for each part: stiff holds small parts, soft uses the slack
_UNCOARSENED_EVERY, _UNCOARSENED = 24, 1000  # cycles, and vertices a part: for graphs that coarsening spoils
_STEPS = 480  # on the coarsest level
_FIRST_SWEEPS, _MORE_SWEEPS, _MOST_SWEEPS = 80, 10, 1000  # on each level; more in each cycle than in the last


class PartitionStrategy(Strategy):
    settings = ("parts", "imbalance")
    objective_name = "cut"

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        self.problem = Partition.parse({"file": data, **settings}, "solve")
        self.drawing = self.problem.drawing()
        self.source = self.drawing.graph
        self.split = Split.of(self.source, self.problem.parts, self.problem.imbalance)
        self.size, self.values = self.source.size, range(self.split.parts)

    def canonical(self, solution: np.ndarray) -> np.ndarray:
        return in_order_of_appearance(solution)

    def run(self, search: RankSearch) -> None:
        """A fresh cycle, then one that coarsens only where its answer and the best agree, and so on."""
        split = self.split
        if (every := labellings(self.size, split.parts)) is not None:
            verdict = split.judge(every.T.astype(np.uint16, order="C"))
            if not verdict.valid.any():
                return search.offer(every[0], np.nan, **_UNEVEN)
            return search.offer_all(every[verdict.valid].astype(int), verdict.objective[verdict.valid])
        if self.start is not None:
            self._offer(search, self.start)
        for turn, coarsest, stiffness in zip(count(1), cycle(_COARSEST), cycle(_STIFFNESS)):
            coarsest = split.parts * (coarsest if turn % _UNCOARSENED_EVERY else _UNCOARSENED)
            sweeps, before = min(_FIRST_SWEEPS + _MORE_SWEEPS * turn, _MOST_SWEEPS), search.tally.solution
            this = VCycle(search, self.problem, self.drawing, coarsest, stiffness, sweeps, search.generator())
            fresh = self._offer(search, this.labels(split)[0], this.bare)
            if before is not None and not search.over():
                self._offer(search, this.labels(split, np.array([search.tally.solution, before, fresh]))[0])
            if search.over():
                return

    def _offer(self, search: RankSearch, labels: np.ndarray, bare: float = np.nan) -> np.ndarray:
        """Returns the labels with their balance repaired."""
        labels = refined(self.split, labels)
        cut, valid, _ = self.split.judge(labels[:, None].astype(np.uint16))
        search.offer(labels, np.where(valid, cut, np.nan), bare, **{} if valid[0] else _UNEVEN)
        if search.best == 0 and self.split.edges.weights.min(initial=0) >= 0:
            search.prove("bound")
        return labels


@dataclass
class VCycle:
    """One way down to the coarsest level and up again. Labels have a row for each trial, the best first."""

    search: RankSearch
    problem: Partition
    drawing: Drawing
    coarsest: int
    stiffness: float
    sweeps: int
    rng: np.random.Generator
    bare: float = np.nan  # the least balanced cut that annealing gave

    def labels(self, split: Split, parents: np.ndarray | None = None) -> np.ndarray:
        """Find a part for each vertex.

        With parents, it starts from the first, and merges no vertices that any of them has apart.
        """
        size, labels = len(split.sizes), None
        if size > self.coarsest and not self.search.over():
            within = np.zeros(size, int) if parents is None else split.parts ** np.arange(len(parents)) @ parents
            coarse, merged = coarsened(split, within, 1.5 * split.sizes.sum() / self.coarsest, self.rng)
            if len(coarse.sizes) < 0.9 * size:
                inherited = None if parents is None else parents[:, np.unique(merged, return_index=True)[1]]
                labels = self.labels(coarse, inherited)[:, merged]
        if labels is None:
            labels = self._annealed(split) if parents is None else parents[:1]
        if self.search.over():
            return labels[:1]
        return straightened(split, labels, self.sweeps, self.rng)[: -(-len(labels) // 2)]

    def _annealed(self, split: Split) -> np.ndarray:
        size = len(split.sizes)
        if self.search.over() or size * split.parts > MOST_VALUES:
            return refined(split, np.arange(size) * split.parts // size)[None]
        run = {"trials": trials_for(size * split.parts), "stop": "never", "check_every": 1e18}
        engine = Restarts(self.search, self._instance(split), problem=_KIND, run=run)
        found = engine.run(run={"t_max": max(1, engine.affordable(2 * _STEPS) // 2)})
        cuts, valid, _ = split.judge(found["solution"].T.astype(np.uint16, order="C"))
        self.bare = cuts[valid].min() if valid.any() else np.nan
        return found["solution"][np.lexsort((cuts, ~valid))]

    def _instance(self, split: Split) -> Parts:
        """The instance to anneal. In one module no output is stale, so the penalty may be stiffer than usual."""
        use = Config.parse({"problem": _KIND}).use()
        usual = usual_balance(split, use)
        balance = usual._replace(balance_penalty=usual.balance_penalty * split.parts * self.stiffness)
        return Parts(self.problem.network(split, use, balance), self.drawing, split, use, balance, constrained=False)
