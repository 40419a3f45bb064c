"""Statuses, remarks and recorded values tell what happened."""

from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import mfsim
from mfsim.dynamics import Dynamics
from mfsim.lanes import record
from tests.support import EXACT, assert_identical

BOARD = {"kind": "queens", "n": 8}
CUT = {"problem": {"kind": "maxcut", "n": 200, "degree": 20}, "dynamics": {"kind": "meanfield"}, "run": {"trials": 16}}


def remarks(run):
    return " ".join(run.remarks)


@pytest.mark.parametrize("update", ["asynchronous", "delayed"])
def test_at_t_com_0_modules_take_turns_and_do_as_well_as_the_whole(update):
    whole, split = (mfsim.run(CUT, {"dynamics.update": update}, modules={"count": count}) for count in (1, 16))
    assert split.trials.objective.mean() > 0.99 * whole.trials.objective.mean()
    assert "take turns" in remarks(split)
    assert not whole.remarks


def test_an_answer_that_flips_with_every_exchange_is_not_settled():
    run = mfsim.run(CUT, modules={"count": 50}, exchange={"t_com": 1})
    assert run.statuses == {"timeout": 16}
    assert run.trials.cycling.all()
    assert "16 trials ended in a cycle with the exchange. Lower exchange.t_com" in remarks(run)


@pytest.mark.parametrize("exchange", [{"t_com": 1.5}, {"t_com": 5}, {"t_com": 1, "delay": 2}], ids=str)
@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_a_board_past_the_wall_is_said_to_cycle(kind, exchange):
    settings = {"problem": BOARD, "dynamics": {"kind": kind}, "modules": {"count": 8}}
    assert "cycle with the exchange" in remarks(mfsim.run(settings, exchange=exchange))
    assert not mfsim.run(settings, exchange={"t_com": 0.2}, run={"stop": "never", "t_max": 30}).remarks


def test_outputs_that_never_left_the_middle_are_named_with_the_gain():
    problem = {"kind": "network", "weights": [[0, -1], [-1, 0]], "bias": 0.5}
    assert "Raise dynamics.beta" in remarks(mfsim.run(problem=problem, dynamics={"beta": 0.5}))
    assert not mfsim.run(problem=problem).remarks


def test_a_step_too_long_for_the_weights_is_named():
    problem = {"kind": "network", "weights": 100 * (np.eye(50) - 1), "bias": 1050}
    run = mfsim.run(problem=problem, dynamics={"beta": 10}, run={"dt": 0.01, "t_max": 1})
    assert "run.dt = 0.01 is too long" in remarks(run)


def test_one_module_does_not_feel_the_exchange():
    plain, slow = (mfsim.run(problem=BOARD, exchange=exchange) for exchange in ({}, {"t_com": 10, "delay": 3}))
    assert_identical(plain, slow)


def test_times_are_recorded_as_they_ran():
    run = mfsim.run(problem=BOARD, modules={"count": 2}, exchange={"t_com": 0.25}, run={"dt": 0.1, "t_max": 1.04})
    assert (run.config["exchange"]["t_com"], run.config["run"]["t_max"], run.exchanges) == (0.2, 1.0, 5)


@record
class LoudRule(NamedTuple):
    dt: float

    variables = ("u",)

    def start(self, x):
        return x, (x,)

    def step(self, field, x, state, xi):
        u = state[0] + self.dt * (40 + field / 100 - state[0])
        return u, (u,)

    def potential(self, x, state):
        return 0 * x


class Loud(Dynamics):
    kind: str = "loud"

    def rule(self, outputs):
        return LoudRule


class Declared(Loud):
    reach: ClassVar = 50.0


def test_outputs_far_out_of_range_give_right_sums_or_a_refusal(monkeypatch):
    def run(dynamics, count):
        monkeypatch.setitem(mfsim.dynamics.DYNAMICS.kinds, "loud", dynamics)
        settings = {"problem": BOARD, "dynamics": {"kind": "loud"}, "run": {"trials": 3, "t_max": 3, **EXACT}}
        return mfsim.run(settings, modules={"count": count}, output={"final_state": True}).trials.x

    with pytest.raises(mfsim.InputError, match=r"beyond ±1 .* `reach`"):
        run(Loud, 2)
    assert run(Loud, 1).min() > 20
    np.testing.assert_allclose(run(Declared, 2), run(Loud, 1), rtol=1e-12)
