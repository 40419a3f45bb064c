"""One problem a file: from an instance to a network, and from a state to a checked answer."""

from mfsim.problems.base import Defaults, Instance, Problem, Use, Verdict
from mfsim.problems.custom import CustomNetwork
from mfsim.problems.queens import Queens
from mfsim.settings import Registry

PROBLEMS = Registry[Problem](
    "problem",
    Queens,
    CustomNetwork,
)

__all__ = ["PROBLEMS", "Defaults", "Instance", "Problem", "Use", "Verdict"]
