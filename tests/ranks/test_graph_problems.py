"""Run under mpiexec. Every rank compares the shared run with one that it makes alone."""

import numpy as np
import pytest

import mfsim
from mfsim.transport import Group
from tests.support import assert_identical

pytestmark = pytest.mark.mpi(min_size=2)

GRAPH = {"n": 53, "degree": 4}
CASES = {
    "multipliers": {"problem": {"kind": "partition", "parts": 3, **GRAPH}, "exchange": {"delay": 1}},
    "hybrid": {
        "problem": {"kind": "bisection", **GRAPH},
        "dynamics": {"update": "delayed"},
        "modules": {"layout": "potts"},
        "exchange": {"order": "sequential"},
    },
    "linear": {"problem": {"kind": "linear", "weights": np.eye(9, k=1) / 2 - np.eye(9, k=-4) / 3, "bias": 1}},
}
COMMON = {
    "modules": {"count": 5},
    "exchange": {"t_com": 4},
    "run": {"trials": 16, "t_max": 18, "check_every": 8},
    "output": {"final_state": True, "sample_every": 8},
}


@pytest.mark.parametrize("case", CASES)
def test_any_rank_count_gives_the_same_bits(case):
    assert_identical(mfsim.run(COMMON, **CASES[case]), mfsim.run(COMMON, **CASES[case], comm=Group()))
