"""Measuring the busiest rank's part of a job on one core, whatever the number of ranks."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from mfsim.engine.job import Job
from mfsim.engine.waves import wave_counts
from mfsim.exchange.deal import Deal
from mfsim.exchange.post import sum_type
from mfsim.results.costs import Workload
from mfsim.studies.timing.steps import Track
from mfsim.transport import Group


class Silence:
    """Messages that are over as soon as they start."""

    def start(self) -> None:
        pass

    wait = free = start

    def nudge(self) -> bool:
        return True


class StandIns(Group):
    """A team of which only the leader exists. The others say what it says, and ask for as many outputs as it does."""

    def __init__(self, size: int, neurons: np.ndarray) -> None:
        self.size, self._neurons = size, neurons

    def gather(self, value: Any) -> list[Any]:
        return [value] * self.size

    allgather = gather

    def alltoall(self, values: list[Any]) -> list[Any]:
        return [self._neurons[: len(wanted)] for wanted in values]

    def messages(self, buffers: Sequence[tuple[int, np.ndarray]], tag: int, *, sending: bool) -> Silence:
        return Silence()

    def add_up(self, parts: np.ndarray, totals: np.ndarray) -> None:
        pass

    def start_adding_up(self, parts: np.ndarray, totals: np.ndarray) -> Silence:
        return Silence()


def rehearse(job: Job, ranks: int, beside: Group | None = None, seconds: float = 0.03) -> Workload:
    """The engine's own loop runs for the busiest rank, three times for about `seconds`, and sends nothing.

    The ranks of `beside` all do so at once, since cores that share a cache and a power supply slow each other.
    """
    deal = Deal(job.modules, ranks)
    job, exchange = _busiest_first(job, deal), job.config.exchange
    if exchange.order == "concurrent":  # where the model adds the cost of waves, if they pay
        job = replace(job, config=job.config.changed("exchange", stagger=False))
    team = StandIns(deal.team_size, np.flatnonzero(deal.member_of(job.module_of) == 0))
    track = Track(job, deal, team, beside or Group())
    steps = track.enough_steps(seconds=seconds)
    laps = [track.lap(steps) for _ in range(3)]
    machine, clock = track.crew.machine, job.clock
    tiles = -(-len(track.trials) // machine.plan.width)
    lanes = tiles * machine.plan.width * (team.size > 1)
    heard = sum(map(len, machine.route.incoming.values()))
    answer_bytes = 1 / 8 if machine.answer_type == np.uint8 else machine.answer_type.itemsize
    traced = job.config.output.traced_trials
    checks = 1 / clock.check + 1 / clock.sample - 1 / np.lcm(clock.check, clock.sample)
    return Workload(
        team=team.size,
        batches=track.batches,
        compute=median(lap.running * (1 - lap.observing / lap.total) for lap in laps),
        checking=median(lap.running * lap.observing / lap.total for lap in laps),
        interval=min(clock.exchange, clock.end),
        waves=wave_counts(machine, tiles, exchange.stagger),
        overlapped=machine.timing.delay > 0 and not machine.timing.sequential,
        sequential=machine.timing.sequential,
        messages=len(machine.route.incoming),
        message_bytes=lanes * heard * (machine.bits or 8 * machine.plan.dtype.itemsize) / 8,
        sum_bytes=lanes * machine.route.totals * sum_type(machine.share, machine.bits).itemsize,
        checks=float(checks),
        check_bytes=lanes * machine.size / machine.site * answer_bytes * (1 - 1 / team.size),
        senses=(traced > 0) / clock.sample,
        sensed=min(1, -(-traced // machine.plan.width) / tiles),
    )


def _busiest_first(job: Job, deal: Deal) -> Job:
    """With the modules renumbered. Of equally large ranks the middle one counts, since it has neighbours all round."""
    sizes = np.bincount(deal.member_of(job.module_of))
    largest = np.flatnonzero(sizes >= 0.99 * sizes.max())
    first = deal.modules_of(int(largest[len(largest) // 2])).start
    return replace(job, module_of=(job.module_of - first) % job.modules)
