"""`run.config` repeats a run."""

import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import mfsim
from tests.support import assert_identical, random_network

NETWORK = random_network(6, 1.0)
SETTINGS = {
    "arrays": {
        "problem": NETWORK,
        "run": {"trials": 2, "t_max": 3, "Initial": np.linspace(0.1, 0.9, 6)},
        "modules": {"layout": np.arange(6) % 2},
    },
    "rows": {"problem": NETWORK | {"weights": list(NETWORK["weights"])}},
    "networkx": {"problem": {"kind": "maxcut", "file": nx.petersen_graph()}},
    "sparse": {"problem": {"kind": "maxcut", "file": sparse.eye_array(9, k=1)}},
    "lists": {"problem": {"kind": "maxcut", "file": [[0, 1], [1, 0]]}},
}


@pytest.mark.parametrize("out", [None, "run.h5"])
@pytest.mark.parametrize("name", SETTINGS)
def test_a_run_on_data_from_python_is_repeated(name, out):
    first = mfsim.run(out=out, **{"run": {"trials": 2, "t_max": 3}} | SETTINGS[name])
    again = mfsim.run(first.config)
    assert_identical(again, first)
    assert again.config == json.loads(json.dumps(first.config))


def test_a_stored_config_asks_for_the_arrays_that_it_lacks():
    first = mfsim.run(problem=NETWORK, run={"trials": 2, "t_max": 3}, out="run.h5")
    stored = mfsim.load("run.h5").config
    with pytest.raises(mfsim.InputError, match=r"problem\.weights was data from Python.*Give it again"):
        mfsim.run(stored)
    assert_identical(mfsim.run(stored, problem=NETWORK), first)
