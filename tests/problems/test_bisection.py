import numpy as np
import pytest

import mfsim
from tests.graphs import cut_of, matrix_b, random_adjacency, ring_of_cliques

GRAPH = random_adjacency(100, 0.2)


def bisect(graph=GRAPH, problem=(), **sections):
    return mfsim.run({"run": {"trials": 50}}, problem={"kind": "bisection", "file": graph, **dict(problem)}, **sections)


def the_papers_run(update):
    return bisect(problem={"balance_penalty": 2}, dynamics={"update": update}, output={"final_state": True})


def test_both_of_the_papers_updates_end_balanced_with_like_cuts():
    cuts = []
    for update, settling in ("asynchronous", 1), ("delayed", 0.8):  # in the rest, a vertex flickers until t_max
        run = the_papers_run(update)
        sides = run.trials.x > 0
        assert (sides.sum(axis=1) == 50).all()
        assert run.success_rate == 1
        assert np.mean(run.trials.status == "settled") >= settling
        assert (run.trace.stability[-1] > 0.99).all()
        cuts.append(np.mean([cut_of(GRAPH, side) for side in sides]))
    assert cuts[1] == pytest.approx(cuts[0], rel=0.015)
    assert cuts[0] < 0.8 * GRAPH.sum() / 4


def test_the_synchronous_update_collapses_to_one_side():
    run = the_papers_run("synchronous")
    assert (abs(run.trials.x.mean(axis=1)) > 0.99).all()
    assert (run.success_rate, run.best_solution) == (0, None)


def test_the_delayed_update_is_equation_17():
    graph, start = random_adjacency(6, 0.5), np.random.default_rng(0).uniform(-1, 1, 6)
    history = np.tile(start, 5)
    for _ in range(14):
        history = np.r_[np.tanh(0.6 * matrix_b((graph - 0.7) * (1 - np.eye(6))) @ history), history[:-6]]
    run = bisect(
        graph,
        {"balance_penalty": 0.7},
        dynamics={"update": "delayed", "beta": 0.6},
        run={"initial": start, "t_max": 14},
        output={"final_state": True},
    )
    np.testing.assert_allclose(run.trials.x[0], history[:6], atol=1e-5)


@pytest.mark.parametrize("scale", [1, 1e-40, 1e30, 2**31 + 1])
def test_defaults_find_a_planted_cut_at_any_scale(scale):
    run = bisect(ring_of_cliques(6, 5) * scale)
    assert run.best_objective == 2 * scale
    assert sum(run.best_solution) == 15


@pytest.mark.parametrize("count", [1, 4])
def test_defaults_serve_modules_that_run_at_once(count):
    run = bisect(modules={"count": count})
    assert run.success_rate > 0.6
    assert run.best_objective == cut_of(GRAPH, run.best_solution) <= the_papers_run("asynchronous").best_objective


@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_analogue_neurons_bisect_too(kind):
    run = bisect(dynamics={"kind": kind})
    assert sum(run.best_solution) == 50
    assert run.best_objective == cut_of(GRAPH, run.best_solution) < 0.82 * GRAPH.sum() / 4


@pytest.mark.parametrize("graph", [np.zeros((2, 2)), np.zeros((9, 9)), 1 - np.eye(7), np.diag(np.ones(10), 1)])
def test_odd_empty_and_complete_graphs(graph):
    assert abs(2 * sum(bisect(graph).best_solution) - len(graph)) == len(graph) % 2


def test_a_history_that_cannot_fit_is_refused_with_advice():
    with pytest.raises(mfsim.InputError, match="more modules"):
        mfsim.run(problem={"kind": "bisection", "n": 200_000, "degree": 1}, dynamics={"update": "delayed"})


def test_the_hybrid_bisects_nearly_as_well_as_one_by_one():
    problem, run = {"kind": "bisection", "n": 1000, "degree": 6}, {"trials": 50}
    hybrid = mfsim.run(
        problem=problem,
        dynamics={"update": "delayed"},
        modules={"layout": "metis", "count": 25},
        exchange={"order": "sequential"},
        run=run,
    )
    assert sum(hybrid.best_solution) == 500
    assert hybrid.best_objective < 1.04 * mfsim.run(problem=problem, run=run).best_objective
