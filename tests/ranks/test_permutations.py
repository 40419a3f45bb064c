"""Run under mpiexec. Every rank compares the shared run with one that it makes alone."""

import numpy as np
import pytest

import mfsim
from mfsim.transport import Group
from tests.support import assert_identical

pytestmark = pytest.mark.mpi(min_size=2)

A, B = np.random.default_rng(0).integers(30, size=(2, 13, 13))
CASES = {
    "potts tour": {"problem": {"kind": "tsp", "n": 13}, "run": {"t_max": 12}, "exchange": {"t_com": 3}},
    "scattered assignment": {
        "problem": {"kind": "qap", "a": A, "b": B},
        "dynamics": {"kind": "id"},
        "modules": {"layout": np.random.default_rng(1).integers(5, size=169)},
    },
    "fourth order": {
        "problem": {"kind": "tsp", "n": 5, "energy": "quartic"},
        "run": {"t_max": 4},
        "exchange": {"t_com": 0.8},
    },
}
COMMON = {
    "modules": {"count": 5},
    "exchange": {"t_com": 0.2},
    "run": {"t_max": 0.8, "check_every": 100},
    "output": {"final_state": True, "sample_every": 100},
}


@pytest.mark.parametrize("case", CASES)
def test_any_rank_count_gives_the_same_bits(case):
    assert_identical(mfsim.run(COMMON, **CASES[case]), mfsim.run(COMMON, **CASES[case], comm=Group()))
