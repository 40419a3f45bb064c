"""Probabilistic bits, from Camsari and others, "Stochastic p-bits for invertible logic"."""

from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from mfsim.dynamics import Defaults, Dynamics, Positive, Scales, State, Trait, Update
from mfsim.lanes import Lanes, logit, record, sign, where
from mfsim.network import Outputs

_HOT, _COLD = 0.7, 8.0  # β times the deciding field, checked on random graphs of degree 5 to 45


@record
class PBitRule(NamedTuple):
    beta: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = ("uniform", "noise")  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return sign(x), (0 * x,)

    def step(self, field: Lanes, spin: Lanes, state: State, xi: tuple[Lanes, Lanes]) -> tuple[Lanes, State]:
        """The tanh is undone on r's side, which need not wait for the spin before."""
        u = field + self.noise * xi[1]
        return where(2 * self.beta * u < logit(xi[0]), -1, 1), (u,)

    def potential(self, spin: Lanes, state: State) -> Lanes:
        return 0 * spin


class PBit(Dynamics):
    """s = sign(tanh βu − r), where u = W s + h and r is uniform in (−1, 1). A step is one sweep."""

    kind: str = "pbit"
    beta: Positive = Field(1.0, description="β: the inverse temperature. By default it rises through the ordering.")
    update: Literal["asynchronous", "synchronous"] = Field(
        "asynchronous", description="One spin after another, which is Gibbs sampling, or all at once, which is not."
    )

    outputs: ClassVar = (Outputs.SPIN,)
    discrete: ClassVar = True
    self_coupling: ClassVar = False
    gain_setting: ClassVar = "beta"
    traits: ClassVar = Trait.SAMPLING
    defaults: ClassVar = {"run": {"t_max": 1000, "check_every": 20, "stop": "never"}, "output": {"sample_every": 20}}

    def rule(self, outputs: Outputs) -> type:
        return PBitRule

    def traversal(self) -> Update:
        return self.update

    def only_signs(self) -> bool:
        return True

    def limitations(self, scales: Scales) -> list[str]:
        if self.update == "asynchronous" or scales.spectrum.spread == 0:
            return []
        return [
            "P-bits that all flip at once answer each other's old states, so they tend to swing from sweep to sweep. "
            "They neither sample the Boltzmann distribution nor seek its least energy. "
            "Set dynamics.update = 'asynchronous', or use dynamics.kind = 'bifurcation', which does move all at once."
        ]

    def derive(self, scales: Scales) -> Defaults:
        """It starts hot enough to break a constraint, since single flips have no other way between valid answers."""
        strongest = scales.holding_field / scales.evenness
        return {"dynamics": {"beta": {"from": _HOT / strongest, "to": _COLD / scales.margin}}}
