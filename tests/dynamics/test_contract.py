"""What holds for every registered dynamics and the example plugin's. Their equations are in tests/machines.py.

Defaults are in tests/test_defaults.py, and rank counts in tests/ranks/test_machines.py.
"""

import numpy as np
import pytest

import mfsim
from tests import machines
from tests.contract import KINDS, NETWORK, SIZE, gain_of, settings_of, tick_of
from tests.engine.test_checkpoints import interrupt, resume
from tests.support import assert_identical

pytestmark = pytest.mark.parametrize("kind", KINDS)
WEIGHTS, BIAS = NETWORK["weights"].toarray(), NETWORK["bias"]


def test_it_follows_its_equations_with_schedules_values_by_neuron_and_an_input(kind):
    for gain in {"from": 0.4, "to": 1.5, "over": 9 * tick_of(kind)}, np.linspace(0.4, 1.5, SIZE).tolist():
        run = mfsim.run(settings_of(kind), {f"dynamics.{gain_of(kind)}": gain})
        for name, expected in machines.replay(run, WEIGHTS, BIAS).items():
            np.testing.assert_allclose(run.trace[name][-1], expected, atol=1e-8, err_msg=name)


def test_one_trial_follows_them_too(kind):
    gain = {f"dynamics.{gain_of(kind)}": np.linspace(0.4, 1.5, SIZE).tolist()}
    run = mfsim.run(settings_of(kind), {"run.trials": 1, "modules.count": 2} | gain)
    for name, expected in machines.replay(run, WEIGHTS, BIAS).items():
        np.testing.assert_allclose(run.trace[name][-1], expected, atol=1e-8, err_msg=name)
    spins = np.asarray(run.best_solution)
    assert run.best_objective == pytest.approx(-spins @ WEIGHTS @ spins / 2 - BIAS @ spins)


def test_a_checkpoint_changes_nothing(kind):
    settings = settings_of(kind, steps=200) | {"output": {"neurons": "all", "checkpoint_every": 1e-9}}
    settings["dynamics"]["noise"] = {"mean": 0.1, "spread": 0.3}
    interrupt(settings, after=2)
    assert not mfsim.load("run.h5").complete
    assert_identical(resume(settings), mfsim.run(settings, {"output.final_state": True}))
