import numpy as np
import pytest
from scipy import special, stats

from mfsim import lanes
from mfsim.lanes import Rows, aligned_rows, kernel, trial_keys


@kernel
def evaluate(x, results):
    for i in range(len(x)):
        results[0][i], results[1][i], results[2][i] = lanes.tanh(x[i]), lanes.sigmoid(x[i]), lanes.exp(x[i])
        results[3][i] = lanes.log(abs(x[i]))


@kernel
def draw(keys, neurons, steps):
    for step in range(len(steps)):
        for neuron in range(len(steps[step])):
            steps[step][neuron] = lanes.normal(
                lanes.step_bits((keys[0], keys[1]), step, neurons[neuron]), steps[step][neuron]
            )


def results_for(values, dtype):
    x = np.asarray(values, dtype).reshape(-1, 8)
    results = aligned_rows((4, *x.shape), dtype)
    evaluate(x.view(Rows), results)
    return x.astype(float).ravel(), np.asarray(results).reshape(4, -1)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 2e-15)])
def test_functions_keep_their_relative_precision(dtype, tolerance):
    sizes = np.geomspace(1e-20, 12, 40_000)
    x, results = results_for([*sizes, *-sizes], dtype)
    for result, expected in zip(results, [np.tanh(x), special.expit(x), np.exp(x), np.log(abs(x))], strict=True):
        np.testing.assert_allclose(result, expected, rtol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_outputs_saturate_without_overflow(dtype):
    x, (tanh, sigmoid, *_) = results_for([-np.inf, -1e30, -1e3, -90, 90, 1e3, 1e30, np.inf], dtype)
    np.testing.assert_array_equal(tanh, np.sign(x))
    np.testing.assert_allclose(sigmoid, x > 0, atol=1e-30, rtol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_noise_is_standard_normal_and_independent_across_steps_neurons_and_trials(dtype):
    noise = aligned_rows((400, 400, 16), dtype)
    draw(trial_keys(0, np.arange(16)).view(Rows), lanes.neuron_keys(np.arange(400, dtype=np.uint32)), noise)
    noise = np.asarray(noise, float)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    for beyond in 1, 2, 3, 4:
        assert stats.binomtest(int((abs(noise) > beyond).sum()), noise.size, 2 * stats.norm.sf(beyond)).pvalue > 0.001
    pairs = noise * np.roll(noise, 1, 0)
    for values, axis in *((noise, axis) for axis in range(3)), (pairs, 1), (pairs, 2), ((noise**2 - 1) / 2**0.5, 1):
        assert abs((values * np.roll(values, 1, axis)).mean()) < 4 / np.sqrt(noise.size)


@kernel
def evaluate_more(x, results):
    for i in range(len(x)):
        v = x[i]
        results[0][i], results[1][i], results[2][i] = lanes.sin(v), lanes.cos(v), lanes.arccos(lanes.clip(v, -1, 1))
        results[3][i], results[4][i], results[5][i], results[6][i] = v**3, v**-2.0, v**0.5, 0.9 ** abs(v)
        results[7][i], results[8][i] = lanes.where(v != 0, 2, -0.5), v ** lanes.rint(lanes.clip(v, -3, 3))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-7), (np.float64, 2e-15)])
def test_angles_of_any_size_powers_and_choices(dtype, tolerance):
    sizes = np.geomspace(1e-6, 1e5, 4000 - 4)
    x = np.array([*sizes, *-sizes, 0, 1, -1, np.pi, np.pi / 2, 2, -3, np.nan], dtype).reshape(-1, 8)
    results = aligned_rows((9, *x.shape), dtype)
    evaluate_more(x.view(Rows), results)
    results, x = np.asarray(results), x.astype(float)
    np.testing.assert_allclose(results[:2], [np.sin(x), np.cos(x)], atol=tolerance, rtol=0)
    np.testing.assert_array_equal(results[7], np.where(x != 0, 2, -0.5))
    with np.errstate(all="ignore"):
        expected = [np.arccos(x.clip(-1, 1)), x**3, x**-2.0, x**0.5, 0.9 ** abs(x), x ** np.rint(x.clip(-3, 3))]
    known = abs(x) < 100
    for result, values in zip(results[[2, 3, 4, 5, 6, 8]], expected, strict=True):
        np.testing.assert_allclose(result[known], values[known], rtol=10 * tolerance)
