"""Max-cut, QUBO and Ising: restarts of ballistic bifurcation, one spin after another, and a final descent.

Taken one after another, spins bear steps three times as long as all at once. The motion is then chaotic,
and calms down as the pump rises, as if it were being cooled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from mfsim.engine.job import Job
from mfsim.errors import InputError
from mfsim.formats.models import graph_of_pairs, in_order, unpack_bqm
from mfsim.lanes import register_width
from mfsim.network import Network, Outputs, Sparse
from mfsim.problems import PROBLEMS, ScoredByParts
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.spins import Model, SpinProblem, spins_of
from mfsim.solver.descent import Landscape, descend, graft
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

TILE = register_width(np.float32)  # the trials in a batch: one vector of them gives the soonest answers
_FIRST_STEPS, _GROWTH = 32, 1.4
_GRAFT_FROM = 16  # steps for each neighbour of a spin; after shorter runs, grafting costs more than it gains
_STRONGEST_FIELD = 1e6  # in units of a spin's couplings


class Tuning(NamedTuple):
    """The defaults were fitted on generated graphs, lattices and QUBOs, with and without weights."""

    dt: float = 1.95
    c0: float = 1.07
    last_a: float = 0.62
    noise: float = 0.0  # at the start; it dies away

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.9, 1.95), float(np.exp(rng.normal(0.1, 0.5))), rng.uniform(0.45, 1.2))

    def settings(self, steps: float) -> tuple[dict[str, Any], dict[str, Any]]:
        """For the sections [dynamics] and [run]."""
        pump, noise = {"from": 0, "to": self.last_a, "over": steps}, {"from": self.noise, "to": 0, "over": steps}
        return {"a": pump, "c0": self.c0, "noise": noise if self.noise else 0}, {"t_max": steps, "dt": self.dt}


@dataclass
class NormalizedModel(ScoredByParts):
    """A model in which each spin's inputs are divided by their typical size, so that all spins freeze together."""

    network: Network
    model: Model
    maximize: bool = False
    defines_success: bool = False

    @classmethod
    def of(cls, model: Model) -> Self:
        couplings, bias = model.scaled()
        rows = np.repeat(np.arange(model.size), np.diff(couplings.indptr))
        total = np.bincount(rows, np.abs(couplings.data), model.size)
        total = np.maximum(total, np.maximum(np.abs(bias) / _STRONGEST_FIELD, 1e-300))
        shares = couplings.data / total[rows]
        degree = 1 / np.bincount(rows, shares * shares, model.size).clip(1 / model.size, 1)  # of equal weights
        degree[np.diff(couplings.indptr) == 0] = 1
        mean = degree.mean()
        # √degree makes the field of random spins 1. Hubs do better somewhat hotter, and dense graphs colder.
        gain = np.sqrt(degree) * (mean / degree) ** 0.28 * (mean / 12) ** 0.2
        matrix = sparse.csr_array((shares * gain[rows], couplings.indices, couplings.indptr), couplings.shape)
        return cls(Network((Sparse(matrix),), bias / total * gain, Outputs.SPIN), model, model.maximize)

    def scoring(self, sites: Sites) -> Scoring:
        return self.model.scoring(sites)

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        return spins_of(answers).T


class Samples(NamedTuple):
    spins: np.ndarray  # a column for each trial
    objectives: np.ndarray
    bare: np.ndarray  # before the descent


