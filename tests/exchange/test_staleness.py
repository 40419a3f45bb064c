"""What a result shows of stale fields."""

import numpy as np
import pytest

import mfsim
from mfsim import report
from mfsim.dynamics import DYNAMICS
from tests import oracle
from tests.support import EXACT, assert_identical, plain_network, random_network

BOARD, SPARSE = {"kind": "queens", "n": 7}, random_network(49, 0.1)
LINKS = {"t_com": 0.07, "phases": "even", "delay": 1}


@pytest.mark.parametrize(("problem", "trials"), [(BOARD, 3), (SPARSE, 3), (BOARD, 1)])
def test_staleness_is_the_error_of_the_field_in_force(problem, trials):
    initial = np.random.default_rng(1).uniform(0.01, 0.4, (trials, 49))
    run = mfsim.run(
        problem=problem,
        dynamics={"kind": "hopfield"},
        modules={"count": 4},
        exchange=LINKS,
        run={"trials": trials, "t_max": 0.4, "initial": initial, **EXACT},
    )
    (weights, bias), module = plain_network(problem, run), run.network.module
    final = oracle.replay(run, weights, bias, initial)
    error = final.theta_ex - final.x @ (weights * np.not_equal.outer(module, module)).T - bias
    np.testing.assert_allclose(run.trace.staleness[[0, -1]], [[0] * trials, np.mean(error**2, 1) ** 0.5], atol=1e-9)
    assert report.staleness(run).has_data()


@pytest.mark.parametrize(
    ("dynamics", "times"),
    [({"kind": "hopfield", "noise": 0.1}, (0.1, 0.2)), ({"kind": "meanfield", "beta": 1}, (2, 3))],
    ids=str,
)
def test_distance_is_from_the_unsplit_run_with_the_same_start_and_noise(dynamics, times):
    common = {
        "problem": SPARSE,
        "dynamics": dynamics,
        "run": {"trials": 3, "t_max": 4 * times[1], **EXACT},
        "output": {"neurons": "all", "sample_every": times[1]},
    }
    split = {"modules": {"count": 4}, "exchange": LINKS | {"t_com": times[0]}}
    run, whole = mfsim.run(common, {"output.distance": True}, **split), mfsim.run(common)
    expected = np.mean((run.trace.x - whole.trace.x) ** 2, axis=2) ** 0.5
    assert expected[-1].min() > 1e-4
    np.testing.assert_allclose(run.trace.distance, expected, atol=1e-9)
    assert report.distance(run).has_data()
    del run.trace["distance"]
    assert_identical(run, mfsim.run(common, **split))


@pytest.mark.parametrize("kind", [kind for kind, home in DYNAMICS.kinds.items() if isinstance(home, str)])
def test_every_dynamics_runs_on_racks_as_on_one_level(kind):
    common = {
        "problem": {"kind": "maxcut", "n": 24, "degree": 3},
        "dynamics": {"kind": kind},
        "exchange": {"t_com": 2, "phases": "even", "damping": 0.3},
        "run": {"trials": 3, "t_max": 5, **EXACT},
        "output": {"final_state": True},
    }
    one, two = (mfsim.run(common, modules={"count": 4, "per_rack": per_rack}) for per_rack in (None, 2))
    np.testing.assert_allclose(two.trials.x, one.trials.x, atol=1e-7)
    assert one.trace.staleness.max() > 0


def test_a_sweep_counts_exchanges_and_bytes_for_each_solution():
    config = {"problem": BOARD, "modules": {"count": 4, "per_rack": 2}, "exchange": {"t_com": 0.25}}
    sweep = mfsim.sweep(config, run={"t_max": 9, "stop": "never"}, sweep={"exchange.far.t_com": [0.25, 0.5]})
    solutions = np.array([run.trials.success.sum() for run in sweep])
    np.testing.assert_allclose(sweep.table["exchanges_per_solution"], 64 * np.array([36 + 36, 36 + 18]) / solutions)
    np.testing.assert_allclose(sweep.table["bytes_per_solution"], sweep.table["bytes_sent"] / solutions)
    assert sweep.table["bytes_sent_far"][0] == 2 * sweep.table["bytes_sent_far"][1]
    assert report.traffic(sweep[0]).has_data()
