"""Every setting of a problem is honoured or refused, and a recorded config still repeats its run."""

import json
from pathlib import Path

import numpy as np
import pytest

import mfsim
from tests.support import assert_identical

GENERATORS = {
    "random": {"n": 60, "p": 1},
    "grid": {"n": 900},
    "planar": {"n": 600},
    "lattice": {"shape": [30, 30]},
}
TRIANGLE = 1 - np.eye(3)


def couplings(generator, **settings):
    """The J of a generated Ising model, whose network has W = −J."""
    problem = {"kind": "ising", "generator": generator, **GENERATORS[generator], **settings}
    return -mfsim.weights(problem=problem)[0].toarray()


@pytest.mark.parametrize("generator", GENERATORS)
def test_every_generator_takes_every_distribution_on_the_same_edges(generator):
    ones, signs, normal, alike = (couplings(generator, distribution=form) for form in (1, "PM1", "normal", -2.5))
    edges = ones != 0
    assert set(ones[edges]) == {1}
    np.testing.assert_array_equal(alike, -2.5 * ones)
    np.testing.assert_array_equal(abs(signs), ones)
    np.testing.assert_array_equal(normal != 0, edges)
    for weights in signs, normal:
        np.testing.assert_array_equal(weights, weights.T)
        assert abs(weights[edges].mean()) < 0.1
        assert weights[edges].std() == pytest.approx(1, abs=0.1)
    assert (abs(normal[edges]) < 0.6745).mean() == pytest.approx(0.5, abs=0.05)
    assert (couplings(generator, distribution="pm1", seed=1) != signs).any()
    np.testing.assert_array_equal(couplings(generator), signs if generator == "lattice" else ones)


@pytest.mark.parametrize("weight", [-1, -0.25])
def test_a_ferromagnet_on_a_lattice_has_the_energy_of_its_bonds(weight):
    run = mfsim.run(problem={"kind": "ising", "generator": "lattice", "shape": [4, 4], "distribution": weight})
    assert run.summary["best_objective"] == 32 * weight


@pytest.mark.parametrize(
    ("problem", "recorded"),
    [
        ({"kind": "maxcut"}, {"generator": "random", "n": 100, "seed": 0, "distribution": 1}),
        ({"kind": "ising", "generator": "Lattice", "shape": [4, 4]}, {"n": None, "seed": 0, "distribution": "pm1"}),
        ({"kind": "qubo", "file": "q.npy"}, {"generator": None, "n": None, "seed": None, "distribution": None}),
        ({"kind": "tsp", "distances": "q.npy"}, {"n": None, "seed": None}),
    ],
)
def test_a_run_records_the_settings_that_apply_and_is_repeated_by_them(problem, recorded):
    np.save("q.npy", TRIANGLE)
    run = mfsim.run(problem=problem, run={"t_max": 5})
    assert recorded.items() <= run.config["problem"].items()
    assert_identical(run, mfsim.run(json.loads(json.dumps(run.config))))


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"kind": "maxcut", "file": TRIANGLE, "n": 100}, "'n' describes a generated graph"),
        ({"kind": "coloring", "file": TRIANGLE, "seed": 0}, "'seed' describes"),
        ({"kind": "partition", "file": TRIANGLE, "generator": "random"}, "'generator' describes"),
        ({"kind": "ising", "file": TRIANGLE, "distribution": "pm1"}, "'distribution' describes"),
        ({"kind": "ising", "generator": "lattice", "shape": [3, 3], "n": 100}, "not from 'n'"),
        ({"kind": "ising", "generator": "grid", "p": 0.2}, "for random graphs"),
        ({"kind": "ising", "shape": [3, 3]}, "needs generator"),
        ({"kind": "ising", "distribution": "uniform"}, "'pm1', 'normal' or a number"),
        ({"kind": "ising", "distribution": True}, "'pm1', 'normal' or a number"),
        ({"kind": "qubo", "number": 1}, "picks a problem from a file"),
        ({"kind": "tsp", "distances": TRIANGLE, "n": 10}, "only one of"),
        ({"kind": "tsp", "file": Path("cities.tsp"), "seed": 0}, "only one of"),
        ({"kind": "linear", "file": np.eye(3), "tolerance": 1e-3, "target": 1e-6}, "keep one"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(problem, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.weights(problem=problem)


def test_a_setting_that_a_sweep_may_carry_to_points_where_it_is_idle_gets_a_remark():
    with pytest.warns(mfsim.InputWarning, match="seed changes nothing"):
        mfsim.weights(problem={"kind": "maxcut", "generator": "grid", "seed": 3})
    assignment = {"kind": "qap", "a": TRIANGLE, "b": TRIANGLE, "few_flows": True}
    with pytest.warns(mfsim.InputWarning, match="few_flows changes nothing"):
        mfsim.weights(problem=assignment, dynamics={"kind": "hopfield"})
