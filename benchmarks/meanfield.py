"""Mean-field annealing by default: cuts beside METIS, colourings, the cost of a step beside NumPy, and the hybrid."""

import argparse
import resource
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import sparse

import mfsim
from benchmarks.common import mfsim_run, nanoseconds_a_step, seconds_a_call, table_header, table_row
from benchmarks.graphs import cut_and_excess, metis_cut
from mfsim.formats import read_graph
from mfsim.problems.bisection import Bisection

SEED = 2014  # of the generated graphs
TRIALS = 64
BETA, PENALTY = 0.2, 2.0  # of the timed steps


def random_graph(n, degree):
    return {"n": n, "degree": degree, "seed": SEED}


def adjacency_of(graph):
    return Bisection(**graph).drawing().adjacency


def bisections(_):
    table_header("vertices", "degree", "best of 64", "METIS", "ended in balance")
    for n, degree in (100, 4), (100, 20), (500, 10), (500, 100), (1000, 6), (1000, 200), (5000, 3), (5000, 20):
        graph = random_graph(n, degree)
        run, adjacency = mfsim.run(problem={"kind": "bisection", **graph}), adjacency_of(graph)
        cut, excess = cut_and_excess(adjacency, run.best_solution, 2)
        assert excess == 0
        table_row(n, degree, cut, metis_cut(adjacency, 2, 0), f"{run.success_rate:.0%}")


def colourings(data):
    def rate(dynamics, **problem):
        return f"{mfsim.run(problem={'kind': 'coloring', **problem}, dynamics={'kind': dynamics}).success_rate:.0%}"

    table_header("graph", "colours", "Potts", "ID")
    for name, colors in ("myciel5", 6), ("queen5_5", 5), ("queen6_6", 7), ("miles250", 8):
        problem = {"file": data / "dimacs_col" / f"{name}.col", "colors": colors}
        table_row(name, colors, rate("meanfield", **problem), rate("id", **problem))
    for n in 50, 100, 200, 500, 1000:
        problem = {"generator": "planar", "n": n, "seed": SEED}
        table_row(f"planar, {n} vertices", 4, rate("meanfield", **problem), rate("id", **problem))


def partitions(data):
    path = data / "walshaw" / "add20.graph"
    adjacency = read_graph(path).adjacency()
    table_header("parts of add20", "best of 64", "METIS", "ended in balance")
    for parts in 2, 4, 8:
        run = mfsim.run(problem={"kind": "partition", "file": path, "parts": parts})
        cut, excess = cut_and_excess(adjacency, run.best_solution, parts)
        assert excess <= 3
        table_row(parts, cut, metis_cut(adjacency, parts, 3), f"{run.success_rate:.0%}")


def start_of(n):
    return np.random.default_rng(0).uniform(-0.1, 0.1, (n, TRIALS)).astype(np.float32)


def scaled_weights(adjacency):
    return (BETA * (adjacency.toarray() - PENALTY) * (1 - np.eye(adjacency.shape[0]))).astype(np.float32)


def one_by_one_dense(adjacency):
    """A BLAS product for each neuron, over all trials."""
    v, field = start_of(adjacency.shape[0]), np.empty(TRIALS, np.float32)
    rows = list(zip(scaled_weights(adjacency), v, strict=True))

    def step():
        for weights, own in rows:
            np.tanh(np.dot(weights, v, out=field), out=own)

    return step


def one_by_one_sparse(adjacency):
    """Only the neighbours, the neuron itself and a running total, which is kept as one more row."""
    n = adjacency.shape[0]
    v = np.vstack([start_of(n), start_of(n).sum(axis=0)])
    sources = [np.r_[others, i, n] for i, others in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1]))]
    weights = [BETA * np.float32([1] * (len(row) - 2) + [PENALTY, -PENALTY]) for row in sources]
    rows, total = list(zip(weights, sources, v, strict=False)), v[n]

    def step():
        for row, others, own in rows:
            field = row.dot(v.take(others, axis=0))
            np.subtract(total, own, out=total)
            np.add(total, np.tanh(field, out=own), out=total)

    return step


def delayed_ring(adjacency):
    """One sparse product with a ring of past outputs, and the total that each neuron sees as a pipeline of its own."""
    n, entries = adjacency.shape[0], adjacency.tocoo()
    lag = np.where(entries.col < entries.row, entries.row - entries.col, entries.row + 1)
    b = sparse.csr_array((entries.data.astype(np.float32), (entries.row, (lag - 1) * n + entries.col)), (n, n * n))
    ring = np.tile(start_of(n), (2 * n, 1, 1))  # each frame twice, so that the last n are always contiguous
    totals, sites, clock = np.tile(ring[0].sum(axis=0), (n + 1, 1)), np.arange(n), [0]

    def step():
        past = ring[clock[0] : clock[0] + n]
        others = totals[:n] - past[sites, sites]
        v = b @ past.reshape(n * n, TRIALS)
        v -= np.float32(PENALTY) * others
        v *= np.float32(BETA)
        np.tanh(v, out=v)
        np.add(others, v, out=totals[1:])
        v.sum(axis=0, out=totals[0])
        clock[0] = (clock[0] - 1) % n
        ring[clock[0]] = ring[clock[0] + n] = v

    return step


def steps(_):
    forms = {"asynchronous": [one_by_one_dense, one_by_one_sparse], "delayed": [delayed_ring]}
    table_header("update", "vertices", "degree", "mfsim, ns a neuron", "NumPy", "ratio")
    for update, sizes in ("asynchronous", [(100, 20), (1000, 6)]), ("delayed", [(100, 20), (1000, 6)]):
        for n, degree in sizes:
            graph = random_graph(n, degree)
            settings = {
                "problem": {"kind": "bisection", "balance_penalty": PENALTY, **graph},
                "dynamics": {"update": update, "beta": BETA},
                "run": {"t_max": 5_000_000 // n, "stop": "never", "check_every": 1000},
                "output": {"sample_every": 1000},
            }
            ours = min(nanoseconds_a_step(mfsim.run(settings).summary) for _ in range(3))
            calls = [form(adjacency_of(graph)) for form in forms[update]]
            theirs = min(seconds_a_call(call, 0.1) for call in 3 * calls) / (n * TRIALS) * 1e9
            table_row(update, n, degree, ours, theirs, theirs / ours)


def hybrid(_):
    graph = random_graph(50_000, 6)
    settings = {f"problem.{key}": value for key, value in graph.items()} | {
        "problem.kind": "bisection",
        "dynamics.update": "delayed",
        "modules.layout": "metis",
        "modules.count": 1000,
        "exchange.order": "sequential",
        "run.trials": 16,
    }
    began = perf_counter()
    summary = mfsim_run(settings)
    seconds, gigabytes = perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    adjacency = adjacency_of(graph)
    cut, excess = cut_and_excess(adjacency, summary["best_solution"], 2)
    assert excess == 0
    table_header("hybrid's cut", "METIS", "seconds", "GB")
    table_row(cut, metis_cut(adjacency, 2, 0), seconds, gigabytes)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (bisections, colourings, partitions, steps, hybrid)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with dimacs_col/ and walshaw/")
    parser.add_argument("--only", choices=tables, nargs="+")
    arguments = parser.parse_args()
    for name in arguments.only or tables:
        tables[name](arguments.data)
        print()
