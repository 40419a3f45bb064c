"""The cost of a neuron-step through `mfsim run`, beside a tight NumPy/SciPy loop and `jax.jit` on the same core."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import jax
import numpy as np
from jax import numpy as jnp
from scipy import sparse

from benchmarks.common import mfsim_run, nanoseconds_a_step, seconds_a_call, table_header, table_row
from benchmarks.machines import jax_products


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


def jax_nanoseconds(products, size, trials):
    """The same steps in one compiled loop, with the fastest of these products and their matrices."""

    @partial(jax.jit, static_argnums=0)
    def steps(product, matrix, x):
        def step(_, state):
            u = state[0] + 0.01 * (product(matrix, state[1]) + 2 - state[0])
            return u, jnp.tanh(30 * u) / 2 + 0.5

        return jax.lax.fori_loop(0, 50, step, (0 * x, x))

    x = jax.random.uniform(jax.random.key(0), (size, trials)) / size**0.5
    calls = (lambda form=form: jax.block_until_ready(steps(*form, x)) for form in products)
    return min(map(seconds_a_call, calls)) / (50 * x.size) * 1e9


def jax_line_sums(n):
    """Skewing the board turns its diagonals into columns."""

    def along_diagonals(board):
        skewed = jnp.pad(board, [(0, 0), (0, n), (0, 0)]).reshape(2 * n * n, -1)[:-n].reshape(n, 2 * n - 1, -1)
        sums = jnp.pad(jnp.tile(skewed.sum(axis=0), (n, 1)), [(0, n), (0, 0)])
        return sums.reshape(n, 2 * n, -1)[:, :n]

    def skewed(_, x):
        board = x.reshape(n, n, -1)
        diagonals = along_diagonals(board) + along_diagonals(board[::-1])[::-1]
        return 2 * x - (board.sum(axis=1, keepdims=True) + board.sum(axis=0) + diagonals).reshape(x.shape)

    def by_segments(lines, x):
        return 2 * x - sum(jax.ops.segment_sum(x, line, 6 * n)[line] for line in lines)

    return [(skewed, None), (by_segments, jnp.array(board_lines(n).T.tocsr().indices.reshape(-1, 4).T))]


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


def compare(name, settings, lengths, baselines, repeats):
    """Alternate the sides, so that all meet the same noise. `baselines` has NumPy's and JAX's for each form of W."""
    for trials, t_max in lengths.items():
        chosen = settings | {"dynamics.kind": "hopfield", "run.trials": trials, "run.dt": 0.01}
        chosen |= {"run.t_max": t_max, "run.stop": "never"}
        sides = [baseline for pair in baselines.values() for baseline in pair]
        rounds = [[nanoseconds_a_step(mfsim_run(chosen)), *(side(trials) for side in sides)] for _ in range(repeats)]
        ours, *theirs = np.median(rounds, axis=0).tolist()
        for against, *pair in zip(baselines, theirs[::2], theirs[1::2], strict=True):
            table_row(name, against, trials, ours, *(f"{other / ours:.1f}×" for other in pair))


def as_matrix(weights):
    listed = sparse.csr_array(weights, dtype=np.float32)
    return partial(best_matrix_nanoseconds, listed), partial(jax_nanoseconds, jax_products(listed), listed.shape[0])


def kernels(folder, n, size, repeats):
    table_header("Hopfield on", "the others' W", "trials", "mfsim, ns", "NumPy and SciPy", "JAX")
    baselines = {
        "matrix": as_matrix(2 * sparse.eye_array(n * n) - board_lines(n).T @ board_lines(n)),
        "line sums": (partial(line_sum_nanoseconds, n), partial(jax_nanoseconds, jax_line_sums(n), n * n)),
    }
    compare(f"{n}-Queens", {"problem.kind": "queens", "problem.n": n}, {64: 200, 1: 2000}, baselines, repeats)
    for name, degree, lengths in ("sparse", 20, {64: 50, 1: 300}), ("dense", size, {64: 3, 1: 20}):
        np.save(path := folder / f"{name}.npy", matrix := random_weights(size, degree))
        settings = {"problem.kind": "network", "problem.weights": path}
        compare(f"{name}, {size:,} neurons", settings, lengths, {"matrix": as_matrix(matrix)}, repeats)


def ratios(folder, n, repeats):
    def ratio(one, other):
        return median(nanoseconds_a_step(one()) / nanoseconds_a_step(other()) for _ in range(repeats))

    def wall_time(*arguments, cache=None):
        cold = ["env", f"NUMBA_CACHE_DIR={cache}"] if cache else []
        began = perf_counter()
        subprocess.run([*cold, sys.executable, "-m", "mfsim", *arguments], cwd=folder, capture_output=True, check=True)
        return perf_counter() - began

    table_header("measure", "result")
    board = {"problem.kind": "queens", "problem.n": n, "run.stop": "never"}
    cost = ratio(lambda: mfsim_run(board), lambda: mfsim_run(board | {"dynamics.kind": "hopfield"}))
    table_row("an ID step, in Hopfield steps", cost)
    cost = ratio(
        lambda: mfsim_run(board | {"run.stop": "settled", "run.t_max": 10}),
        lambda: mfsim_run(board | {"run.t_max": 10}),
    )
    table_row("a step until settled, over one with no stop rule", cost)
    small = "run", "--set", "problem.kind=queens", "--set", "problem.n=16"
    for ranks in "1", "2":
        cache = folder / f"cache{ranks}"
        table_row(f"the first run, -n {ranks}, seconds", wall_time(*small, "-n", ranks, cache=cache))
        later = median(wall_time(*small, "-n", ranks, cache=cache) for _ in range(repeats))
        table_row(f"a small run, -n {ranks}, seconds", later)
    other = *small, "--set", "dynamics.kind=hopfield"
    table_row("the first run of another dynamics, seconds", wall_time(*other, cache=folder / "cache1"))
    table_row("--help, seconds", median(wall_time("--help") for _ in range(repeats)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queens", type=int, default=32)
    parser.add_argument("--neurons", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        kernels(Path(scratch), options.queens, options.neurons, options.repeats)
        os.sched_setaffinity(0, cores)
        print()
        ratios(Path(scratch), options.queens, options.repeats)
