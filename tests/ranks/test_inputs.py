"""Run under mpiexec. Inputs that need sorting or matching give every rank the network that one process gets."""

import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.transport import Group, world
from tests.support import assert_identical, random_network

pytestmark = pytest.mark.mpi(min_size=2)

COMMON = {"run": {"trials": 16, "t_max": 3}, "exchange": {"t_com": 0.5}, "output": {"final_state": True}}


def test_unsorted_indices_under_metis():
    def problem():
        order = np.random.default_rng(0).permutation(90)
        weights = random_network(90, 0.1, symmetric=True)["weights"][order][:, order]
        assert not sparse.csr_array(weights).has_sorted_indices
        return {"kind": "network", "weights": weights}

    modules = {"layout": "metis", "count": 4}
    shared = mfsim.run(COMMON, problem=problem(), modules=modules)
    assert_identical(shared, mfsim.run(COMMON, problem=problem(), modules=modules, comm=Group()))


def test_labelled_files(tmp_path):
    def write():
        (tmp_path / "w.csv").write_text(",d,b,c,a\na,0,1,-2,0\nb,3,0,0,1\nc,1,0,0,-2\nd,0,3,1,0\n")
        (tmp_path / "h.csv").write_text("name,bias\nd,0.4\nc,0.3\nb,0.2\na,0.1\n")
        return tmp_path

    folder, modules = world().from_root(write), {"count": 4}
    labelled = {"kind": "network", "weights": folder / "w.csv", "bias": folder / "h.csv"}
    weights = [[0, 1, -2, 0], [1, 0, 0, 3], [-2, 0, 0, 1], [0, 3, 1, 0]]
    plain = {"kind": "network", "weights": weights, "bias": [0.1, 0.2, 0.3, 0.4]}
    shared = mfsim.run(COMMON, {"run.initial": folder / "h.csv"}, problem=labelled, modules=modules)
    alone = mfsim.run(COMMON, {"run.initial": plain["bias"]}, problem=plain, modules=modules, comm=Group())
    assert_identical(shared, alone)
