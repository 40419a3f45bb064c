"""The inverse function delayed (ID) network: equation 7 of Hayakawa, Sasaki and Nakajima."""

from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from mfsim.dynamics.base import Parameter, Positive, Relaxation, Scales, State, Trait
from mfsim.dynamics.hopfield import deciding_gain, f, f_inverse, f_inverse_integral, relaxed, saturating_gain
from mfsim.dynamics.parameter import ends
from mfsim.lanes import Lanes, record
from mfsim.network import Outputs
from mfsim.problems import Defaults


@record
class InverseDelayedRule(NamedTuple):
    """Euler's method in x is stiff near 0 and 1, so the state is z = f⁻¹(x), with a semi-implicit step."""

    dt: float
    tau: float
    beta: float
    alpha: float
    tau_x: float
    noise: float

    variables = ("u", "z")  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        z = f_inverse(x, self.beta)
        return x, (z - self.alpha * (x - 0.5), z)

    def step(self: Any, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        u, z = state
        u = relaxed(u, field, xi, self)
        z += (u + self.alpha * (x - 0.5) - z) / (2 * self.beta * self.tau_x / self.dt * x * (1 - x) + 1)
        return f(z, self.beta), (u, z)

    def potential(self, x: Lanes, state: State) -> Lanes:
        return f_inverse_integral(x, self.beta)


class InverseDelayed(Relaxation):
    """τ du/dt = −u + W x + h, and τ_x dx/dt = u − f⁻¹(x) + α (x − ½)."""

    kind: str = "id"
    beta: Positive = Field(20.0, description="β: the gain.")
    alpha: Parameter = Field(0.2, description="α: the negative resistance, which acts once α > 2/β + τ_x/τ.")
    tau_x: Positive = Field(0.01, description="τ_x: the time constant of the output.")

    traits: ClassVar = Trait.SIGMOID | Trait.NEGATIVE_RESISTANCE
    gain_setting: ClassVar = "beta"

    def rule(self, outputs: Outputs) -> type:
        return InverseDelayedRule

    def derive(self, scales: Scales) -> Defaults:
        """α is just past the onset of negative damping: without a negative w_ii, more only makes neurons stick."""
        beta = 2 * saturating_gain(scales)
        width = 1 / max(beta, *ends(self.beta)) if "beta" in self.model_fields_set else 1 / beta
        return {"dynamics": {"beta": beta, "alpha": 2.5 * width, "tau_x": 0.2 * width}}

    def longest_step(self, scales: Scales) -> float:
        """The limit is Hopfield's, except that a neuron pushed by more than α jumps instead of swinging back."""
        beta = deciding_gain(self.beta, scales)
        relief = 1 + beta * max(0, min(ends(self.alpha))) / 2
        return super().longest_step(scales) * min(1, relief / (1 + beta * scales.stiffness))
