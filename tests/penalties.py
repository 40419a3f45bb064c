"""Constrained models as QUBOs with penalties, and their optima by integer programming."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp


class Constrained(NamedTuple):
    """Minimise costs · x, where rows @ x = sums."""

    costs: np.ndarray
    rows: np.ndarray
    sums: np.ndarray

    def qubo(self, penalty):
        """The matrix and the offset."""
        linear = self.costs - 2 * penalty * self.sums @ self.rows
        return penalty * self.rows.T @ self.rows + np.diag(linear), float(penalty * self.sums @ self.sums)

    def optimum(self):
        constraint = LinearConstraint(self.rows, self.sums, self.sums)
        options = {"mip_rel_gap": 0}
        return round(milp(self.costs, constraints=constraint, integrality=1, bounds=Bounds(0, 1), options=options).fun)

    def feasible(self, x):
        return np.array_equal(self.rows @ x, self.sums)


def choose(rng, size=60, count=10):
    return Constrained(rng.integers(1, 100, size), np.ones((1, size), int), np.array([count]))


def one_hot(rng, groups=20, size=10):
    rows = np.kron(np.eye(groups, dtype=int), np.ones(size, int))
    return Constrained(rng.integers(1, 100, groups * size), rng.permutation(rows, axis=1), np.ones(groups, int))


def assignment(rng, size=14, sign=1):
    eye, ones = np.eye(size, dtype=int), np.ones(size, int)
    rows = np.vstack([np.kron(eye, ones), np.kron(ones, eye)])
    return Constrained(sign * rng.integers(1, 100, size * size), rows, np.ones(2 * size, int))


def knapsack(rng, items=50):
    """The last variables are the bits of the slack."""
    weights = rng.integers(1, 60, items)
    capacity = int(weights.sum() // 3)
    slack = 2 ** np.arange(capacity.bit_length())
    return Constrained(
        np.r_[-rng.integers(1, 100, items), 0 * slack], np.r_[weights, slack][None], np.array([capacity])
    )
