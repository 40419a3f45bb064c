"""The unit of the weights shows in the settings and the energies, as the equations say, and nowhere else."""

import numpy as np
import pytest

import mfsim

PAIR = np.array([[0, -1.0], [0, 0]])
SAMPLING = {"trials": 4000, "t_max": 20}


@pytest.mark.parametrize("unit", [4.14e-21, 1e10, 1e-200])
def test_two_p_bits_have_the_boltzmann_correlation(unit):
    run = mfsim.run(
        problem={"kind": "ising", "file": unit * PAIR},
        dynamics={"kind": "pbit", "beta": 0.5 / unit},
        run=SAMPLING,
        output={"final_state": True},
    )
    products = run.trials.x.prod(axis=1)
    assert products.mean() == pytest.approx(np.tanh(0.5), abs=0.05)
    np.testing.assert_allclose(run.trials.energy, -unit * products, rtol=1e-6)


@pytest.mark.parametrize("size", [2, 1001], ids=["listed", "dense"])
def test_the_weights_that_run_are_those_given_unless_they_are_normalized(size):
    couplings = np.triu(np.full((size, size), 3e-21), 1)
    problem = {"kind": "ising", "file": couplings}
    assert mfsim.weights(problem=problem)[0][0, 1] == -3e-21
    assert 0.5 <= -mfsim.weights(problem=problem | {"normalize": True})[0][0, 1] < 1


def test_a_default_beta_is_in_the_users_unit():
    def first_beta(unit):
        run = mfsim.run(problem={"kind": "ising", "file": unit * PAIR}, dynamics={"kind": "pbit"}, run=SAMPLING)
        return run.config["dynamics"]["beta"]["from"]

    assert first_beta(1e10) == pytest.approx(first_beta(1) / 1e10)


@pytest.mark.parametrize(
    "problem",
    [
        lambda unit: {"kind": "ising", "file": unit * PAIR},
        lambda unit: {"kind": "ising", "generator": "lattice", "shape": [4], "distribution": unit},
        lambda unit: {"kind": "network", "weights": unit * PAIR},
    ],
)
def test_weights_that_the_precision_cannot_hold_are_refused(problem):
    with pytest.raises(mfsim.InputError, match="Use float64"):
        mfsim.run(problem=problem(1e-40), run={"precision": "float32"})
    with pytest.raises(mfsim.InputError, match="another unit"):
        mfsim.run(problem=problem(1e200))
