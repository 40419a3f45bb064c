"""Coupled phase oscillators, from Wang and Roychowdhury, "OIM: oscillator-based Ising machines"."""

from typing import ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics import Defaults, Dynamics, NotNegative, Parameter, Positive, Scales, State, ends, ramp
from mfsim.lanes import Lanes, arccos, cos, maximum, record, sin, sqrt
from mfsim.network import Outputs

Pair = tuple[Lanes, Lanes]  # for the cosine and the sine

_LOCKED = 0.8  # the last K on random graphs of unit field
_HOT, _COLD = 0.8, 0.2  # the first and the last noise on such graphs
_LOCKED_UNDER_CONSTRAINTS = 0.42  # the last K over c times the holding field
_FIRST_LOCK = 0.7  # the first K over c times the barrier
_HIGHEST_BARRIER = 3  # over the reward; past it, a search of the settings finds no large independent sets
_MOST_HASTE = 6  # the greatest c times the holding field; more needs shorter steps, and gains little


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
        """An Euler step, in which no field turns a phase past its own direction.

        A field that is stronger than that, such as a large bias, would need a far shorter step than all other neurons.
        """
        (c, s), (phi,) = outputs, state
        strength = maximum(abs(fields[0]), abs(fields[1]))
        torque = (c * fields[1] - s * fields[0]) / maximum(strength, 1 / (self.dt * self.coupling))
        phi += torque - 2 * self.dt * self.k * s * c + self.noise * sqrt(self.dt) * xi
        return (cos(phi), sin(phi)), (phi,)

    def potential(self, outputs: Pair, state: State) -> Lanes:
        return self.k / self.coupling * outputs[1] ** 2


def _barrier(scales: Scales) -> float:
    """The field by which the injection that locks the phases outweighs the reward for turning a neuron on."""
    return max(0.0, scales.holding_field / 2 - scales.lone_field) if scales.constrained else 0.0


class Kuramoto(Dynamics):
    """dφ/dt = c (cos φ (W sin φ) − sin φ (W cos φ + h)) − K sin 2φ, with noise. The spin is the sign of cos φ."""

    kind: str = "kuramoto"
    coupling: Positive = Field(1.0, description="c: by default 1 over the typical field, and more under constraints.")
    k: Parameter = Field(
        default_factory=lambda: ramp(0, _LOCKED), description="K: the injection that locks each phase to 0 or π."
    )
    noise: NotNegative = Field(
        default_factory=lambda: ramp(_HOT, _COLD), description="σ: each step adds σ √dt times a standard normal to φ."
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
        """Under constraints, K must grow to about half the holding field, or the phases stay between 0 and π.

        That K is also a barrier to a neuron that should turn on. Where the reward for it is lower, as in an independent
        set, the noise must carry it across. Elsewhere noise follows the margin, as it tilts every neuron that is off.
        """
        unit = max(scales.margin, scales.holding_field / _MOST_HASTE)
        locking = max(_LOCKED * scales.margin, _LOCKED_UNDER_CONSTRAINTS * scales.holding_field)
        barrier = _barrier(scales)
        warmth = (max(scales.margin, barrier) / unit) ** 0.5
        k = ramp(_FIRST_LOCK * barrier / unit, locking / unit)
        return {"dynamics": {"coupling": 1 / unit, "k": k, "noise": ramp(_HOT * warmth, _COLD * warmth)}}

    def limitations(self, scales: Scales) -> list[str]:
        if _barrier(scales) <= _HIGHEST_BARRIER * scales.lone_field:
            return []
        return [
            "Oscillators dodge penalties as large as these by turning part of the way, so too few of them end up on. "
            "Lower the penalties, or use dynamics.kind = 'pbit' or 'meanfield'."
        ]

    def longest_step(self, scales: Scales) -> float:
        """A locked phase is held by its own field, by the others' opposed pattern and by the injection."""
        coupled = max(ends(self.coupling)) * (scales.holding_field + scales.linear_stiffness)
        return 2 / (coupled + 2 * max(map(abs, ends(self.k))))