class SpinStrategy(Strategy):
    settings = ("maximize", "bias", "offset", "number")

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        if hasattr(data, "vartype"):
            data, settings = _from_dimod(kind, data, settings)
        elif isinstance(data, Mapping):
            data = graph_of_pairs(data, {} if kind == "maxcut" else settings.pop("bias", {}))
        if kind == "maxcut":
            settings.pop("maximize", None)
        self.problem = cast(SpinProblem, PROBLEMS.parse({"kind": kind, "file": data, **settings}))
        drawing = self.problem.drawing()
        if isinstance(bias := settings.get("bias"), Mapping):
            self.problem = self.problem.model_copy(update={"bias": in_order(bias, drawing.graph)})
        self.source, self.model = drawing.graph, self.problem.model(drawing)
        self.objective_name, self.maximize = self.problem.objective_name, self.model.maximize

    def run(self, search: RankSearch) -> None:
        """In each round the best tuning so far meets a random one, and the runs grow longer."""
        model = self.model
        if not model.ising[0].nnz:
            spins = np.where(model.ising[1] > 0, np.int8(1), np.int8(-1))[:, None]
            return search.offer(self.solutions(spins), model.objective(spins))
        champion, steps, longest = Tuning(), float(_FIRST_STEPS), max(1000, 10 * model.size)
        with search.setting_up():
            annealer, rng = Annealer(model, search, _FIRST_STEPS, champion), search.generator()
        while True:
            merits = {}
            for tuning in champion, Tuning.drawn(rng):
                batch = annealer.improve(annealer.job(annealer.engine.affordable(round(steps)), tuning))
                search.offer(self.solutions(batch.spins), batch.objectives, batch.bare)
                if search.over() or annealer.unbeatable():
                    return None
                merits[tuning] = np.sort(search.sign * batch.objectives)[1 : len(batch.objectives) // 2 + 1].mean()
            champion, steps = min(merits, key=merits.__getitem__), min(steps * _GROWTH, longest)

    def solutions(self, spins: np.ndarray) -> np.ndarray:
        return np.maximum(spins.T, self.problem.low)


def _from_dimod(kind: str, bqm: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    own_kind, graph, own = unpack_bqm(bqm)
    if kind != own_kind or own.keys() & settings.keys():
        raise InputError(f"this dimod model is a whole {own_kind} problem; leave out `problem`, `bias` and `offset`")
    return graph, settings | own


class Annealer:
    """Batches of trials on one model, each with its descent."""

    def __init__(self, model: Model, search: RankSearch, steps: int, tuning: Tuning) -> None:
        self.model, self.search, self.landscape = model, search, Landscape.of(*model.ising)
        dynamics, run = tuning.settings(steps)
        self.engine = Restarts(
            search,
            NormalizedModel.of(model),
            problem={"kind": "ising"},
            dynamics={"kind": "bifurcation", "update": "asynchronous", "stiffness": 0, **dynamics},
            run={"trials": TILE, "check_every": 1e18, "initial": [-0.7, 0.7], **run},
        )
        self.incumbent: np.ndarray | None = None

    def job(self, steps: float, tuning: Tuning) -> Job:
        dynamics, run = tuning.settings(steps)
        return self.engine.tuned(dynamics=dynamics, run=run)

    def sample(self, job: Job) -> Samples:
        """Independent trials."""
        found = self.engine.repeat(job)
        spins = descend(self.landscape, found["solution"].T, self.search.over)
        return Samples(spins, self.model.objective(spins), found["objective"])

    def improve(self, job: Job) -> Samples:
        """As `sample`, but the best trial takes in the good clusters of the others, and of all batches before."""
        batch, search = self.sample(job), self.search
        best = np.argmin(search.sign * batch.objectives)
        spins, others = batch.spins[:, best].copy(), [] if self.incumbent is None else [self.incumbent]
        if job.clock.end * self.model.size >= _GRAFT_FROM * len(self.landscape.weights):
            others += [trial for k, trial in enumerate(batch.spins.T) if k != best]
        for other in others:
            if search.over():
                break
            graft(self.landscape, spins, other)
        self.incumbent = batch.spins[:, best] = spins
        return batch._replace(objectives=self.model.objective(batch.spins)) if others else batch

    def unbeatable(self) -> bool:
        """Whether the best answer satisfies every coupling and field, as on a bipartite graph."""
        (couplings, bias), spins = self.model.ising, self.incumbent
        assert spins is not None
        heads = np.repeat(spins, np.diff(couplings.indptr))
        return bool((bias * spins >= 0).all() and (couplings.data * (heads * spins[couplings.indices]) > 0).all())
