import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import mfsim
from tests import oracle
from tests.support import EXACT, plain_network, random_network

COUPLINGS = {
    "groups": {"kind": "queens", "n": 7},
    "groups written out": {"kind": "queens", "n": 7, "coupling": "dense"},
    "sparse": random_network(49, 0.1),
    "dense": random_network(49, 1.0),
}
RISING = {"from": 0.5, "to": 2.0, "over": 9, "shape": "geometric"}


def check(problem, dynamics, modules, exchange, trials=3, t_max=0.37):
    low = -1 if dynamics["kind"] == "meanfield" else 0
    initial = np.random.default_rng(1).uniform(low + 0.01, 0.4, (trials, 49))
    run = mfsim.run(
        problem=problem,
        dynamics=dynamics,
        modules=modules,
        exchange=exchange,
        run={"trials": trials, "t_max": t_max, "initial": initial, "check_every": t_max / 3, **EXACT},
        output={"final_state": True, "neurons": [48, 0, 20]},
    )
    expected = oracle.replay(run, *plain_network(problem, run), initial)
    close = {"atol": 1e-9, "rtol": 0}
    np.testing.assert_allclose(run.trials.x, expected.x, **close)
    np.testing.assert_allclose(run.trials.energy, expected.energy, **close)
    np.testing.assert_allclose(run.trace.modular_energy[-1], expected.modular_energy[:16], **close)
    np.testing.assert_allclose(run.trace.theta_ex[-1], expected.theta_ex[:16, [48, 0, 20]], **close)
    spins = expected.x if low else 2 * expected.x - 1
    np.testing.assert_allclose(run.trace.stability[-1], (spins**2).mean(axis=1)[:16], **close)


@pytest.mark.parametrize("kind", ["hopfield", "id"])
@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize(("count", "t_com"), [(2, 0), (5, 0.07), (49, 0.3)])
def test_blocks(kind, coupling, count, t_com):
    check(COUPLINGS[coupling], {"kind": kind}, {"count": count}, {"t_com": t_com})


@pytest.mark.parametrize("layout", ["3x2", "rows", "columns", np.arange(49) % 3])
def test_board_layouts(layout):
    modules = {"layout": layout} | ({"count": 4} if isinstance(layout, str) and "x" not in layout else {})
    check(COUPLINGS["groups"], {"kind": "id"}, modules, {"t_com": 0.05})


@pytest.mark.parametrize("coupling", ["groups", "sparse", "dense"])
@pytest.mark.parametrize("count", [1, 3])
def test_one_trial_runs_across_neurons(coupling, count):
    check(COUPLINGS[coupling], {"kind": "hopfield"}, {"count": count}, {"t_com": 0.04}, trials=1)


@pytest.mark.parametrize("coupling", ["groups", "sparse", "dense"])
@given(
    count=st.integers(2, 9),
    steps=st.integers(1, 12),
    order=st.sampled_from(["concurrent", "sequential"]),
    delay=st.integers(0, 3),
    bits=st.sampled_from([None, 1, 4, 16]),
)
def test_every_way_to_exchange(coupling, count, steps, order, delay, bits):
    exchange = {"t_com": steps / 100, "order": order, "delay": delay, "bits": bits}
    check(COUPLINGS[coupling], {"kind": "hopfield"}, {"count": count}, exchange)


@pytest.mark.parametrize("update", ["asynchronous", "synchronous", "delayed"])
@pytest.mark.parametrize("coupling", ["sparse", "dense"])
@pytest.mark.parametrize(
    "exchange", [{}, {"t_com": 3, "order": "sequential"}, {"t_com": 2, "delay": 1, "bits": 2}], ids=str
)
def test_mean_field(update, coupling, exchange):
    dynamics = {"kind": "meanfield", "update": update, "beta": RISING, "gamma": -0.1, "noise": 0}
    check(COUPLINGS[coupling], dynamics, {"count": 4}, exchange, t_max=31)


@pytest.mark.parametrize("update", ["asynchronous", "synchronous", "delayed"])
@pytest.mark.parametrize("eta", [0.3, 1.2, {"from": 1, "to": 0.1}], ids=str)
def test_mean_field_moves_u_by_eta(update, eta):
    dynamics = {"kind": "meanfield", "update": update, "beta": RISING, "gamma": -0.1, "eta": eta}
    check(COUPLINGS["sparse"], dynamics, {"count": 4}, {"t_com": 2}, t_max=12)


def test_schedules_anneal_analogue_neurons_too():
    beta, alpha = {"from": 2, "to": 9, "over": 0.2}, {"from": 1, "to": 0}
    check(COUPLINGS["groups"], {"kind": "id", "beta": beta, "alpha": alpha}, {"count": 2}, {"t_com": 0.05})


@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_error_falls_with_dt_at_first_order(kind):
    def final(dt):
        return mfsim.run(
            problem=COUPLINGS["sparse"],
            dynamics={"kind": kind, "beta": 2} | ({"tau_x": 0.5} if kind == "id" else {}),
            modules={"count": 2},
            exchange={"t_com": 0.2},
            run={"trials": 3, "t_max": 1, "dt": dt, **EXACT},
            output={"final_state": True},
        ).trials.x

    errors = [abs(final(dt) - final(1e-5)).max() for dt in (0.004, 0.002, 0.001)]
    np.testing.assert_allclose(np.log2(np.divide(errors[:-1], errors[1:])), 1, atol=0.07)


def test_id_converges_on_equation_7_as_the_paper_writes_it():
    """The oracle shares the engine's scheme in z = f⁻¹(x). This integrates u and x themselves, by another method."""
    problem, tau, tau_x, beta, alpha = COUPLINGS["sparse"], 0.8, 0.3, 2.0, 1.5  # α is past the onset of 2/β + τ_x/τ
    initial = np.random.default_rng(2).uniform(0.2, 0.8, (3, 49))

    def g(x):
        return np.arctanh(2 * x - 1) / beta - alpha * (x - 0.5)

    def slopes(_, state):
        u, x = state.reshape(2, 3, 49)
        return np.ravel([(-u + x @ problem["weights"].T + problem["bias"]) / tau, (u - g(x)) / tau_x])

    solved = solve_ivp(slopes, (0, 1), np.ravel([g(initial), initial]), rtol=1e-10, atol=1e-12, max_step=0.005)
    exact = solved.y[:, -1].reshape(2, 3, 49)[1]

    def error(dt):
        run = mfsim.run(
            problem=problem,
            dynamics={"kind": "id", "tau": tau, "tau_x": tau_x, "beta": beta, "alpha": alpha},
            modules={"count": 2},
            run={"trials": 3, "t_max": 1, "dt": dt, "initial": initial, **EXACT},
            output={"final_state": True},
        )
        return abs(run.trials.x - exact).max()

    assert abs(exact - initial).max() > 0.5
    assert error(1e-5) < 1e-4
    assert error(1e-3) / error(1e-4) == pytest.approx(10, rel=0.05)
