import numpy as np
import pytest

import mfsim
from tests.graphs import conflicts_of, queen_graph, random_adjacency


def color(dynamics="meanfield", run=(), **problem):
    return mfsim.run(
        problem={"kind": "coloring", **problem}, dynamics={"kind": dynamics}, run={"trials": 16, **dict(run)}
    )


@pytest.mark.parametrize(("n", "colors"), [(5, 5), (6, 7)])
def test_potts_annealing_reaches_the_chromatic_number(n, colors):
    run = color(file=queen_graph(n), colors=colors)
    assert run.success_rate > 0.8
    assert run.best_objective == conflicts_of(queen_graph(n), run.best_solution) == 0
    assert set(run.best_solution) == set(range(colors))


@pytest.mark.parametrize(("dynamics", "n"), [("meanfield", 300), ("id", 50)])
def test_planar_graphs_take_four_colours(dynamics, n):
    run = color(dynamics, generator="planar", n=n)
    assert run.success_rate > 0.8
    for labels in run.trials.solution[run.trials.success]:
        assert set(labels) <= {0, 1, 2, 3}
        assert np.not_equal(*labels[run.network.edges].T).all()


@pytest.mark.parametrize("dynamics", ["meanfield", "id"])
def test_a_conflict_or_a_blank_is_never_a_success(dynamics):
    graph = 1 - np.eye(5)
    run = color(dynamics, {"t_max": 50}, file=graph, colors=4, target=9)
    assert run.success_rate == 0
    for labels, conflicts in zip(run.trials.solution, run.trials.objective, strict=True):
        assert conflicts == conflicts_of(graph, labels) + (labels < 0).sum() > 0


def test_weights_and_loops_are_ignored():
    graph = random_adjacency(30, 0.2)
    plain, weighted = (color(file=matrix).trials.solution for matrix in (graph, np.eye(30) - 1e30 * graph))
    np.testing.assert_array_equal(plain, weighted)


@pytest.mark.parametrize("colors", [1, 3])
def test_a_graph_without_edges(colors):
    assert color(file=np.zeros((4, 4)), colors=colors).success_rate == 1


def test_a_graph_without_vertices_is_refused():
    with pytest.raises(mfsim.InputError, match="no vertices"):
        color(file=np.zeros((0, 0)))
