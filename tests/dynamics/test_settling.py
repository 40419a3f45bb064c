import numpy as np
import pytest

import mfsim
from mfsim.config import Config
from mfsim.network.scales import Spectrum
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests.support import random_network

NETWORK = random_network(60, 0.2, symmetric=True)


def settled(problem=NETWORK, **sections):
    return prepare(Config.parse({"problem": problem, **sections}), Group()).config


@pytest.mark.parametrize("size", [1, 2, 30, 400])
def test_the_spectrum_is_near_the_true_one(size):
    half = np.random.default_rng(0).normal(size=(size, size))
    values, spectrum = np.linalg.eigvalsh(half + half.T), Spectrum.of((half + half.T).dot, size)
    np.testing.assert_allclose([spectrum.lowest, spectrum.highest], values[[0, -1]], rtol=0.03)


def test_annealing_starts_at_the_critical_beta_and_lasts_as_long_as_the_run():
    beta = settled(dynamics={"kind": "meanfield"}, run={"t_max": 77}).dynamics.beta
    assert beta.start == pytest.approx(1 / np.linalg.eigvalsh(NETWORK["weights"].toarray())[-1], rel=0.05)
    assert beta.over == 77


@pytest.mark.parametrize("problem", [NETWORK, {"kind": "bisection"}, {"kind": "coloring"}, {"kind": "partition"}])
def test_a_beta_of_ones_own_gives_the_bare_equation(problem):
    dynamics = settled(problem, dynamics={"kind": "meanfield", "beta": 2}).dynamics
    assert (dynamics.beta, dynamics.noise) == (2, 0)


@pytest.mark.parametrize("kind", ["bisection", "coloring", "partition"])
def test_no_default_follows_the_modules_or_the_exchange(kind):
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
