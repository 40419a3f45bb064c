"""The cost of a neuron-step through `mfsim run`, beside a tight NumPy/SciPy loop on the same core."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
from scipy import sparse

from benchmarks.common import mfsim_run, nanoseconds_a_step, seconds_a_call, table_header, table_row


def numpy_nanoseconds(multiply, size, trials):
    """Hopfield steps in place in float32, with trials as columns. `multiply(x, out)` returns W x."""
    shape = (size, trials) if trials > 1 else (size,)
    x = np.random.default_rng(0).random(shape, np.float32) / np.float32(size**0.5)
    u, out = np.zeros_like(x), np.zeros_like(x)
    bias = np.full((size, 1) if trials > 1 else size, 2, np.float32)
    rate, beta, half = np.float32([0.01, 30, 0.5])

    def steps():
        for _ in range(10):
            field = multiply(x, out)
            field += bias
            field -= u
            field *= rate
            np.add(u, field, out=u)
            np.multiply(u, beta, out=x)
            np.tanh(x, out=x)
            np.multiply(x, half, out=x)
            np.add(x, half, out=x)

    return seconds_a_call(steps) / (10 * x.size) * 1e9


def best_matrix_nanoseconds(weights, trials):
    """The better of CSR and BLAS."""
    listed = sparse.csr_array(weights, dtype=np.float32)
    plain = listed.toarray()
    products = [lambda x, out: np.matmul(plain, x, out=out)]
    if listed.nnz < plain.size / 2:
        products.append(lambda x, out: listed @ x)
    return min(numpy_nanoseconds(product, len(plain), trials) for product in products)


def board_lines(n):
    """Which squares lie on each row, column and diagonal."""
    row, column = np.divmod(np.arange(n * n), n)
    lines = np.concatenate([row, n + column, 2 * n + row + column, 5 * n - 2 - row + column])
    return sparse.csr_array((np.ones(4 * n * n, np.float32), (lines, np.tile(np.arange(n * n), 4))))


def line_sum_nanoseconds(n, trials):
    """W x from the sums over lines, as one sparse product to gather them and one to hand them back."""
    lines = board_lines(n)
    back, diagonal = sparse.csr_array(-lines.T), np.float32(2)

    def product(x, out):
        field = back @ (lines @ x)
        field += np.multiply(x, diagonal, out=out)
        return field

    return numpy_nanoseconds(product, n * n, trials)


def random_weights(size, degree):
    rng = np.random.default_rng(size + degree)
    chosen = np.triu(rng.random((size, size)) < degree / size, 1)
    upper = (chosen * rng.normal(size=(size, size)) / np.sqrt(degree)).astype(np.float32)
    return upper + upper.T


def compare(name, settings, baselines, repeats):
    """Alternate the sides, so that both meet the same noise."""
    for trials, (t_max, *floors) in settings.pop("by_trials").items():
        chosen = settings | {
            "dynamics.kind": "hopfield",
            "run.trials": trials,
            "run.t_max": t_max,
            "run.stop": "never",
        }
        rounds = [
            [nanoseconds_a_step(mfsim_run(chosen)), *(baseline(trials) for baseline in baselines.values())]
            for _ in range(repeats)
        ]
        ours, *theirs = np.median(rounds, axis=0).tolist()
        for against, other, floor in zip(baselines, theirs, floors, strict=True):
            table_row(name, against, trials, ours, other, f"{other / ours:.1f}×", f"{floor}×")


def kernels(folder, n, size, repeats):
    table_header("Hopfield on", "baseline's W", "trials", "mfsim, ns", "baseline, ns", "ratio", "floor")
    weights = 2 * sparse.eye_array(n * n) - board_lines(n).T @ board_lines(n)
    baselines = {
        "matrix": lambda trials: best_matrix_nanoseconds(weights, trials),
        "line sums": lambda trials: line_sum_nanoseconds(n, trials),
    }
    board = {"problem.kind": "queens", "problem.n": n, "by_trials": {64: (200, 25, 4), 1: (2000, 15, 5)}}
    compare(f"{n}-Queens", board, baselines, repeats)
    cases = ("sparse", 20, {64: (50, 4), 1: (300, 2)}), ("dense", size, {64: (3, 1), 1: (20, 1)})
    for name, degree, by_trials in cases:
        matrix, path = random_weights(size, degree), folder / f"{name}.npy"
        np.save(path, matrix)
        settings = {"problem.kind": "network", "problem.weights": path, "by_trials": by_trials}
        baselines = {"matrix": lambda trials, matrix=matrix: best_matrix_nanoseconds(matrix, trials)}
        compare(f"{name}, {size:,} neurons", settings, baselines, repeats)


def ratios(folder, n, repeats):
    def ratio(one, other):
        return median(nanoseconds_a_step(one()) / nanoseconds_a_step(other()) for _ in range(repeats))

    def wall_time(*arguments, cache=None):
        cold = ["env", f"NUMBA_CACHE_DIR={cache}"] if cache else []
        began = perf_counter()
        subprocess.run([*cold, sys.executable, "-m", "mfsim", *arguments], cwd=folder, capture_output=True, check=True)
        return perf_counter() - began

    table_header("measure", "result", "goal")
    board = {"problem.kind": "queens", "problem.n": n, "run.stop": "never"}
    cost = ratio(lambda: mfsim_run(board), lambda: mfsim_run(board | {"dynamics.kind": "hopfield"}))
    table_row("an ID step, in Hopfield steps", cost, "≤ 1.6")
    board |= {"problem.n": 2 * n, "exchange.t_com": 0.3}
    gain = ratio(lambda: mfsim_run(board), lambda: mfsim_run(board, "-n", 2))
    table_row(f"{2 * n}-Queens at T_com = 0.3: two ranks over one, unsplit", gain, "≥ 1.7")
    small = "run", "--set", "problem.kind=queens", "--set", "problem.n=16"
    for ranks in "1", "2":
        cache = folder / f"cache{ranks}"
        table_row(f"the first run, -n {ranks}, seconds", wall_time(*small, "-n", ranks, cache=cache), "≤ 20")
        later = median(wall_time(*small, "-n", ranks, cache=cache) for _ in range(repeats))
        table_row(f"a small run, -n {ranks}, seconds", later, "≤ 1.5")
    table_row("--help, seconds", median(wall_time("--help") for _ in range(repeats)), "≤ 0.4")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queens", type=int, default=32)
    parser.add_argument("--neurons", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kernels(Path(scratch), options.queens, options.neurons, options.repeats)
        print()
        ratios(Path(scratch), options.queens, options.repeats)
