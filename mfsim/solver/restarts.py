"""Batch after batch of trials on one network."""

from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from mfsim.config import Config
from mfsim.engine.job.clock import MOST_STEPS
from mfsim.engine.job.job import Job
from mfsim.engine.tables.tiling import Tiling, check_memory
from mfsim.engine.team import Team
from mfsim.exchange.decomposition import Decomposition
from mfsim.problems import Instance
from mfsim.solver.search import RankSearch
from mfsim.studies.prepare import prepare
from mfsim.transport import Group

_PATIENCE = 0.01  # seconds between looks at the clock
_WINDING_UP = 8  # steps that take about as long as reading and judging a batch


def doubling(steps: int, longest: int = MOST_STEPS) -> Iterator[int]:
    """Run lengths for restarts. The same on every machine, so that a seed gives the same answers."""
    while True:
        yield min(steps, longest)
        steps *= 2


class Restarts:
    """A network that is split and compiled once, on this rank alone and in one module."""

    def __init__(self, search: RankSearch, instance: Instance | None = None, **sections: dict[str, Any]) -> None:
        """Prepare the engine for the config with these sections, and for `instance` if that is already built.

        `run.trials` is the size of a batch, and sets the lanes' width.
        """
        sections["run"] = {"seed": search.limits.seed} | sections.get("run", {})
        with nullcontext() if search.tally.dynamics else search.setting_up():
            self.search, self.job = search, prepare(Config.parse(sections), Group(), 1, instance)
            self.instance, self.config = self.job.instance, self.job.config
            self._open_ended = [name for name, s in self.config.dynamics.schedules().items() if s.over == self.t_max]
            self._tiling = Tiling.of(self.job, teams=1)
            self._step_seconds = self._tiling.step_seconds  # for one trial: a guess, until a batch has been timed
            self._form_team(self.job)

    def _form_team(self, job: Job) -> None:
        """One that runs all of the job's trials at once."""
        tiling, alone = self._tiling, Group()
        tiling = replace(tiling, batch=tiling.tiles(job.config.run.trials) * tiling.width)
        check_memory(job, tiling, Decomposition(1, 1), alone)
        self._team, self._configured = Team(job, tiling, alone, alone, ExitStack(), _PATIENCE, traced=False), job

    @property
    def t_max(self) -> float:
        return self.config.run.t_max

    def affordable(self, t_max: float, trials: int | None = None) -> float:
        """`t_max`, or less if a batch of that length would not end before the deadline."""
        seconds = self._step_seconds * (trials or self.config.run.trials)
        steps = min(0.9 * self.search.remaining() / seconds, MOST_STEPS)
        return min(t_max, max(1, int(steps)) * self.job.clock.step_time)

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
        """Run a batch as `run` does, for settings that serve many batches."""
        search = self.search
        if job.config.run.trials > self._team.tiling.batch:
            self._form_team(job)
        elif job is not self._configured:
            self._team.configure(job)
        team, self._configured, began = self._team, job, search.seconds()
        trials = search.fresh_trials(job.config.run.trials)
        team.start(np.arange(trials.start, trials.stop))
        moving = search.seconds()
        team.run(lambda: search.over(_WINDING_UP * (search.seconds() - moving) / team.step), _PATIENCE)
        team.end_now()
        findings = team.findings()
        assert findings is not None
        columns = findings.columns
        seconds, steps = search.seconds() - began, int(columns["steps"].sum())
        self._step_seconds = seconds / max(steps, 1)
        search.tally.add(job.config.dynamics.kind, seconds, steps * job.network.size)
        return columns


def _lasting(config: Config, name: str, t_max: float) -> Any:
    return getattr(config.dynamics, name).model_copy(update={"over": t_max})
