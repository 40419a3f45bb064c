from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from mfsim.problems.spin_model import Model
from mfsim.solver.elimination import Elimination
from mfsim.solver.renormalization import contracted


def sparse_model(seed, edges, bits, maximize, size=11):
    rng = np.random.default_rng(seed)
    heads, tails = np.array(nx.gnm_random_graph(size, edges, seed=seed).edges).T.copy()
    linear = rng.normal(size=size) * (rng.random(size) < 0.5)
    return Model(heads, tails, rng.normal(size=edges), linear, 2.0, maximize, bits)


def values(model, spins):
    v = (spins + 1) / 2 if model.bits else spins
    return model.offset + model.linear @ v + model.weights @ (v[model.heads] * v[model.tails])


def every_state(size):
    return np.array(list(product((-1, 1), repeat=size)), np.int8).reshape(2**size, size).T.copy()


MODELS = st.builds(sparse_model, st.integers(0, 999), st.integers(1, 30), st.booleans(), st.booleans())


@given(MODELS)
def test_elimination_keeps_every_value_of_the_core_and_the_optimum(model):
    reduction, best = Elimination.of(model), np.max if model.maximize else np.min
    states = every_state(reduction.core.size)
    restored = values(model, reduction.restored(states))
    np.testing.assert_allclose(values(reduction.core, states), restored, atol=1e-9)
    assert best(restored) == pytest.approx(best(values(model, every_state(model.size))))


@given(MODELS, st.integers(0, 999))
def test_a_contracted_model_prices_the_flips_of_blocks(model, seed):
    rng, flips = np.random.default_rng(seed), every_state(4)
    spins, blocks = rng.choice(np.int8([-1, 1]), model.size), rng.permutation(model.size) % 4
    energies = values(model, spins[:, None] * flips[blocks]) * (-1 if model.maximize else 1)
    assert np.ptp(values(contracted(model, spins, blocks), flips) - energies) < 1e-9


def test_a_long_odd_ring_is_solved_exactly():
    summary = mfsim.solve(nx.cycle_graph(5001), "maxcut", time_limit=1e6).summary
    assert (summary["best_objective"], summary["optimal"], summary["stopped_by"]) == (5000, True, "finished")


def test_a_few_batches_find_the_ground_state_of_a_strip():
    """The oracle is a transfer matrix. No single trial of these lengths comes close."""
    rng, width, length = np.random.default_rng(0), 6, 400
    around, along = rng.choice([-1, 1], (2, length, width))
    states, least, couplings = every_state(width).T, 0, {}
    for row in range(length):
        if row:
            least = (least[:, None] + (states * along[row]) @ states.T).min(axis=0)
            couplings |= {((row - 1, k), (row, k)): along[row, k] for k in range(width)}
        least = least + (states * np.roll(states, 1, axis=1)) @ around[row]
        couplings |= {((row, k), (row, (k - 1) % width)): around[row, k] for k in range(width)}
    summary = mfsim.solve(couplings, "ising", target=least.min(), time_limit=60).summary
    assert summary["best_objective"] == least.min() < summary["bare_objective"]
    assert summary["trials"] <= 200
