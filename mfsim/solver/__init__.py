"""Restarts of the engine until the time is up: `solve`, and a strategy for each family of problems."""

from mfsim.solver.api import Solution, solve
from mfsim.solver.restarts import Restarts, doubling
from mfsim.solver.search import RankSearch, SearchProgress
from mfsim.solver.strategy import Strategy

__all__ = ["RankSearch", "Restarts", "SearchProgress", "Solution", "Strategy", "doubling", "solve"]
