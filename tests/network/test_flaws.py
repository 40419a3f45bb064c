import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.config import Config
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests import machines
from tests.contract import settings_of
from tests.support import random_network

PROBLEMS = {
    "sparse": random_network(300, 0.1, symmetric=True),
    "dense": random_network(100, 1.0, symmetric=True),
    "sums": {"kind": "queens", "n": 12},
}


def running(problem, **device):
    network = prepare(Config.parse({"problem": problem, "device": device}), Group()).network
    neurons = np.arange(network.size)
    return sum(sparse.csr_array(term.rows(neurons)).toarray() for term in network.summands), network.bias[neurons]


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_a_spread_is_relative_symmetric_and_seeded(problem):
    (true, true_bias), (weights, bias) = running(problem), running(problem, weight_spread=0.05, bias_spread=0.2)
    np.testing.assert_array_equal(weights, weights.T)
    np.testing.assert_array_equal(weights != 0, true != 0)
    ratios = weights[true != 0] / true[true != 0]
    assert (ratios.mean(), ratios.std()) == pytest.approx((1, 0.05), abs=0.003)
    assert (bias / true_bias).std() == pytest.approx(0.2, abs=0.04)
    assert (running(problem, weight_spread=0.05, seed=1)[0] != weights)[true != 0].all()


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_bits_give_the_nearest_level_and_keep_absent_weights_absent(bits):
    (true, true_bias), (weights, bias) = running(PROBLEMS["sparse"]), running(PROBLEMS["sparse"], weight_bits=bits)
    levels = np.linspace(-1, 1, max(2, 2**bits - 1)) * np.abs(true).max()
    nearest = levels[np.abs(true[..., None] - levels).argmin(axis=-1)]
    np.testing.assert_allclose(weights, nearest * (true != 0), atol=1e-12)
    np.testing.assert_array_equal(bias, true_bias)
    assert len(np.unique(running(PROBLEMS["sparse"], bias_bits=bits)[1])) <= 2**bits


def test_the_flawed_weights_run_and_the_true_ones_judge():
    settings, device = settings_of("hopfield"), {"weight_bits": 3, "weight_spread": 0.3, "bias_spread": 0.3}
    run, problem = mfsim.run(settings, device=device), settings["problem"]
    np.testing.assert_allclose(run.trace.x[-1], machines.replay(run, *running(problem, **device))["x"], atol=1e-9)
    x = run.trials.solution[:].astype(float)
    np.testing.assert_allclose(
        run.trials.objective, -(x @ problem["weights"] * x).sum(axis=1) / 2 - x @ problem["bias"]
    )


@pytest.mark.parametrize(
    ("problem", "message"),
    [({"kind": "queens", "n": 2000}, "writes out"), ({"kind": "tsp", "energy": "quartic"}, "higher order")],
)
def test_weights_that_cannot_be_written_out_are_refused(problem, message):
    with pytest.raises(mfsim.InputError, match=message):
        running(problem, weight_spread=0.1)
