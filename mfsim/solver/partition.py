"""Multilevel partition: anneal a coarsened graph, then melt and refreeze the borders at each finer level."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from mfsim.config import Config
from mfsim.problems.balance import Parts, usual_balance
from mfsim.problems.graphs import Drawing
from mfsim.problems.partition import Partition
from mfsim.problems.split import Split
from mfsim.problems.tuning import schedule
from mfsim.solver.enumeration import in_order_of_appearance, labellings
from mfsim.solver.multilevel import MOST_VALUES, coarsened, refined, trials_for
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_KIND = {"kind": "partition"}
_UNEVEN = {"divergence": "no even parts were found; allow more imbalance"}

# No one setting serves all graphs, so the cycles take these in turn.
_COARSEST = 30, 10, 100, 30, 1000  # vertices a part: meshes gain from few, and graphs with hubs from many
_STIFFNESS = 0.5, 1.0, 0.12  # of the penalty, for each part: stiff holds small parts, and soft uses the imbalance
_STEPS = 40, 60, 80, 120  # at each level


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
        """Most cycles start afresh; the others coarsen within the parts of the best so far."""
        split, trials = self.split, trials_for(self.split.parts * len(self.split.sizes))
        if (every := labellings(self.size, split.parts)) is not None:
            verdict = split.judge(every.T.astype(np.uint16, order="C"))
            if not verdict.valid.any():
                return search.offer(every[0], np.nan, **_UNEVEN)
            return search.offer_all(every[verdict.valid].astype(int), verdict.objective[verdict.valid])
        if self.start is not None:
            self._offer(search, self.start[None])
        for turn, (coarsest, stiffness, steps) in enumerate(
            zip(*map(cycle, (_COARSEST, _STIFFNESS, _STEPS)), strict=True)
        ):
            this = VCycle(search, self.problem, self.drawing, coarsest * split.parts, stiffness, steps, trials)
            self._offer(search, this.labels(split, search.tally.solution if turn % 7 in (2, 5) else None))
            if search.best == 0 and split.edges.weights.min(initial=0) >= 0:
                search.prove("bound")
            if search.over():
                return

    def _offer(self, search: RankSearch, trials: np.ndarray) -> None:
        for labels in trials:
            descended = refined(self.split, labels)
            verdict = self.split.judge(np.column_stack([labels, descended]).astype(np.uint16))
            bare, cut = np.where(verdict.valid, verdict.objective, np.nan)
            search.offer(descended, cut, bare, **{} if verdict.valid[1] else _UNEVEN)
            if search.over():
                return


@dataclass
class VCycle:
    """One way down to the coarsest level and up again. Labels have a row for each trial, the best first."""

    search: RankSearch
    problem: Partition
    drawing: Drawing
    coarsest: int
    stiffness: float
    steps: int
    trials: int

    def labels(self, split: Split, start: np.ndarray | None) -> np.ndarray:
        size = len(split.sizes)
        if size > self.coarsest and not self.search.over():
            within = np.zeros(size, int) if start is None else start
            largest = 1.5 * split.sizes.sum() / self.coarsest
            coarse, merged = coarsened(split, within, largest, self.search.generator())
            if len(coarse.sizes) < 0.9 * size:
                inherited = None if start is None else start[np.unique(merged, return_index=True)[1]]
                return self._annealed(split, self.labels(coarse, inherited)[:, merged])
        return self._annealed(split, None if start is None else start[None])

    def _annealed(self, split: Split, labels: np.ndarray | None) -> np.ndarray:
        search, size = self.search, len(split.sizes)
        if search.over() or size * split.parts * self.trials > MOST_VALUES:
            labels = np.arange(size)[None] * split.parts // size if labels is None else labels[:1]
            return labels if search.over() else refined(split, labels[0])[None]
        run: dict[str, Any] = {"trials": self.trials, "stop": "never", "check_every": 1e18}
        dynamics: dict[str, Any] = {}
        steps = 8 * self.steps
        if labels is not None:
            dynamics, steps = _melting(split), self.steps
            survivors = labels[np.arange(self.trials) // 2 % len(labels)]
            run["initial"] = np.eye(split.parts, dtype=np.float32)[survivors].reshape(self.trials, -1)
        engine = Restarts(search, self._instance(split), problem=_KIND, dynamics=dynamics, run=run)
        found = engine.run(run={"t_max": max(1, engine.affordable(3 * steps) // 3)})
        if labels is not None and search.over():  # stopped while molten
            return labels
        return found["solution"][np.argsort(found["objective"], kind="stable")]

    def _instance(self, split: Split) -> Parts:
        """In one module no output is stale, so the penalty may be stiffer than usual."""
        use = Config.parse({"problem": _KIND}).use()
        usual = usual_balance(split, use)
        balance = usual._replace(balance_penalty=usual.balance_penalty * split.parts * self.stiffness)
        return Parts(self.problem.network(split, use, balance), self.drawing, split, use, balance, constrained=False)


def _melting(split: Split) -> dict[str, Any]:
    """Warm enough for borders to move, but not for the parts to dissolve."""
    field, degree = split.field, max(1, abs(split.couplings).sum() / len(split.sizes))
    melting = (2 + 1.8 * np.log(max(split.parts, 2) / 2)) / degree  # about the β at which a part's bulk melts
    return {
        "beta": schedule(1.9 * melting, 7 * melting),
        "noise": schedule(0.2 * field, 0.05 * field),
        "gamma": schedule(-0.1 * field, 0.4 * field),
    }
