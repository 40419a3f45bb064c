"""Timing a job over a fixed number of steps."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median
from time import perf_counter, sleep, thread_time
from typing import NamedTuple

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.tables.tiling import Tiling
from mfsim.engine.team import Team
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.schedule import NEVER
from mfsim.results.analysis.points import Timing
from mfsim.transport import Group
from mfsim.transport.site import Site

_LAP_SECONDS = 0.05
_LONGEST_LAP = 0.5  # seconds, past which a lap need not span several checks
LEAST_SHARE = 0.9  # of a lap that every rank must spend on its core.
_PAUSES = 0.2, 1.0  # seconds before each further attempt, in which a burst of other work can end


class Lap(NamedTuple):
    """Seconds a step, for one batch."""

    total: float
    waiting: float
    observing: float
    running: float  # on the processor, which other programs may have taken for the rest
    disturbed: bool  # whether they took much from any rank


class StepTimer:
    """A team that takes its first batch through the engine's own loop again and again, with no trial ending early."""

    def __init__(self, job: Job, teams: int, group: Group, world: Group, cleanup: ExitStack) -> None:
        job = replace(job, config=job.config.changed("run", stop="never").changed("output", final_state=False))
        tiling, trials = Tiling.of(job, teams, world), job.config.run.trials
        self.team, self.world, self.clock = Team(job, tiling, group, world, cleanup), world, job.clock
        self.trials = np.arange(min(trials, tiling.batch))
        self.batches = max(1, trials / teams / len(self.trials))  # that a team has in the whole run

    def lap(self, steps: int) -> Lap:
        """The slowest rank's time, and the ranks' mean wait."""
        team = self.team
        team.set_clock(self.clock._replace(end=steps, first_probe=NEVER))
        team.start(self.trials)
        self.world.barrier()
        before = self._clocks()
        team.run(lambda: False)
        seconds = self._clocks() - before
        by_rank = np.array(self.world.allgather(seconds)) / team.step
        total, waiting, observing, running = by_rank.T
        disturbed = bool((running < LEAST_SHARE * total).any())  # a rank that waits for another keeps running
        return Lap(float(total.max()), float(waiting.mean()), float(observing.max()), float(running.max()), disturbed)

    def _clocks(self) -> np.ndarray:
        """The seconds so far, in the order of a `Lap`."""
        return np.array([perf_counter(), self.team.waiting_seconds, self.team.observing_seconds, thread_time()])

    def enough_steps(self, hurry: bool = False, seconds: float = _LAP_SECONDS) -> int:
        """Whole intervals between exchanges, which last long enough to time and span several checks."""
        clock = self.clock
        steps = unit = min(clock.probe, clock.end)
        while True:
            took = self.lap(steps).total * steps
            if took > 0.7 * seconds and (hurry or steps >= min(4 * clock.check, clock.end) or took > _LONGEST_LAP):
                return steps
            steps = unit * math.ceil(steps / unit * min(max(seconds / took, 1.5), 30))


def time_job(job: Job, world: Group, site: Site, steps: int | None, repeats: int) -> Timing:
    """Collective. Finding the number of steps, or else one more lap, warms up."""
    ranks = Decomposition(job.modules, world.size)
    with world.split(world.rank // ranks.team_size) as group, ExitStack() as cleanup:
        timer = StepTimer(job, ranks.teams, group, world, cleanup)
        if steps:
            timer.lap(steps)
        steps = steps or timer.enough_steps(hurry=site.oversubscribed)
        lap = partial(timer.lap, steps)
        laps = [lap() for _ in range(repeats)] if site.oversubscribed else undisturbed_laps(lap, repeats)
    share = median(lap.waiting / lap.total for lap in laps)
    disturbed = not site.oversubscribed and any(lap.disturbed for lap in laps)
    return Timing(steps, [lap.total * timer.batches for lap in laps], share, site.hosts, site.oversubscribed, disturbed)


def undisturbed_laps(lap: Callable[[], Lap], repeats: int) -> list[Lap]:
    """Time some laps, and run those again that other programs disturbed.

    Unless more than half come out clean, the best ones.
    """
    laps, clean = list[Lap](), list[Lap]()
    for pause in 0, *_PAUSES:
        if missing := repeats - len(clean):
            sleep(pause)
            laps += [lap() for _ in range(missing)]
            clean = [one for one in laps if not one.disturbed]
    return clean if len(clean) > repeats / 2 else sorted(laps, key=lambda one: (one.disturbed, one.total))[:repeats]
