import json
from itertools import permutations

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mfsim
from benchmarks.permutation_instances import annealed_cost, assignment
from mfsim.config import Config
from mfsim.dynamics.schedule import Schedule
from tests.engine.test_checkpoints import COMMON, interrupt, resume
from tests.support import assert_identical

RNG = np.random.default_rng(0)
POINTS = RNG.random((7, 2))
ONE_WAY = RNG.integers(1, 100, (7, 7))
A, B = RNG.integers(0, 30, (2, 7, 7))
ALL = np.array(list(permutations(range(7))))


def tour_length(distances):
    return lambda p: sum(distances[p[k - 1], p[k]] for k in range(len(p)))


def assignment_cost(a, b):
    return lambda p: (a * b[np.ix_(p, p)]).sum()


CASES = {
    "cities": ({"kind": "tsp", "coordinates": POINTS}, tour_length(cdist(POINTS, POINTS))),
    "one-way streets": ({"kind": "tsp", "distances": ONE_WAY}, tour_length(ONE_WAY)),
    "symmetric assignment": ({"kind": "qap", "a": A + A.T, "b": B + B.T}, assignment_cost(A + A.T, B + B.T)),
    "asymmetric assignment": ({"kind": "qap", "a": A, "b": B}, assignment_cost(A, B)),
}


def build(problem, dynamics="meanfield"):
    config = Config.parse({"problem": problem, "dynamics": {"kind": dynamics}})
    return config.problem.build(config.use())


@pytest.mark.parametrize("dynamics", ["meanfield", "id", "hopfield"])
@pytest.mark.parametrize("case", CASES)
def test_on_permutations_the_energy_rises_in_proportion_to_the_cost(case, dynamics):
    problem, cost = CASES[case]
    network, some = build(problem, dynamics).network, ALL[::97]
    boards = np.eye(7)[some].reshape(len(some), -1)
    energies, costs = [-x @ (network.multiply(x) / 2 + network.bias) for x in boards], [cost(p) for p in some]
    assert np.corrcoef(energies, costs)[0, 1] == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("dynamics", ["meanfield", "id", "hopfield"])
@pytest.mark.parametrize("case", CASES)
def test_defaults_find_a_small_optimum_and_report_true_costs(case, dynamics):
    problem, cost = CASES[case]
    run = mfsim.run(problem=problem, dynamics={"kind": dynamics})
    found = ~np.isnan(run.trials.objective)
    assert run.success_rate > 0.5
    assert (np.sort(run.trials.solution[found]) == np.arange(7)).all()
    np.testing.assert_allclose(run.trials.objective[found], [cost(p) for p in run.trials.solution[found]], rtol=1e-14)
    assert run.best_objective <= 1.02 * min(map(cost, ALL))


@pytest.mark.parametrize("style", ["heavy items", "heavy places"])
def test_a_few_large_flows_are_placed_well(style):
    a, b = assignment(style, 16, seed=3003)
    problem = {"kind": "qap", "a": a, "b": b}
    network, some = build(problem).network, np.random.default_rng(0).permuted(np.tile(np.arange(16), (20, 1)), axis=1)
    energies = [-x @ (network.multiply(x) / 2 + network.bias) for x in np.eye(16)[some].reshape(20, -1)]
    assert np.corrcoef(energies, list(map(assignment_cost(a, b), some)))[0, 1] == pytest.approx(1, abs=1e-12)
    run = mfsim.run(problem=problem)
    assert run.success_rate > 0.9
    assert run.best_objective <= 1.01 * annealed_cost(a, b, restarts=20)


def test_a_run_of_the_first_release_goes_on_without_allowing_for_few_flows():
    problem = dict(zip("ab", assignment("tree", 20, seed=1), strict=True), kind="qap")
    short = {"trials": 4, "t_max": 50}
    assert mfsim.run(problem=problem, run=short).config["problem"]["few_flows"]
    mfsim.run(problem=problem | {"few_flows": False}, run=short, out="run.h5")
    with h5py.File("run.h5", "r+") as file:
        config, provenance = (json.loads(file.pop(name)[()]) for name in ("config", "provenance"))
        del config["problem"]["few_flows"]
        first_release = {"mfsim_version": "0.1.0", "begun_with": "0.1.0"}
        file["config"], file["provenance"] = json.dumps(config), json.dumps(provenance | first_release)
    more = short | {"trials": 8}
    resumed = mfsim.run(problem=problem, run=more, out="run.h5", resume=True)
    assert_identical(resumed, mfsim.run(problem=problem | {"few_flows": False}, run=more), ["trials"])


