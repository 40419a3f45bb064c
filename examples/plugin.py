"""A dynamics and a problem of your own. `plugin.toml` runs them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import mfsim
from mfsim.dynamics import Dynamics, Parameter, Positive, ends
from mfsim.lanes import clip, record, sqrt
from mfsim.network import Network, Outputs, Sparse
from mfsim.problems import Instance, Verdict
from mfsim.problems.graphs import GraphProblem


@record
class OscillatorRule(NamedTuple):
    """dx/dt = (pump − 1 − x²) x + coupling · field. Below are `run.dt` and the settings of the same names."""

    dt: float
    pump: float
    coupling: float
    noise: float

    variables = ("amplitude",)
    random = "noise"  # xi is a standard normal, and need not be drawn while `noise` is 0

    def start(self, x):
        return x, (x,)

    def step(self, field, x, state, xi):
        (a,) = state
        a += self.dt * ((self.pump - 1 - a * a) * a + self.coupling * field) + self.noise * sqrt(self.dt) * xi
        return clip(a, -1, 1), (a,)

    def potential(self, x, state):
        return ((1 - self.pump) / 2 * x * x + x * x * x * x / 4) / self.coupling


@mfsim.register
class Oscillators(Dynamics):
    """The parametric oscillators of a coherent Ising machine."""

    kind: str = "oscillators"
    pump: Parameter = 2.0  # a number or a schedule
    coupling: Positive = 1.0

    outputs = (Outputs.SPIN,)
    gain_setting = "coupling"

    def rule(self, outputs):
        return OscillatorRule

    def derive(self, scales):
        """Optional: defaults that follow the weights."""
        return {"dynamics": {"coupling": 1 / scales.margin}}

    def longest_step(self, scales):
        """Optional: the default `run.dt` stays below this, and a longer one gets a remark."""
        return 2 / (3 + max(ends(self.coupling)) * scales.linear_stiffness)


@dataclass
class ChosenVertices(Instance):
    network: Network
    adjacency: object

    objective_name = "vertices"
    maximize = True
    constrained = True  # a set with an edge inside it is no answer
    defines_success = False  # unless the config gives a target

    def judge(self, answers):
        x = answers.astype(float)  # 0 or 1, with a row for each neuron and a column for each trial
        return Verdict(objective=x.sum(axis=0), valid=(x * (self.adjacency @ x)).sum(axis=0) == 0)


@mfsim.register
class IndependentSet(GraphProblem):
    """The most vertices that share no edge: E = −Σ x + penalty Σ_edges x x."""

    kind: str = "independent_set"
    penalty: float = 2.0

    def build(self, use):
        adjacency = self.drawing().adjacency
        network = Network((Sparse(adjacency, weight=-self.penalty),), np.ones(adjacency.shape[0]), Outputs.UNIT)
        return ChosenVertices(use.binary(network), adjacency)  # recoded, if the dynamics drives spins
