"""What the engine asks of a dynamics.

A dynamics is a section of settings and a *rule*: a `@record` whose fields are floats named after
those settings (or `dt`), whose class attribute `variables` names a neuron's inner state, the
potential u first, and which has three methods on lanes:

- `start(x)` returns the output and the state of a neuron that begins at x;
- `step(field, x, state, xi)` returns the next output and state, where xi is random;
- `potential(x, state)` is the neuron's own part of the energy.

Its class attribute `random` says what xi is: "normal", as by default; "uniform", in (0, 1); "noise", a normal that
the rule only multiplies by `noise`, and that is not drawn while that is 0; or a tuple of these.

For Potts neurons, `step` returns a logit, and the site's outputs are their softmax. With an `output_count` above 1,
outputs and fields are tuples. Each output has its field under W, and the first has the bias too, and is the answer.

It finds its own defaults: `derive` gives those that follow the network's scales, and `longest_step` bounds `run.dt`.
"""

from abc import abstractmethod
from collections.abc import Sequence
from math import floor, inf, log10
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PrivateAttr

from mfsim.dynamics.parameter import NotNegative, Parameter, Positive, Spread, at, ends, shared_part
from mfsim.dynamics.rules import check_rule
from mfsim.dynamics.schedule import Schedule
from mfsim.errors import InputError
from mfsim.lanes import Lanes
from mfsim.network import Network, Outputs
from mfsim.network.scales import Scales
from mfsim.problems import Defaults, Trait
from mfsim.problems.inputs import Numbers
from mfsim.settings import Section

__all__ = ["Dynamics", "Parameter", "Positive", "Relaxation", "Scales", "State", "Trait", "Update"]

State: TypeAlias = tuple[Lanes, ...]
Update: TypeAlias = Literal["synchronous", "asynchronous", "delayed"]

_SAFE = 0.75  # of the longest step
_FINEST = 1e-3  # of the usual step: a gain that needs less stands for a threshold, which no step can follow


