"""A dimod sampler, with the parameters of dwave-samplers'. It needs the `dimod` extra."""

import secrets
from collections.abc import Callable, Iterator
from datetime import timedelta
from inspect import signature
from typing import Any

import dimod
import numpy as np
from pydantic import Field

from mfsim.errors import InputError
from mfsim.formats.models import is_bqm, problem_of_vartype, refuse_other_models
from mfsim.settings import Section
from mfsim.solver.annealer import TILE, Annealer, Tuning
from mfsim.solver.search import Limits, RankSearch
from mfsim.solver.spins import SpinStrategy, as_spins
from mfsim.transport import Group

_STEPS = 200
_BATCH_SPINS = 2**17  # in all the trials of one batch
_NOISE, _NOISY_UP_TO = 0.7, 256  # without noise, all the trials of a small model can fall into step
_MOST_READS, _UNLIMITED_SECONDS = 10**9, 1e18


class Reads(Section):
    num_reads: int | None = Field(ge=1, le=_MOST_READS)
    num_sweeps: int = Field(ge=0)
    time_limit: float | None = Field(gt=0)
    max_num_samples: int = Field(ge=1)
    seed: int = Field(ge=0)


class MfsimSampler(dimod.Sampler, dimod.Initialized):
    """Simulated bifurcation with a final descent, for any binary quadratic model."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in signature(self.sample).parameters if name not in ("bqm", "unknown")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        num_reads: int | None = None,
        num_steps: int | None = None,
        seed: int | None = None,
        *,
        num_sweeps: int | None = None,
        time_limit: float | timedelta | None = None,
        max_num_samples: int = 1000,
        initial_states: Any = None,
        initial_states_generator: Any = "random",
        interrupt_function: Callable[[], bool] | None = None,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Sample low-energy states.

        Args:
            bqm: The model.
            num_reads: How many samples to return: by default one for each initial state, as many as `time_limit`
                allows, or 1. Trials run in whole vectors; of any surplus, the worst are dropped.
            num_steps: Another name for `num_sweeps`.
            seed: Fixes the samples. By default one is drawn, and returned in `info`.
            num_sweeps: The length of each trial, 200 by default. With 0, the initial states come back as they are.
            time_limit: Seconds of sampling, after which the reads so far are returned; there is at least one.
            max_num_samples: How many of the best reads to return, where only `time_limit` ends the sampling.
            initial_states: A state for each read, in any form that dimod takes. No read ends above its own.
            initial_states_generator: Where there are fewer states than reads: "random", "tile", or "none" to refuse.
            interrupt_function: Called between batches of reads; sampling ends once it returns true.
        """
        refuse_other_models(bqm)
        if not is_bqm(bqm):
            raise InputError(f"sample takes a BinaryQuadraticModel, not a {type(bqm).__name__}. Try sample_qubo.")
        self.remove_unknown_kwargs(**unknown)
        lengths = {length for length in (num_steps, num_sweeps) if length is not None} or {_STEPS}
        if len(lengths) > 1:
            raise InputError("num_steps is another name for num_sweeps, so give only one of them")
        given = {
            "num_reads": 1 if num_reads is None and time_limit is None and initial_states is None else num_reads,
            "num_sweeps": lengths.pop(),
            "time_limit": time_limit.total_seconds() if isinstance(time_limit, timedelta) else time_limit,
            "max_num_samples": max_num_samples,
            "seed": secrets.randbits(63) if seed is None else seed,
        }
        reads, starts = Reads.parse(given, "sample"), None
        strategy = SpinStrategy(problem_of_vartype(bqm.vartype.name), bqm)
        variables = list(strategy.names() or ())
        if initial_states is not None or not reads.num_sweeps or not bqm.num_variables:
            states = self.parse_initial_states(
                bqm, initial_states, initial_states_generator, reads.num_reads, reads.seed % 2**32
            ).initial_states
            starts = as_spins(states.record.sample.T[[states.variables.index(name) for name in variables]])
            reads = reads.model_copy(update={"num_reads": len(states)})
        if starts is not None and not (reads.num_sweeps and bqm.num_variables):
            spins, energies = starts, states.record.energy
        else:
            spins, energies = _collected(_batches(strategy, reads, starts), reads, interrupt_function)
        samples = strategy.solutions(spins), variables
        return dimod.SampleSet.from_samples(samples, bqm.vartype, energies, {"seed": reads.seed}, sort_labels=False)


Batch = tuple[np.ndarray, np.ndarray]  # spins with a column for each read, and their energies


def _batches(strategy: SpinStrategy, reads: Reads, starts: np.ndarray | None) -> Iterator[Batch]:
    """Yield batches until there are `num_reads` reads, or the time is up."""
    model, limits = strategy.model, {"time_limit": reads.time_limit or _UNLIMITED_SECONDS, "seed": reads.seed}
    search = RankSearch(strategy, Limits.parse(limits, "sample"), Group())
    with search.setting_up():
        annealer = Annealer(model, search, reads.num_sweeps, Tuning(noise=_NOISE * (model.size <= _NOISY_UP_TO)))
    wanted, most = reads.num_reads or _MOST_READS, TILE * max(1, _BATCH_SPINS // (TILE * model.size))
    engine, done = annealer.engine, 0
    while done < wanted and not (done and search.over()):
        # Under a limit batches start small, so that the first is finished.
        size = min(most, -(-(wanted - done) // TILE) * TILE, max(TILE, done) if reads.time_limit else most)
        batch = annealer.sample(engine.job if size == TILE else engine.tuned(run={"trials": size}))
        if done and search.over():  # its trials were cut short
            return
        spins = batch.spins[:, np.sort(np.argsort(batch.objectives, kind="stable")[: wanted - done])]
        spins = annealer.finished(spins, reads.num_sweeps, None if starts is None else starts[:, done:])
        done += spins.shape[1]
        yield spins, model.objective(spins)


def _collected(batches: Iterator[Batch], reads: Reads, interrupted: Callable[[], bool] | None) -> Batch:
    """Join the batches, in the order of the reads."""

    def joined() -> Batch:
        spins, energies = map(np.hstack, zip(*held, strict=True))
        best = np.sort(np.argsort(energies, kind="stable")[:most])
        return spins[:, best], energies[best]

    held, most = [], reads.num_reads or reads.max_num_samples
    for batch in batches:
        held.append(batch)
        if not reads.num_reads and sum(len(energies) for _, energies in held) > 2 * most:
            held = [joined()]
        if interrupted and interrupted():
            break
    return joined()
