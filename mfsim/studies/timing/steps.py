"""Timing a job over a fixed number of steps."""

import math
from dataclasses import replace
from statistics import median
from time import perf_counter, thread_time
from typing import NamedTuple

import numpy as np

from mfsim.engine.job import Job
from mfsim.engine.machine import Machine
from mfsim.engine.plan import Plan
from mfsim.engine.runner import Crew
from mfsim.exchange.deal import Deal
from mfsim.results.points import Timing
from mfsim.studies.timing.site import Site
from mfsim.transport import Group

_LAP_SECONDS = 0.05
_LONGEST_LAP = 0.5  # seconds, past which a lap need not span several checks


class Lap(NamedTuple):
    """Seconds a step, for one batch."""

    total: float
    waiting: float
    observing: float
    running: float  # on the processor, which other programs may have taken for the rest


class Track:
    """A team that takes its first batch through the engine's own loop again and again, with no trial ending early."""

    def __init__(self, job: Job, deal: Deal, team: Group, world: Group) -> None:
        job = replace(job, config=job.config.changed("run", stop="never").changed("output", final_state=False))
        plan, self.world, self.clock = Plan.of(job, deal.teams), world, job.clock
        self.crew = Crew(Machine(job, plan, deal, team), job.instance)
        self.crew.warm_up(world)
        trials = job.config.run.trials
        self.trials = range(min(trials, plan.batch))
        self.batches = max(1, trials / deal.teams / len(self.trials))  # that a team has in the whole run

    def lap(self, steps: int) -> Lap:
        """The slowest rank's time, and the ranks' mean wait."""
        crew = self.crew
        crew.machine.clock = replace(self.clock, end=steps)
        runner = crew.begin(self.trials)
        self.world.allgather(None)
        crew.waiting.seconds = crew.observing.seconds = 0.0
        began, used = perf_counter(), thread_time()
        runner.run(lambda: False)
        seconds = perf_counter() - began, crew.waiting.seconds, crew.observing.seconds, thread_time() - used
        by_rank = np.array(self.world.allgather(seconds)) / runner.batch.step
        return Lap(*by_rank.max(axis=0).tolist())._replace(waiting=float(by_rank[:, 1].mean()))

    def enough_steps(self, hurry: bool = False, seconds: float = _LAP_SECONDS) -> int:
        """Whole intervals between exchanges, which last long enough to time and span several checks."""
        clock = self.clock
        steps = unit = min(clock.exchange, clock.end) if self.crew.machine.share.module_count > 1 else 1
        while True:
            took = self.lap(steps).total * steps
            if took > 0.7 * seconds and (hurry or steps >= min(4 * clock.check, clock.end) or took > _LONGEST_LAP):
                return steps
            steps = unit * math.ceil(steps / unit * min(max(seconds / took, 1.5), 30))


def time_job(job: Job, world: Group, site: Site, steps: int | None, repeats: int) -> Timing:
    """Collective. Finding the number of steps, or else one more lap, warms up."""
    deal = Deal(job.modules, world.size)
    with world.split(world.rank // deal.team_size) as team:
        track = Track(job, deal, team, world)
        if steps:
            track.lap(steps)
        steps = steps or track.enough_steps(hurry=site.oversubscribed)
        laps = [track.lap(steps) for _ in range(repeats)]
    share = median(lap.waiting / lap.total for lap in laps)
    return Timing(steps, [lap.total * track.batches for lap in laps], share, site.hosts, site.oversubscribed)
