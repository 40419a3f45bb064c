import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mfsim
from mfsim.formats import Graph
from mfsim.problems.graphs import grid_graph
from mfsim.problems.split import Split
from mfsim.solver.cores import CoreDecomposition
from mfsim.solver.multilevel import coarsened, refined
from tests.graphs import conflicts_of, cut_of, queen_graph, random_adjacency, with_vertex_weights

PATIENT = {"time_limit": 100}  # each of these searches ends at its target long before


def test_the_fewest_colours_are_searched_for():
    solution = mfsim.solve(queen_graph(6), "coloring", target=7, **PATIENT)
    assert solution.objective == len(set(solution.values)) == 7
    assert conflicts_of(queen_graph(6), solution.values) == 0


@pytest.mark.parametrize(("graph", "colors"), [(queen_graph(5), 5), (np.zeros((3, 3)), 1), (1 - np.eye(6), 6)])
def test_a_clique_of_as_many_vertices_ends_the_search(graph, colors):
    solution = mfsim.solve(graph, "coloring", **PATIENT)
    assert (solution.objective, solution.summary["stopped_by"]) == (colors, "finished")


@pytest.mark.parametrize(("colors", "conflicts"), [(1, 15), (3, 3), (6, 0), (50, 0)])
def test_with_given_colours_the_objective_is_the_conflicts(colors, conflicts):
    solution = mfsim.solve(1 - np.eye(6), "coloring", colors=colors, time_limit=0.2)
    assert solution.objective == conflicts_of(1 - np.eye(6), solution.values) == conflicts
    assert solution.values.max() < colors


@given(n=st.integers(1, 25), p=st.floats(0, 1), colors=st.integers(1, 6))
def test_the_core_is_what_plain_removal_leaves(n, p, colors):
    graph, left = random_adjacency(n, p), np.ones(n, bool)
    for _ in range(n):
        left &= graph @ left >= colors
    cores = CoreDecomposition(sparse.csr_array(graph))
    np.testing.assert_array_equal(cores.core(colors), np.flatnonzero(left))
    labels = cores.completed(cores.core(colors), np.arange(left.sum()))
    assert conflicts_of(graph, labels) == 0
    assert labels[~left].max(initial=0) < colors


@pytest.mark.parametrize(("parts", "cut"), [(1, 0), (2, 30), (4, 60)])
def test_a_mesh_is_cut_along_straight_lines(parts, cut):
    mesh = grid_graph(900)
    solution = mfsim.solve(mesh.graph, "partition", parts=parts, imbalance=0, target=cut, **PATIENT)
    assert solution.objective == cut_of(mesh.adjacency.toarray(), solution.values) == cut
    assert (np.bincount(solution.values) == 900 // parts).all()
    assert solution.summary["descent"] or parts == 1


def test_a_partition_comes_back_however_short_the_time():
    solution = mfsim.solve(grid_graph(900).graph, "partition", parts=7, imbalance=0, time_limit=1e-6)
    assert np.bincount(solution.values).max() <= 129


def test_weights_that_cannot_be_balanced_give_no_answer():
    solution = mfsim.solve(with_vertex_weights(1 - np.eye(3), [2, 2, 2]), "partition", imbalance=0, time_limit=0.1)
    assert solution.objective is None
    assert "imbalance" in solution.summary["divergence"]


@given(n=st.integers(5, 40), p=st.floats(0, 1), parts=st.integers(2, 5))
def test_coarsening_keeps_cuts_and_repair_restores_balance(n, p, parts):
    graph, rng = random_adjacency(n, p), np.random.default_rng(n)
    split, labels = Split.of(Graph.from_matrix(graph), parts, 0), rng.integers(0, 2, n)
    coarse, merged = coarsened(split, labels, 2, rng)
    coarse_labels = labels[np.unique(merged, return_index=True)[1]]
    assert cut_of(coarse.adjacency.toarray(), coarse_labels) == cut_of(graph, labels)
    np.testing.assert_array_equal(np.bincount(coarse_labels, coarse.sizes), np.bincount(labels))
    repaired = refined(split, labels)
    assert np.bincount(repaired).max() <= -(-n // parts)
    assert cut_of(graph, refined(split, repaired)) <= cut_of(graph, repaired)


SYSTEMS = {
    "slow": 2 * np.eye(300) - np.eye(300, k=1) - np.eye(300, k=-1),
    "not dominant": np.random.default_rng(0).normal(size=(12, 12)),
    "no diagonal": np.eye(9, k=1) + 2 * np.eye(9, k=-8),
    "tiny": 1e-40 * np.array([[1, 2], [3, 1]]),
    "one unknown": np.array([[4.0]]),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_linear_systems_agree_with_lapack(name):
    matrix, rhs = SYSTEMS[name], np.arange(1, len(SYSTEMS[name]) + 1)
    expected = np.linalg.solve(matrix, rhs)
    solution = mfsim.solve(matrix, "linear", rhs=rhs, **PATIENT)
    np.testing.assert_allclose(solution.values, expected, atol=1e-6 * abs(expected).max())


def test_a_system_without_a_solution_gives_none():
    solution = mfsim.solve(np.ones((2, 2)), "linear", rhs=[1, 2], **PATIENT)
    assert solution.objective is None
    assert "singular" in solution.summary["divergence"]
