import os
import signal
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import mfsim
from mfsim.solver import Restarts
from mfsim.solver.annealer import TILE
from mfsim.solver.search import Limits, RankSearch
from mfsim.solver.spins import SpinStrategy
from mfsim.transport import Group

PETERSEN = nx.relabel_nodes(nx.petersen_graph(), lambda vertex: ("v", vertex))  # its largest cut is 12
LARGE = nx.gnm_random_graph(2000, 8000, seed=0)


def test_a_networkx_graph_comes_back_under_its_own_labels():
    solution = mfsim.solve(PETERSEN, "maxcut", target=12)
    assert nx.cut_size(PETERSEN, [name for name, side in solution.by_name.items() if side]) == solution.objective == 12
    assert solution.summary["stopped_by"] == "target"


def test_the_summary_tells_the_dynamics_from_the_descent():
    summary = mfsim.solve(LARGE, "maxcut", target=6000, time_limit=200).summary
    assert summary["descent"] and not summary["optimal"]
    assert summary["bare_objective"] <= summary["best_objective"]
    assert 0 < summary["success_rate"] <= 1


def test_a_search_ends_by_itself_once_every_edge_is_cut():
    summary = mfsim.solve(nx.grid_2d_graph(9, 9), "maxcut", time_limit=200).summary
    assert (summary["best_objective"], summary["stopped_by"], summary["success_rate"]) == (144, "finished", None)


def test_the_shortest_limit_still_gives_a_checked_answer():
    solution = mfsim.solve(LARGE, "maxcut", time_limit=1e-9)
    assert solution.summary["stopped_by"] == "time_limit"
    assert solution.summary["neuron_steps"] == TILE * 2000  # one step of one batch
    assert solution.objective == nx.cut_size(LARGE, np.flatnonzero(solution.values))


def test_time_spent_before_the_search_is_reported_and_not_taken_from_it():
    summary = mfsim.solve(LARGE, "maxcut", time_limit=100, target=6000, since=time.time() - 1000).summary
    assert summary["stopped_by"] == "target"
    assert summary["found_after"] <= summary["searched_for"] < summary["seconds"]["total"] - 1000


def test_the_clock_stands_still_for_setting_up_and_compiling(monkeypatch):
    clocks = {"perf_counter": 50.0, "compiling_seconds": 3.0}
    for name in clocks:
        monkeypatch.setattr(f"mfsim.solver.search.{name}", lambda name=name: clocks[name])
    search = RankSearch(SpinStrategy("maxcut", PETERSEN), Limits(time_limit=2), Group())
    with search.setting_up():
        clocks.update(perf_counter=60.0, compiling_seconds=7.0)
    clocks.update(perf_counter=65.5, compiling_seconds=12.0)
    assert (search.remaining(), search.over()) == (1.5, False)


def test_a_seed_fixes_the_answer():
    first, again, other = (mfsim.solve(LARGE, "maxcut", seed=seed, target=6000, time_limit=200) for seed in (0, 0, 1))
    assert first.by_name == again.by_name != other.by_name


def test_ctrl_c_keeps_and_writes_the_best_so_far():
    seen = []

    def interrupt(progress):
        if progress.best and not seen:
            seen.append(progress.best)
            os.kill(os.getpid(), signal.SIGINT)

    solution = mfsim.solve(LARGE, "maxcut", time_limit=200, progress=interrupt, out="cut.csv")
    assert solution.summary["stopped_by"] == "signal"
    assert solution.objective >= seen[0]
    np.testing.assert_array_equal(np.loadtxt("cut.csv", delimiter=",", skiprows=1)[:, 1], solution.values)


def test_couplings_by_pair_add_up_and_take_fields_by_name_or_number():
    assert mfsim.solve({("a", "b"): 1, ("b", "a"): 2}, "ising", bias={"a": 1, "c": -1}, offset=10).objective == 5
    assert mfsim.solve({(2, 1): 1}, "ising", bias=[1, 1, -1]).by_name == {0: -1, 1: -1, 2: 1}
    assert mfsim.solve(nx.path_graph("abc"), "ising", bias={"b": 1}).by_name == {"a": 1, "b": -1, "c": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say which problem"),
        ({"problem": "max-cut"}, "Did you mean 'maxcut'"),
        ({"problem": "qubo", "maximise": True}, "Did you mean 'maximize'"),
        ({"problem": "qubo", "timelimit": 1}, "Did you mean 'time_limit'"),
        ({"problem": "qubo", "time_limit": 0}, "time_limit should be greater than 0"),
        ({"problem": "qubo", "target": float("nan")}, "target should be a finite number"),
        ({"problem": "qubo", "bias": {"w": 1}}, "'w', which is not a variable"),
        ({"problem": "qubo", "out": "old"}, "already exists"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    Path("old").write_text("kept")
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.solve(PETERSEN, **arguments)
    assert Path("old").read_text() == "kept"


def test_a_reused_machine_gives_what_a_fresh_run_gives():
    strategy = SpinStrategy("maxcut", LARGE)
    search = RankSearch(strategy, Limits(time_limit=1e18), Group())
    problem, dynamics = {"kind": "maxcut", "file": LARGE}, {"update": "asynchronous"}
    engine = Restarts(search, problem=problem, dynamics=dynamics, run={"trials": 16, "t_max": 7})
    engine.run()
    changes = {"t_max": 40, "dt": 0.7, "initial": np.random.default_rng(0).uniform(-1, 1, (16, 2000))}
    reused = engine.run(run=changes, dynamics={"c0": 0.3})
    fresh = mfsim.run(problem=problem, dynamics=dynamics | {"c0": 0.3}, run=changes | {"trials": 16})
    np.testing.assert_array_equal(reused["solution"], fresh.trials.solution)
