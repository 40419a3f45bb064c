"""The bistable resistively coupled Ising machine (BRIM).

As Burns and Huang model it in "Limitations in parallel Ising machine networks: theory and practice".
"""

from typing import ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics import Defaults, Dynamics, NotNegative, Positive, Scales, State, Trait, ends, ramp
from mfsim.lanes import Lanes, clip, record, sqrt
from mfsim.network import Outputs

# The first noise. Random graphs of unit field order below it, under short steps and long ones. Long steps hold nodes
# closer to their rails, so a cooler start would find them ordered already.
_HOT = 1.2


@record
class BrimRule(NamedTuple):
    dt: float
    tau: float
    coupling: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (x,)

    def step(self, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        x = clip(x + self.noise * sqrt(self.dt) * xi + self.dt / self.tau * self.coupling * field, -1, 1)
        return x, (x,)

    def potential(self, x: Lanes, state: State) -> Lanes:
        return 0 * x


class Brim(Dynamics):
    """τ dx/dt = c (W x + h), with noise, between rails at ±1. The voltage x is its own u."""

    kind: str = "brim"
    tau: Positive = Field(1.0, description="τ: the time constant RC of a node.")
    coupling: Positive = Field(1.0, description="c: by default 1 over the typical field, and more under constraints.")
    noise: NotNegative = Field(
        default_factory=lambda: ramp(_HOT, 0),
        description="σ: each step adds σ √dt times a standard normal to x.",
    )

    outputs: ClassVar = (Outputs.SPIN,)
    self_coupling: ClassVar = False
    traits: ClassVar = Trait.RAILS
    gain_setting: ClassVar = "coupling"
    defaults: ClassVar = {"run": {"dt": 0.1, "t_max": 300, "check_every": 10}, "output": {"sample_every": 5}}

    def rule(self, outputs: Outputs) -> type:
        return BrimRule

    def derive(self, scales: Scales) -> Defaults:
        """A slower node gathers noise for longer, so it takes less for the same temperature.

        That temperature is σ² / 2c. Under constraints, noise must carry a node against its holding field, and yet the
        many nodes that it lifts off their rail must not outweigh the margin. So 1/c is the geometric mean of the two.
        """
        unit = scales.margin * (scales.holding_field / scales.margin) ** 0.5
        noise = ramp(_HOT / max(ends(self.tau)) ** 0.5, 0)
        run = {"t_max": 600} if scales.constrained else {}
        return {"dynamics": {"coupling": 1 / unit, "noise": noise}, "run": run}

    def rest_time(self) -> float:
        return ends(self.tau)[1]

    def longest_step(self, scales: Scales) -> float:
        return 2 * min(ends(self.tau)) / max(1, max(ends(self.coupling)) * scales.linear_stiffness)
