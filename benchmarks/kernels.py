"""Nanoseconds a neuron-step through `mfsim.run` on one core: one trial and many, in the cache and far beyond it."""

import argparse
import os

import numpy as np
from scipy import sparse

import mfsim
from benchmarks.common import nanoseconds_a_step, table_header, table_row


def board(n, trials, steps, dynamics="hopfield", checks=True, **parameters):
    settings = {"problem.kind": "queens", "problem.n": n, "dynamics.kind": dynamics, "run.dt": 0.01}
    settings |= {"run.trials": trials, "run.t_max": steps * 0.01, "run.stop": "never"}
    settings |= {} if checks else {"run.check_every": steps * 0.01, "output.sample_every": steps * 0.01}
    return settings | {f"dynamics.{name}": value for name, value in parameters.items()}


def cut(graph, trials, steps, dynamics="bifurcation", **parameters):
    settings = {"problem.kind": "maxcut", "problem.file": graph, "dynamics.kind": dynamics, "run.trials": trials}
    settings |= {"run.t_max": steps, "run.stop": "never"}
    return settings | {f"dynamics.{name}": value for name, value in parameters.items()}


def with_signs(upper):
    upper = sparse.csr_array(upper, dtype=np.float32)
    upper.eliminate_zeros()
    upper.data *= np.random.default_rng(0).choice([-1, 1], upper.nnz)
    return upper + upper.T


def grid(side):
    path = sparse.eye_array(side, k=1)
    return with_signs(sparse.kronsum(path, path))


def dense(size):
    return with_signs(np.triu(np.ones((size, size)), 1)).toarray()


def random_graph(size, degree):
    ends = np.sort(np.random.default_rng(0).integers(size, size=(2, size * degree // 2)), axis=0)
    upper = sparse.csr_array((np.ones(ends.shape[1], np.float32), ends), (size, size))
    upper = sparse.triu(upper, 1, "csr").sign()
    return upper + upper.T


def delayed(size, degree, steps):
    settings = {"problem.kind": "bisection", "problem.n": size, "problem.degree": degree, "dynamics.update": "delayed"}
    settings |= {"dynamics.beta": 0.2, "run.t_max": steps, "run.stop": "never"}
    return settings | {"run.check_every": 1000, "output.sample_every": 1000}


CASES = {
    "34-Queens, Hopfield, 64 trials": lambda: board(34, 64, 5000),
    "34-Queens, ID, 64 trials": lambda: board(34, 64, 5000, "id"),
    "34-Queens, Hopfield with noise, 64 trials": lambda: board(34, 64, 2000, noise=0.01),
    "34-Queens, ID with noise, 64 trials": lambda: board(34, 64, 2000, "id", noise=0.01),
    "34-Queens, ID, one trial, no checks": lambda: board(34, 1, 100_000, "id", checks=False),
    "128-Queens, ID, one trial, no checks": lambda: board(128, 1, 10_000, "id", checks=False),
    "1000-Queens, ID, 16 trials": lambda: board(1000, 16, 100, "id"),
    "grid of 10⁴, bifurcation, 16 trials": lambda: cut(grid(100), 16, 4000),
    "grid of 10⁶, bifurcation, 16 trials": lambda: cut(grid(1000), 16, 200),
    "grid of 10⁶, bifurcation, one trial": lambda: cut(grid(1000), 1, 1000),
    "dense ±1, 2,000 spins, bifurcation, one trial": lambda: cut(dense(2000), 1, 1000),
    "dense ±1, 2,000 spins, discrete bifurcation, 64 trials": lambda: cut(dense(2000), 64, 300, form="discrete"),
    "dense ±1, 2,000 spins, p-bits, 64 trials": lambda: cut(dense(2000), 64, 100, "pbit"),
    "1,000 vertices of degree 6, delayed, 64 trials": lambda: delayed(1000, 6, 3000),
    "2,000 vertices of degree 20, bifurcation, 64 trials": lambda: cut(random_graph(2000, 20), 64, 3000),
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kernels", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names have one of these")
    parser.add_argument("--repeats", type=int, default=3, help="of which the fastest counts")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table_header("work", "ns a neuron-step")
    for name, case in CASES.items():
        if any(word in name for word in options.words or [""]):
            settings = case()
            table_row(name, min(nanoseconds_a_step(mfsim.run({}, settings).summary) for _ in range(options.repeats)))
