import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mfsim
from mfsim.config import Config
from mfsim.network.terms.lattice import Lattice
from mfsim.studies.prepare import prepare
from mfsim.transport import Group

SHAPES = st.lists(st.integers(1, 5), min_size=1, max_size=4).map(tuple)


@given(SHAPES, st.sampled_from(["pm1", "normal"]), st.integers(0, 9))
def test_it_couples_each_site_to_its_neighbours_round_the_torus_and_to_no_other(shape, distribution, seed):
    weights = Lattice(shape, distribution, seed).adjacency().toarray()
    places = np.array(list(itertools.product(*map(range, shape))))
    apart = abs(places[:, None] - places)
    neighbours = np.minimum(apart, np.array(shape) - apart).sum(axis=2) == 1
    np.testing.assert_array_equal(weights, weights.T)
    assert not weights[~neighbours].any()
    assert weights[neighbours].all() or (distribution == "pm1" and 2 in shape)  # there two bonds can cancel


def test_weights_have_their_distribution_and_follow_the_seed():
    signs, normal, other = (
        Lattice((40, 40, 10), *kind).bonds(np.arange(16_000))[1].ravel()
        for kind in [("pm1", 0), ("normal", 0), ("normal", 1)]
    )
    assert set(signs) == {-1, 1} and abs(signs.mean()) < 0.015
    assert stats.kstest(normal, "norm").pvalue > 0.01
    assert abs(np.corrcoef(normal, other)[0, 1]) < 0.015


@pytest.mark.parametrize("kind", ["maxcut", "qubo", "ising"])
@pytest.mark.parametrize("distribution", ["pm1", "normal"])
def test_a_run_in_boxes_is_that_of_the_listed_graph_and_reports_the_true_objective(kind, distribution):
    problem = {"kind": kind, "generator": "lattice", "shape": [4, 5, 3], "distribution": distribution, "seed": 3}
    extra = {} if kind == "maxcut" else {"bias": 0.25, "offset": 2}
    settings = {"exchange": {"t_com": 2}, "run": {"trials": 20, "t_max": 40, "precision": "float64"}}
    settings["output"] = {"final_state": True}
    run = mfsim.run(settings, problem=problem | extra, modules={"layout": "boxes", "count": 4})
    upper = np.triu(Lattice((4, 5, 3), distribution, 3).adjacency().toarray())
    v = run.trials.solution.astype(float)
    if kind == "maxcut":
        expected = (upper * (v[:, :, None] != v[:, None])).sum(axis=(1, 2))
    else:
        expected = ((v @ upper) * v).sum(axis=1) + 0.25 * v.sum(axis=1) + 2
    np.testing.assert_allclose(run.trials.objective, expected, atol=1e-12)
    listed = {"problem": {"kind": kind, "file": upper} | extra, "modules": {"layout": run.network.module}}
    np.testing.assert_allclose(mfsim.run(run.config | listed).trials.x, run.trials.x, atol=1e-6)


def test_a_billion_spins_are_described_at_once_and_get_the_defaults_of_a_small_lattice():
    def job(side, count):
        problem = {"kind": "ising", "generator": "lattice", "shape": [side] * 3}
        return prepare(Config.parse({"problem": problem, "modules": {"layout": "boxes", "count": count}}), Group())

    large, small = job(1000, 15_625), job(20, 1)
    assert set(large.module_of.sizes) == {64_000}
    assert large.config.dynamics.c0 == pytest.approx(small.config.dynamics.c0, rel=0.03)
    assert large.config.dynamics.stiffness == pytest.approx(small.config.dynamics.stiffness, rel=0.05)


def test_a_small_flat_lattice_keeps_what_a_report_draws():
    found = mfsim.run(problem={"kind": "maxcut", "generator": "lattice", "shape": [6, 6]})
    assert len(found.network.edges) == 72 and found.network.positions.shape == (36, 2)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"generator": "lattice"}, "size from 'shape'"),
        ({"shape": [4, 4]}, "needs generator"),
        ({"generator": "lattice", "shape": [4, 0]}, "greater than 0"),
        ({"generator": "lattice", "shape": [2000] * 3}, "the limit is"),
    ],
)
def test_bad_settings(problem, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.run(problem={"kind": "ising"} | problem)
