"""Phases, link rules, racks and runs of sites, against the oracle."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mfsim
from mfsim.config.plugins import load_plugin
from tests.engine.test_against_oracle import COUPLINGS, RISING, check
from tests.support import EXACT, assert_identical, choice

HOPFIELD, BOARD = {"kind": "hopfield"}, COUPLINGS["groups"]
ON_CHANGE = Path(__file__).parents[2] / "examples" / "on_change.py"
PHASES = st.sampled_from(["common", "even", "random", [0.29, 0.5, 0.5, 0.99, 0.1]])


def links(t_com, phases=PHASES):
    """Every rule is on, since each set of them compiles anew."""
    chances = st.sampled_from([0.1, 0.5, 0.9])
    return st.fixed_dictionaries(
        {"t_com": t_com, "phases": phases, "delay": st.integers(0, 2), "damping": chances, "loss": chances}
        | {"bits": st.sampled_from([9, 11, 13])}
    )


STEPS = st.integers(1, 12).map(lambda steps: steps / 100)


@pytest.mark.parametrize("coupling", ["groups", "sparse", "dense"])
@settings(max_examples=15)
@given(near=links(STEPS), far=links(STEPS), per_rack=st.integers(1, 5))
def test_two_levels_with_every_rule(coupling, near, far, per_rack):
    check(COUPLINGS[coupling], HOPFIELD, {"count": 5, "per_rack": per_rack}, near | {"far": far})


@pytest.mark.parametrize(
    "exchange",
    [{"phases": "even"}, {"phases": "random", "delay": 2}, {"damping": 0.5}, {"loss": 0.3}, {"bits": 3}],
    ids=str,
)
def test_each_setting_alone(exchange):
    check(BOARD, {"kind": "id"}, {"count": 4}, exchange | {"t_com": 0.1})


def test_one_trial_runs_across_neurons():
    exchange = {"t_com": 0.04, "phases": "even", "damping": 0.3, "loss": 0.3, "far": {"t_com": 0.1}}
    check(BOARD, HOPFIELD, {"count": 3, "per_rack": 2}, exchange, trials=1)


@pytest.mark.parametrize(
    "case",
    [
        {"problem": {"kind": "bisection", "n": 400, "degree": 4}, "dynamics": {"kind": "meanfield"}},
        {"problem": {"kind": "tsp", "n": 6}, "run": {"t_max": 0.5}, "exchange": {"t_com": 0.1}},
    ],
    ids=["sums of spins and multipliers", "a quartic cost"],
)
def test_two_levels_that_are_alike_are_as_one(case):
    common = {
        "modules": {"count": 5},
        "exchange": {"t_com": 2, "bits": 6, "delay": 1, "phases": "even"},
        "run": {"trials": 3, "t_max": 9, **EXACT},
        "output": {"final_state": True},
    }
    one, two = (mfsim.run(common, {"modules.per_rack": per_rack}, **case).trials.x for per_rack in (None, 2))
    np.testing.assert_allclose(two, one, atol=1e-9)


@settings(max_examples=8)
@given(near=links(st.just(0.05), st.just("common")), far=links(st.just(0.05), st.just("common")))
def test_sequential_order(near, far):
    check(BOARD, HOPFIELD, {"count": 5, "per_rack": 2}, near | {"far": far, "order": "sequential"})


@pytest.mark.parametrize(
    "exchange",
    [
        {"t_com": 0.3},
        {"t_com": 0.01, "delay": 3},
        {"t_com": 0.5, "order": "sequential"},
        {"t_com": 0.25, "far": {"t_com": 0.33}},
        {"t_com": 0.25, "damping": 0.5, "far": {"t_com": 3, "phases": "even"}},
    ],
    ids=str,
)
def test_a_t_com_below_one_sweep(exchange):
    dynamics = {"kind": "meanfield", "update": "asynchronous", "beta": RISING, "gamma": -0.1, "noise": 0}
    check(COUPLINGS["sparse"], dynamics, {"count": 4, "per_rack": 2 if "far" in exchange else None}, exchange, t_max=7)


@pytest.mark.parametrize(("update", "t_com", "exchanges"), [("asynchronous", 1 / 3, 18), ("delayed", 1, 6)])
def test_the_t_com_that_ran_is_recorded(update, t_com, exchanges):
    run = mfsim.run(
        problem=COUPLINGS["sparse"],
        dynamics={"kind": "meanfield", "update": update},
        modules={"count": 4},
        exchange={"t_com": 0.3},
        run={"trials": 3, "t_max": 6, "stop": "never", "precision": "float64"},
    )
    assert (run.config["exchange"]["t_com"], run.exchanges, run.trials.steps[0]) == (t_com, exchanges, 6)


def test_a_plugin_adds_a_rule():
    load_plugin(ON_CHANGE)
    check(BOARD, HOPFIELD, {"count": 4}, {"t_com": 0.03, "rule": {"kind": "on_change", "threshold": 0.02}})


def test_each_publication_of_each_trial_is_lost_with_its_chance():
    run = mfsim.run(
        problem={"kind": "network", "weights": np.array([[0, 0.1], [0.1, 0]]), "bias": 0.1},
        dynamics={"kind": "hopfield", "beta": 1, "tau": 5},
        modules={"count": 2},
        exchange={"t_com": 0.01, "loss": 0.3},
        run={"trials": 16, "t_max": 3, "stop": "never", "precision": "float64"},
        output={"neurons": [0, 1], "sample_every": 0.01},
    )
    lost = np.diff(run.trace.theta_ex[1:], axis=0) == 0
    assert lost.mean() == pytest.approx(0.3, abs=0.02)
    for pair in (lost[1:], lost[:-1]), (lost[:, 1:], lost[:, :-1]), (lost[..., 0], lost[..., 1]):
        assert np.logical_and(*pair).mean() == pytest.approx(0.09, abs=0.015)


def test_solutions_stay_put():
    board = np.eye(7)[[0, 2, 4, 6, 1, 3, 5]].ravel()
    run = mfsim.run(
        problem=BOARD,
        modules={"count": 7, "per_rack": 3},
        exchange={"t_com": 1, "phases": "even", "damping": 0.5, "loss": 0.2, "far": {"t_com": 4}},
        run={"trials": 20, "t_max": 40, "initial": board, "stop": "never"},
    )
    assert (run.trace.success == 1).all()


@pytest.mark.parametrize("exchange", [{"damping": 0.9}, {"loss": 0.9}], ids=str)
def test_a_trial_is_not_settled_while_a_copy_lags(exchange):
    """The first neuron turns on at once. The second rests at 0 until it has heard nearly all of that."""
    run = mfsim.run(
        problem={"kind": "network", "weights": np.array([[0, 0], [10.0, 0]]), "bias": [5, -9.5]},
        dynamics={"kind": "meanfield", "update": "synchronous", "beta": 50},
        modules={"count": 2},
        exchange=exchange | {"t_com": 2},
        run={"trials": 16, "t_max": 500, "initial": [0, 0]},
        output={"final_state": True},
    )
    assert run.statuses == {"settled": 16}
    assert (run.trials.x > 0.99).all()


def test_one_rack_is_no_rack():
    common = {"problem": BOARD, "exchange": {"t_com": 0.2}, "run": {"t_max": 2}}
    racked = mfsim.run(common, {"exchange.far.t_com": 1}, modules={"count": 3, "per_rack": 3})
    assert_identical(racked, mfsim.run(common, modules={"count": 3}))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"exchange.phases": "odd"}, "exchange.phases: give 'common'"),
        ({"exchange.phases": [0, 1]}, "below 1"),
        ({"exchange.phases": [0, 0.5]}, "2 fractions, but there are 4 modules"),
        ({"exchange.phases": "Even", "exchange.order": "sequential"}, "needs exchange.order"),
        ({"exchange.far.t_com": 2, "exchange.order": "sequential", "modules.per_rack": 2}, "one T_com"),
        ({"exchange.far.t_com": 2}, "modules.per_rack"),
        ({"exchange.far.tcom": 2}, "Did you mean 't_com'"),
        ({"exchange.bits": 17}, "exchange.bits"),
        ({"exchange.damping": 1}, "exchange.damping"),
        ({"exchange.rule": "absent"}, "there is no 'absent'"),
        ({"exchange.t_com": 1e-9, "dynamics.kind": "meanfield"}, "the limit is"),
    ],
)
def test_bad_links_are_refused(overrides, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.run({"problem": choice(2, 8), "modules": {"count": 4}}, overrides)
