import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.config import Config
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests import oracle
from tests.support import choice, random_network

NETWORK = random_network(60, 0.2, symmetric=True)


def settled(problem=NETWORK, **sections):
    return prepare(Config.parse({"problem": problem, **sections}), Group()).config


def test_annealing_starts_at_the_critical_beta_and_lasts_as_long_as_the_run():
    beta = settled(dynamics={"kind": "meanfield"}, run={"t_max": 77}).dynamics.beta
    assert beta.start == pytest.approx(1 / np.linalg.eigvalsh(NETWORK["weights"].toarray())[-1], rel=0.05)
    assert beta.over == 77


@pytest.mark.parametrize("problem", [NETWORK, {"kind": "bisection"}, {"kind": "coloring"}, {"kind": "partition"}])
def test_a_beta_of_ones_own_gives_the_bare_equation(problem):
    dynamics = settled(problem, dynamics={"kind": "meanfield", "beta": 2}).dynamics
    assert (dynamics.beta, dynamics.noise) == (2, 0)


@pytest.mark.parametrize("kind", ["bisection", "coloring", "partition"])
def test_no_default_of_the_delayed_update_follows_the_modules(kind):
    sections = {"problem": {"kind": kind}, "dynamics": {"update": "delayed"}}
    one, many = settled(**sections), settled(**sections, modules={"count": 9}, exchange={"t_com": 7})
    assert (one.problem, one.dynamics, one.run) == (many.problem, many.dynamics, many.run)


def scaled(scale):
    return NETWORK | {"weights": NETWORK["weights"] * scale, "bias": NETWORK["bias"] * scale}


def test_annealing_does_as_well_at_any_scale():
    runs = {scale: mfsim.run(problem=scaled(scale), dynamics={"kind": "meanfield"}) for scale in (1e-40, 1e30)}
    tiny, huge = (run.best_objective / scale for scale, run in runs.items())
    assert tiny == pytest.approx(huge, rel=0.01)


@pytest.mark.parametrize(("kind", "name", "power"), [("hopfield", "beta", -1), ("id", "alpha", 1), ("id", "tau_x", 1)])
def test_analogue_defaults_follow_the_scale_of_the_weights(kind, name, power):
    usual, huge = (getattr(settled(scaled(scale), dynamics={"kind": kind}).dynamics, name) for scale in (1, 1e30))
    assert huge / usual / 1e30**power == pytest.approx(1)


ATTACKS = oracle.queens(8, 1, 2, 0)[0]
CUT = {"kind": "maxcut", "n": 500, "degree": 20}


@pytest.mark.parametrize("kind", ["hopfield", "id"])
@pytest.mark.parametrize(
    ("problem", "least"),
    [
        ({"kind": "network", "weights": ATTACKS, "bias": 0.5}, -4),
        ({"kind": "network", "weights": 100 * ATTACKS, "bias": 1}, -8),
        (choice(10, 50), -50),
        (choice(11, 50, 100), -6050),
        (choice(1, 200), -0.5),
        (choice(190, 200), -18050),
    ],
)
def test_the_default_gain_saturates_a_network_with_constraints(kind, problem, least):
    run = mfsim.run(problem=problem, dynamics={"kind": kind})
    assert run.best_objective == least
    assert run.trials.objective.max() <= least / 2


@pytest.mark.parametrize("kind", ["bifurcation", "meanfield"])
def test_a_qubo_with_constraints_does_not_end_empty(kind):
    problem = {"kind": "qubo", "file": sparse.csr_array(-oracle.queens(16, 1, 2, 0)[0] / 2), "bias": -0.5}
    assert mfsim.run(problem=problem, dynamics={"kind": kind}).trials.objective.mean() < -7


@pytest.mark.parametrize("kind", ["hopfield", "id"])
def test_the_step_follows_the_users_gain_and_one_too_long_gets_a_remark(kind):
    sections = {"problem": choice(11, 50, 100), "dynamics": {"kind": kind, "beta": 10}}
    config = settled(**sections)
    assert set(mfsim.run(sections).trials.objective) == {-6050}
    assert config.dynamics.remarks(config.run.dt) == []
    assert mfsim.run(sections, run={"dt": 0.01}).best_objective > -6050
    (remark,) = settled(**sections, run={"dt": 0.01}).dynamics.remarks(0.01)
    assert "run.dt = 0.01 is too long" in remark
    assert "dynamics.beta" in remark


