"""Run under mpiexec. Every rank compares the shared run with one that it makes alone."""

import numpy as np
import pytest

import mfsim
from mfsim.transport import Group
from tests.support import assert_identical, random_network

pytestmark = pytest.mark.mpi(min_size=2)

BOARD = {"kind": "queens", "n": 7}
SPARSE = random_network(53, 0.08)
DENSE = random_network(53, 1.0)
HOPFIELD = {"kind": "hopfield"}
CASES = {
    "groups": {"problem": BOARD},
    "sparse": {"problem": SPARSE},
    "dense": {"problem": DENSE},
    "one trial": {"problem": BOARD, "dynamics": HOPFIELD, "run": {"trials": 1}},
    "teams": {"problem": BOARD, "modules": {"count": 1}},
    "stopping": {"problem": BOARD, "run": {"t_max": 4, "stop": "solved"}, "exchange": {"t_com": 0.3}},
    "noise": {"problem": SPARSE, "dynamics": {"noise": 0.1}},
    "staggered": {"problem": BOARD, "exchange": {"stagger": True}},
    "delay": {"problem": BOARD, "exchange": {"delay": 2}},
    "packed outputs": {"problem": BOARD, "dynamics": HOPFIELD, "exchange": {"bits": 1}},
    "exact sums": {"problem": BOARD, "dynamics": HOPFIELD, "exchange": {"bits": 16, "delay": 1}},
    "bits": {"problem": SPARSE, "exchange": {"bits": 4, "stagger": True}},
    "sequential groups": {"problem": BOARD, "exchange": {"order": "sequential", "stagger": True}},
    "sequential sparse": {"problem": SPARSE, "exchange": {"order": "sequential", "delay": 1}},
    "hybrid": {
        "problem": SPARSE,
        "dynamics": {"kind": "meanfield", "update": "delayed", "beta": 2, "noise": 0},
        "modules": {"layout": "metis"},
        "exchange": {"order": "sequential", "t_com": 4},
        "run": {"t_max": 15, "check_every": 8},
        "output": {"sample_every": 8},
    },
}
COMMON = {
    "modules": {"count": 5},
    "exchange": {"t_com": 0.13},
    "run": {"trials": 70, "t_max": 0.6, "check_every": 0.5},
    "output": {"final_state": True, "neurons": [40, 3], "sample_every": 0.4},
}


@pytest.mark.parametrize("case", CASES)
def test_any_rank_count_gives_the_same_bits(case):
    assert_identical(mfsim.run(COMMON, **CASES[case]), mfsim.run(COMMON, **CASES[case], comm=Group()))


def test_modules_with_no_outside_edges():
    problem = {"kind": "network", "weights": np.kron(np.eye(12), [[0, -1], [-1, 0]]), "bias": 0.5}
    settings = {"problem": problem, "modules": {"count": 12}, "output": {"neurons": []}}
    run = mfsim.run(COMMON, **settings)
    assert run.bytes_sent == 0
    assert_identical(run, mfsim.run(COMMON, **settings, comm=Group()))


def test_each_rank_owns_one_module_by_default():
    from mpi4py import MPI

    run = mfsim.run(problem=BOARD, run={"t_max": 0.02}, comm=MPI.COMM_WORLD)
    assert run.modules == run.ranks == MPI.COMM_WORLD.size


def test_bad_input_is_raised_on_every_rank():
    with pytest.raises(mfsim.InputError, match="more modules"):
        mfsim.run(problem=BOARD, modules={"count": 50})
