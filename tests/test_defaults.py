"""Every problem under every dynamics that it allows. A new one of either is tested by being registered."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.config import Config
from mfsim.dynamics import DYNAMICS
from mfsim.network import Outputs
from mfsim.problems import PROBLEMS
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests import penalties
from tests.default_cases import as_qubo, independent_set, machines, spin_glass, with_large_biases
from tests.support import assert_identical

PLUGIN = Path(__file__).parents[1] / "examples" / "plugin.py"
RNG = np.random.default_rng(0)
EDGES = sparse.csr_array(np.triu(RNG.random((64, 64)) < 0.1, 1).astype(float))
WEIGHTS, BIAS = EDGES * RNG.normal(size=(64, 64)), RNG.normal(size=64)
CITIES, (FLOWS, DISTANCES) = RNG.random((10, 2)), RNG.random((2, 10, 10))


def problem_of(kind, scale=1.0):
    """A small instance with its weights times `scale`. A kind that is not listed runs with no settings."""
    graph, model = {"file": scale * (EDGES + EDGES.T)}, {"file": scale * WEIGHTS, "bias": scale * BIAS}
    return {"kind": kind} | {
        "queens": {"line_penalty": scale},
        "network": {"weights": scale * (WEIGHTS + WEIGHTS.T), "bias": scale * BIAS},
        "linear": {"file": scale * (WEIGHTS + 9 * sparse.eye_array(64)), "rhs": scale * BIAS},
        "bisection": graph,
        "partition": graph | {"parts": 4},
        "coloring": graph | ({} if scale == 1 else {"edge_penalty": scale}),
        "maxcut": graph,
        "qubo": model,
        "ising": model,
        "tsp": {"coordinates": scale * CITIES},
        "qap": {"a": scale * FLOWS, "b": DISTANCES},
    }.get(kind, {})


def tables_of(problem, dynamics, scale=1.0):
    plugins = [] if dynamics in BUILT_IN else [PLUGIN]
    return {"plugins": plugins, "problem": problem_of(problem, scale), "dynamics": {"kind": dynamics}}


def allows(problem, dynamics):
    config = Config.parse(tables_of(problem, dynamics))
    try:
        config.problem.build(config.use())
    except mfsim.InputError as error:
        assert "cannot run" in str(error)
        return False
    return True


def built_in(registry):
    return [kind for kind in registry.kinds if registry[kind].__module__.startswith("mfsim.")]


BUILT_IN = built_in(DYNAMICS)
PAIRS = [(problem, dynamics) for problem in built_in(PROBLEMS) for dynamics in BUILT_IN if allows(problem, dynamics)]
PAIRS.append(("maxcut", "oscillators"))


def idle_scores(instance):
    """Of the empty answer and of random ones, where less is better. Those that do not count are left out."""
    network, rng = instance.network, np.random.default_rng(1)
    if network.outputs is Outputs.POTTS:
        answers = rng.integers(network.site, size=(network.size // network.site, 64), dtype=np.uint16)
    else:
        answers = rng.integers(2, size=(network.size, 64)).astype(float if network.outputs is Outputs.REAL else "u1")
    answers[:, 0] = 0
    verdict = instance.judge(answers)
    scores = -verdict.objective if instance.maximize else verdict.objective
    return scores[verdict.valid | (not instance.constrained)]


@pytest.mark.parametrize(("problem", "dynamics"), PAIRS)
def test_defaults_beat_random_and_empty_answers_at_any_scale(problem, dynamics):
    for scale in 1e-3, 1, 1e3:
        tables = tables_of(problem, dynamics, scale) | {"run": {"trials": 16}}
        job, run = prepare(Config.parse(tables), Group()), mfsim.run(tables)
        scores = np.nan_to_num(-run.trials.objective if job.instance.maximize else run.trials.objective, nan=np.inf)
        assert np.median(scores) < idle_scores(job.instance).min(initial=np.inf)
        assert "diverged" not in run.statuses
        assert job.config.dynamics.remarks(job.config.run.dt) == []


@pytest.mark.parametrize(("problem", "dynamics"), PAIRS)
def test_the_recorded_config_repeats_the_run(problem, dynamics):
    tables = tables_of(problem, dynamics, 1e3) | {"run": {"trials": 16}}
    run = mfsim.run(tables)
    again = mfsim.run(run.config, problem=tables["problem"])
    assert again.config == run.config
    assert_identical(again, run)


@pytest.mark.parametrize(("problem", "dynamics"), PAIRS)
def test_no_default_follows_the_modules_or_the_exchange(problem, dynamics):
    tables = tables_of(problem, dynamics)
    split = tables | {"modules": {"count": 5}, "exchange": {"t_com": 7}}
    one, many = (prepare(Config.parse(each), Group()).config.as_tables() for each in (tables, split))
    assert all(one[section] == many[section] for section in ("problem", "dynamics", "run"))


@pytest.mark.parametrize("dynamics", [dynamics for problem, dynamics in PAIRS if problem == "maxcut"])
def test_split_with_no_staleness_it_does_as_well_as_whole(dynamics):
    """On one problem only, since split networks compile apart."""
    tables = tables_of("maxcut", dynamics) | {"run": {"trials": 16}}
    whole, *split = (mfsim.run(tables, modules={"count": count}).trials.objective.mean() for count in (1, 4, 16))
    assert min(split) > 0.99 * whole


# The tests below are a quick sample of benchmarks/defaults.py, which has every size and 1,000 trials.

MACHINES = machines()
ANNEALERS = [name for name in MACHINES if name != "pbit-synchronous"]


def run_of(problem, machine, **run):
    return mfsim.run(problem=problem, dynamics=MACHINES[machine], run={"trials": 16} | run)


@pytest.mark.parametrize("machine", ANNEALERS)
@pytest.mark.parametrize("n", [10, 15, 24])
def test_a_fifth_of_the_trials_solve_boards_of_several_sizes(machine, n):
    trials = 512 if machine == "hopfield" else 32  # its rate is near a quarter, so it takes more trials to tell
    run = run_of({"kind": "queens", "n": n}, machine, trials=trials)
    assert run.success_rate >= 0.2
    assert run.summary["remarks"] == []


@pytest.mark.parametrize("machine", ANNEALERS)
def test_a_few_large_biases_are_followed_and_do_not_spoil_the_other_spins(machine):
    """The oracle is the same glass under biases that are only just enough to pin those spins."""
    glass = spin_glass(np.random.default_rng(2), 200, 6)
    energies = []
    for strength in 16, 1e3, 1e9:
        problem = with_large_biases(np.random.default_rng(3), glass, 3, strength)
        trials = run_of(problem, machine).trials
        assert (trials.solution[:, :3] * problem["bias"][:3] < 0).all()
        energies.append(trials.objective.mean() + 3 * strength)
    assert max(energies[1:]) < 0.97 * energies[0]


def greedy_independent_set(edges):
    """The size of the set that takes each vertex in turn unless it has a neighbour already."""
    neighbours = (edges + edges.T).toarray() > 0
    chosen = np.zeros(len(neighbours), bool)
    for vertex, row in enumerate(neighbours):
        chosen[vertex] = not chosen[row].any()
    return chosen.sum()


@pytest.mark.parametrize("machine", ANNEALERS)
def test_an_independent_set_as_a_qubo_beats_a_greedy_one(machine):
    problem = independent_set(np.random.default_rng(4), 200, 10)
    assert -np.median(run_of(problem, machine).trials.objective) > greedy_independent_set(problem["file"])


def test_large_biases_that_keep_a_few_vertices_out_do_not_empty_the_oscillators_set():
    problem = independent_set(np.random.default_rng(4), 200, 10)
    problem["bias"] = np.where(np.arange(200) < 3, 1000, -1)
    assert -np.median(run_of(problem, "kuramoto").trials.objective) > greedy_independent_set(problem["file"])


@pytest.mark.parametrize("machine", ANNEALERS)
def test_an_assignment_as_a_qubo_is_feasible_and_costs_less_than_a_random_one(machine):
    model = penalties.assignment(np.random.default_rng(5), size=12)
    trials = run_of(as_qubo(model, 100), machine).trials
    assert np.mean([model.feasible(answer) for answer in trials.solution[:]]) >= 0.75
    assert np.median(trials.objective) < 0.6 * 12 * model.costs.mean()


@pytest.mark.parametrize("machine", ["hopfield", "bifurcation-ballistic-synchronous", "cim"])
def test_a_knapsack_as_a_qubo_decides_its_items_beside_far_stronger_slack_bits(machine):
    problem = as_qubo(penalties.knapsack(np.random.default_rng(6), items=30), 2)
    assert np.median(run_of(problem, machine).trials.objective) < 0  # the value of the empty knapsack


@pytest.mark.parametrize("machine", ["brim", "kuramoto", "cim"])
def test_a_quarter_of_the_default_step_solves_a_board_about_as_often(machine):
    """The bound is ten points, and twice the standard error of so few trials."""
    board = {"kind": "queens", "n": 12}
    usual = run_of(board, machine, trials=64)
    finer = run_of(board, machine, trials=64, dt=usual.config["run"]["dt"] / 4)
    assert abs(finer.success_rate - usual.success_rate) <= 0.1 + 2 * (0.5 / 64) ** 0.5


@pytest.mark.parametrize(
    ("problem", "dynamics", "remedy"),
    [
        (problem_of("maxcut"), {"kind": "pbit", "update": "synchronous"}, "dynamics.update = 'asynchronous'"),
        (problem_of("maxcut"), {"kind": "meanfield", "update": "synchronous", "beta": 2}, "Set dynamics.eta"),
        ({"kind": "queens"}, {"kind": "meanfield", "update": "delayed", "beta": 40}, "Set dynamics.eta"),
        (independent_set(np.random.default_rng(7), 200, 30), {"kind": "kuramoto"}, "dynamics.kind = 'pbit'"),
        ({"kind": "queens", "n": 3}, {"kind": "pbit"}, "dynamics.kind = 'id'"),
    ],
)
def test_a_machine_that_cannot_do_a_problem_says_so_and_names_one_that_can(problem, dynamics, remedy):
    run = mfsim.run(problem=problem, dynamics=dynamics, run={"trials": 16})
    assert any(remedy in remark for remark in run.summary["remarks"])
