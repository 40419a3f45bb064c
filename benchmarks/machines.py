"""p-bits beside THRML, and the other machines beside their equations under jax.jit, on one core with 64 trials.

Needs the `bench` extra. With Gset files as arguments, it gives each machine's best cut under its defaults instead.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import mfsim
from benchmarks.common import nanoseconds_a_step, seconds_a_call, table_header, table_row

KINDS = "pbit", "brim", "kuramoto", "cim"
TRIALS, STEPS, DT = 64, 40, 0.05


def graphs():
    """Their weights W, in the sizes of G1, G22 and G48."""
    rng, ring = np.random.default_rng(0), sparse.eye_array(50, k=1) + sparse.eye_array(50, k=-49)
    uppers = {
        "random, 800, degree 48": np.triu(rng.random((800, 800)) < 48 / 800, 1),
        "random, 2,000, degree 20": np.triu(rng.random((2000, 2000)) < 20 / 2000, 1),
        "torus, 2,500": sparse.kronsum(ring, ring),
    }
    for name, upper in uppers.items():
        listed = sparse.csr_array(upper, dtype=np.float32)
        listed.eliminate_zeros()
        yield name, -(listed + listed.T)


def ours(kind, weights):
    """With the defaults' checks and traces, in the best of three runs."""
    settings = {"problem": {"kind": "maxcut", "file": -weights}, "dynamics": {"kind": kind}, "run": {"trials": TRIALS}}
    steps = {} if kind == "pbit" else {"run.dt": DT, "run.t_max": 1000 * DT}
    return min(nanoseconds_a_step(mfsim.run(settings, steps).summary) for _ in range(3))


def under_thrml(weights):
    """Block Gibbs sampling over a greedy colouring, with the trials mapped."""
    import jax
    import networkx as nx
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

    nodes, upper = [SpinNode() for _ in range(weights.shape[0])], sparse.triu(weights, 1, "coo")
    edges = [(nodes[i], nodes[j]) for i, j in zip(upper.row, upper.col, strict=True)]
    colours = nx.greedy_color(nx.from_scipy_sparse_array(weights), "largest_first")
    blocks = [Block([nodes[i] for i in sorted(colours) if colours[i] == c]) for c in set(colours.values())]
    model = IsingEBM(nodes, edges, jax.numpy.zeros(len(nodes)), jax.numpy.array(upper.data), jax.numpy.array(0.5))
    program, schedule = IsingSamplingProgram(model, blocks, []), SamplingSchedule(STEPS, 1, 1)
    sample = jax.jit(jax.vmap(lambda key, state: sample_states(key, program, schedule, state, [], [Block(nodes)])))
    keys, start = jax.random.split(jax.random.key(0), TRIALS), hinton_init(jax.random.key(1), model, blocks, (TRIALS,))
    return _nanoseconds(lambda: jax.block_until_ready(sample(keys, start)), weights)


def under_jax(kind, weights):
    import jax
    from jax import numpy as jnp

    size, coupling = weights.shape[0], float(np.sqrt(weights.shape[0] / weights.nnz))

    def noise(key):
        return 0.5 * DT**0.5 * jax.random.normal(key, (size, TRIALS))

    def brim(times, x, key):
        return jnp.clip(x + DT * coupling * times(x) + noise(key), -1, 1)

    def kuramoto(times, phi, key):
        c, s = jnp.cos(phi), jnp.sin(phi)
        return phi + DT * (coupling * (c * times(s) - s * times(c)) - s * c) + noise(key)

    def cim(times, state, _):
        x, e = state
        return jnp.clip(x + DT * ((-0.5 - x * x) * x + coupling * e * times(x)), -1.5, 1.5), e - DT * 0.3 * e * (
            x * x - 1
        )

    @partial(jax.jit, static_argnums=0)
    def run(product, matrix, state):
        step, keys = {"brim": brim, "kuramoto": kuramoto, "cim": cim}[kind], jax.random.split(jax.random.key(0), STEPS)
        return jax.lax.scan(lambda state, key: (step(partial(product, matrix), state, key), None), state, keys)[0]

    x = jax.random.uniform(jax.random.key(1), (size, TRIALS), minval=-0.1, maxval=0.1)
    state = (x, jnp.ones_like(x)) if kind == "cim" else x
    forms = jax_products(weights)
    return min(_nanoseconds(lambda form=form: jax.block_until_ready(run(*form, state)), weights) for form in forms)


def jax_products(weights):
    """Functions for W x, each with its form of W: a plain matrix, a sparse one and padded lists of neighbours."""
    from jax import numpy as jnp
    from jax.experimental.sparse import BCSR

    def gathered(lists, x):
        return sum(values[:, None] * x[neighbours] for neighbours, values in zip(*lists, strict=True))

    plain = jnp.matmul, jnp.array(weights.toarray())
    if weights.nnz > weights.shape[0] ** 2 / 2:
        return [plain]
    listed = BCSR.__matmul__, BCSR.from_scipy_sparse(weights)
    return [plain, listed, (gathered, tuple(map(jnp.array, _padded(weights))))]


def _padded(weights):
    """Each neuron's k-th neighbour and its weight, with a row for each k."""
    entries, shape = weights.tocoo(), (np.diff(weights.indptr).max(), weights.shape[0])
    neighbours, values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    place = np.arange(weights.nnz) - weights.indptr[entries.row], entries.row
    neighbours[place], values[place] = entries.col, entries.data
    return neighbours, values


def _nanoseconds(function, weights):
    return seconds_a_call(function, at_least=0.2) / (STEPS * TRIALS * weights.shape[0]) * 1e9


def speeds(kinds):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table_header("graph", "dynamics", "mfsim, ns a spin-step", "THRML or JAX", "ratio")
    for name, weights in graphs():
        for kind in kinds:
            own, other = ours(kind, weights), under_thrml(weights) if kind == "pbit" else under_jax(kind, weights)
            table_row(name, kind, own, other, other / own)


def cuts(files, kinds):
    table_header("graph", *kinds)
    for file in files:
        runs = (mfsim.run(problem={"kind": "maxcut", "file": file}, dynamics={"kind": kind}) for kind in kinds)
        table_row(file.name, *(f"{run.best_objective:,}" for run in runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.machines", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--kind", action="append", choices=KINDS)
    options = parser.parse_args()
    cuts(options.files, options.kind or KINDS) if options.files else speeds(options.kind or KINDS)
