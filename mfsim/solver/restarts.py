"""Batch after batch of trials on one machine."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from mfsim.config import Config
from mfsim.engine.clock import MOST_STEPS, Clock
from mfsim.engine.job import Job
from mfsim.engine.machine import Machine
from mfsim.engine.plan import Plan, check_memory
from mfsim.engine.runner import Crew
from mfsim.exchange.deal import Deal
from mfsim.problems import Instance
from mfsim.studies.prepare import prepare
from mfsim.transport import Group

if TYPE_CHECKING:
    from mfsim.solver.search import RankSearch

_PATIENCE = 0.01  # seconds between looks at the clock
_WINDING_UP = 8  # steps that take about as long as reading and judging a batch
UNTRACED = {"sample_every": 1e18, "traced_trials": 0}


def doubling(steps: int, longest: int = MOST_STEPS) -> Iterator[int]:
    """Run lengths for restarts. The same on every machine, so that a seed gives the same answers."""
    while True:
        yield min(steps, longest)
        steps *= 2


class Untraced(Clock):
    """No one reads a search's traces, so its trials are looked at only when they are checked."""

    def is_sample(self, step: int) -> bool:
        return False


class Restarts:
    """A network that is split and compiled once, on this rank alone and in one module."""

    def __init__(self, search: "RankSearch", config: Config, instance: Instance | None) -> None:
        alone, deal = Group(), Deal(1, 1)
        self.search, self.job = search, prepare(config, alone, 1, instance)
        self.instance, self.config = self.job.instance, self.job.config
        plan = Plan.of(self.job, teams=1)
        check_memory(self.job, plan, deal, alone)
        self.crew = Crew(Machine(self.job, plan, deal, alone), self.instance)
        self._open_ended = [name for name, s in self.config.dynamics.schedules().items() if s.over == self.t_max]
        self._step_seconds = plan.step_seconds  # for one trial: a guess, until a batch has been timed
        with search.compiling():
            self.crew.warm_up(alone)

    @property
    def t_max(self) -> float:
        return self.config.run.t_max

    def affordable(self, t_max: float, trials: int | None = None) -> float:
        """`t_max`, or less if a batch of that length would not end before the deadline."""
        seconds = self._step_seconds * (trials or self.config.run.trials)
        steps = min(0.9 * self.search.remaining() / seconds, MOST_STEPS)
        return min(t_max, max(1, int(steps)) * self.job.clock.tick)

    def run(self, **changes: dict[str, Any]) -> dict[str, np.ndarray]:
        """One batch of fresh trials, cut short if the search ends meanwhile.

        `changes` are settings by section for this batch alone, such as `run={"t_max": 500, "initial": x}` or
        `dynamics={"beta": {"from": 1, "to": 9}}`. Schedules with no length of their own follow `t_max`.
        Returns a row for each trial of `objective`, `solution`, `success`, `status`, `steps` and, with
        `output={"final_state": True}`, `x`.
        """
        return self.repeat(self.tuned(**changes))

    def tuned(self, **changes: dict[str, Any]) -> Job:
        """The job with these changes, for `repeat`."""
        config, t_max = self.config, changes.get("run", {}).get("t_max", self.t_max)
        config = config.changed("dynamics", **{name: _lasting(config, name, t_max) for name in self._open_ended})
        for name, values in changes.items():
            section = getattr(config, name)
            config = replace(config, **{name: section.parse(dict(section) | values, name)})
        unsettled = [name for name, schedule in config.dynamics.schedules().items() if schedule.over is None]
        config = config.changed("dynamics", **{name: _lasting(config, name, t_max) for name in unsettled})
        return replace(self.job, config=config)

    def repeat(self, job: Job) -> dict[str, np.ndarray]:
        """As `run`, for settings that serve many batches."""
        machine, search = self.crew.machine, self.search
        with search.compiling():
            machine.retune(job)
        machine.clock = Untraced(**vars(job.clock))
        began, trials = perf_counter(), search.fresh_trials(job.config.run.trials)
        runner = self.crew.begin(trials)
        moving = perf_counter()
        runner.run(lambda: search.over(_WINDING_UP * (perf_counter() - moving) / runner.batch.step), _PATIENCE)
        if not runner.done:
            machine.clock = replace(machine.clock, end=runner.batch.step)
            runner.observe(search.over)
        columns = runner.ledger.outcome().columns
        seconds, steps = perf_counter() - began, int(columns["steps"].sum())
        self._step_seconds = seconds / max(steps, 1)
        search.tally.add(job.config.dynamics.kind, seconds, steps * machine.size)
        return columns


def _lasting(config: Config, name: str, t_max: float) -> Any:
    return getattr(config.dynamics, name).model_copy(update={"over": t_max})
