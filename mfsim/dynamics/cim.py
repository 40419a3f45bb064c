"""The coherent Ising machine with chaotic amplitude control.

From Leleu and others, "Destabilization of local minima in analog spin systems by correction of amplitude
heterogeneity".
"""

from typing import ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics import Defaults, Dynamics, NotNegative, Parameter, Positive, Scales, State, Trait, ends, ramp
from mfsim.lanes import Lanes, clip, record, sqrt
from mfsim.network import Outputs

_OVERSHOOT = 1.5  # of the target amplitude, at which x is clipped
_ERRORS = 1e-4, 1e4  # the range of e, which would grow without end in a spin that has no field


@record
class CimRule(NamedTuple):
    dt: float
    p: float
    a: float
    coupling: float
    rate: float
    noise: float

    variables = ("u", "e")  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (x, 0 * x + 1)

    def step(self, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        e, limit = state[1], _OVERSHOOT * sqrt(self.a)
        drift = (self.p - 1 - x * x) * x + self.coupling * e * field
        e -= self.dt * self.rate * e * (x * x - self.a)
        x = clip(x + self.dt * drift + self.noise * sqrt(self.dt) * xi, -limit, limit)
        return x, (x, clip(e, _ERRORS[0], _ERRORS[1]))

    def potential(self, x: Lanes, state: State) -> Lanes:
        return ((1 - self.p) / 2 + x * x / 4) * x * x / self.coupling


def _weakest_field(scales: Scales) -> float:
    """An estimate of the least field on a decided spin under constraints, fitted on boards and penalty models."""
    reward = min(max(scales.lone_field, scales.holding_field / 20), scales.holding_field / 2)
    return 0.6 * reward


class Cim(Dynamics):
    """dx/dt = (p − 1 − x²) x + ξ e (W x + h) and de/dt = −r e (x² − a), from e = 1, with |x| ≤ 1.5 √a."""

    kind: str = "cim"
    p: Parameter = Field(default_factory=lambda: ramp(-0.5, 1), description="The pump.")
    a: Positive = Field(1.0, description="The target of the squared amplitude.")
    coupling: Positive = Field(1.0, description="ξ: by default 1 over the typical field, and more under constraints.")
    rate: NotNegative = Field(0.3, description="r: how fast the error variable e corrects the amplitude.")

    outputs: ClassVar = (Outputs.SPIN,)
    self_coupling: ClassVar = False
    gain_setting: ClassVar = "a"
    traits: ClassVar = Trait.AMPLITUDE_CONTROL
    defaults: ClassVar = {"run": {"dt": 0.05, "t_max": 150, "check_every": 2}, "output": {"sample_every": 2}}

    @property
    def reach(self) -> float:  # type: ignore[override]
        return max(1, _OVERSHOOT * max(ends(self.a)) ** 0.5)

    def rule(self, outputs: Outputs) -> type:
        return CimRule

    def derive(self, scales: Scales) -> Defaults:
        """Under constraints the search is longer. It ends above threshold and corrects more slowly, to come to rest.

        A little noise keeps the trials from all falling into one cycle, whose phase at the end would follow the step.
        """
        if not scales.constrained:
            return {"dynamics": {"coupling": 1 / scales.margin}}
        schedules = {"p": ramp(-0.5, 1.1), "rate": ramp(0.4, 0.15), "noise": ramp(0.05, 0)}
        return {"dynamics": {"coupling": 2 / scales.holding_field, **schedules}, "run": {"t_max": 500}}

    def longest_step(self, scales: Scales) -> float:
        """The coupling that acts is ξ e, and this leaves room for e to double.

        Under constraints, e grows until the weakest field on a spin makes up for the loss, however small ξ is.
        """
        target, least_pump = max(ends(self.a)), min(ends(self.p))
        own = 3 * target + max(0, 1 - least_pump)
        coupling = 2 * max(ends(self.coupling))
        if scales.constrained and max(ends(self.rate)) > 0:
            loss = 1 + target - least_pump
            coupling = max(coupling, loss / _weakest_field(scales))
        return 2 / (own + coupling * scales.linear_stiffness)
