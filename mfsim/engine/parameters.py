"""A rule's parameters, step by step."""

import numpy as np

from mfsim.dynamics import Dynamics
from mfsim.engine.clock import Clock
from mfsim.engine.kernels import Rules
from mfsim.network import Outputs

_AHEAD = 4096  # steps worked out at a time


class Parameters:
    def __init__(self, dynamics: Dynamics, outputs: Outputs, dt: float, clock: Clock) -> None:
        rule = dynamics.rule(outputs)
        self.model = rule(*[0.0] * len(rule._fields))
        self._dynamics, self._dt, self._clock = dynamics, dt, clock
        self._covered = range(0)

    def during(self, start: int, stop: int) -> Rules:
        """For the steps from `start` up to `stop`."""
        if start not in self._covered or stop > self._covered.stop:
            steady = self._clock.scheduled + 1  # the schedules' lengths were rounded
            self._covered = range(start, max(stop, start + _AHEAD))
            times = np.arange(start, max(start, min(self._covered.stop, steady)) + 1) * self._clock.tick
            columns = [
                np.full(len(times), self._dt) if name == "dt" else self._dynamics.values(name, times)
                for name in self.model._fields
            ]
            self._rules = Rules(self.model, start, np.column_stack(columns))
        return self._rules
