"""Every row of an input is played, for as long as it is meant to be."""

import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.config import Config
from mfsim.dynamics import DYNAMICS
from mfsim.studies.prepare import prepare
from mfsim.transport import Group

KINDS = [kind for kind in DYNAMICS.kinds if DYNAMICS[kind].__module__.startswith("mfsim.")]
UNCOUPLED = {"kind": "network", "weights": sparse.csr_array((3, 3))}


def integrated(values, every, **run):
    """A noiseless BRIM node with no couplings adds up its input, so its trace is the input's integral."""
    return mfsim.run(
        problem=UNCOUPLED,
        dynamics={"kind": "brim", "noise": 0, "coupling": 1},
        run={"trials": 2, "precision": "float64", "initial": [0, 0], "input": {"values": values, "every": every}} | run,
        output={"neurons": "all", "sample_every": 1e-9},
    )


def test_a_pulse_of_five_short_rows_is_played_under_the_default_step():
    run = integrated([0, 0, 1, 1, 1, 1, 1, 0], every=0.01, t_max=1)
    assert run.config["run"]["dt"] == 0.01
    np.testing.assert_allclose(run.trace.x[:9, 0, 0], [0, 0, 0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.05], atol=1e-12)


@pytest.mark.parametrize("dt", [0.003, 0.01, 0.025, 0.1, 0.5])
@pytest.mark.parametrize("shape", [(23,), (23, 3)])
def test_under_any_step_each_row_counts_for_its_own_length(dt, shape):
    values = np.random.default_rng(0).normal(size=shape)
    run = integrated(values, every=0.02, dt=dt, t_max=1.5, stop="never")
    integral = 0.02 * np.cumsum(np.append(0, values.reshape(23, -1)[:, -1]))
    expected = np.interp(run.trace.t, 0.02 * np.arange(24), integral)
    np.testing.assert_allclose(run.trace.x[:, 0, 2], expected, atol=1e-12)
    assert any("spans several rows" in remark for remark in run.summary["remarks"]) == (dt > 0.02)


def test_sampling_at_the_start_gives_each_step_the_row_that_is_held_then():
    values = np.arange(10) / 10
    run = integrated(values, every=0.04, dt=0.1, t_max=0.5, input_sampling="start")
    np.testing.assert_allclose(np.diff(run.trace.x[:, 0, 0]), 0.1 * np.append(values[[0, 2, 5, 7]], 0), atol=1e-12)


def test_a_length_of_the_users_that_cuts_the_input_short_gets_a_remark():
    remarks = integrated([1, 2, 3], every=1, t_max=2).summary["remarks"]
    assert "The input lasts until 3, but run.t_max = 2 cuts it short." in remarks


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("problem", ["maxcut", "queens", "coloring"])
@pytest.mark.parametrize(("rows", "every"), [(5, 0.007), (3, 0.25), (7, 1234.5)])
def test_the_default_step_length_and_stop_follow_the_input(kind, problem, rows, every):
    tables = {"problem": {"kind": problem}, "dynamics": {"kind": kind}}
    drive = {"run": {"input": {"values": np.ones(rows), "every": every}}}
    usual, driven = (prepare(Config.parse(each), Group()).config for each in (tables, tables | drive))
    assert driven.run.t_max >= rows * every * (1 - 1e-12)
    assert driven.run.t_max == pytest.approx(max(usual.run.t_max, rows * every), abs=1)
    assert driven.run.stop != "solved"
    if not driven.dynamics.discrete:
        steps = every / driven.run.dt
        assert steps == pytest.approx(round(steps), abs=1e-6)
        assert min(every, usual.run.dt / 2) <= driven.run.dt <= usual.run.dt


@pytest.mark.parametrize("stop", [{}, {"stop": "settled"}], ids=["by default", "asked to settle"])
def test_mean_field_does_not_halt_before_its_input_has_ended(stop):
    drive = {"values": [1, 1, -1], "every": 600}
    dynamics = {"kind": "meanfield", "beta": 50}
    run = mfsim.run(problem=UNCOUPLED, dynamics=dynamics, run={"trials": 2, "input": drive, **stop})
    assert (run.trials.t_end >= 1800).all()
