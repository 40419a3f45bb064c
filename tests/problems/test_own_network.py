import numpy as np
import pytest
from scipy import io, sparse

import mfsim
from tests.support import assert_identical, random_network


@pytest.mark.parametrize("density", [0.1, 1.0])
@pytest.mark.parametrize("kind", ["hopfield", "meanfield"])
def test_the_objective_is_the_energy_of_the_solution(density, kind):
    problem = random_network(37, density)
    problem["weights"] = sparse.csr_array(problem["weights"]).toarray() + np.eye(37) / 3
    run = mfsim.run(problem=problem, dynamics={"kind": kind}, run={"t_max": 20})
    x = run.trials.solution.astype(float)
    energies = -np.einsum("ti,ij,tj->t", x, problem["weights"], x) / 2 - x @ problem["bias"]
    np.testing.assert_allclose(run.trials.objective, energies, atol=1e-12)
    assert run.best_objective == run.trials.objective.min()
    assert run.success_rate is None


def test_a_target_defines_success():
    problem = {"kind": "network", "weights": [[0, -9], [-9, 0]], "bias": [2, 2.001]}
    run = mfsim.run(problem=problem | {"target": -2.001})
    np.testing.assert_array_equal(run.trials.success, run.trials.solution[:, 1] == 1)
    assert 0 < run.success_rate < 1


def test_files_give_the_same_run_as_arrays():
    problem = random_network(37, 0.1)
    sparse.save_npz("w.npz", problem["weights"])
    io.mmwrite("w.mtx", problem["weights"])
    np.save("w.npy", problem["weights"].toarray())
    np.save("h.npy", problem["bias"])
    expected = mfsim.run(problem=problem, run={"t_max": 20})
    for file in "w.npz", "w.mtx", "w.npy":
        given = {"kind": "network", "weights": file, "bias": "h.npy"}
        assert_identical(mfsim.run(problem=given, run={"t_max": 20}), expected)


@pytest.mark.parametrize("scale", [1e-40, 1e-3, 1, 1e30])
def test_uncoupled_neurons_follow_their_bias_at_any_scale(scale):
    bias = np.tile([scale, -scale], 50)
    run = mfsim.run(problem={"kind": "network", "weights": np.zeros((100, 100)), "bias": bias})
    assert run.best_solution == [1, 0] * 50
    assert run.best_objective == pytest.approx(-50 * scale, rel=1e-12, abs=0)
