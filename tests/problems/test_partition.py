import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from mfsim.formats import Graph
from mfsim.problems.split import Split
from tests.graphs import cut_of, random_adjacency, ring_of_cliques, with_vertex_weights


def partition(graph, parts, **problem):
    problem = {"kind": "partition", "file": graph, "parts": parts, **problem}
    return mfsim.run(problem=problem, run={"trials": 16}, output={"final_state": True})


@pytest.mark.parametrize("parts", [1, 3, 5, 8])
def test_defaults_find_planted_parts(parts):
    run = partition(ring_of_cliques(parts, 7), parts)
    assert run.best_objective == (parts if parts > 1 else 0)
    assert (np.bincount(run.best_solution) == 7).all()


@pytest.mark.parametrize("problem", [{}, {"balance_penalty": 0, "multiplier_rate": 1e-9, "even_gain": True}])
def test_success_is_exactly_ending_within_the_balance(problem):
    graph = random_adjacency(61, 0.1)
    run = partition(graph, 3, imbalance=5, **problem)
    largest = np.array([np.bincount(x.reshape(-1, 3).argmax(axis=1)).max() for x in run.trials.x])
    np.testing.assert_array_equal(run.trials.success, largest <= 22)
    for labels, cut in zip(run.trials.solution, run.trials.objective, strict=True):
        assert np.isnan(cut) or (cut == cut_of(graph, labels) and np.bincount(labels).max() <= 22)


def test_vertex_weights_count_towards_the_balance():
    sizes = np.r_[np.full(10, 4), np.ones(40, int)]
    run = partition(with_vertex_weights(random_adjacency(50, 0.15), sizes), 2, imbalance=0)
    assert np.bincount(run.best_solution, sizes).tolist() == [40, 40]


def test_entries_of_a_matrix_count_by_their_magnitude():
    graph = ring_of_cliques(3, 7)
    assert partition(np.diag(graph.sum(axis=1)) - graph, 3).best_objective == 3


@given(n=st.integers(4, 40), parts=st.integers(1, 4), percent=st.integers(0, 30), trials=st.sampled_from([2, 19]))
def test_cut_and_balance_equal_a_plain_count(n, parts, percent, trials):
    rng = np.random.default_rng(n)
    weights = np.triu(rng.integers(0, 2**33, (n, n)) * random_adjacency(n, 0.4))
    labels = rng.integers(0, parts, (n, trials)).astype(np.uint16)
    verdict = Split.of(Graph.from_matrix(weights), parts, percent).judge(labels)
    capacity = -(-n // parts) * (100 + percent) // 100
    assert verdict.objective.tolist() == [cut_of(weights, column) for column in labels.T]
    assert verdict.valid.tolist() == [np.bincount(column).max() <= capacity for column in labels.T]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.zeros((2, 2)), "cannot be cut into 3"),
        (with_vertex_weights(np.eye(3), [9, 1, 1]), "fits in no part"),
        (with_vertex_weights(np.eye(3), [1, 0.5, 1]), "whole numbers"),
    ],
)
def test_impossible_partitions_are_refused(graph, message):
    with pytest.raises(mfsim.InputError, match=message):
        partition(graph, 3)
