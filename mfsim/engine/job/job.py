"""All that the engine is handed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfsim.config import Config
from mfsim.engine.job.clock import Clock
from mfsim.engine.job.earlier_run import EarlierRun
from mfsim.errors import InputError
from mfsim.network import Network, Outputs
from mfsim.network.layouts import Layout
from mfsim.problems import Instance
from mfsim.problems.inputs import array_from
from mfsim.problems.magnitude import WeightsAsGiven

_OTHER_TRACES = (
    "t",
    "x",
    "theta_ex",
    "beta",
    "success",
    "successes",
    "stability",
    "energy",
    "modular_energy",
    "objective",
)


@dataclass(frozen=True)
class Job:
    config: Config  # with no setting left open
    instance: Instance
    network: Network
    module_of: Layout

    @property
    def modules(self) -> int:
        return self.module_of.count

    @cached_property
    def clock(self) -> Clock:
        clock = Clock.of(self.config, self.modules)
        return clock.after(self.earlier.steps) if self.earlier else clock

    @cached_property
    def earlier(self) -> EarlierRun | None:
        return EarlierRun.of(self.config, self.network)

    @cached_property
    def initial(self) -> tuple[float, float] | np.ndarray:
        """The range to draw starting outputs from, or a row of them for one trial or for each."""
        run, size, outputs = self.config.run, self.network.size, self.network.outputs
        if self.earlier:
            return outputs.middle, outputs.middle
        values = array_from(run.initial, "run.initial")
        is_range = isinstance(run.initial, list | tuple) and values.shape == (2,)
        shapes = (size,), (run.trials, size)
        if not is_range and values.shape not in shapes and (size, values.shape) != (1, (run.trials,)):
            raise InputError(
                f"run.initial should be [low, high], or have shape {shapes[0]} or {shapes[1]}, not {values.shape}"
            )
        if values.min() < outputs.low or values.max() > outputs.high:
            raise InputError(
                f"run.initial runs from {values.min():g} to {values.max():g}, "
                f"but outputs lie between {outputs.low:g} and {outputs.high:g}"
            )
        if is_range and values[0] > values[1]:
            raise InputError(f"run.initial should be [low, high], not {run.initial}")
        return (float(values[0]), float(values[1])) if is_range else values.reshape(-1, size)

    @property
    def traced_neurons(self) -> Sequence[int]:
        return range(self.network.size) if (chosen := self.config.output.neurons) == "all" else chosen

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of their traces. One that another trace has gets a prefix, and u is always the first variable."""
        first, *others = self.config.dynamics.rule(self.network.outputs).variables
        names = [first, *(f"state_{name}" if name == "u" else name for name in others)]
        return tuple(f"state_{name}" if name in _OTHER_TRACES else name for name in names)

    @property
    def neuron_traces(self) -> tuple[str, ...]:
        return "x", "u", "theta_ex", *self.variables[1:]

    def check(self) -> None:
        """Refuse settings that do not fit this network."""
        config, network = self.config, self.network
        _ = self.clock, self.initial
        if self.earlier:
            self.earlier.check_order(self.instance)
        if isinstance(self.instance, WeightsAsGiven):
            self.instance.check_precision(config.run.precision)
        if (drive := config.run.input) and (shape := drive.values.array.shape)[1:] not in ((), (network.size,)):
            raise InputError(f"run.input.values should have shape (times, {network.size}) or (times,), not {shape}")
        for neuron in () if config.output.neurons == "all" else config.output.neurons:
            if not 0 <= neuron < network.size:
                raise InputError(f"output.neurons has {neuron}, but the neurons are 0 to {network.size - 1}")
        if (
            config.exchange.bits or (config.exchange.far and config.exchange.far.bits)
        ) and network.outputs is Outputs.REAL:
            raise InputError("exchange.bits needs outputs with a bounded range, which this problem's lack")


def default_initial(network: Network) -> list[float]:
    """Near the point where every neuron is undecided."""
    if network.outputs is Outputs.POTTS:
        return [0.9 / network.site, min(1.0, 1.1 / network.site)]
    return {Outputs.UNIT: [0.45, 0.55], Outputs.SPIN: [-0.1, 0.1], Outputs.REAL: [-1.0, 1.0]}[network.outputs]
