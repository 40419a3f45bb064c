"""Generated tours and assignments of several characters, with reference values that owe nothing to mfsim."""

import numba
import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def cities(style, n, seed):
    """Distances, rounded as in TSPLIB."""
    rng = np.random.default_rng([seed, n])
    points = {
        "uniform": rng.random((n, 2)),
        "clustered": rng.random((6, 2))[rng.integers(6, size=n)] + 0.07 * rng.normal(size=(n, 2)),
        "town": 0.15 * rng.laplace(size=(n, 2)),  # a crowded centre and a few outliers
    }[style]
    return np.rint(1000 * cdist(points, points)).astype(int)


def assignment(style, n, seed):
    """Flows and distances in the manner of QAPLIB's families."""
    rng = np.random.default_rng([seed, n])

    def symmetric(matrix):
        return np.triu(matrix, 1) + np.triu(matrix, 1).T

    grid = np.column_stack(np.divmod(np.arange(n), int(np.ceil(n**0.5))))
    uniform, sizes = rng.integers(100, size=(2, n, n)), rng.lognormal(0, 1.3, n)
    tree = np.arange(n) == rng.integers(np.arange(n).clip(1))[:, None]
    heavy_tailed = (np.outer(sizes, sizes) * rng.lognormal(2, 1.5, (n, n))).astype(int)
    a, b = {
        "uniform": (symmetric(uniform[0]), symmetric(uniform[1])),
        "grid": (symmetric(uniform[0] // 10 * (uniform[1] < 60)), cdist(grid, grid, "cityblock")),
        "tree": (symmetric(tree.T * (1 + uniform[0])), symmetric(uniform[1])),
        "skewed": (symmetric(heavy_tailed), cities("clustered", n, seed)),
        "asymmetric": (uniform[0], uniform[1] * rng.integers(1, 5, (n, 1))),
        "heavy items": (building := _building(n, rng)),
        "heavy places": building[::-1],
    }[style]
    return a.astype(int), b.astype(int)


def _building(n, rng):
    """Flows with a Pareto tail, and the ways between rooms on four floors."""
    flows = np.triu((rng.random((n, n)) < 0.35) * np.minimum(10 * rng.pareto(0.6, (n, n)), 30_000), 1)
    rooms = np.column_stack([rng.random((n, 2)), 0.6 * rng.integers(4, size=n)])
    return flows + flows.T, np.rint(50 * cdist(rooms, rooms, "cityblock"))


def shortest_tour(distances):
    """The optimal length, by integer programming with subtours cut off as they appear."""
    n = len(distances)
    heads, tails = np.triu_indices(n, 1)
    rules = [LinearConstraint((heads == np.arange(n)[:, None]) | (tails == np.arange(n)[:, None]), 2, 2)]
    while True:
        result = milp(
            distances[heads, tails], integrality=1, bounds=(0, 1), constraints=rules, options={"mip_rel_gap": 0}
        )
        used = result.x > 0.5
        count, loop_of = connected_components(
            sparse.coo_array((result.x[used], (heads[used], tails[used])), (n, n)), False
        )
        if count == 1:
            return distances[heads[used], tails[used]].sum()
        inside = (loop_of[heads] == loop_of[tails]) & (loop_of[heads] == np.arange(count)[:, None])
        rules.append(LinearConstraint(inside, ub=np.bincount(loop_of) - 1))


def annealed_cost(a, b, restarts=100):
    """The least cost that plain simulated annealing finds. It is a reference, with no proof."""
    hot = 2 * a.std() * b.std() * len(a) ** 0.5
    return min(_anneal(a, b, seed, 200_000, hot, hot * (0.05, 0.003)[seed % 2]) for seed in range(restarts))


@numba.njit
def _anneal(a, b, seed, steps, hot, cold):
    np.random.seed(seed)
    n = len(a)
    p = np.random.permutation(n)
    least = cost = (a * b[p][:, p]).sum()
    for step in range(steps):
        r, s = np.random.randint(n), np.random.randint(n)
        change = -_share(a, b, p, r, s)
        p[r], p[s] = p[s], p[r]
        change += _share(a, b, p, r, s)
        if change < -hot * (cold / hot) ** (step / steps) * np.log(np.random.random()):
            cost += change
            least = min(least, cost)
        else:
            p[r], p[s] = p[s], p[r]
    return least


@numba.njit
def _share(a, b, p, r, s):
    """The terms of the cost in which item r or s takes part."""
    total = 0
    for k in range(len(p)):
        total += a[r, k] * b[p[r], p[k]] + a[s, k] * b[p[s], p[k]]
        if k != r and k != s:
            total += a[k, r] * b[p[k], p[r]] + a[k, s] * b[p[k], p[s]]
    return total
