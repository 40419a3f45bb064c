"""Batches of trials on a model of spins: ballistic bifurcation, one spin after another, and a final descent.

Taken one after another, spins bear steps three times as long as all at once. The motion is then chaotic,
and calms down as the pump rises, as if it were being cooled.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from mfsim.engine.job.job import Job
from mfsim.network import Network, Outputs, Sparse
from mfsim.problems import ScoredByParts
from mfsim.problems.scoring import Scoring, Sites
from mfsim.problems.spin_model import Model, spins_of
from mfsim.solver.chains import Walk, is_walled
from mfsim.solver.descent import Landscape, descend, graft
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch

TILE = 16  # trials in a batch: few give the soonest answers, and a fixed number the same ones on every processor
_CHAINS_A_STEP = 0.5  # for each spin
_SCATTER = 0.3  # of the outputs around a given start, which sets its trials apart
_STRONGEST_FIELD = 1e6  # in units of a spin's couplings


class Tuning(NamedTuple):
    """The defaults were fitted on generated graphs, lattices and QUBOs, with and without weights."""

    dt: float = 1.97
    c0: float = 1.1
    last_a: float = 0.66
    noise: float = 0.0  # at the start; it dies away
    first_a: float = 0.0

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.9, 1.95), float(np.exp(rng.normal(0.1, 0.5))), rng.uniform(0.45, 1.2))

    def settings(self, steps: float) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings for the sections [dynamics] and [run]."""
        pump = {"from": self.first_a, "to": self.last_a, "over": steps, "shape": "linear"}
        noise = {"from": self.noise, "to": 0, "over": steps}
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


class Anneals(NamedTuple):
    spins: np.ndarray  # a column for each trial
    objectives: np.ndarray
    bare: np.ndarray | None  # before the descent; None for answers that are no trial's


class Annealer:
    """Batches of trials on one model, each with its descent."""

    def __init__(self, model: Model, search: RankSearch, steps: int, tuning: Tuning) -> None:
        self.model, self.search, self.landscape = model, search, Landscape.of(*model.ising)
        dynamics, run = self._first = tuning.settings(steps)
        self.engine = Restarts(
            search,
            NormalizedModel.of(model),
            problem={"kind": "ising"},
            dynamics={"kind": "bifurcation", "update": "asynchronous", "stiffness": 0, **dynamics},
            run={"trials": TILE, "check_every": 1e18, "initial": [-0.7, 0.7], **run},
        )
        self._rng = search.generator()
        self._walk = Walk(self.landscape, self._rng)

    def job(self, steps: int, tuning: Tuning, start: np.ndarray | None = None) -> Job:
        """A job with as many of the steps as there is time for, from random states or from near the spins `start`."""
        dynamics, run = tuning.settings(self.engine.affordable(steps))
        if start is None and (dynamics, run) == self._first:
            return self.engine.job  # for which the engine is ready
        if start is not None:
            run["initial"] = start * (1 - _SCATTER * self._rng.random((TILE, len(start)), np.float32))
        return self.engine.tuned(dynamics=dynamics, run=run)

    def sample(self, job: Job) -> Anneals:
        """Independent trials."""
        found = self.engine.repeat(job)
        spins = descend(self.landscape, found["solution"].T, self.search.over)
        return Anneals(spins, self.model.objective(spins), found["objective"])

    def walk(self, spins: np.ndarray, steps: float) -> np.ndarray:
        """The best answer on a walk by chains, which takes several times as long as a batch of so many steps."""
        return self._walk.best_of(spins, round(steps * len(spins) * _CHAINS_A_STEP), self.search.over)

    def finished(self, spins: np.ndarray, steps: int, starts: np.ndarray | None) -> np.ndarray:
        """Independent reads from these trials: each after a walk, under penalties, and no worse than its start.

        Once the time is up, the rest are left out.
        """
        walled, reads = is_walled(self.landscape, spins[:, 0]), []
        if not walled and starts is None:
            return spins
        for k, read in enumerate(spins.T.copy()):
            if walled:
                read = self.walk(read, steps)
            if starts is not None:
                graft(self.landscape, read, starts[:, k])
            reads.append(read)
            if self.search.over():
                break
        return descend(self.landscape, np.column_stack(reads), self.search.over)
