"""With defaults, bisections and partitions end in balance, under every dynamics. benchmarks/balance.py has more."""

import numpy as np
import pytest

import mfsim
from mfsim.config import Config
from mfsim.problems.graphs import grid_graph, planar_graph, random_graph
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests.graphs import cut_of
from tests.test_defaults import BUILT_IN

TRIALS = 16
DYNAMICS = [{"kind": kind} for kind in BUILT_IN] + [{"update": "synchronous"}, {"update": "delayed"}]

# Each graph, and the share of its edges that a useful bisection cuts at most. A random one cuts half.
GRAPHS = {
    "sparse": (random_graph(401, 3 / 400, np.random.default_rng(5)).adjacency, 0.16),
    "grid": (grid_graph(324).adjacency, 0.08),
}


def ended_with(problem, dynamics, **run):
    """The run, and the label that each trial's last outputs give each vertex."""
    run = mfsim.run(problem=problem, dynamics=dynamics, run={"trials": TRIALS, **run}, output={"final_state": True})
    if problem["kind"] == "partition":
        return run, run.trials.x.reshape(TRIALS, -1, problem["parts"]).argmax(axis=2)
    middle = Config.parse(run.config | {"problem": problem}).use().outputs[0].middle
    return run, (run.trials.x > middle).astype(int)


def settings_of(problem=(), **sections):
    config = Config.parse({"problem": {"kind": "bisection", **dict(problem)}, **sections})
    return prepare(config, Group()).config


@pytest.mark.parametrize("dynamics", DYNAMICS, ids=str)
@pytest.mark.parametrize("name", GRAPHS)
def test_every_dynamics_ends_on_a_good_even_bisection(name, dynamics):
    graph, share = GRAPHS[name]
    run, sides = ended_with({"kind": "bisection", "file": graph}, dynamics)
    balanced = abs(2 * sides.sum(axis=1) - graph.shape[0]) <= 1
    np.testing.assert_array_equal(run.trials.success, balanced)
    assert balanced.mean() >= 0.9
    assert np.mean([cut_of(graph.toarray(), side) for side in sides]) < share * graph.sum() / 2
    assert run.trials.t_end.mean() < 1.5 * run.config["problem"]["settle_after"]


@pytest.mark.parametrize("update", ["asynchronous", "synchronous"])
def test_sixteen_parts_with_no_room_to_spare_end_even(update):
    graph = planar_graph(224, np.random.default_rng(5)).adjacency
    _, labels = ended_with({"kind": "partition", "file": graph, "parts": 16}, {"update": update})
    assert np.mean([np.bincount(trial).max() == 14 for trial in labels]) >= 0.9
    assert np.mean([cut_of(graph.toarray(), trial) for trial in labels]) < 0.33 * graph.sum() / 2


def test_the_default_multipliers_follow_time_and_not_steps():
    def last_outputs(dt, **problem):
        run = mfsim.run(
            problem={"kind": "bisection", "n": 30, **problem},
            dynamics={"kind": "hopfield", "beta": 0.1, "noise": 0},
            run={"trials": TRIALS, "dt": dt, "t_max": 3, "initial": [0.6, 0.8], "stop": "never"},
            output={"final_state": True},
        )
        return run.trials.x, run.config["problem"]["multiplier_rate"]

    usual, rate = last_outputs(0.004)
    finer, _ = last_outputs(0.001)
    finer_at_the_same_rate, _ = last_outputs(0.001, multiplier_rate=rate)
    assert abs(finer - usual).max() < 0.05 * abs(finer_at_the_same_rate - usual).max()


def test_overtime_follows_the_anneal_and_keeps_to_a_length_of_the_users():
    usual, short = settings_of(), settings_of(run={"t_max": 500})
    assert usual.problem.settle_after == usual.dynamics.beta.over < usual.run.t_max
    assert short.problem.settle_after < short.dynamics.beta.over == short.run.t_max == 500


@pytest.mark.parametrize("sections", [{"problem": {"balance_penalty": 2}}, {"run": {"stop": "never"}}], ids=str)
def test_plain_annealing_and_other_stop_rules_have_no_overtime(sections):
    config = settings_of(**sections)
    assert (config.problem.settle_after, config.problem.penalty_growth) == (None, 0)
    assert config.dynamics.beta.over == config.run.t_max


def test_outputs_that_have_not_decided_do_not_settle_by_passing_through_balance():
    run = mfsim.run(problem={"kind": "bisection", "settle_after": 0, "penalty_growth": 0}, run={"trials": TRIALS})
    assert run.trials.objective.mean() < 0.85 * run.trace.objective[0].mean()


@pytest.mark.parametrize(("modules", "is_remarked"), [(1, True), (20, False)])
def test_the_delayed_update_gets_a_remark_in_a_large_module(modules, is_remarked):
    run = mfsim.run(
        problem={"kind": "bisection", "n": 1000},
        dynamics={"update": "delayed"},
        modules={"count": modules},
        exchange={"order": "sequential", "t_com": 1},
        run={"trials": 1, "t_max": 2},
    )
    assert any("delayed update" in remark for remark in run.summary["remarks"]) == is_remarked
