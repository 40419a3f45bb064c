"""Max-cut, QUBO and Ising, through each way in: `run`, `solve` and the sampler. dimod is the oracle."""

from itertools import combinations, product

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mfsim
from mfsim.formats import Graph
from mfsim.problems import PROBLEMS, Use
from mfsim.sampler import MfsimSampler


def by_run(bqm, _):
    linear, (heads, tails, weights), offset = bqm.to_numpy_vectors(variable_order=list(bqm.variables))
    problem = {"kind": "ising" if bqm.vartype is dimod.SPIN else "qubo", "bias": linear, "offset": offset}
    graph = Graph(len(linear), heads.astype(int), tails.astype(int), weights)
    summary = mfsim.run(problem=problem | {"file": graph}, run={"trials": 16}).summary
    return summary["best_objective"], dict(zip(bqm.variables, summary["best_solution"], strict=True))


def by_solve(bqm, target):
    solution = mfsim.solve(bqm, target=target, time_limit=60)
    return solution.objective, solution.by_name


def by_sampler(bqm, _):
    best = MfsimSampler().sample(bqm, seed=0).first
    return best.energy, dict(best.sample)


def ring(size, scale=1.0, vartype="SPIN"):
    """With chords, and whole weights before scaling."""
    rng = np.random.default_rng(size)
    pairs = {(i, (i + gap) % size): scale * rng.integers(-9, 10) for i in range(size) for gap in [1, 3][: 1 + i % 2]}
    return dimod.BQM({i: scale * rng.integers(-4, 5) for i in range(size)}, pairs, 0, vartype)


def lowest(bqm):
    return dimod.ExactSolver().sample(bqm).first.energy


WAYS = pytest.mark.parametrize("way", [by_run, by_solve, by_sampler])
CASES = {
    "one spin in a field": (dimod.BQM({0: 1}, {}, 0, "SPIN"), -1),
    "all weights zero": (dimod.BQM({0: 0, 1: 0}, {(0, 1): 0}, 2.5, "SPIN"), 2.5),
    "weak fields alone": (dimod.BQM({i: 0.001 * (-1) ** i for i in range(100)}, {}, 0, "SPIN"), -0.1),
    "tiny weights": (ring(16, 1e-40), 1e-40 * lowest(ring(16))),
    "huge weights": (ring(16, 1e30), 1e30 * lowest(ring(16))),
    "a QUBO with an offset": (ring(16, vartype="BINARY") + 1000.5, 1000.5 + lowest(ring(16, vartype="BINARY"))),
    "odd labels, one in no coupling": (dimod.BQM({("a", 1): 0}, {(np.int64(7), "b"): 2}, 0, "SPIN"), -2),
}


@WAYS
@pytest.mark.parametrize("case", CASES)
def test_the_ground_state_and_its_energy(way, case):
    bqm, expected = CASES[case]
    energy, sample = way(bqm, expected)
    assert sample.keys() == set(bqm.variables)
    assert energy == pytest.approx(expected, rel=1e-12, abs=0)
    assert bqm.energy(sample) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("way", [by_solve, by_sampler])
def test_no_variables_leave_the_offset(way):
    assert way(dimod.BQM({}, {}, 1.5, "BINARY"), None) == (1.5, {})


@WAYS
def test_large_integers_give_the_exact_objective(way):
    weights = [2**40 + 2 * k + 1 for k in range(20)]
    bqm = dimod.BQM({}, {(k, k + 1): weight for k, weight in enumerate(weights)}, 0, "SPIN")
    assert int(way(bqm, -sum(weights))[0]) == -sum(weights)


@WAYS
def test_large_penalties_beside_small_costs_give_a_feasible_answer(way):
    groups, choices, penalty = 12, 4, 1e6
    costs = np.random.default_rng(0).random((groups, choices))
    bqm = dimod.BQM({place: cost - penalty for place, cost in np.ndenumerate(costs)}, {}, groups * penalty, "BINARY")
    for group, (a, b) in product(range(groups), combinations(range(choices), 2)):
        bqm.add_quadratic((group, a), (group, b), 2 * penalty)
    energy, sample = way(bqm, groups)
    assert [sum(sample[group, k] for k in range(choices)) for group in range(groups)] == [1] * groups
    assert energy == pytest.approx(sum(costs[place] for place, bit in sample.items() if bit), abs=1e-6)


@given(st.sampled_from(["maxcut", "qubo", "ising"]), st.integers(0, 999), st.booleans(), st.booleans())
def test_objectives_are_as_defined_and_the_energy_follows_them(kind, seed, maximize, unit):
    rng = np.random.default_rng(seed)
    q, bits = rng.integers(-9, 10, (6, 6)), rng.integers(0, 2, (6, 16), np.uint8)
    settings = {} if kind == "maxcut" else {"maximize": maximize, "offset": 7}
    outputs = mfsim.network.Outputs.UNIT if unit else mfsim.network.Outputs.SPIN
    instance = PROBLEMS.parse({"kind": kind, "file": q, **settings}).build(Use("any", (outputs,), True, "synchronous"))
    x, s, off = bits.T.astype(int), 2 * bits.T.astype(int) - 1, q - np.diag(np.diag(q))
    expected = {
        "maxcut": [q[np.not_equal.outer(row, row)].sum() for row in x],
        "qubo": [row @ q @ row + 7 for row in x],
        "ising": [row @ off @ row + np.diag(q) @ row + 7 for row in s],
    }[kind]
    np.testing.assert_array_equal(instance.judge(bits).objective, expected)
    network = instance.network
    energies = np.array([-v @ (network.multiply(v) / 2 + network.bias) for v in (x if unit else s).astype(float)])
    assert np.ptp(energies + (1 if instance.maximize else -1) * np.array(expected)) < 1e-9


def test_an_uncut_edge_of_any_weight_leaves_the_cut_exact():
    assert mfsim.solve({(0, 1): -1e30, (1, 2): 1, (2, 3): 2}, "maxcut").objective == 3


@pytest.mark.parametrize("dynamics", ["bifurcation", "hopfield", "id", "meanfield"])
def test_every_dynamics_finds_a_good_cut_in_modules(dynamics):
    """Of a planted one that cuts every edge."""
    half = sparse.random_array((40, 40), density=0.2, rng=1) > 0
    graph = sparse.block_array([[None, half], [half.T, None]])
    problem = {"kind": "maxcut", "file": graph, "target": half.nnz}
    run = mfsim.run(problem=problem, dynamics={"kind": dynamics}, modules={"count": 3}, run={"trials": 16})
    assert run.summary["success_rate"] > 0.5
    assert run.summary["best_objective"] == half.nnz


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_weights_that_are_not_finite_are_refused(bad):
    matrix = np.array([[0, bad], [1, 0]])
    attempts = [
        lambda: mfsim.run(problem={"kind": "qubo", "file": matrix}),
        lambda: mfsim.solve(matrix, "maxcut"),
        lambda: mfsim.solve({(0, 1): bad}, "ising"),
        lambda: mfsim.solve(np.eye(2), "ising", bias=[0, bad]),
        lambda: MfsimSampler().sample_ising({0: bad}, {}),
        lambda: MfsimSampler().sample(dimod.BQM({0: 1}, {}, bad, "SPIN")),
    ]
    for attempt in attempts:
        with pytest.raises(mfsim.InputError, match=r"(?i)nan|inf|finite"):
            attempt()
