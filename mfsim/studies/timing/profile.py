"""Measuring the busiest rank's part of a job on one core, whatever the number of ranks."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from statistics import median
from typing import Any

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.links.chunks import chunkings
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import HaloPlan, sum_type
from mfsim.problems import ScoredByParts
from mfsim.results.costs import Workload
from mfsim.studies.timing.steps import StepTimer
from mfsim.transport import Group


class NullGroup(Group):
    """A team of which only one rank exists. The others say what it says, and ask for as many outputs as it does."""

    reachable = False

    def __init__(self, rank: int, size: int, neurons: np.ndarray) -> None:
        self.rank, self.size, self._neurons = rank, size, neurons

    def gather(self, value: Any) -> list[Any]:
        return []

    def deliver(self, lists: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        return {rank: self._neurons[: len(wanted)] for rank, wanted in lists.items()}


def profile_rank(job: Job, ranks: int, beside: Group | None = None, seconds: float = 0.03) -> Workload:
    """The engine's own loop runs for the busiest rank, three times for about `seconds`, and sends nothing.

    The ranks of `beside` all do so at once, since cores that share a cache and a power supply slow each other.
    """
    group, teams = busiest_rank(job, ranks), Decomposition(job.modules, ranks).teams
    with ExitStack() as cleanup:
        timer = StepTimer(job, teams, group, beside or Group(), cleanup)
        steps = timer.enough_steps(seconds=seconds)
        laps = [timer.lap(steps) for _ in range(3)]
    local, binding, clock, schedule = timer.team.local, timer.team.binding, job.clock, job.clock.exchange
    tiles, traced = local.tiling.tiles(len(timer.trials)), job.config.output.traced_trials
    figures = binding.measurements
    size = group.size
    lanes = tiles * local.tiling.width * (size > 1)
    options = chunkings(
        tiles, binding.tile_seconds / clock.ticks_per_step, schedule, size, job.config.exchange.stagger, cheaply=False
    )
    links, bits = binding.links.levels, 8 * local.tiling.dtype.itemsize
    rates = [len(link.schedule.events) / min(link.schedule.period / clock.ticks_per_step, clock.end) for link in links]

    def an_exchange(amounts: Iterable[float]) -> float:
        return float(np.average(list(amounts), weights=rates))

    return Workload(
        team=size,
        batches=timer.batches,
        compute=median(lap.running * (1 - lap.observing / lap.total) for lap in laps),
        checking=median(lap.running * lap.observing / lap.total for lap in laps),
        interval=1 / sum(rates),
        chunks=[option.chunks for option in options],
        overlapped=clock.is_delayed() and not schedule.sequential_modules,
        sequential=schedule.sequential_modules,
        messages=round(an_exchange(len(link.plan.incoming) for link in links)),
        message_bytes=lanes * an_exchange(_heard(link.plan) * (link.levels.bits or bits) / 8 for link in links),
        sum_bytes=lanes
        * local.share.totals
        * an_exchange(sum_type(local.share, link.levels).itemsize for link in links),
        checks=float(1 / clock.check + 1 / clock.sample - 1 / np.lcm(clock.check, clock.sample)),
        check_messages=len(binding.answers.halo.plan.incoming),
        check_bytes=lanes * _heard(binding.answers.halo.plan) * local.answer_type.itemsize,
        check_sums=[
            table[:tiles].nbytes
            for table in (binding.answers.counts.parts, figures.leading_bits.own, figures.pieces.own)
        ],
        energies=(traced > 0) / clock.sample,
        traced=min(1, local.tiling.tiles(traced) / tiles),
    )


def _heard(plan: HaloPlan) -> int:
    return sum(map(len, plan.incoming.values()))


def busiest_rank(job: Job, ranks: int) -> NullGroup:
    """The rank with the most work.

    Of equally large ones that is the middle one, which has neighbours all round. A judge in Python keeps the first
    busy.
    """
    decomposition = Decomposition(job.modules, ranks)
    sizes = np.bincount(decomposition.member_of(np.arange(job.modules)), job.module_of.sizes)
    largest = np.flatnonzero(sizes >= 0.99 * sizes.max())
    rank = int(largest[len(largest) // 2]) if isinstance(job.instance, ScoredByParts) else 0
    return NullGroup(rank, decomposition.team_size, job.module_of.neurons_of(decomposition.modules_of(rank)))
