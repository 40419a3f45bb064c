"""A run's times, counted in steps."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from mfsim.config import Config
from mfsim.config.sections import Exchange
from mfsim.errors import InputError
from mfsim.exchange.schedule import NEVER, ExchangeSchedule, phases_of
from mfsim.lanes import record

MOST_STEPS = 2**32 - 2  # noise is keyed by a 32-bit step
MOST_RUNS = 2**20  # into which a sweep is cut
_PROBES = 8  # exchanges, for each of the delay and one more, in which a cycle with the exchange should show

Steps = TypeVar("Steps", int, np.ndarray)


@record
class Clock(NamedTuple):
    """Times are in steps, except that the schedules of the exchange count ticks."""

    step_time: float  # the time that one step takes
    end: int
    check: int  # between two checks
    sample: int  # between two samples
    exchange: ExchangeSchedule  # of all links or, with racks, of the near ones
    far: ExchangeSchedule
    ticks_per_step: int
    grain: int  # the state of all modules has one time only at multiples of this
    rest: int  # how long a trial must stand still to count as settled
    scheduled: int  # when the last schedule, and any input, has ended
    first_probe: int  # from here to the end, answers are compared to see whether they cycle
    probe: int  # the slowest link's period, which is the time between those comparisons
    origin: int = 0  # the steps of earlier runs that this one goes on from

    @classmethod
    def of(cls, config: Config, modules: int) -> "Clock":
        run = config.run
        step_time = 1.0 if config.dynamics.discrete else run.dt
        end = _steps(run.t_max, step_time)
        if end > MOST_STEPS:
            steps = run.t_max / step_time
            raise InputError(f"run.t_max = {run.t_max:g} is {steps:.3g} steps; the limit is {MOST_STEPS:,}")

        links = config.exchange.levels(modules, config.modules.per_rack)
        sequential_modules = modules > 1 and (config.exchange.order == "sequential" or takes_turns(config))
        _check_links(config, modules, sequential_modules)
        ticks, schedules = _schedules(config, links if modules > 1 else [], modules, step_time, sequential_modules)
        periods = [_rounded_up(schedule.period, ticks) // ticks for schedule in schedules] or [1]
        grain = periods[0] if sequential_modules else 1

        # A trial is at rest only once the news of its last move has gone out, and any reply has come back.
        round_trips = [(2 + link.delay) * period for link, period in zip(links, periods, strict=True)]
        rest = max(_steps(config.dynamics.rest_time(), step_time), *round_trips)

        slowest = max(periods)
        delay = max(link.delay for link in links)
        neurons_are_ahead = config.dynamics.traversal() != "synchronous" and not sequential_modules
        can_be_stale = modules > 1 and (slowest > 1 or delay > 0 or neurons_are_ahead)
        probes = min(_PROBES * (1 + delay), end // slowest) if can_be_stale else 0
        return cls(
            step_time=step_time,
            end=end,
            check=_rounded_up(_steps(run.check_every, step_time), grain),
            sample=_rounded_up(_steps(config.output.sample_every, step_time), grain),
            exchange=schedules[0] if schedules else ExchangeSchedule.of(),
            far=schedules[1] if len(schedules) > 1 else ExchangeSchedule.of(),
            ticks_per_step=ticks,
            grain=grain,
            rest=rest,
            scheduled=_end_of_changes(config, step_time, rest),
            first_probe=(end // slowest - probes) * slowest if probes > 1 else NEVER,
            probe=slowest,
        )

    def after(self, steps: int) -> "Clock":
        """The clock of a run that goes on from so many steps. Its exchanges keep their rhythm, but turns begin anew."""

        def shifted(link: ExchangeSchedule) -> ExchangeSchedule:
            if link.sequential_modules or link.period == NEVER:
                return link
            phases = (link.phases - steps * self.ticks_per_step) % link.period
            return ExchangeSchedule.of(link.period, link.delay, phases=phases)

        return self._replace(origin=steps, exchange=shifted(self.exchange), far=shifted(self.far))

    def is_check(self, step: int) -> bool:
        return step == self.end or (step > 0 and step % self.check == 0)

    def is_sample(self, step: int) -> bool:
        return step % self.sample == 0 and self.sample != NEVER

    def is_probe(self, step: int) -> bool:
        return step >= self.first_probe and step % self.probe == 0

    def next_observation(self, step: int) -> int:
        probe = max(self.first_probe, (step // self.probe + 1) * self.probe)
        return min(self.end, probe, (step // self.check + 1) * self.check, (step // self.sample + 1) * self.sample)

    def samples_before(self, steps: Steps) -> Steps:
        return -(-steps // self.sample)

    def exchanges_at(self, tick: int) -> bool:
        return self.exchange.exchanges_at(tick) or self.far.exchanges_at(tick)

    def next_exchange(self, tick: int) -> int:
        near = self.exchange.next_exchange(tick)
        return min(near, self.far.next_exchange(tick)) if self.has_racks() else near

    def has_racks(self) -> bool:
        return self.far.period != NEVER

    def is_delayed(self) -> bool:
        return self.exchange.delay > 0 and (self.far.delay > 0 or not self.has_racks())

    def slots(self) -> int:
        """The length of the state's ring of θ^ex. With racks each link has its own ring, and this holds their sum."""
        return 1 if self.has_racks() else self.exchange.slots()

    def slot_in_force(self, tick: int) -> int:
        return 0 if self.has_racks() else self.exchange.slot_in_force(tick)


