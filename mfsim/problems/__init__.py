"""One problem a file: from an instance to a network, and from a state to a checked answer."""

from mfsim.problems.base import Defaults, Instance, Problem, ScoredByParts, Trait, Use, Verdict
from mfsim.settings import Registry

PROBLEMS = Registry[Problem](
    "problem",
    __name__,
    queens="queens:Queens",
    network="custom:CustomNetwork",
    linear="linear:Linear",
    bisection="bisection:Bisection",
    partition="partition:Partition",
    coloring="coloring:Coloring",
    maxcut="maxcut:MaxCut",
    qubo="qubo:Qubo",
    ising="ising:Ising",
    tsp="tsp:TravellingSalesman",
    qap="qap:QuadraticAssignment",
)

__all__ = ["PROBLEMS", "Defaults", "Instance", "Problem", "ScoredByParts", "Trait", "Use", "Verdict"]