class Dynamics(Section):
    kind: str
    noise: NotNegative = Field(
        0.0, description="σ: each step adds σ √dt times a standard normal to u; σ √η for `meanfield`, and σ for `pbit`."
    )

    outputs: ClassVar[tuple[Outputs, ...]] = (Outputs.UNIT,)  # the neurons that it can drive, binary ones first
    output_count: ClassVar[int] = 1  # of each neuron
    discrete: ClassVar[bool] = False  # whether times count steps
    self_coupling: ClassVar[bool] = True  # whether a binary neuron hears its own output
    defaults: ClassVar[Defaults] = {}  # for other sections, by name
    reach: ClassVar[float] = 1.0  # a bound on the size of its outputs, by which their sums are scaled to travel
    traits: ClassVar[Trait] = Trait.NONE
    gain_setting: ClassVar[str | None] = None  # the setting that says how strongly a neuron answers its field

    _longest_step: float = PrivateAttr(inf)  # on the network that it has been settled for
    _limitations: tuple[str, ...] = PrivateAttr(())  # on that network

    @abstractmethod
    def rule(self, outputs: Outputs) -> Any:
        """The class of the rule for these neurons."""

    def derive(self, scales: Scales) -> Defaults:
        """Settings by section that suit a network of these scales. Those in `model_fields_set` are fixed already."""
        return {}

    def longest_step(self, scales: Scales) -> float:
        """The `run.dt` from which steps overshoot on such a network, so that outputs swing to and fro."""
        return inf

    def default_step(self, usual: float, longest: float) -> float:
        """The usual step if that is safe. Else 1, 2 or 5 times a power of ten, so that round times are whole steps."""
        safe = max(_SAFE * longest, _FINEST * usual)
        if usual <= safe:
            return usual
        power = floor(log10(safe))
        return max(step for digit in (0.5, 1, 2, 5) if (step := float(f"{digit}e{power}")) <= safe)

    def run_length(self, dt: float) -> float | None:
        """A default for `run.t_max`, where that depends on the step."""
        return None

    def limitations(self, scales: Scales) -> list[str]:
        """Sentences for the summary, where this machine cannot do well on such a network. Each names one that can."""
        return []

    def limited_to(self, longest_step: float, limitations: Sequence[str]) -> Self:
        """A copy that knows its limits on one network, for its `remarks`."""
        limited = self.model_copy()
        limited._longest_step = longest_step
        limited._limitations = tuple(limitations)
        return limited

    def remarks(self, dt: float) -> list[str]:
        """Sentences on settings that are likely to spoil the answers, short of an `instability`."""
        remarks = list(self._limitations)
        if dt >= self._longest_step and not self.instability(dt):
            lower = f", or lower dynamics.{self.gain_setting}" if self.gain_setting else ""
            remarks.append(
                f"run.dt = {dt:g} is too long for these weights, so outputs may swing from step to step. "
                f"Set it below {self._longest_step:.2g}{lower}."
            )
        return remarks

    def undecided_remark(self) -> str:
        """The sentence for trials whose outputs stayed far from the ends of their range."""
        remedy = (
            f"Raise dynamics.{self.gain_setting}"
            if self.gain_setting
            else "Raise the gain of the dynamics, or the weights"
        )
        return f"The outputs never left the middle of their range, so their rounding means little. {remedy}."

    def only_signs(self) -> bool:
        """Whether every output is exactly ±1, so that dense weights of one size can be counted instead of summed."""
        return False

    def traversal(self) -> Update:
        return "synchronous"

    def rest_time(self) -> float:
        """How long a network must stand still to count as settled."""
        return 1.0

    def halting_stability(self) -> float:
        """The χ past which a trial counts as settled, even while it moves."""
        return inf

    def instability(self, dt: float) -> str | None:
        """Why steps of this size must diverge, if they must."""
        return None

    def schedules(self) -> dict[str, Schedule]:
        return {name: part for name, value in self if isinstance(part := shared_part(value), Schedule)}

    def lasting(self, t_max: float) -> Self:
        """A copy in which each schedule that has no length lasts `t_max`."""
        changes: dict[str, Any] = {}
        for name, schedule in self.schedules().items():
            ended, value = schedule.model_copy(update={"over": schedule.over or t_max}), getattr(self, name)
            changes[name] = value.model_copy(update={"mean": ended}) if isinstance(value, Spread) else ended
        return self.model_copy(update=changes)

    def varied(self) -> list[str]:
        """The parameters that differ from neuron to neuron."""
        return [name for name, value in self if isinstance(value, Spread | Numbers)]

    def check(self, network: Network) -> None:
        """Refuse a rule that cannot be compiled, and values that do not fit the network."""
        check_rule(self.rule(network.outputs), self)
        for name, value in self:
            if isinstance(value, Numbers) and value.array.shape not in ((network.size,), network.board):
                raise InputError(
                    f"dynamics.{name} should hold {network.size} numbers, one for each neuron, "
                    f"but has shape {value.array.shape}"
                )

    def values(self, name: str, times: np.ndarray) -> np.ndarray:
        """A parameter at these times; its mean, where neurons differ."""
        value = getattr(self, name)
        return at(value.array.mean() if isinstance(value, Numbers) else shared_part(value), times)


class Relaxation(Dynamics):
    """Dynamics in which τ du/dt = −u + field."""

    tau: Positive = Field(1.0, description="τ: the time constant of u.")

    def rest_time(self) -> float:
        return ends(self.tau)[1]

    def longest_step(self, scales: Scales) -> float:
        return 2 * min(ends(self.tau))

    def instability(self, dt: float) -> str | None:
        tau = min(ends(self.tau))
        if dt < 2 * tau:
            return None
        return f"run.dt = {dt:g} is at least twice dynamics.tau = {tau:g}, so Euler's method cannot converge"