def _end_of_changes(config: Config, step_time: float, rest: int) -> int:
    """The step before which no trial counts as settled, since a schedule or the input still changes the network."""
    ends = [_steps(schedule.over or 0, step_time) for schedule in config.dynamics.schedules().values()]
    if config.run.input:
        ends.append(_steps(config.run.input.duration, step_time) + rest)
    return max(ends, default=0)


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _schedules(
    config: Config, links: list[Exchange], modules: int, step_time: float, sequential_modules: bool
) -> tuple[int, list[ExchangeSchedule]]:
    """The ticks in a step, and each link's schedule."""
    runs = [runs_in_a_sweep(config, link.t_com) for link in links]
    if (ticks := math.lcm(*runs)) > MOST_RUNS:
        raise InputError(f"exchange.t_com cuts a sweep into {ticks:,} runs of sites; the limit is {MOST_RUNS:,}")
    schedules = []
    for level, (link, count) in enumerate(zip(links, runs, strict=True)):
        steps = min(_steps(link.t_com, step_time), MOST_STEPS)
        length = ticks // count  # of one of this link's steps or runs
        phases = phases_of(link.phases, steps, modules, (config.run.seed, level))
        schedules.append(ExchangeSchedule.of(steps * length, link.delay, sequential_modules, phases * length))
    return ticks, schedules


def _check_links(config: Config, modules: int, sequential_modules: bool) -> None:
    exchange, sequential = config.exchange, config.exchange.order == "sequential"
    if any(value is not None for _, value in exchange.far or ()) and not config.modules.per_rack:
        raise InputError("[exchange.far] is for the links between racks. Say what a rack is with modules.per_rack.")
    for name, link in zip(
        ("exchange", "exchange.far"), exchange.levels(modules, config.modules.per_rack), strict=False
    ):
        if isinstance(link.phases, tuple) and len(link.phases) != modules:
            raise InputError(f"{name}.phases has {len(link.phases)} fractions, but there are {modules} modules")
        if sequential and link.phases != "common":
            raise InputError(f"{name}.phases needs exchange.order = 'concurrent': in turns, no module has a phase")
        if sequential_modules and link.t_com != exchange.t_com:
            remedy = "exchange.order = 'concurrent'" if sequential else "exchange.t_com above 0"
            raise InputError(f"modules that take turns have one T_com. For exchange.far.t_com, set {remedy}.")


def runs_in_a_sweep(config: Config, t_com: float) -> int:
    """The number of runs of sites into which this T_com cuts a sweep, with an exchange after each."""
    return round(min(1 / t_com, NEVER)) if 0 < t_com < 1 and config.dynamics.traversal() == "asynchronous" else 1


def _steps(time: float, step_time: float) -> int:
    return max(1, round(min(time / step_time, NEVER - 1)))


def takes_turns(config: Config) -> bool:
    """Whether T_com = 0 makes the modules go one by one, whatever `exchange.order` says.

    Where neurons go one by one, only modules that go one by one too make the unsplit network of T_com = 0.
    """
    return config.exchange.t_com == 0 and config.dynamics.traversal() != "synchronous"


def with_times_as_run(config: Config) -> Config:
    """The config with each time in whole steps, so that a result records what happened. A T_com of 0 stays 0."""
    clock = Clock.of(config, config.modules.count or 1)

    def as_run(asked: float, steps: int) -> float:
        time = steps * clock.step_time
        if steps >= MOST_STEPS or math.isclose(time, asked, rel_tol=1e-12):
            return asked
        return float(f"{time:.14g}")

    def period(t_com: float) -> float:
        if t_com == 0:
            return t_com
        runs = runs_in_a_sweep(config, t_com)
        return 1 / runs if runs > 1 else as_run(t_com, _steps(t_com, clock.step_time))

    far = config.exchange.far
    if far and far.t_com:
        far = far.model_copy(update={"t_com": period(far.t_com)})
    t_max = as_run(config.run.t_max, clock.end)
    check_every = as_run(config.run.check_every, clock.check)
    return (
        config.changed("exchange", t_com=period(config.exchange.t_com), far=far)
        .changed("run", t_max=t_max, check_every=check_every)
        .changed("output", sample_every=as_run(config.output.sample_every, clock.sample))
    )
