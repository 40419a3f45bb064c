"""A dynamics and a problem of your own. `plugin.toml` runs them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import mfsim
from mfsim.dynamics import Dynamics, Parameter
from mfsim.lanes import clip, record, sqrt
from mfsim.network import Network, Outputs, Sparse
from mfsim.problems import Instance, Verdict
from mfsim.problems.graphs import GraphProblem


@record
class OscillatorRule(NamedTuple):
    """dx/dt = (pump − 1 − x²) x + field. The fields below are `run.dt` and the settings of the same names."""

    dt: float
    pump: float
    noise: float

    variables = ("amplitude",)

    def start(self, x):
        return x, (x,)

    def step(self, field, x, state, xi):
        (a,) = state
        a += self.dt * ((self.pump - 1 - a * a) * a + field) + self.noise * sqrt(self.dt) * xi
        return clip(a, -1, 1), (a,)

    def potential(self, x, state):
        return (1 - self.pump) / 2 * x * x + x * x * x * x / 4


@mfsim.register
class Oscillators(Dynamics):
    """The parametric oscillators of a coherent Ising machine."""

    kind: str = "oscillators"
    pump: Parameter = 2.0  # a number or a schedule

    outputs = (Outputs.SPIN,)

    def rule(self, outputs):
        return OscillatorRule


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
