"""Simulated bifurcation.

From Goto and others, "High-performance combinatorial optimization based on classical mechanics".
"""

from math import ceil, inf
from math import sqrt as square_root
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Scales, Schedule, State, Trait, Update
from mfsim.dynamics.parameter import ends
from mfsim.lanes import Lanes, clip, inline, record, sign, sqrt, where
from mfsim.network import Outputs
from mfsim.problems import Defaults

_USUAL_STEP = 0.5
_STEP_SHARE = 0.15  # of the longest step; on random graphs it costs 0.1% of the cut, and bears a T_com of 2 to 4
_DURATION = 150  # steps × dt, below which networks with constraints end undecided
_FEWEST_STEPS = 1000
_MOST_STEPS = 100_000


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
    random = "noise"  # type: ignore[misc]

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
    random = "noise"  # type: ignore[misc]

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
        description="The pump.",
    )
    c0: Positive = Field(0.5, description="c₀: by default ½ over the typical field of random spins.")
    stiffness: float = Field(
        0.0, ge=0, description="λ: the largest eigenvalue of −W, which limits `run.dt`. By default it is estimated."
    )

    outputs: ClassVar = (Outputs.SPIN,)
    discrete: ClassVar = True
    self_coupling: ClassVar = False
    traits: ClassVar = Trait.INERTIA
    gain_setting: ClassVar = "c0"
    defaults: ClassVar = {
        "run": {"dt": _USUAL_STEP, "check_every": 100, "stop": "never"},
        "output": {"sample_every": 20},
    }

    def rule(self, outputs: Outputs) -> type:
        return BallisticRule if self.form == "ballistic" else DiscreteRule

    def traversal(self) -> Update:
        return self.update

    def only_signs(self) -> bool:
        return self.form == "discrete"

    def derive(self, scales: Scales) -> Defaults:
        """c₀ as Goto and others have it, unless the spins would then begin to part only near the end of the run."""
        if {"c0", "stiffness"} <= self.model_fields_set:
            return {}
        c0 = 0.5 / scales.field
        if scales.margin < scales.field:
            c0 = max(c0, 1 / (scales.evenness * scales.spectrum.highest))
        settings = {"c0": c0, "stiffness": max(0.0, -scales.spectrum.lowest)}
        if self.form == "ballistic" or not scales.constrained:
            return {"dynamics": settings}
        # Signs that turn in the same step break a constraint together, and fewer do so in a shorter step.
        step = self.with_defaults(settings).default_step(_USUAL_STEP, inf)
        return {"dynamics": settings, "run": {"dt": step / 4}}

    def longest_step(self, scales: Scales) -> float:
        return self._half_turn(self.update)

    def default_step(self, usual: float, longest: float) -> float:
        """Spins in other modules move at the same time under either update, and are heard steps late."""
        return min(usual, float(f"{_STEP_SHARE * self._half_turn('synchronous'):.2g}"))

    def run_length(self, dt: float) -> float:
        """A step below the default one gets as many more steps as make the run last equally long."""
        duration = max(_DURATION, _FEWEST_STEPS * self.default_step(_USUAL_STEP, inf))
        hundreds = ceil(round(duration / dt / 100, 6))
        return min(max(_FEWEST_STEPS, 100 * hundreds), _MOST_STEPS)

    def instability(self, dt: float) -> str | None:
        """The walls would hide it: spins that all jump from wall to wall look like an answer."""
        if dt < (longest := self._half_turn(self.update)):
            return None
        return f"run.dt = {dt:g} is too long for the fastest oscillation, which needs less than {longest:.3g}"

    def _half_turn(self, update: Update) -> float:
        """The step that takes the fastest oscillation from one side to the other."""
        coupled = max(ends(self.c0)) * self.stiffness if update == "synchronous" else 0.0
        frequency = square_root(max(0.0, 1 - min(ends(self.a)) + coupled))
        return 2 / frequency if frequency else inf
