"""A dimod sampler. It needs the `dimod` extra."""

import secrets
from typing import Any

import dimod
import numpy as np
from pydantic import Field

from mfsim.settings import Section
from mfsim.solver.search import Limits, RankSearch
from mfsim.solver.spins import TILE, Annealer, SpinStrategy, Tuning
from mfsim.transport import Group

_BATCH_SPINS = 2**17  # in all the trials of one batch
_NOISE, _NOISY_UP_TO = 0.7, 256  # without noise, all the trials of a small model can fall into step


class Reads(Section):
    num_reads: int = Field(ge=1, le=10**9)
    num_steps: int = Field(ge=1)
    seed: int = Field(ge=0)


class MfsimSampler(dimod.Sampler):
    """Simulated bifurcation with a final descent, for any binary quadratic model."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in Reads.model_fields}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        num_reads: int = 1,
        num_steps: int = 200,
        seed: int | None = None,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Sample low-energy states.

        Args:
            bqm: The model.
            num_reads: How many samples to return. Trials run in whole vectors; of any surplus, the worst are dropped.
            num_steps: The length of each trial.
            seed: Fixes the samples. By default one is drawn, and returned in `info`.
        """
        self.remove_unknown_kwargs(**unknown)
        seed = secrets.randbits(63) if seed is None else seed
        reads = Reads.parse({"num_reads": num_reads, "num_steps": num_steps, "seed": seed}, "sample")
        strategy = SpinStrategy("ising" if bqm.vartype is dimod.SPIN else "qubo", bqm)
        spins, energies = _trials(strategy, reads)
        kept = np.sort(np.argsort(energies, kind="stable")[: reads.num_reads])
        return dimod.SampleSet.from_samples(
            (strategy.solutions(spins[:, kept]), bqm.variables),
            bqm.vartype,
            energies[kept],
            info={"seed": reads.seed},
            sort_labels=False,
        )


def _trials(strategy: SpinStrategy, reads: Reads) -> tuple[np.ndarray, np.ndarray]:
    """The spins and the energies of at least `num_reads` trials."""
    model = strategy.model
    if not model.size:
        return np.empty((0, reads.num_reads), np.int8), np.full(reads.num_reads, model.offset)
    search = RankSearch(strategy, Limits(time_limit=1e18, target=None, seed=reads.seed), Group())
    annealer = Annealer(model, search, reads.num_steps, Tuning(noise=_NOISE * (model.size <= _NOISY_UP_TO)))
    tiles, most = -(-reads.num_reads // TILE), max(1, _BATCH_SPINS // (TILE * model.size))
    engine, sizes = annealer.engine, (TILE * min(most, tiles - done) for done in range(0, tiles, most))
    batches = [annealer.sample(engine.job if size == TILE else engine.tuned(run={"trials": size})) for size in sizes]
    return np.hstack([batch.spins for batch in batches]), np.concatenate([batch.objectives for batch in batches])
