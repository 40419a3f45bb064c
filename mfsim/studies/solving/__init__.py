"""Restarts of the engine until the time is up: `solve`, and a strategy for each family of problems."""

from mfsim.studies.solving.frame import Solution, solve
from mfsim.studies.solving.restarts import Restarts, doubling
from mfsim.studies.solving.search import Search, Standing
from mfsim.studies.solving.strategy import Strategy

__all__ = ["Restarts", "Search", "Solution", "Standing", "Strategy", "doubling", "solve"]
