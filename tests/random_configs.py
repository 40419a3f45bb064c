"""Seeded random configs over problems, dynamics, layouts, links, devices, trial counts and odd sizes.

Each comes with a function that works out the objective of a solution from the instance alone. `--configs N` runs N of
them, and `--first-config SEED` starts from another seed.

`python -m tests.random_configs N` prints a hash of each result, to show that a change to the engine changes no bit.
"""

import hashlib
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

import mfsim

BINARY = "hopfield", "id", "meanfield", "bifurcation", "pbit", "brim", "kuramoto", "cim"
UPDATES = {
    "meanfield": ["asynchronous", "synchronous", "delayed"],
    "bifurcation": ["synchronous", "asynchronous"],
    "pbit": ["asynchronous", "synchronous"],
}
STEP = 2.0**-7  # of the continuous dynamics, so that every time below is a whole number of steps


class Problem(NamedTuple):
    settings: dict
    objective: Callable[[np.ndarray], float]
    dynamics: tuple[str, ...] = BINARY
    layouts: tuple[str, ...] = ("blocks", "metis", "scattered")
    sites: int = 0  # for a scattered layout


class RandomConfig(NamedTuple):
    tables: dict
    objective: Callable[[np.ndarray], float]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_matrix(rng, density):
    """Symmetric, of an odd size, with no diagonal. A sparse one has its indices out of order."""
    size = 2 * int(rng.integers(8, 24)) + 1
    upper = np.triu(rng.integers(1, 9, (size, size)) * (rng.random((size, size)) < density), 1).astype(float)
    upper[np.arange(size - 1), np.arange(1, size)] = 1  # so that no vertex is isolated
    order = rng.permutation(size)
    stored = sparse.csr_array(upper + upper.T)[order][:, order]
    return stored.toarray(), stored if density < 0.5 else stored.toarray()


def cut(weights, labels):
    return (weights * (labels[:, None] != labels)).sum() / 2


def queens(rng):
    n = int(rng.integers(5, 14))

    def conflicts(columns):
        """Of the queens that a solution shows, which are only the first of each row."""
        shown = [(row, column) for row, column in enumerate(columns) if column >= 0]
        attacks = sum(a == b or abs(a - b) == j - i for (i, a), (j, b) in combinations(shown, 2))
        return attacks + n - len(shown)

    return Problem({"kind": "queens", "n": n}, conflicts, layouts=("blocks", "rows", "columns", "boxes"))


def maxcut(rng):
    weights, stored = random_matrix(rng, pick(rng, [0.05, 0.9]))
    return Problem({"kind": "maxcut", "file": stored}, lambda sides: cut(weights, sides), sites=len(weights))


def qubo(rng):
    weights, stored = random_matrix(rng, pick(rng, [0.05, 0.9]))
    bias = -rng.uniform(0, 1, len(weights)) * weights.sum(axis=1)
    settings = {"kind": "qubo", "file": stored, "bias": bias, "offset": 3}
    return Problem(settings, lambda x: x @ weights @ x + bias @ x + 3, sites=len(weights))


def lattice(rng):
    shape = pick(rng, [[5, 7], [5, 3, 3], [19]])

    def energy(spins):
        spins = spins.reshape(shape)
        return sum(-0.5 * (spins * np.roll(spins, 1, axis)).sum() for axis in range(len(shape)))

    settings = {"kind": "ising", "generator": "lattice", "shape": shape, "distribution": -0.5}
    return Problem(settings, energy, layouts=("blocks", "boxes", "scattered"), sites=int(np.prod(shape)))


def network(rng):
    weights, stored = random_matrix(rng, pick(rng, [0.05, 0.9]))
    bias = rng.uniform(0, 1, len(weights)) * weights.sum(axis=1)
    settings = {"kind": "network", "weights": -stored, "bias": bias}
    return Problem(settings, lambda x: x @ weights @ x / 2 - bias @ x, ("hopfield", "id"), sites=len(weights))


def linear(rng):
    weights, stored = random_matrix(rng, 0.05)
    diagonal = np.diag(1 + weights.sum(axis=1))
    rhs = rng.normal(size=len(weights))

    def residual(x):
        return np.linalg.norm(rhs - (weights + diagonal) @ x) / np.linalg.norm(rhs)

    settings = {"kind": "linear", "file": stored + sparse.csr_array(diagonal), "rhs": rhs}
    return Problem(settings, residual, ("meanfield",), sites=len(weights))


def bisection(rng):
    weights, stored = random_matrix(rng, 0.05)
    settings = {"kind": "bisection", "file": stored, "imbalance": 30}
    return Problem(settings, lambda sides: cut(weights, sides), sites=len(weights))


def partition(rng):
    weights, stored = random_matrix(rng, 0.05)
    settings = {"kind": "partition", "file": stored, "parts": 3, "imbalance": 50}
    return Problem(settings, lambda parts: cut(weights, parts), ("meanfield",), ("blocks", "metis"))


