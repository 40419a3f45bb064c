"""A rule's parameters and the network's input, step by step and neuron by neuron."""

from typing import Any, NamedTuple

import numpy as np

from mfsim.config import Config
from mfsim.dynamics.parameter import at, own_part, shared_part
from mfsim.engine.job.clock import Clock
from mfsim.engine.stepping.input_segments import InputSegments
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.exchange.schedule import NEVER
from mfsim.lanes import Index, Lanes, Table, inline, record, refill, rescale

_AHEAD = 4096  # steps worked out at a time


@record
class UniformParameters(NamedTuple):
    def of(self, rule: Any, i: Index) -> Any:
        return rule


@record
class ByNeuron(NamedTuple):
    factors: tuple[Table | None, ...]  # on each of the rule's fields, for each row

    def of(self, rule: Any, i: Index) -> Any:
        return rescale(rule, self.factors, i)


@record
class Undriven(NamedTuple):
    def at(self, step: int) -> "Undriven":
        return self

    def added(self, i: Index, total: Lanes) -> Lanes:
        return total


@inline
def _segment_at(starts: Table, step: int) -> int:
    """The last segment that starts no later than this step, by bisection."""
    low = 0
    high = len(starts)
    while high - low > 1:
        middle = (low + high) // 2
        if starts[middle] <= step:
            low = middle
        else:
            high = middle
    return low


@record
class Driven(NamedTuple):
    starts: Table  # the first step of each row of `values`
    values: Table  # (segments, rows); the last segment is zero, and lasts for ever

    def at(self, step: int) -> "Drive":
        return Drive(self.values[_segment_at(self.starts, step)])


@record
class Drive(NamedTuple):
    values: Table

    def added(self, i: Index, total: Lanes) -> Lanes:
        return total + self.values[i]


@record
class DrivenAlike(NamedTuple):
    starts: Table  # the first step of each of the `values`
    values: Table  # (segments,); the last segment is zero, and lasts for ever
    takes: Table  # 1 in each row that has a bias

    def at(self, step: int) -> "CommonDrive":
        return CommonDrive(self.values[_segment_at(self.starts, step)], self.takes)


@record
class CommonDrive(NamedTuple):
    value: float
    takes: Table

    def added(self, i: Index, total: Lanes) -> Lanes:
        return total + self.takes[i] * self.value


@record
class StepParameters(NamedTuple):
    """The rule's parameters and the input during one step."""

    shared: Any
    neurons: UniformParameters | ByNeuron
    input: Undriven | Drive | CommonDrive

    def rule(self, i: Index) -> Any:
        return self.neurons.of(self.shared, i)


@record
class ParameterTable(NamedTuple):
    """The rule's parameters, a row for each step from the first that is covered. The last row holds from then on."""

    model: Any
    covered: Table  # the first step and the last
    values: Table
    neurons: UniformParameters | ByNeuron
    input: Undriven | Driven | DrivenAlike

    def at(self, step: int) -> StepParameters:
        shared = refill(self.model, self.values[min(step, self.covered[1]) - self.covered[0]])
        return StepParameters(shared, self.neurons, self.input.at(step))


class Parameters:
    def __init__(self, config: Config, local: LocalNetwork, clock: Clock) -> None:
        dynamics, rule = config.dynamics, config.dynamics.rule(local.outputs)
        given = {name: config.run.dt if name == "dt" else getattr(dynamics, name) for name in rule._fields}
        self._shared, self._clock = list(map(shared_part, given.values())), clock
        self._steady = clock.scheduled + 1  # the schedules' lengths were rounded
        self._ahead = -(-_AHEAD // clock.grain) * clock.grain
        values = np.zeros((min(self._ahead + 1, self._steady) + 1, len(given)))
        dtype = local.tiling.dtype if local.tiling.span > 1 else np.dtype(float)
        own = (own_part(value, name, local.numbers, config.device.seed) for name, value in given.items())
        factors = tuple(None if each is None else each.astype(dtype) for each in own)
        neurons = ByNeuron(factors) if dynamics.varied() else UniformParameters()
        self.rules = ParameterTable(
            rule(*[0.0] * len(given)), np.full(2, NEVER), values, neurons, _input(config, local, clock)
        )

    def cover(self, step: int) -> int:
        """Have the values ready from the step before this one. Returns the step up to which they serve."""
        (first, last), wanted = self.rules.covered.tolist(), min(max(step - 1, 0), self._steady)
        if wanted < first or last < min(step + self._clock.grain, self._steady):
            first, last = self.rules.covered[:] = wanted, min(step + self._ahead, self._steady)
            times = np.arange(first, last + 1) * self._clock.step_time
            for column, value in zip(self.rules.values.T, self._shared, strict=True):
                column[: len(times)] = at(value, times)
        return NEVER if last == self._steady else last


def _input(config: Config, local: LocalNetwork, clock: Clock) -> Undriven | Driven | DrivenAlike:
    if (drive := config.run.input) is None:
        return Undriven()
    given = drive.values.array
    dtype = local.tiling.dtype
    segments = InputSegments.of(len(given), drive.every / clock.step_time, config.run.input_sampling)
    takes = np.ones(len(local.numbers), dtype) if local.leading is None else local.leading
    if given.ndim == 1:
        return DrivenAlike(segments.starts, (segments.shares @ given).astype(dtype), takes)
    own_columns = given.take(local.numbers, axis=1, mode="clip") * takes
    return Driven(segments.starts, np.ascontiguousarray(segments.shares @ own_columns, dtype))
