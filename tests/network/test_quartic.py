from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mfsim
from tests import oracle
from tests.support import EXACT

N = 5
POINTS = np.random.default_rng(3).random((N, 2))
PROBLEM = {"kind": "tsp", "coordinates": POINTS, "energy": "quartic"}


def all_tours(points):
    tours = np.array([(0, *rest) for rest in permutations(range(1, len(points))) if rest[0] < rest[-1]])
    return tours, cdist(points, points)[tours, np.roll(tours, 1, axis=1)].sum(axis=1)


def energy(x, used, theta):
    """As the manual gives it, pair by pair. It takes complex x, for exact derivatives."""
    distances, board = cdist(POINTS, POINTS), x.reshape(N, N)
    beside = np.isin(np.subtract.outer(range(N), range(N)) % N, (1, N - 1))
    c, pairs = np.kron(beside, distances / distances.max()), np.outer(x, x)
    cost = (c * pairs * (1 - pairs)).sum() / 2 + ((c * pairs).sum() / 2) ** 2 / (2 * theta / distances.max())
    lines = sum(((board.sum(axis) - 1) ** 2).sum() / 2 for axis in (0, 1)) - N  # less its constant
    own = used["self_coupling"] * x * (1 - x) / 2 - used["bias"] * x
    return used["line_penalty"] * lines + used["cost_weight"] * cost + own.sum()


@pytest.mark.parametrize("layout", ["2x2", np.arange(N * N) % 3])
def test_modules_follow_the_gradient_at_their_own_and_the_frozen_outputs(layout):
    initial, theta = np.random.default_rng(0).uniform(0.1, 0.6, (2, N * N)), 2.5
    run = mfsim.run(
        problem=PROBLEM | {"theta": theta},
        dynamics={"beta": 3, "noise": 0},
        modules={"layout": layout},
        exchange={"t_com": 0.04},
        run={"trials": 2, "t_max": 0.1, "dt": 0.01, "initial": initial, **EXACT},
        output={"final_state": True},
    )
    used, neurons, module_of = (
        run.config["problem"],
        oracle.Analogue(run.config["dynamics"], 0.01, initial),
        run.network.module,
    )
    for step in range(10):
        frozen = neurons.x.copy() if step % 4 == 0 else frozen  # noqa: F821
        for own in (np.flatnonzero(module_of == module) for module in range(run.modules)):
            seen = np.where(np.isin(range(N * N), own), neurons.x, frozen)
            nudges = 1e-30j * np.eye(N * N)[own]
            field = [[-energy(x + nudge, used, theta).imag / 1e-30 for nudge in nudges] for x in seen]
            neurons.step(own, np.zeros((len(own), len(own))), np.array(field), step)
    np.testing.assert_allclose(run.trials.x, neurons.x, atol=1e-10)
    true_energy = neurons.potential(9) + [energy(x, used, theta) for x in neurons.x]
    np.testing.assert_allclose(run.trials.energy, true_energy, atol=1e-10)


@pytest.mark.parametrize("allowed", [1, 3])
def test_just_the_tours_shorter_than_theta_are_stable(allowed):
    points = np.random.default_rng(5).random((6, 2))
    tours, lengths = all_tours(points)
    boards, theta = np.eye(6)[tours].reshape(len(tours), -1), np.sort(lengths)[allowed - 1 : allowed + 1].mean()
    run = mfsim.run(
        problem=PROBLEM | {"coordinates": points, "theta": theta},
        run={"trials": len(tours), "initial": boards, "t_max": 60},
        output={"final_state": True},
    )
    stayed = (run.trials.status == "settled") & (np.rint(run.trials.x) == boards).all(axis=1)
    np.testing.assert_array_equal(stayed, lengths < theta)


@pytest.mark.parametrize("n", [4, 5, 6, 7])
def test_without_being_told_its_length_trials_come_to_rest_on_the_optimal_tour(n):
    points = np.random.default_rng(n).random((n, 2))
    run = mfsim.run(problem=PROBLEM | {"coordinates": points}, output={"sample_every": 1e9})
    rested = run.trials.status == "settled"
    assert rested.mean() > 0.8
    np.testing.assert_allclose(run.trace.objective[-1][rested[:16]], all_tours(points)[1].min())


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"dynamics": {"kind": "meanfield"}}, "dynamics.kind = 'id'"),
        ({"problem": {"coupling": "dense"}}, "no matrix"),
        ({"problem": {"coordinates": np.zeros((40, 2))}}, "at most 32 cities"),
        ({"problem": {"coordinates": None, "distances": -np.ones((4, 4))}}, "0 or more"),
        ({"problem": {"energy": "quadratic", "theta": 3}}, "quartic"),
    ],
)
def test_what_makes_no_sense_is_refused(sections, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.run({"problem": PROBLEM}, **sections)