def coloring(rng):
    weights, stored = random_matrix(rng, 0.05)

    def conflicts(colors):
        return ((weights != 0) & (colors[:, None] == colors)).sum() / 2 + (colors < 0).sum()

    return Problem({"kind": "coloring", "file": stored, "colors": 3}, conflicts, layouts=("blocks", "metis"))


def tour(rng):
    cities = rng.random((pick(rng, [5, 7]), 2))

    def length(order):
        return np.linalg.norm(cities[order] - cities[np.roll(order, 1)], axis=1).sum()

    settings = {"kind": "tsp", "coordinates": cities}
    return Problem(settings, length, ("meanfield", "hopfield", "id"), ("blocks", "rows"))


def assignment(rng):
    flows, distances = rng.integers(9, size=(2, 5, 5))
    settings = {"kind": "qap", "a": flows, "b": distances}
    dynamics = ("meanfield", "hopfield", "id")
    return Problem(settings, lambda p: (flows * distances[np.ix_(p, p)]).sum(), dynamics, ("blocks", "rows"))


PROBLEMS = queens, maxcut, qubo, lattice, network, linear, bisection, partition, coloring, tour, assignment


def random_link(rng, step, bounded):
    link = {"t_com": step * pick(rng, [1, 2, 3, 7])}
    choices = {"delay": [1, 2], "phases": ["even", "random"], "damping": [0.3], "loss": [0.2]}
    if bounded:
        choices["bits"] = [1, 5, 16]
    return link | {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.25}


def random_exchange(rng, step, has_racks, bounded):
    exchange = random_link(rng, step, bounded)
    far = random_link(rng, step, bounded)
    order = pick(rng, ["concurrent"] * 4 + ["sequential", "unsplit"])
    if order != "concurrent":  # modules that take turns have no phases, and one T_com
        exchange.pop("phases", None)
        far.pop("phases", None)
        del far["t_com"]
        exchange |= {"order": order} if order == "sequential" else {"t_com": 0}
    exchange |= {"stagger": pick(rng, [None, True]), "transport": pick(rng, ["shared", "shared", "messages"])}
    return exchange | {"far": far} if has_racks else exchange


def random_config(seed):
    """The problems come in turn, so that a few dozen seeds meet each of them."""
    rng = np.random.default_rng(seed)
    problem = PROBLEMS[seed % len(PROBLEMS)](rng)
    kind = pick(rng, problem.dynamics)
    dynamics = {"kind": kind} | ({"update": pick(rng, UPDATES[kind])} if kind in UPDATES else {})
    if kind == "bifurcation":
        dynamics["form"] = pick(rng, ["ballistic", "discrete"])
    step = 1 if kind in UPDATES else STEP

    count = pick(rng, [2, 4, 4, 4])  # these can be dealt to 2 and 4 ranks
    layout = pick(rng, problem.layouts)
    if layout == "scattered":
        layout = rng.permutation(problem.sites) % count
    modules = {"count": count, "layout": layout, "per_rack": pick(rng, [None, None, None, 2, 3])}

    run = {"trials": pick(rng, [1, 3, 17, 35]), "seed": seed, "t_max": 45 * step, "check_every": 8 * step}
    run |= {"stop": pick(rng, ["settled", "solved", "never"])} | ({} if kind in UPDATES else {"dt": step})
    if rng.random() < 0.15:
        run["precision"] = "float64"
    if rng.random() < 0.15:
        run["input"] = {"values": [0.1, -0.2, 0.1], "every": 4 * step}
    device = pick(rng, [{}] * 4 + [{"weight_bits": 5}, {"weight_spread": 0.05, "bias_spread": 0.05}])
    tables = {
        "problem": problem.settings,
        "dynamics": dynamics,
        "modules": modules,
        "exchange": random_exchange(rng, step, modules["per_rack"], bounded=problem.settings["kind"] != "linear"),
        "device": device,
        "run": run,
        "output": {"final_state": True, "neurons": [1, 6], "sample_every": 5 * step},
    }
    return RandomConfig(tables, problem.objective)


def interrupted(tables, meetings, **options):
    """Leave in run.h5 the run as it is when its ranks have met so often, unless it has ended by then."""
    seen = []

    def count(progress):
        seen.append(progress)
        if len(seen) == meetings:
            signal.raise_signal(signal.SIGUSR1)

    with suppress(mfsim.Interrupted):
        mfsim.run(tables, {"output.checkpoint_every": 1e-9}, out="run.h5", progress=count, **options)


def digest(run):
    """A hash of all arrays of a run."""
    arrays = (run[f"{group}/{name}"] for group in ("trials", "trace") for name in sorted(getattr(run, group)))
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        print(seed, digest(mfsim.run(random_config(seed).tables)), flush=True)
