import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mfsim
from mfsim.network.operators.weight_lists import Entries, narrowed, on_diagonals
from tests import oracle
from tests.support import EXACT


@given(offsets=st.sets(st.integers(-60, 60), min_size=1, max_size=6), count=st.integers(1, 4), whole=st.booleans())
def test_one_trial_on_a_mesh_follows_the_oracle(offsets, count, whole):
    rng, size = np.random.default_rng(0), 150
    pattern = sum(np.eye(size, k=offset) for offset in offsets) + (rng.random((size, size)) < 0.002) > 0
    weights = pattern * (rng.integers(-2, 3, (size, size)) if whole else rng.normal(size=(size, size)))
    initial = rng.uniform(0.1, 0.9, (1, size))
    run = mfsim.run(
        problem={"kind": "network", "weights": sparse.csr_array(weights), "bias": 0.0},
        dynamics={"kind": "hopfield", "beta": 1},
        modules={"count": count},
        exchange={"t_com": 0.05},
        run={"trials": 1, "t_max": 0.2, "dt": 0.01, "initial": initial, **EXACT},
        output={"final_state": True},
    )
    np.testing.assert_allclose(run.trials.x, oracle.replay(run, weights, np.zeros(size), initial).x, atol=1e-9, rtol=0)


def test_a_diagonal_stays_within_its_module():
    rows = np.array([*range(7), *range(8, 15)], np.uint32)
    diagonals, rest = on_diagonals(Entries(rows, rows + 1, np.ones(14)), 4, np.array([0, 8, 16]))
    assert diagonals.rows.tolist() == [0, 8] and diagonals.sources.tolist() == [1, 9]
    assert rest.rows.tolist() == [4, 5, 6, 12, 13, 14]


def test_weights_are_narrowed_only_where_they_fit_exactly():
    assert narrowed(np.float32([-128, 0, 127])).dtype == np.int8
    assert [narrowed(np.float32([1, odd])).dtype for odd in (128, 0.5, 1e30)] == [np.float32] * 3
