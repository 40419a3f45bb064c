"""A large dense matrix is used as it is stored, and means what its list of entries means."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.config import Config, plain
from mfsim.formats import Graph, checks, graph

SIZE = 37


@pytest.fixture
def small_is_large(monkeypatch):
    monkeypatch.setattr(graph, "_LISTED_UP_TO", 10)
    monkeypatch.setattr(graph, "SLAB", 200)


def random_matrix(form, dtype=np.float64, scale=1):
    matrix = np.random.default_rng(0).integers(-9, 10, (SIZE, SIZE))
    return (scale * {"any": matrix, "symmetric": matrix + matrix.T, "upper": np.triu(matrix)}[form]).astype(dtype)


def least_by_descents(matrix, starts=2000):
    """The least xᵀQx that steepest descents from random starts reach, which at this size is the optimum."""
    x = np.random.default_rng(2).integers(2, size=(starts, len(matrix)))
    couplings = matrix + matrix.T - 2 * np.diag(matrix.diagonal())
    while (changes := (1 - 2 * x) * (x @ couplings + matrix.diagonal())).min() < 0:
        improving = np.flatnonzero(changes.min(axis=1) < 0)
        x[improving, changes[improving].argmin(axis=1)] ^= 1
    return ((x @ matrix) * x).sum(axis=1).min()


def built(**problem):
    config = Config.parse({"problem": problem})
    return config.problem.build(config.use())


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("form", ["any", "symmetric", "upper"])
@pytest.mark.parametrize(
    "problem",
    [{"kind": "maxcut"}, {"kind": "qubo", "bias": 3, "offset": 7}, {"kind": "ising", "bias": -2, "maximize": True}],
)
def test_the_network_and_the_objective_are_those_of_the_list(problem, form):
    matrix, rng = random_matrix(form), np.random.default_rng(1)
    dense, listed = built(file=matrix, **problem), built(file=sparse.csr_array(matrix), **problem)
    assert type(dense.model) is not type(listed.model)
    answers, x, rows = rng.integers(0, 2, (SIZE, 5), np.uint8), rng.normal(size=SIZE), rng.permutation(SIZE)[:9]
    np.testing.assert_array_equal(dense.judge(answers).objective, listed.judge(answers).objective)
    np.testing.assert_array_equal(dense.network.bias, listed.network.bias)
    np.testing.assert_array_equal(dense.network.terms[0].rows(rows), listed.network.terms[0].rows(rows))
    np.testing.assert_allclose(dense.network.multiply(x), listed.network.multiply(x), atol=1e-12)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("form", ["any", "symmetric"])
@pytest.mark.parametrize(("dtype", "scale"), [(np.int8, 1), (np.float32, 1), (np.float32, 0.1), (float, 1e17)])
def test_the_entries_and_the_recorded_hash_are_those_of_the_list(form, dtype, scale):
    matrix = random_matrix(form, dtype, scale)
    dense, listed = Graph.from_matrix(matrix), Graph.from_matrix(sparse.csr_array(matrix))
    assert isinstance(dense, graph.DenseGraph) and plain(dense) == plain(listed)
    for name in "heads", "tails", "weights":
        np.testing.assert_array_equal(getattr(dense, name), getattr(listed, name), strict=True)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_a_run_in_modules_reports_the_true_value(scale):
    matrix = random_matrix("upper", scale=scale)
    np.save("q.npy", matrix)
    run = mfsim.run(
        problem={"kind": "qubo", "file": "q.npy"}, modules={"count": 2, "layout": "metis"}, run={"trials": 8}
    )
    x = np.array(run.best_solution)
    assert run.best_objective == pytest.approx(x @ matrix @ x, rel=1e-12, abs=0)
    assert run.best_objective <= 0.95 * scale * least_by_descents(random_matrix("upper"))
    assert "edges" not in run.network


def test_building_takes_less_memory_than_the_matrix(monkeypatch):
    for module in checks, graph:
        monkeypatch.setattr(module, "SLAB", 2**16)
    matrix = np.random.default_rng(0).random((1500, 1500), np.float32)
    built(kind="qubo", file=np.eye(2))  # imports
    tracemalloc.start()
    Config.parse({"problem": {"kind": "qubo", "file": matrix}}).as_tables()
    built(kind="qubo", file=matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes
