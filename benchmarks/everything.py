"""Time each problem, dynamics, coupling, layout and reader, tiny and large, through Python, the command and MPI."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import io, sparse

from benchmarks.common import mfsim_run, nanoseconds_a_step, table_header, table_row

STEPS = 200
DISCRETE = "meanfield", "bifurcation", "pbit"


def timed(function, *arguments, **options):
    began = perf_counter()
    return function(*arguments, **options), perf_counter() - began


def random_matrix(size, degree=10):
    upper = sparse.triu(sparse.random_array((size, size), density=min(1, degree / size), rng=size), 1)
    return sparse.csr_array(upper + upper.T)


def network_file(size):
    sparse.save_npz(path := f"network{size}.npz", -random_matrix(size), compressed=False)
    return path


def dense_file(size):
    np.save(path := f"dense{size}.npy", np.random.default_rng(size).normal(size=(size, size)).astype(np.float32))
    return path


def system_file(size):
    sparse.save_npz(path := f"system{size}.npz", sparse.csr_array(random_matrix(size) + 12 * sparse.eye_array(size)))
    return path


def assignment_file(size):
    with Path(path := f"qap{size}.dat").open("w") as file:
        print(size, file=file)
        np.savetxt(file, np.random.default_rng(size).integers(100, size=(2 * size, size)), "%d")
    return path


def graph(n):
    return {"n": n, "degree": 6}


def lattice(side):
    return {"generator": "lattice", "shape": [side] * 3}


FLAWED_LINKS = {"modules.count": 8, "exchange.phases": "even", "exchange.damping": 0.3, "exchange.loss": 0.1}
RACKS = {"modules.count": 8, "modules.per_rack": 4, "exchange.far.t_com": 0.5}
FLAWED_DEVICE = {"dynamics.tau.mean": 1, "dynamics.tau.spread": 0.1, "device.bias_spread": 0.01}

# name: (problem, its keys at a size, dynamics, other settings, tiny and large size). Large is ten times the usual.
CASES = {
    "groups": ("queens", lambda n: {"n": n}, "id", {}, (6, 100)),
    "groups, CxR": ("queens", lambda n: {"n": n}, "hopfield", {"modules.layout": "2x1"}, (6, 100)),
    "groups, float64": ("queens", lambda n: {"n": n}, "id", {"run.precision": "float64"}, (6, 100)),
    "groups, one trial": ("queens", lambda n: {"n": n}, "id", {"run.trials": 1, "modules.layout": "rows"}, (6, 300)),
    "written out": ("queens", lambda n: {"n": n, "coupling": "dense"}, "id", {"modules.layout": "columns"}, (6, 50)),
    "sparse": ("network", lambda n: {"weights": network_file(n)}, "hopfield", {}, (20, 20_000)),
    "sparse, metis": (
        "network",
        lambda n: {"weights": network_file(n)},
        "id",
        {"modules.layout": "metis"},
        (20, 20_000),
    ),
    "dense": ("network", lambda n: {"weights": dense_file(n)}, "hopfield", {}, (20, 3000)),
    "asynchronous": ("linear", lambda n: {"file": system_file(n)}, "meanfield", {}, (20, 20_000)),
    "sparse and a group": ("bisection", graph, "meanfield", {}, (20, 20_000)),
    "delayed": ("bisection", graph, "meanfield", {"dynamics.update": "delayed", "modules.count": 10}, (20, 2000)),
    "potts layout": ("bisection", graph, "meanfield", {"modules.layout": "potts", "modules.count": 4}, (20, 10_000)),
    "Potts": ("partition", lambda n: graph(n) | {"parts": 4}, "meanfield", {}, (20, 10_000)),
    "Potts, planar": ("coloring", lambda n: {"n": n, "generator": "planar"}, "meanfield", {}, (20, 10_000)),
    "one-hot": ("coloring", graph, "id", {}, (20, 10_000)),
    "cut": ("maxcut", graph, "bifurcation", {}, (20, 20_000)),
    "bits": ("qubo", lambda n: graph(n) | {"bias": -2}, "bifurcation", {"exchange.bits": 4}, (20, 20_000)),
    "sequential": ("ising", graph, "meanfield", {"exchange.order": "sequential"}, (20, 20_000)),
    "product, Potts": ("tsp", lambda n: {"n": n}, "meanfield", {}, (6, 100)),
    "product": ("qap", lambda n: {"file": assignment_file(n)}, "id", {}, (6, 80)),
    "lattice, boxes": ("ising", lattice, "bifurcation", {"modules.layout": "boxes", "modules.count": 8}, (4, 50)),
    "lattice, one trial": ("ising", lattice, "bifurcation", {"run.trials": 1}, (4, 100)),
    "p-bits": ("ising", lattice, "pbit", {}, (4, 30)),
    "p-bits, one trial": ("ising", lattice, "pbit", {"run.trials": 1}, (4, 60)),
    "resistive": ("maxcut", graph, "brim", {}, (20, 20_000)),
    "oscillators": ("maxcut", graph, "kuramoto", {}, (20, 20_000)),
    "oscillators, one trial": ("maxcut", graph, "kuramoto", {"run.trials": 1}, (20, 200_000)),
    "optical": ("maxcut", graph, "cim", {}, (20, 20_000)),
    "phases": ("queens", lambda n: {"n": n}, "id", {"exchange.phases": "even", "modules.count": 8}, (6, 100)),
    "flawed links": ("maxcut", graph, "brim", FLAWED_LINKS, (20, 20_000)),
    "racks": ("maxcut", graph, "brim", RACKS, (20, 20_000)),
    "flawed device": ("queens", lambda n: {"n": n}, "id", FLAWED_DEVICE, (6, 100)),
    "flawed device, one trial": ("queens", lambda n: {"n": n}, "id", FLAWED_DEVICE | {"run.trials": 1}, (6, 300)),
}


def settings_of(name, size):
    problem, keys, dynamics, others, _ = CASES[name]
    tick = 1 if dynamics in DISCRETE else 0.01
    settings = {f"problem.{key}": value for key, value in keys(size).items()}
    settings |= {"problem.kind": problem, "dynamics.kind": dynamics, "modules.count": 2, "run.stop": "never"}
    settings |= {"run.dt": tick} if tick < 1 else {}
    return settings | {"run.t_max": STEPS * tick, "exchange.t_com": 10 * tick} | others


def runs(names):
    import mfsim

    table_header(
        *("problem", "dynamics", "case", "neurons", "first set-up, s", "set-up, s", "ns a neuron-step"),
        *("Python, s", "command, s", "two ranks, s", "report, s"),
    )
    for name in names:
        problem, _, dynamics, _, sizes = CASES[name]
        for size in sizes:
            settings = settings_of(name, size)
            first = mfsim.run(None, settings)
            run, python = timed(mfsim.run, None, settings, out="run.h5", force=True)
            if size == sizes[0]:
                mfsim_run(settings, "-n", 2)  # compiles the kernels that pack messages
            command, two_ranks = (timed(mfsim_run, settings, "-n", ranks)[1] for ranks in (1, 2))
            report = [sys.executable, "-m", "mfsim", "report", "run.h5", "-o", "run.html", "--force"]
            drawing = timed(subprocess.run, report, check=True, capture_output=True)[1] if size == sizes[1] else ""
            speed = first.seconds["setup"], run.seconds["setup"], nanoseconds_a_step(run.summary)
            table_row(problem, dynamics, name, f"{run.neurons:,}", *speed, python, command, two_ranks, drawing)


def graph_files(size):
    """The same graph in each format."""
    matrix = random_matrix(size)
    heads, tails = (ends + 1 for ends in sparse.triu(matrix).coords)
    pairs, count = list(zip(heads.tolist(), tails.tolist(), strict=True)), len(heads)
    neighbours = np.split(matrix.indices + 1, matrix.indptr[1:-1])
    texts = {
        "g.gset": [f"{size} {count}", *(f"{i} {j} 1" for i, j in pairs)],
        "g.sparse": [f"{size} {count}", *(f"{i} {j} 1" for i, j in pairs)],
        "g.qubo": [f"p qubo 0 {size} 0 {count}", *(f"{i - 1} {j - 1} 1.5" for i, j in pairs)],
        "g.col": [f"p edge {size} {count}", *(f"e {i} {j}" for i, j in pairs)],
        "g.graph": [f"{size} {count}", *(" ".join(map(str, row)) for row in neighbours)],
        "names.csv": ["source,target", *(f"v{i},v{j}" for i, j in pairs)],
    }
    for name, lines in texts.items():
        Path(name).write_text("\n".join(lines) + "\n")
    Path("g.col.gz").write_bytes(gzip.compress(Path("g.col").read_bytes(), 1))
    io.mmwrite("g.mtx", matrix)
    sparse.save_npz("g.npz", matrix)
    return [*texts, "g.col.gz", "g.mtx", "g.npz"]


def cities_file(size):
    rows = (f"{k + 1} {x} {y}" for k, (x, y) in enumerate(np.random.default_rng(0).integers(9999, size=(size, 2))))
    head = "TYPE: TSP", f"DIMENSION: {size}", "EDGE_WEIGHT_TYPE: EUC_2D", "NODE_COORD_SECTION"
    Path(path := "cities.tsp").write_text("\n".join([*head, *rows, "EOF"]))
    return path


def readers():
    from mfsim import formats

    seconds = {}
    for vertices, cities in (20, 10), (20_000, 300), (200_000, 1000):
        files = dict.fromkeys(graph_files(vertices), formats.read_graph)
        files |= {cities_file(cities): formats.read_tsp, assignment_file(cities): formats.read_qap}
        for name, read in files.items():
            seconds.setdefault(Path(name).name.partition(".")[2], []).append(timed(read, name)[1])
    table_header("reader", "100 entries, s", "100,000, s", "1,000,000, s")
    for suffix, times in seconds.items():
        table_row(suffix, *times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "readers"], help=f"of: {'; '.join(CASES)}; readers")
    parser.add_argument("--avx2", action="store_true", help="compile for a processor without AVX-512")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["NUMBA_CACHE_DIR"] = scratch  # empty, so that a first set-up includes compiling
        if options.avx2:
            os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+avx,+fma,+sse2")
        runs([name for name in options.cases if name != "readers"])
        print()
        if "readers" in options.cases:
            readers()
