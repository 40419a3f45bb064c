"""What the papers' equations imply, whatever the implementation."""

import numpy as np
import pytest

import mfsim
from tests.support import EXACT, assert_identical, random_network

BOARD = {"kind": "queens", "n": 8}
HOPFIELD = {"kind": "hopfield"}
SOLUTION = np.eye(8)[[0, 4, 7, 5, 2, 6, 1, 3]].ravel()


@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_exchanging_at_every_step_equals_the_unsplit_network(kind):
    settings = {"problem": BOARD, "dynamics": {"kind": kind}, "output": {"final_state": True}}
    settings["run"] = {"trials": 3, "t_max": 1, **EXACT}
    split, whole = (mfsim.run(settings, modules={"count": count}) for count in (5, 1))
    np.testing.assert_allclose(split.trials.x, whole.trials.x, atol=1e-9, rtol=0)


@pytest.mark.parametrize("kind", ["hopfield", "id"])
@pytest.mark.parametrize("t_com", [0, 0.3, 1, 20])
def test_a_solution_stays_put(kind, t_com):
    settings = {"problem": BOARD, "dynamics": {"kind": kind}, "run": {"initial": SOLUTION}}
    run = mfsim.run(settings, modules={"count": 8}, exchange={"t_com": t_com})
    assert (run.trace.success == 1).all()
    assert run.statuses == {"settled": 64}
    assert run.best_solution == [0, 4, 7, 5, 2, 6, 1, 3]


def energies(problem, t_com):
    return mfsim.run(
        problem=problem,
        dynamics=HOPFIELD | {"beta": 5},
        modules={"count": 4},
        exchange={"t_com": t_com},
        run={"trials": 3, "t_max": 4, "dt": 0.001, **EXACT},
        output={"sample_every": 0.05},
    ).trace


@pytest.mark.parametrize("problem", [BOARD, random_network(40, 0.15, symmetric=True)], ids=["board", "sparse"])
def test_energy_never_rises_when_exchanging_at_every_step(problem):
    change = np.diff(energies(problem, 0).energy, axis=0)
    assert change.max() < 1e-12
    assert change.sum(axis=0).max() < -0.1


def test_modular_energy_rises_only_across_exchanges():
    rises = (np.diff(energies(BOARD, 1).modular_energy, axis=0) > 1e-12).any(axis=1)
    assert set(np.flatnonzero(rises)) <= {20, 40, 60}
    assert rises.any()


@pytest.mark.parametrize("check_every", [1, 40])
def test_a_network_that_cycles_is_not_settled_even_in_step_with_the_checks(check_every):
    run = mfsim.run(
        problem=BOARD,
        dynamics=HOPFIELD,
        modules={"count": 8},
        exchange={"t_com": 20},
        run={"t_max": 400, "check_every": check_every},
        output={"sample_every": 20},
    )
    assert run.statuses == {"timeout": 64}
    energy = run.trace.energy
    repeats = np.isclose(energy[-1], energy[-3], rtol=1e-4) & ~np.isclose(energy[-1], energy[-2], rtol=0.1)
    assert repeats.any()


@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_stopping_when_settled_gives_the_success_of_running_on(kind):
    settings = {"problem": BOARD, "dynamics": {"kind": kind}, "modules": {"count": 8}, "exchange": {"t_com": 0.2}}
    early, late = (
        mfsim.run(settings, run={"trials": 400, "t_max": 100, "stop": stop}) for stop in ("settled", "never")
    )
    assert abs(early.success_rate - late.success_rate) <= 0.005
    assert early.neuron_steps < late.neuron_steps / 2


def test_stopping_when_solved_ends_each_trial_at_its_first_solution():
    early, late = (mfsim.run(problem=BOARD, run={"t_max": 30, "stop": stop}) for stop in ("solved", "never"))
    solved = early.trials.status == "solved"
    assert solved.sum() > 32
    np.testing.assert_array_equal(early.trials.t_solved, late.trials.t_solved)
    np.testing.assert_array_equal(early.trials.t_end[solved], early.trials.t_solved[solved])


@pytest.mark.parametrize("exchange", [{}, {"delay": 1, "bits": 4}, {"order": "sequential"}], ids=str)
def test_sampling_changes_no_trial(exchange):
    settings = {"problem": BOARD, "modules": {"count": 3}, "exchange": {"t_com": 0.3} | exchange, "run": {"t_max": 25}}
    often, seldom = (mfsim.run(settings, output={"sample_every": t, "final_state": True}) for t in (0.07, 9))
    assert_identical(often, seldom, groups=["trials"])


def test_a_trial_is_the_same_among_4_or_400_and_a_seed_of_0_is_a_seed():
    def final(trials, seed):
        return mfsim.run(problem=BOARD, run={"trials": trials, "seed": seed}, output={"final_state": True}).trials.x

    np.testing.assert_array_equal(final(4, 0), final(400, 0)[:4])
    assert not np.array_equal(final(4, 0), final(4, 1))


def test_noise_has_the_variance_of_an_ornstein_uhlenbeck_process():
    run = mfsim.run(
        problem={"kind": "network", "weights": np.zeros((50, 50))},
        dynamics=HOPFIELD | {"noise": 0.2, "tau": 0.5, "beta": 1},
        run={"t_max": 5},
        output={"final_state": True},
    )
    assert np.arctanh(2 * run.trials.x - 1).var() == pytest.approx(0.2**2 * 0.5 / 2, rel=0.08)


def test_exchanges_and_bytes_are_counted_as_if_each_module_had_a_rank():
    ring = np.roll(np.eye(40), 1, axis=1)  # each of 4 modules hears one neuron of the next
    run = mfsim.run(
        problem={"kind": "network", "weights": ring},
        modules={"count": 4},
        exchange={"t_com": 0.5},
        run={"trials": 3, "t_max": 10, **EXACT},
    )
    assert (run.exchanges, run.bytes_sent, run.neuron_steps) == (20, 20 * 3 * 4 * 8, 40 * 3 * 1000)
