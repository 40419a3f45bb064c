"""A rule's parameters, step by step."""

from typing import Any, NamedTuple

import numpy as np

from mfsim.dynamics import Dynamics
from mfsim.engine.clock import Clock
from mfsim.exchange.schedule import NEVER
from mfsim.lanes import Table, record, refill
from mfsim.network import Outputs

_AHEAD = 4096  # steps worked out at a time


@record
class Rules(NamedTuple):
    """The rule's parameters, a row for each step from the first that is covered. The last row holds from then on."""

    model: Any
    covered: Table  # the first step and the last
    values: Table

    def at(self, step: int) -> Any:
        return refill(self.model, self.values[min(step, self.covered[1]) - self.covered[0]])


class Parameters:
    def __init__(self, dynamics: Dynamics, outputs: Outputs, dt: float, clock: Clock) -> None:
        rule = dynamics.rule(outputs)
        self._dynamics, self._dt, self._clock = dynamics, dt, clock
        self._steady = clock.scheduled + 1  # the schedules' lengths were rounded
        self._ahead = -(-_AHEAD // clock.grain) * clock.grain
        values = np.zeros((min(self._ahead + 1, self._steady) + 1, len(rule._fields)))
        self.rules = Rules(rule(*[0.0] * len(rule._fields)), np.full(2, NEVER), values)

    def cover(self, step: int) -> int:
        """Have the values ready from the step before this one. Returns the step up to which they serve."""
        (first, last), wanted = self.rules.covered.tolist(), min(max(step - 1, 0), self._steady)
        if wanted < first or last < min(step + self._clock.grain, self._steady):
            first, last = self.rules.covered[:] = wanted, min(step + self._ahead, self._steady)
            times = np.arange(first, last + 1) * self._clock.tick
            for column, name in zip(self.rules.values.T, self.rules.model._fields, strict=True):
                column[: len(times)] = self._dt if name == "dt" else self._dynamics.values(name, times)
        return NEVER if last == self._steady else last
