"""Mean-field annealing: equations 9, 10, 11 and 17 of Wu, Ban and Wu."""

from collections.abc import Mapping
from math import ceil
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field

from mfsim.dynamics.base import Dynamics, Parameter, Positive, Scales, State, Trait, Update
from mfsim.dynamics.parameter import ends
from mfsim.dynamics.schedule import ramp
from mfsim.lanes import Lanes, entropy, inline, log, logit, record, sqrt, tanh
from mfsim.network import Outputs
from mfsim.problems import Defaults
from mfsim.problems.tuning import annealing_steps, schedule

# These were searched on boards, independent sets and assignments.
_RELAXATIONS = 400  # the length of a run under constraints, in units of 1/η steps
_RELAXATIONS_A_DELAY = 8  # η times the steps that news takes to cross the network
_LARGEST_UNDIVIDED = 1024  # sites; a larger network has too long a history, and is taken to be cut into modules
_MOST_STEPS = 100_000


@inline
def mean_field(rule: Any, field: Lanes, x: Lanes, u: Lanes, xi: Lanes) -> Lanes:
    """The new u. With η = 1, γ = 0 and no noise, as in the paper, it is the field itself."""
    return (1 - rule.eta) * u + rule.eta * (field + rule.gamma * x) + rule.noise * sqrt(rule.eta) * xi


@record
class SpinRule(NamedTuple):
    beta: float
    gamma: float
    eta: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, v: Lanes) -> tuple[Lanes, State]:
        return v, (logit((1 + v) / 2) / (2 * self.beta),)

    def step(self, field: Lanes, v: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        u = mean_field(self, field, v, state[0], xi)
        return tanh(self.beta * u), (u,)

    def potential(self, v: Lanes, state: State) -> Lanes:
        return -entropy((1 + v) / 2) / self.beta - self.gamma / 2 * v * v


@record
class PottsRule(NamedTuple):
    beta: float
    gamma: float
    eta: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, v: Lanes) -> tuple[Lanes, State]:
        return v, (log(v) / self.beta,)

    def step(self, field: Lanes, v: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        u = mean_field(self, field, v, state[0], xi)
        return self.beta * u, (u,)

    def potential(self, v: Lanes, state: State) -> Lanes:
        return v * log(v) / self.beta - self.gamma / 2 * v * v


@record
class LinearRule(NamedTuple):
    """f is the identity, so β plays no part."""

    gamma: float
    eta: float
    noise: float

    variables = ("u",)  # type: ignore[misc]
    random = "noise"  # type: ignore[misc]

    def start(self, x: Lanes) -> tuple[Lanes, State]:
        return x, (x,)

    def step(self, field: Lanes, x: Lanes, state: State, xi: Lanes) -> tuple[Lanes, State]:
        u = mean_field(self, field, x, state[0], xi)
        return u, (u,)

    def potential(self, x: Lanes, state: State) -> Lanes:
        return (1 - self.gamma) / 2 * x * x


class MeanField(Dynamics):
    """v ← tanh β(W v + h), with a softmax for Potts neurons and the identity for linear systems."""

    kind: str = "meanfield"
    update: Update = Field("asynchronous", description="One neuron after another, all at once, or with delays.")
    beta: Positive = Field(
        1.0, description="β: the inverse temperature. By default it rises from near its critical value."
    )
    gamma: Parameter = Field(0.0, description="γ: a self-coupling. Below 0 it keeps neurons undecided for longer.")
    eta: Positive = Field(
        1.0, description="η: how far u moves towards the field in one step. With the default β, short of overshooting."
    )
    halt: float = Field(
        0.99, gt=0, description="The stability χ past which a trial whose answer stays the same is settled."
    )

    outputs: ClassVar = (Outputs.SPIN, Outputs.POTTS, Outputs.REAL)
    discrete: ClassVar = True
    self_coupling: ClassVar = False
    defaults: ClassVar = {"run": {"t_max": 1000, "check_every": 10}, "output": {"sample_every": 10}}
    traits: ClassVar = Trait.MEAN_FIELD
    gain_setting: ClassVar = "beta"

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """Default noise is matched to the default temperature, so a β of the user's own runs without it."""
        own_beta = "beta" in self.model_fields_set
        return super().with_defaults({key: value for key, value in defaults.items() if key != "noise" or not own_beta})

    def rule(self, outputs: Outputs) -> type:
        return {Outputs.SPIN: SpinRule, Outputs.POTTS: PottsRule, Outputs.REAL: LinearRule}[outputs]

    def derive(self, scales: Scales) -> Defaults:
        """Undecided spins lose their stability at the critical β = 1/λ_max.

        Just below it they forget their start, so a little noise keeps the trials apart.
        """
        if scales.outputs is Outputs.REAL:
            return {}
        run = {"t_max": annealing_steps(1000, scales.sites, self.update)}
        if "beta" in self.model_fields_set:
            return {"run": run}
        if scales.constrained and self.update != "asynchronous":
            return self._against_constraints(scales)
        hot = max(scales.spectrum.highest, scales.field / 10)
        cold = min(hot / 30, scales.margin / 5)
        beta, noise = schedule(1 / hot, 1 / cold), schedule(0.1 * hot, 0)
        return {"dynamics": {"beta": beta, "noise": noise, "eta": self._steady_eta(scales)}, "run": run}

    def _against_constraints(self, scales: Scales) -> Defaults:
        """Neurons that cannot take turns must take small steps, and cooling would then take too many of them.

        So they start cold, and a self-coupling that fades keeps them undecided instead. Cold neurons that all retreat
        from a penalty look stable for a while, so stability halts no trial.
        """
        eta = self._steady_eta(scales)
        if self.update == "delayed":
            eta = min(eta, _RELAXATIONS_A_DELAY / min(scales.sites, _LARGEST_UNDIVIDED))
        steps = _RELAXATIONS / (min(ends(self.eta)) if "eta" in self.model_fields_set else eta)
        dynamics = {
            "beta": schedule(2 / scales.margin, 5 / scales.margin),
            "gamma": schedule(-0.65 * scales.holding_field, 0),
            "noise": ramp(0.08 * scales.holding_field, 0.02 * scales.holding_field),
            "eta": eta,
            "halt": 1.0,
        }
        thousands = ceil(round(steps) / 1000)
        return {"dynamics": dynamics, "run": {"t_max": min(1000 * max(1, thousands), _MOST_STEPS)}}

    def _steady_eta(self, scales: Scales) -> float:
        """How far each neuron may move in a step, short of overshooting."""
        return 1 / (1 + scales.stiffness / scales.margin) if self._overshoots(scales) else 1.0

    def _overshoots(self, scales: Scales) -> bool:
        """Whether so many neurons answer the same news that they would overshoot together."""
        return self.update == "synchronous" or (self.update == "delayed" and scales.constrained)

    def limitations(self, scales: Scales) -> list[str]:
        """The bare equation may swing. On a linear system that is reported as divergence."""
        is_bare = min(ends(self.eta)) >= 1 and max(ends(self.noise)) == 0
        if scales.outputs is Outputs.REAL or not (is_bare and self._overshoots(scales)):
            return []
        if max(ends(self.beta)) * (scales.stiffness - max(ends(self.gamma))) <= 1:
            return []
        return [
            f"Under the {self.update} update, neurons with dynamics.eta = 1 overshoot together at this beta, so they "
            f"may swing from step to step. Set dynamics.eta = {self._steady_eta(scales):.2g}, "
            "or dynamics.update = 'asynchronous'."
        ]

    def traversal(self) -> Update:
        return self.update

    def halting_stability(self) -> float:
        return self.halt
