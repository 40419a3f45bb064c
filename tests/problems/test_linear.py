import numpy as np
import pytest
from scipy import io, sparse
from scipy.sparse.linalg import spsolve

import mfsim
from tests import oracle
from tests.graphs import matrix_b

W = np.array(
    [[0, 1 / 10, -1 / 5, 0], [1 / 11, 0, 1 / 11, -3 / 11], [-1 / 5, 1 / 10, 0, -1 / 10], [0, -3 / 8, 1 / 8, 0]]
)
H = np.array([3 / 5, 25 / 11, -11 / 10, 15 / 8])
UPDATES = ["asynchronous", "synchronous", "delayed"]


def solve(update="asynchronous", run=(), modules=(), **problem):
    return mfsim.run(
        problem={"kind": "linear", **problem},
        dynamics={"update": update},
        modules=dict(modules),
        run={"trials": 3, **dict(run)},
        output={"final_state": True},
    )


def dominant_matrix(size):
    others = sparse.random_array((size, size), density=5 / size, rng=0)
    return sparse.csr_array(others - sparse.diags_array(1 + 1.2 * others.sum(axis=1)))


@pytest.mark.parametrize("update", UPDATES)
def test_the_papers_system(update):
    run = solve(update, weights=W, bias=H)
    assert run.success_rate == 1
    np.testing.assert_allclose(run.best_solution, [1.0404, 1.991, -1.2067, 0.9775], atol=5e-5)


@pytest.mark.parametrize("size", [2, 4, 7])
def test_the_delayed_update_is_the_matrix_b_of_equation_14(size):
    rng = np.random.default_rng(size)
    weights, bias, start = rng.normal(size=(size, size)) / 3, rng.normal(size=size), rng.uniform(-1, 1, size)
    np.fill_diagonal(weights, 0)
    history = np.tile(start, size - 1)
    for _ in range(17):
        history = np.r_[matrix_b(weights) @ history + bias, history[:-size]]
    run = solve(
        "delayed", {"initial": start, "t_max": 17, "stop": "solved"}, weights=weights, bias=bias, tolerance=1e-99
    )
    np.testing.assert_allclose(run.trials.x[0], history[:size], atol=1e-12)


@pytest.mark.parametrize("update", UPDATES)
def test_every_step_equals_the_oracle(update):
    initial = np.random.default_rng(0).uniform(-1, 1, (3, 4))
    run = solve(update, {"initial": initial, "t_max": 5}, {"count": 2}, weights=W, bias=H)
    np.testing.assert_allclose(run.trials.x, oracle.replay(run, W, H, initial, linear=True).x, atol=1e-12)


@pytest.mark.parametrize("update", UPDATES)
def test_a_matrix_market_system_agrees_with_scipy(update):
    matrix, rhs = dominant_matrix(200), np.random.default_rng(1).normal(size=200)
    io.mmwrite("a.mtx", matrix)
    run = solve(update, modules={"count": 7, "layout": "metis"}, file="a.mtx", rhs=rhs)
    np.testing.assert_allclose(run.best_solution, spsolve(matrix, rhs), atol=1e-7)
    residual = np.linalg.norm(matrix @ run.best_solution - rhs) / np.linalg.norm(rhs)
    assert run.best_objective == pytest.approx(residual, rel=1e-3, abs=1e-15)


@pytest.mark.parametrize(("scale", "rhs"), [(1e-40, 1), (1e30, 1), (1, 1e-40), (1, 1e30), (1e-40, 0)])
def test_scale_does_not_matter(scale, rhs):
    matrix = dominant_matrix(20)
    run = solve(file=matrix * scale, rhs=rhs)
    assert run.success_rate == 1
    expected = spsolve(matrix, np.full(20, rhs / scale))
    np.testing.assert_allclose(run.best_solution, expected, rtol=1e-7, atol=0 if rhs else 1e-8)


@pytest.mark.parametrize("gain", [1.01, 2, 1e200])
def test_divergence_is_reported_with_its_cause(gain):
    run = solve(weights=[[0, gain], [gain, 0]], bias=1)
    assert set(run.trials.status) == {"diverged"}
    assert (run.success_rate, run.best_solution) == (0, None)
    assert "spectral radius" in run.divergence


def test_the_normal_equations_solve_what_the_given_ones_cannot():
    matrix = np.array([[0, 2, 1], [3, 1, 0], [1, 4, 1]])
    with pytest.raises(mfsim.InputError, match="diagonal in row 1"):
        solve(file=matrix)
    np.testing.assert_allclose(
        solve(file=matrix, equations="normal").best_solution, np.linalg.solve(matrix, [1, 1, 1]), atol=1e-6
    )


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({}, "give either"),
        ({"weights": W}, "needs 'bias'"),
        ({"weights": W, "bias": [1, 2]}, "should hold 4 numbers"),
        ({"file": [[1, 0], [1, 0]], "equations": "normal"}, "column 2"),
    ],
)
def test_bad_systems_are_refused(problem, message):
    with pytest.raises(mfsim.InputError, match=message):
        solve(**problem)


def test_binary_dynamics_are_refused():
    with pytest.raises(mfsim.InputError, match="real neurons"):
        mfsim.run(problem={"kind": "linear", "weights": W, "bias": H}, dynamics={"kind": "hopfield"})


def test_a_target_takes_the_place_of_the_tolerance():
    run = solve(run={"check_every": 1}, weights=W, bias=H, target=1e-3)
    assert run.success_rate == 1
    assert 1e-7 < run.best_objective <= 1e-3
