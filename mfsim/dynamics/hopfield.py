"""The Hopfield network: equations 1 and 4 of Hayakawa, Sasaki and Nakajima."""

from math import log
from typing import ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics.base import Positive, Relaxation, Scales, State, Trait
from mfsim.dynamics.parameter import ends
from mfsim.lanes import Lanes, entropy, inline, logit, record, sigmoid, sqrt
from mfsim.network import Outputs
from mfsim.problems import Defaults

_LN2 = log(2)


@inline
def f(u: Lanes, beta: float) -> Lanes:
    """(tanh βu + 1) / 2."""
    return sigmoid(2 * beta * u)


@inline
def f_inverse(x: Lanes, beta: float) -> Lanes:
    return logit(x) / (2 * beta)


@inline
def f_inverse_integral(x: Lanes, beta: float) -> Lanes:
    """The integral of f⁻¹ from ½ to x."""
    return (_LN2 - entropy(x)) / (2 * beta)


@inline
def relaxed(u: Lanes, field: Lanes, xi: Lanes, rule: "HopfieldRule") -> Lanes:
    """An Euler step of τ du/dt = −u + field, with noise."""
    return u + rule.noise * sqrt(rule.dt) * xi + rule.dt / rule.tau * (field - u)


@record
class HopfieldRule(NamedTuple):
    dt: float
    tau: float
    beta: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (f_inverse(x, self.beta),)

    def step(self, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        u = relaxed(state[0], field, xi, self)
        return f(u, self.beta), (u,)

    def potential(self, x: Lanes, state: State) -> Lanes:
        return f_inverse_integral(x, self.beta)


def saturating_gain(scales: Scales) -> float:
    return 5 / scales.margin


def deciding_gain(beta: Positive, scales: Scales) -> float:
    """The greatest β that undecided neurons meet. Past the critical one, a rising β finds them decided."""
    first, last = ends(beta)
    return max(first, min(last, 1 / scales.margin))


class Hopfield(Relaxation):
    """τ du/dt = −u + W x + h, and x = (tanh βu + 1) / 2."""

    kind: str = "hopfield"
    beta: Positive = Field(10.0, description="β: the gain. By default enough to saturate the outputs.")

    traits: ClassVar = Trait.SIGMOID
    gain_setting: ClassVar = "beta"

    def rule(self, outputs: Outputs) -> type:
        return HopfieldRule

    def derive(self, scales: Scales) -> Defaults:
        return {"dynamics": {"beta": saturating_gain(scales)}}

    def longest_step(self, scales: Scales) -> float:
        return super().longest_step(scales) / (1 + deciding_gain(self.beta, scales) * scales.stiffness)