def test_the_longest_step_is_where_eulers_method_begins_to_swing():
    """With every neuron alike, the network rests at x = ½ unless the step throws it to and fro."""
    problem = {"kind": "network", "weights": -np.ones((20, 20)), "bias": 10}
    for dt, swings in (0.019, False), (0.021, True):  # 2 / (1 + β · 20 / 2) = 0.0198
        sections = {"dynamics": {"kind": "hopfield", "beta": 10}, "run": {"dt": dt, "initial": [0.51, 0.51]}}
        x = mfsim.run(sections, problem=problem, output={"final_state": True}).trials.x
        assert (abs(x - 0.5).max() > 0.01) == swings
        assert bool(settled(problem, **sections).dynamics.remarks(dt)) == swings


def test_a_threshold_for_a_gain_does_not_make_a_run_endless():
    config = settled(dynamics={"kind": "hopfield", "beta": 1e12})
    assert config.run.dt >= 1e-5
    assert config.dynamics.remarks(config.run.dt)


@pytest.mark.parametrize(("dynamics", "run"), [({"c0": 0.34}, {}), ({}, {"dt": 1.15}), ({}, {"dt": 0.02})])
def test_c0_the_step_and_the_length_follow_whichever_is_set(dynamics, run):
    usual = mfsim.run(problem=CUT).trials.objective.mean()
    assert mfsim.run(problem=CUT, dynamics=dynamics, run=run).trials.objective.mean() > 0.99 * usual


def test_the_default_step_shows_the_cut_decline_with_t_com():
    cuts = [
        mfsim.run(problem=CUT, modules={"count": 4}, exchange={"t_com": t_com}).trials.objective.mean()
        for t_com in (0, 2, 6, 20)
    ]
    assert cuts[1] > 0.998 * cuts[0] > cuts[2] > 0.95 * cuts[0] > cuts[3]


@pytest.mark.parametrize("problem", [CUT, {"kind": "queens", "n": 16}, {"kind": "coloring", "generator": "planar"}])
def test_mean_field_does_not_overshoot_when_all_move_at_once(problem):
    one_by_one, at_once = (
        mfsim.run(problem=problem, dynamics={"kind": "meanfield", "update": update}).trials.objective.mean()
        for update in ("asynchronous", "synchronous")
    )
    assert at_once == pytest.approx(one_by_one, rel=0.01, abs=2)


@pytest.mark.parametrize(
    ("problem", "penalty"),
    [
        ({"kind": "queens"}, "diagonal_penalty"),
        ({"kind": "coloring"}, "vertex_penalty"),
        ({"kind": "tsp"}, "line_penalty"),
        ({"kind": "tsp"}, "cost_weight"),
    ],
)
def test_a_penalty_in_another_unit_takes_the_other_defaults_with_it(problem, penalty):
    usual = settled(problem, dynamics={"kind": "id"})
    huge = settled(problem | {penalty: 1000 * getattr(usual.problem, penalty)}, dynamics={"kind": "id"})
    before, after = (config.problem.build(config.use()).network for config in (usual, huge))
    x = np.random.default_rng(0).random(before.size)
    np.testing.assert_allclose(after.multiply(x) + after.bias, 1000 * (before.multiply(x) + before.bias), atol=1e-6)
    for name, factor in ("beta", 1e-3), ("alpha", 1e3), ("tau_x", 1e3), ("noise", 1e3):
        values = (config.dynamics.values(name, np.arange(3.0)) for config in (huge, usual))
        np.testing.assert_allclose(next(values), factor * next(values))
    assert huge.run.dt == usual.run.dt


def test_a_penalty_near_its_default_changes_only_the_balance():
    usual, firmer = (settled({"kind": "tsp"} | given) for given in ({}, {"line_penalty": 8}))
    assert (firmer.problem.cost_weight, firmer.dynamics) == (usual.problem.cost_weight, usual.dynamics)
