"""A run's times, counted in steps."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from mfsim.config import Config
from mfsim.errors import InputError
from mfsim.exchange.schedule import NEVER, ExchangeSchedule
from mfsim.lanes import record

MOST_STEPS = 2**32 - 2  # noise is keyed by a 32-bit step
_PROBES = 8  # exchanges, for each of the delay and one more, in which a cycle with the exchange should show

Steps = TypeVar("Steps", int, np.ndarray)


@record
class Clock(NamedTuple):
    tick: float  # the time that one step takes
    end: int
    check: int
    sample: int
    exchange: ExchangeSchedule
    grain: int  # the state of all modules has one time only at multiples of this
    rest: int  # how long a trial must stand still to count as settled
    scheduled: int  # when the last schedule ends
    first_probe: int  # from here to the end, answers are compared at each exchange to see whether they cycle

    @classmethod
    def of(cls, config: Config, modules: int) -> "Clock":
        dynamics, run, delay = config.dynamics, config.run, config.exchange.delay * (modules > 1)
        tick = 1.0 if dynamics.discrete else run.dt
        if (end := _steps(run.t_max, tick)) > MOST_STEPS:
            raise InputError(f"run.t_max = {run.t_max:g} is {run.t_max / tick:.3g} steps; the limit is {MOST_STEPS:,}")
        period = min(_steps(config.exchange.t_com, tick), MOST_STEPS) if modules > 1 else 1
        in_turn = modules > 1 and (config.exchange.order == "sequential" or takes_turns(config))
        grain = period if in_turn else 1
        check, sample = (-(-_steps(t, tick) // grain) * grain for t in (run.check_every, config.output.sample_every))
        rest = max(_steps(dynamics.rest_time(), tick), (2 + delay) * period)
        scheduled = max((_steps(schedule.over or 0, tick) for schedule in dynamics.schedules().values()), default=0)
        stale = modules > 1 and (period > 1 or delay > 0 or (dynamics.traversal() != "synchronous" and not in_turn))
        probes = min(_PROBES * (1 + delay), end // period) if stale else 0
        exchange = ExchangeSchedule(period if modules > 1 else NEVER, delay, in_turn)
        first_probe = (end // period - probes) * period if probes > 1 else NEVER
        return cls(tick, end, check, sample, exchange, grain, rest, scheduled, first_probe)

    def is_check(self, step: int) -> bool:
        return step == self.end or (step > 0 and step % self.check == 0)

    def is_sample(self, step: int) -> bool:
        return step % self.sample == 0 and self.sample != NEVER

    def is_probe(self, step: int) -> bool:
        return step >= self.first_probe and self.exchange.exchanges_at(step)

    def next_observation(self, step: int) -> int:
        probe = max(self.first_probe, self.exchange.next_exchange(step))
        return min(self.end, probe, (step // self.check + 1) * self.check, (step // self.sample + 1) * self.sample)

    def samples_before(self, steps: Steps) -> Steps:
        return -(-steps // self.sample)

    def exchanges(self, steps: np.ndarray) -> np.ndarray:
        """How many exchanges trials of these lengths have had."""
        return -(-steps // self.exchange.period) * (self.exchange.period != NEVER)


def _steps(time: float, tick: float) -> int:
    return max(1, round(min(time / tick, NEVER - 1)))


def takes_turns(config: Config) -> bool:
    """Where neurons go one by one, only modules that go one by one too make the unsplit network of T_com = 0."""
    return config.exchange.t_com == 0 and config.dynamics.traversal() != "synchronous"


def with_times_as_run(config: Config) -> Config:
    """Each time in whole steps, so that a result records what happened. A T_com of 0 stays 0."""
    clock, t_com = Clock.of(config, config.modules.count or 1), config.exchange.t_com

    def as_run(asked: float, steps: int) -> float:
        time = steps * clock.tick
        return asked if steps >= MOST_STEPS or math.isclose(time, asked, rel_tol=1e-12) else float(f"{time:.14g}")

    t_max, check_every = as_run(config.run.t_max, clock.end), as_run(config.run.check_every, clock.check)
    return (
        config.changed("exchange", t_com=t_com and as_run(t_com, _steps(t_com, clock.tick)))
        .changed("run", t_max=t_max, check_every=check_every)
        .changed("output", sample_every=as_run(config.output.sample_every, clock.sample))
    )
