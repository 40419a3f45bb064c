"""Small networks and comparisons that many tests share."""

import json
import subprocess
import sys

import numpy as np
from scipy import sparse

from tests import oracle

EXACT = {"precision": "float64", "stop": "never"}


def random_network(size, density, seed=0, symmetric=False):
    """The [problem] section of a random network with no self-couplings."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(size, size)) * (rng.random((size, size)) < density) / np.sqrt(size * density)
    weights = np.triu(weights, 1) + (np.triu(weights, 1).T if symmetric else np.tril(weights, -1))
    stored = weights if density > 0.5 else sparse.csr_array(weights)
    return {"kind": "network", "weights": stored, "bias": rng.normal(size=size) / 4}


def choice(count, size, weight=1.0):
    """The [problem] section of a network whose minima have `count` neurons on, at the energy −weight · count² / 2."""
    return {"kind": "network", "weights": -weight * (1 - np.eye(size)), "bias": weight * (count - 0.5)}


def plain_network(problem, run):
    """W and h of a network or a board, for the oracle."""
    if problem["kind"] == "network":
        return sparse.csr_array(problem["weights"]).toarray(), problem["bias"]
    used = run.config["problem"]
    return oracle.queens(used["n"], used["diagonal_penalty"], used["self_coupling"], used["bias"])


def assert_identical(run, other, groups=("trials", "trace")):
    for group in groups:
        assert getattr(run, group).keys() == getattr(other, group).keys()
        for name, array in getattr(run, group).items():
            np.testing.assert_array_equal(array, getattr(other, group)[name], err_msg=f"{group}/{name}")
    for key in "success_rate", "best_objective", "best_solution", "neuron_steps", "exchanges", "bytes_sent":
        assert run.summary[key] == other.summary[key], key


def command(*arguments, settings=None):
    assignments = [part for key, value in (settings or {}).items() for part in ("--set", f"{key}={value}")]
    return [sys.executable, "-m", "mfsim", *map(str, arguments), *assignments]


def mfsim_cli(*arguments, settings=None, **options):
    line = command(*arguments, settings=settings)
    return subprocess.run(line, capture_output=True, text=True, timeout=200, check=False, **options)


def mfsim_json(*arguments, settings=None, **options):
    done = mfsim_cli(*arguments, "--json", settings=settings, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