def test_only_permutations_count():
    instance = build({"kind": "tsp", "distances": ONE_WAY[:3, :3]}, "id")
    boards = [
        np.eye(3)[[2, 0, 1]],
        np.eye(3)[[0, 0, 1]],
        np.diag([1, 1, 0]),
        np.tri(3),
        [[0, 1, 1], [0, 0, 0], [1, 0, 0]],
    ]
    answers = np.array(boards, np.uint8).reshape(-1, 9).T
    verdict = instance.judge(answers)
    assert verdict.valid.tolist() == [True] + [False] * 4
    np.testing.assert_array_equal(verdict.objective, [ONE_WAY[[0, 1, 2], [1, 2, 0]].sum()] + [np.nan] * 4)
    assert instance.solutions(answers).tolist() == [[0, 1, 2]] + [[-1] * 3] * 4


def test_costs_are_exact_in_integers():
    a, b = A * 100_003, B * 1_000_003
    run = mfsim.run(problem={"kind": "qap", "a": a, "b": b})
    assert run.best_objective == assignment_cost(a.astype(object), b.astype(object))(run.best_solution) > 2**48


@pytest.mark.parametrize("scale", [2.0**-140, 2.0**100])
def test_units_change_nothing(scale):
    for kind, key, values, rest in ("tsp", "distances", ONE_WAY, {}), ("qap", "a", A, {"b": B}):
        plain, scaled = (mfsim.run(problem={"kind": kind, key: values * s} | rest) for s in (1, scale))
        np.testing.assert_array_equal(plain.trials.objective * scale, scaled.trials.objective)


@pytest.mark.parametrize("dynamics", ["meanfield", "id", "hopfield"])
@pytest.mark.parametrize(
    "matrix",
    [np.ones((1, 1)), np.ones((2, 2)), ONE_WAY[:3, :3], np.zeros((6, 6)), np.ones((6, 6)), -ONE_WAY, ONE_WAY + 10**6],
    ids=["one", "two", "three", "zeros", "ones", "negative", "offset"],
)
def test_degenerate_instances_give_permutations(matrix, dynamics):
    for problem in {"kind": "tsp", "distances": matrix}, {"kind": "qap", "a": matrix, "b": matrix}:
        run = mfsim.run(problem=problem, dynamics={"kind": dynamics})
        assert sorted(run.best_solution) == list(range(len(matrix)))


def test_a_plain_matrix_gives_the_same_run():
    settings = {"problem": CASES["asymmetric assignment"][0], "run": {"t_max": 30}, "output": {"final_state": True}}
    structured, dense = (mfsim.run(settings, {"problem.coupling": form}) for form in ("structured", "dense"))
    np.testing.assert_allclose(structured.trials.x, dense.trials.x, atol=2e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {"problem": CASES["asymmetric assignment"][0], "run": {"t_max": 300}, "exchange": {"t_com": 7}},
        {
            "problem": CASES["cities"][0] | {"energy": "quartic", "patience": 90},
            "exchange": {"t_com": 0.12, "delay": 1},
        },
    ],
    ids=["potts", "quartic"],
)
def test_resuming_gives_the_uninterrupted_bits(settings):
    settings = settings | {"modules": {"count": 3}}
    interrupt(settings, after=6)
    assert_identical(resume(settings), mfsim.run(COMMON, **settings))


def test_a_tour_comes_with_its_cities():
    np.testing.assert_array_equal(build(CASES["cities"][0]).picture()["coordinates"], POINTS)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"kind": "tsp", "coordinates": POINTS, "distances": ONE_WAY}, "only one of"),
        ({"kind": "tsp", "coordinates": POINTS, "n": 5}, "only one of"),
        ({"kind": "tsp", "distances": POINTS}, "square"),
        ({"kind": "tsp", "coordinates": [[0, np.nan], [1, 1]]}, "problem.coordinates"),
        ({"kind": "tsp", "n": 10**6}, "problem.n"),
        ({"kind": "qap", "a": A}, "both"),
        ({"kind": "qap", "a": A, "b": B[:3, :3]}, "one size"),
    ],
)
def test_bad_instances_are_refused(problem, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.run(problem=problem)


def test_reheating_fits_whole_annealings_into_the_run_and_ends_cold():
    schedule = Schedule.model_validate({"from": 4, "to": 0, "over": 8, "every": 3})
    assert schedule.at(np.arange(10)).tolist() == [4, 3, 2, 1, 4, 3, 2, 1, 0, 0]
