"""Coupled phase oscillators, from Wang and Roychowdhury, "OIM: oscillator-based Ising machines"."""

from typing import ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics import Defaults, Dynamics, NotNegative, Parameter, Positive, Scales, State, ends, ramp
from mfsim.lanes import Lanes, arccos, cos, record, sin, sqrt
from mfsim.network import Outputs

Pair = tuple[Lanes, Lanes]  # for the cosine and the sine


@record
class KuramotoRule(NamedTuple):
    dt: float
    coupling: float
    k: float
    noise: float

    variables = ("phi",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Pair, State]:
        return (x, sqrt(1 - x * x)), (arccos(x),)

    def step(self, fields: Pair, outputs: Pair, state: State, xi: Lanes) -> tuple[Pair, State]:
        (c, s), (phi,) = outputs, state
        drift = self.coupling * (c * fields[1] - s * fields[0]) - 2 * self.k * s * c
        phi += self.dt * drift + self.noise * sqrt(self.dt) * xi
        return (cos(phi), sin(phi)), (phi,)

    def potential(self, outputs: Pair, state: State) -> Lanes:
        return self.k / self.coupling * outputs[1] ** 2


class Kuramoto(Dynamics):
    """dφ/dt = c (cos φ (W sin φ) − sin φ (W cos φ + h)) − K sin 2φ, with noise. The spin is the sign of cos φ."""

    kind: str = "kuramoto"
    coupling: Positive = Field(1.0, description="c: by default 1 over the typical field.")
    k: Parameter = Field(
        default_factory=lambda: ramp(0, 0.8), description="K: the injection that locks each phase to 0 or π."
    )
    noise: NotNegative = Field(
        default_factory=lambda: ramp(0.8, 0.2), description="σ: each step adds σ √dt times a standard normal to φ."
    )

    outputs: ClassVar = (Outputs.SPIN,)
    output_count: ClassVar = 2
    self_coupling: ClassVar = False
    gain_setting: ClassVar = "k"
    defaults: ClassVar = {
        "run": {"dt": 0.1, "t_max": 300, "check_every": 10, "initial": [-1.0, 1.0]},
        "output": {"sample_every": 5},
    }

    def rule(self, outputs: Outputs) -> type:
        return KuramotoRule

    def derive(self, scales: Scales) -> Defaults:
        return {"dynamics": {"coupling": 1 / scales.margin}}

    def longest_step(self, scales: Scales) -> float:
        """A locked phase is held by its own field, by the others' opposed pattern and by the injection."""
        return 2 / (max(ends(self.coupling)) * (scales.field + scales.stiffness) + 2 * max(map(abs, ends(self.k))))
