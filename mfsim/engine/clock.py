"""A run's times, counted in steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mfsim.config import Config
from mfsim.errors import InputError

NEVER = 2**60
MOST_STEPS = 2**32 - 2  # noise is keyed by a 32-bit step


@dataclass(frozen=True)
class Clock:
    tick: float  # the time that one step takes
    end: int
    exchange: int
    check: int
    sample: int
    grain: int  # the state of all modules has one time only at multiples of this
    rest: int  # how long a trial must stand still to count as settled
    scheduled: int  # when the last schedule ends

    @classmethod
    def of(cls, config: Config, modules: int) -> Self:
        dynamics, run, exchange = config.dynamics, config.run, config.exchange
        tick = 1.0 if dynamics.discrete else run.dt

        def steps(time: float) -> int:
            return max(1, round(min(time / tick, NEVER)))

        if steps(run.t_max) > MOST_STEPS:
            raise InputError(f"run.t_max = {run.t_max:g} is {run.t_max / tick:.3g} steps; the limit is {MOST_STEPS:,}")
        interval = min(steps(exchange.t_com), MOST_STEPS)
        grain = interval if exchange.order == "sequential" and modules > 1 else 1
        check, sample = (-(-steps(time) // grain) * grain for time in (run.check_every, config.output.sample_every))
        rest = max(steps(dynamics.rest_time()), (2 + exchange.delay) * interval)
        scheduled = max((steps(schedule.over or 0) for schedule in dynamics.schedules().values()), default=0)
        return cls(tick, steps(run.t_max), interval if modules > 1 else NEVER, check, sample, grain, rest, scheduled)

    def is_check(self, step: int) -> bool:
        return step == self.end or (step > 0 and step % self.check == 0)

    def is_sample(self, step: int) -> bool:
        return step == self.end or step % self.sample == 0

    def next_stop(self, step: int, longest: int) -> int:
        """The next check or sample, or a pause after about `longest` steps."""
        pause = step + max(1, longest // self.grain) * self.grain
        return min(self.end, pause, *((step // period + 1) * period for period in (self.check, self.sample)))

    def sample_steps(self, samples: int) -> np.ndarray:
        return np.minimum(np.arange(samples) * min(self.sample, self.end), self.end)

    def exchanges(self, steps: np.ndarray) -> np.ndarray:
        """How many exchanges trials of these lengths have had."""
        return -(-steps // self.exchange) * (self.exchange != NEVER)
