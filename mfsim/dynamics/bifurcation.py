"""Simulated bifurcation.

From Goto and others, "High-performance combinatorial optimization based on classical mechanics".
"""

from math import sqrt as square_root
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Schedule, State, Update
from mfsim.dynamics.schedule import ends
from mfsim.lanes import Lanes, clip, inline, record, sign, sqrt, where
from mfsim.network import Outputs


@inline
def moved(rule: Any, field: Lanes, x: Lanes, y: Lanes, xi: Lanes) -> tuple[Lanes, Lanes]:
    """A symplectic Euler step of position x and momentum y, between walls at ±1 that absorb all momentum."""
    y += rule.noise * sqrt(rule.dt) * xi - rule.dt * (1 - rule.a) * x
    y += rule.dt * rule.c0 * field
    x += rule.dt * y
    return clip(x, -1, 1), where(abs(x) > 1, 0, y)


@record
class BallisticRule(NamedTuple):
    dt: float
    a: float
    c0: float
    noise: float

    variables = ("y",)  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (0 * x,)

    def step(self, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        x, y = moved(self, field, x, state[0], xi)
        return x, (y,)

    def potential(self, x: Lanes, state: State) -> Lanes:
        return (1 - self.a) / (2 * self.c0) * x * x


@record
class DiscreteRule(NamedTuple):
    """Others hear only the sign of the position."""

    dt: float
    a: float
    c0: float
    noise: float

    variables = ("y", "position")  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return sign(x), (0 * x, x)

    def step(self, field: Lanes, spin: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        x, y = moved(self, field, state[1], state[0], xi)
        return sign(x), (y, x)

    def potential(self, spin: Lanes, state: State) -> Lanes:
        return (1 - self.a) / (2 * self.c0) * state[1] * state[1]


class Bifurcation(Dynamics):
    """y += dt (−(1 − a) x + c₀ (W φ(x) + h)) and x += dt y, with walls at ±1. The momentum y is traced as u."""

    kind: str = "bifurcation"
    form: Literal["ballistic", "discrete"] = Field("ballistic", description="φ(x) is x, or its sign.")
    update: Literal["synchronous", "asynchronous"] = Field(
        "synchronous", description="All spins at once, as in the paper, or one after another."
    )
    a: Parameter = Field(
        default_factory=lambda: Schedule.model_validate({"from": 0, "to": 1}),
        description="The pump. By default it rises from 0 to 1 over the run.",
    )
    c0: Positive = Field(0.5, description="c₀: by default ½ over the typical field of random spins.")
    stiffness: float = Field(
        0.0, ge=0, description="λ: the largest eigenvalue of −W, which limits `run.dt`. By default it is estimated."
    )

    outputs: ClassVar = (Outputs.SPIN,)
    discrete: ClassVar = True
    self_coupling: ClassVar = False
    defaults: ClassVar = {
        "run": {"t_max": 1000, "dt": 0.5, "check_every": 100, "stop": "never"},
        "output": {"sample_every": 20},
    }

    def rule(self, outputs: Outputs) -> type:
        return BallisticRule if self.form == "ballistic" else DiscreteRule

    def traversal(self) -> Update:
        return self.update

    def instability(self, dt: float) -> str | None:
        """The walls would hide it: spins that all jump from wall to wall look like an answer."""
        coupled = max(ends(self.c0)) * self.stiffness if self.update == "synchronous" else 0.0
        frequency = square_root(max(0.0, 1 - min(ends(self.a)) + coupled))
        if dt * frequency < 2:
            return None
        return f"run.dt = {dt:g} is too long for the fastest oscillation, which needs less than {2 / frequency:.3g}"
