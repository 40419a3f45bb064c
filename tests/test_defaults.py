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
