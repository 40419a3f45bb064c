import numpy as np
import pytest

import mfsim
from tests.support import EXACT, plain_network, random_network


def test_a_board_has_the_weights_of_its_equation():
    problem = {"kind": "queens", "n": 7}
    weights, bias = mfsim.weights(problem=problem)
    expected = plain_network(problem, mfsim.run(problem=problem, run={"t_max": 0.01}))
    np.testing.assert_allclose(weights.toarray(), expected[0], atol=1e-12)
    np.testing.assert_allclose(bias, expected[1])


@pytest.mark.parametrize("device", [{}, {"weight_bits": 3, "weight_spread": 0.1, "bias_spread": 0.1}], ids=str)
def test_they_are_what_the_engine_runs(device):
    config = {"problem": random_network(20, 0.3), "dynamics": {"kind": "hopfield"}, "device": device}
    weights, bias = mfsim.weights(config)
    run = mfsim.run(config, modules={"count": 20}, run={"trials": 3, "t_max": 0.01, **EXACT}, output={"neurons": "all"})
    np.testing.assert_allclose(run.trace.theta_ex[0], run.trace.x[0] @ weights.T + bias, atol=1e-12)


def test_what_no_matrix_holds_is_named():
    with pytest.warns(mfsim.InputWarning, match="Multipliers"):
        mfsim.weights(problem={"kind": "bisection", "n": 400, "degree": 4}, dynamics={"kind": "meanfield"})


def test_a_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("mfsim.memory._least_limit", lambda *_: 10**9)
    with pytest.raises(mfsim.InputError, match="written out"):
        mfsim.weights(problem={"kind": "queens", "n": 400})
