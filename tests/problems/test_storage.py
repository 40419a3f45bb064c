"""No result depends on how a matrix is stored, and no input of the caller's is changed."""

import pickle
from copy import deepcopy
from pathlib import Path

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse

import mfsim
from mfsim.formats import checks, read_matrix
from mfsim.formats.storage import canonical
from mfsim.sampler import MfsimSampler
from tests.support import assert_identical


def symmetric(size, density, dtype=float):
    """Its weights are not round, so that the order of a sum shows in the last bits."""
    rng = np.random.default_rng(size)
    upper = np.triu(rng.uniform(1, 9, (size, size)) * (rng.random((size, size)) < density), 1).astype(dtype)
    return upper + upper.T


def untidy(matrix):
    """In CSR, with falling indices, a stored zero beside each entry and more of them in the first columns."""
    size = len(matrix)
    rows = [np.r_[np.repeat(np.flatnonzero(row)[::-1], 2), np.arange(size // 3)] for row in matrix]
    data = [np.zeros(len(columns), matrix.dtype) for columns in rows]
    for values, row in zip(data, matrix, strict=True):
        values[: 2 * np.count_nonzero(row) : 2] = row[row != 0][::-1]
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.concatenate(data), np.concatenate(rows), starts), matrix.shape)


def read_only(matrix):
    for array in (matrix.data, matrix.indices, matrix.indptr) if sparse.issparse(matrix) else (matrix,):
        array.flags.writeable = False
    return matrix


def saved(matrix):
    sparse.save_npz("w.npz", matrix, compressed=False)
    return "w.npz"


FORMS = {
    "fortran": np.asfortranarray,
    "read-only": lambda matrix: read_only(matrix.copy()),
    "frame": pd.DataFrame,
    "csr": sparse.csr_array,
    "untidy": untidy,
    "untidy matrix": lambda matrix: sparse.csr_matrix(untidy(matrix)),
    "untidy and read-only": lambda matrix: read_only(untidy(matrix)),
    "untidy csc": lambda matrix: untidy(matrix.T).T,
    "untidy coo": lambda matrix: untidy(matrix).tocoo(),
    "lil": sparse.lil_array,
}


def contents(data):
    """The stored arrays themselves, since SciPy's comparisons would sort them."""
    stored = [getattr(data, name, None) for name in ("data", "indices", "indptr", "coords", "rows")]
    return pickle.dumps(stored if sparse.issparse(data) else data)


@pytest.mark.parametrize(
    ("kind", "density"), [("network", 0.1), ("network", 0.6), ("maxcut", 0.1), ("bisection", 0.1), ("linear", 0.1)]
)
def test_a_run_is_the_same_for_every_storage_and_leaves_it_alone(kind, density, monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)

    def run(matrix):
        problem = {"kind": kind, "weights" if kind == "network" else "file": matrix}
        return mfsim.run(problem=problem, modules={"layout": "metis", "count": 3}, run={"trials": 16, "t_max": 3})

    matrix = symmetric(45, density) + 99 * np.eye(45) * (kind == "linear")
    expected = run(matrix)
    for name, form in FORMS.items():
        before = contents(stored := form(matrix))
        assert_identical(expected, run(stored))
        assert contents(stored) == before, name
    if density < 0.2:
        assert_identical(expected, run(saved(untidy(matrix))))


@pytest.mark.parametrize("dtype", [int, np.float32])
@pytest.mark.parametrize("problem", ["maxcut", "qubo", "partition", "coloring", "tsp"])
def test_solve_is_the_same_for_every_storage_and_leaves_it_alone(problem, dtype):
    matrix = symmetric(7, 0.6, dtype)
    expected = mfsim.solve(matrix, problem, time_limit=0.01)
    for name, form in (FORMS | {"dok": sparse.dok_array}).items():
        before = contents(stored := form(matrix))
        assert mfsim.solve(stored, problem, time_limit=0.01).objective == expected.objective, name
        assert contents(stored) == before, name


def test_no_entry_point_changes_what_it_is_given():
    graph = nx.Graph([(2, 0, {"weight": 2}), (0, 1)])
    pairs, bias, start = {(2, 0): 1, (0, 1): -1}, {1: 2.0}, np.array([1, -1, 1])
    model, states = dimod.BQM({2: 1}, pairs, 0, "SPIN"), [{0: 1, 1: -1, 2: 1}]
    frame = pd.DataFrame(symmetric(3, 1), list("abc"), list("abc"))[list("cab")]
    config = {
        "problem": {"kind": "network", "weights": frame, "bias": pd.Series([1.0, 2, 3], list("cba"))},
        "run": {"initial": np.full((2, 3), 0.5), "trials": 2, "t_max": 1},
        "modules": {"layout": np.array([1, 0, 1])},
    }
    inputs = [graph.adj, list(graph), pairs, bias, start, model, states, config]
    before = repr(deepcopy(inputs))
    mfsim.run(config)
    mfsim.weights(config)[1][:] = 0
    mfsim.sweep(config, sweep={"exchange.t_com": [0, 0.5]})
    for instance in graph, pairs, model:
        mfsim.solve(instance, "ising", bias=bias, start=start)
    MfsimSampler().sample(model, initial_states=states, seed=0)
    assert repr(inputs) == before


def test_only_a_canonical_matrix_goes_uncopied_wherever_its_fault_lies(monkeypatch):
    monkeypatch.setattr(checks, "SLAB", 4)
    tidy = sparse.csr_array(symmetric(9, 0.3) * (np.arange(9) % 4 > 0)[:, None])
    assert canonical(tidy) is tidy
    for entry in sorted(set(range(tidy.nnz)) - set(tidy.indptr)):
        swapped = tidy.copy()
        for array in swapped.indices, swapped.data:
            array[[entry - 1, entry]] = array[[entry, entry - 1]]
        np.testing.assert_array_equal(canonical(swapped).indices, tidy.indices)


def test_checking_a_mapped_matrix_leaves_its_pages_out_of_memory(monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)
    matrix = read_matrix(name := saved(sparse.eye_array(10**6, format="csr") + sparse.eye_array(10**6, k=1)))
    assert canonical(matrix) is matrix
    maps = [each for each in psutil.Process().memory_maps() if each.path == str(Path(name).absolute())]
    assert maps[0].rss < maps[0].size / 2
