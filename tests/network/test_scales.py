import numpy as np
import pytest

from mfsim.network import Dense, Network, Outputs
from mfsim.network.scales import Scales, Spectrum


@pytest.mark.parametrize("size", [1, 2, 30, 400])
def test_the_spectrum_is_near_the_true_one(size):
    half = np.random.default_rng(0).normal(size=(size, size))
    values, spectrum = np.linalg.eigvalsh(half + half.T), Spectrum.of((half + half.T).dot, size)
    np.testing.assert_allclose([spectrum.lowest, spectrum.highest], values[[0, -1]], rtol=0.03)


@pytest.mark.parametrize("outputs", [Outputs.UNIT, Outputs.SPIN])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_the_slope_is_taken_where_inhibition_cancels_the_bias(outputs, share):
    network = Network((Dense(np.eye(50) - 1),), np.full(50, 49 * share), Outputs.UNIT).recoded(outputs)
    scales = Scales(network)
    assert scales.slope == pytest.approx(4 * share * (1 - share))
    assert scales.stiffness == pytest.approx(49 * scales.growth)


@pytest.mark.parametrize("weights", [np.zeros((9, 9)), -np.ones((9, 9))], ids=["uncoupled", "convex"])
def test_where_no_pattern_grows_the_margin_is_the_typical_field(weights):
    scales = Scales(Network((Dense(weights),), np.full(9, 3.0), Outputs.UNIT))
    assert scales.margin == scales.field > 1
