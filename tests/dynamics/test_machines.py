from itertools import product

import numpy as np
import pytest
from scipy import sparse, stats

import mfsim
from tests import machines, oracle
from tests.contract import NETWORK, SIZE, settings_of
from tests.support import assert_identical, random_network


def test_pbits_sample_the_boltzmann_distribution_in_one_module_and_not_with_stale_fields():
    problem, beta = random_network(10, 1.0, symmetric=True), 0.6
    spins = np.array(list(product([-1, 1], repeat=10)))
    weights = np.exp(beta * ((spins @ problem["weights"] * spins).sum(axis=1) / 2 + spins @ problem["bias"]))

    def fit(modules):
        run = mfsim.run(
            problem=problem,
            dynamics={"kind": "pbit", "beta": beta},
            modules={"count": modules},
            exchange={"t_com": 4},
            run={"trials": 200_000, "t_max": 40, "check_every": 40},
        )
        counts = np.bincount((run.trials.solution[:] > 0) @ 2 ** np.arange(10)[::-1], minlength=1024)
        return stats.chisquare(counts, weights / weights.sum() * counts.sum()).pvalue

    assert fit(1) > 0.001
    assert fit(2) < 1e-9


@pytest.mark.parametrize("coupling", ["structured", "dense"])
def test_both_outputs_of_an_oscillator_pass_through_sums_and_plain_matrices(coupling):
    board = {"kind": "queens", "n": 5, "coupling": coupling}
    run = mfsim.run(
        settings_of("kuramoto") | {"problem": board},
        {"dynamics.noise": 0, "run.input": None, "output.final_state": True},
    )
    used = run.config["problem"]
    weights, bias = oracle.queens(5, used["diagonal_penalty"], used["self_coupling"], used["bias"])
    bias, weights = bias + weights.diagonal() / 2, weights - np.diag(weights.diagonal())
    weights, bias = weights / 4, (bias + weights.sum(axis=1) / 2) / 2  # for spins
    phi = machines.replay(run, weights, bias)["phi"]
    np.testing.assert_allclose(run.trace.phi[-1], phi, atol=1e-8)
    np.testing.assert_allclose(run.trace.x[0], np.cos(run.trace.phi[0]), atol=1e-12)
    np.testing.assert_allclose(run.trials.x, np.cos(phi), atol=1e-8)
    np.testing.assert_allclose(run.trace.stability[-1], (np.cos(phi) ** 2).mean(axis=1), atol=1e-8)
    k = oracle.value_at(run.config["dynamics"]["k"], 19 * 0.02) / run.config["dynamics"]["coupling"]
    pairs = (weights * np.cos(phi[:, :, None] - phi[:, None])).sum(axis=(1, 2)) / 2
    np.testing.assert_allclose(run.trials.energy, k * (np.sin(phi) ** 2).sum(axis=1) - pairs - np.cos(phi) @ bias)


def decay(size, tau, overrides=None):
    """The time constant of each of some uncoupled neurons, from one step."""
    run = mfsim.run(
        {"problem": {"kind": "network", "weights": sparse.csr_array((size, size))}},
        overrides,
        dynamics={"kind": "hopfield", "tau": tau, "beta": 1},
        run={"trials": 1, "t_max": 0.01, "dt": 0.01, "precision": "float64", "initial": [0.9, 0.9]},
        output={"neurons": "all"},
    )
    return 0.01 / (1 - run.trace.u[-1, 0] / run.trace.u[0, 0])


def test_a_spread_has_its_mean_and_relative_deviation_and_follows_the_seed():
    spread = {"mean": 2, "spread": 0.3}
    taus = decay(20_000, spread)
    assert (taus.mean(), taus.std()) == pytest.approx((2, 0.6), rel=0.02)
    np.testing.assert_array_equal(decay(50, spread), taus[:50])
    assert abs(np.corrcoef(decay(20_000, spread, {"device.seed": 1}), taus)[0, 1]) < 0.03


def test_values_by_neuron_come_from_a_file_and_a_changed_file_is_not_resumed():
    np.save("tau.npy", taus := np.linspace(1, 2, SIZE))
    np.testing.assert_allclose(decay(SIZE, "tau.npy"), taus)
    settings = settings_of("hopfield") | {"dynamics": {"tau": "tau.npy", "noise": [0.0] * SIZE}}
    run = mfsim.run(settings, out="run.h5")
    assert_identical(mfsim.run(settings, {"dynamics.tau": taus}), run)
    np.save("tau.npy", 2 * taus)
    with pytest.raises(mfsim.InputError, match=r"file of dynamics\.tau"):
        mfsim.run(settings, out="run.h5", resume=True)


def test_a_trial_does_not_settle_before_its_input_has_ended():
    drive = {"values": [0, 0, 0, 5], "every": 20}
    run = mfsim.run(problem=NETWORK, run={"input": drive, "t_max": 200, "trials": 4}, output={"neurons": [0]})
    assert run.statuses == {"settled": 4}
    assert (run.trials.t_end > 80).all()
    np.testing.assert_allclose(run.trace.theta_ex[[60, 61, 80, 81], 0, 0] - NETWORK["bias"][0], [0, 5, 5, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dynamics.tau": [1, 2]}, r"dynamics\.tau should hold 23 numbers"),
        ({"dynamics.tau": [1] * 22 + [0]}, r"dynamics\.tau: should be greater than 0"),
        ({"dynamics.tau": "absent.npy"}, r"dynamics\.tau: .*absent\.npy"),
        ({"dynamics.tau": {"spread": 0.1}}, r"dynamics\.tau\.mean is required"),
        ({"dynamics.tau": {"mean": 1, "sprad": 0.1}}, "Did you mean 'spread'"),
        ({"run.input": {"values": np.ones((2, 3)), "every": 1}}, r"shape \(times, 23\)"),
        ({"run.input": {"values": [1, np.nan], "every": 1}}, r"run\.input\.values"),
        ({"run.input": {"values": [1]}}, r"run\.input\.every is required"),
        ({"output.neurons": "some"}, r"output\.neurons"),
    ],
)
def test_bad_values_are_named(changes, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.run({"problem": NETWORK}, changes)
