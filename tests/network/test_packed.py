"""Weights held as bits give the fields of the plain matrix."""

import numpy as np
import pytest

import mfsim
from mfsim.network.operators.packed import SignCounts, SubsetSums
from mfsim.network.terms import dense
from tests import oracle


@pytest.fixture
def chosen(monkeypatch):
    operators, packed = [], dense.packed
    monkeypatch.setattr(dense, "packed", lambda *args: operators.append(packed(*args)) or operators[-1])
    return operators


def network(size, values, diagonal=0.0):
    upper = np.triu(np.random.default_rng(size).choice(values, (size, size)), 1)
    return {"kind": "network", "weights": upper + upper.T + diagonal * np.eye(size), "bias": 0.0}


@pytest.mark.parametrize(("size", "count"), [(31, 1), (96, 1), (203, 3)])
@pytest.mark.parametrize(("values", "diagonal"), [((-0.1, 0.1), 0), ((0, -0.07), 0.3), ((0.02,), -1)])
def test_subset_sums_follow_the_oracle(chosen, size, count, values, diagonal):
    problem, initial = network(size, values, diagonal), np.random.default_rng(1).uniform(0.1, 0.9, (1, size))
    run = mfsim.run(
        problem=problem,
        dynamics={"kind": "hopfield", "beta": 2},
        modules={"count": count},
        exchange={"t_com": 0.05},
        run={"trials": 1, "t_max": 0.3, "dt": 0.01, "initial": initial, "stop": "never"},
        output={"final_state": True},
    )
    expected = oracle.replay(run, problem["weights"], np.zeros(size), initial)
    assert [type(operator) for operator in chosen] == [SubsetSums]
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-5)
    np.testing.assert_allclose(run.trials.energy, expected.energy, rtol=1e-4)


@pytest.mark.parametrize(
    ("dynamics", "size", "settings"),
    [
        ({"kind": "bifurcation", "form": "discrete"}, 1100, {}),
        ({"kind": "bifurcation", "form": "discrete"}, 75, {"modules.count": 3, "exchange.t_com": 2}),
        ({"kind": "pbit"}, 64, {"run.precision": "float64"}),
        ({"kind": "pbit"}, 75, {"modules.count": 3, "exchange.t_com": 0.25}),
    ],
)
def test_counted_signs_give_the_bits_of_summed_weights(chosen, monkeypatch, dynamics, size, settings):
    def run():
        config = {"problem": network(size, (-2.0, 0.0, 2.0)), "dynamics": dynamics, "run": {"trials": 5, "t_max": 40}}
        return mfsim.run(config, settings, output={"final_state": True, "neurons": [0, 40]})

    counted = run()
    assert [type(operator) for operator in chosen] == [SignCounts]
    monkeypatch.setattr(dense, "packed", lambda *_: None)
    summed = run()
    for name in "trials/x", "trace/u", "trace/objective":
        np.testing.assert_array_equal(counted[name], summed[name])
    np.testing.assert_allclose(counted.trace.energy, summed.trace.energy, rtol=1e-6)


@pytest.mark.parametrize(("dynamics", "trials"), [("pbit", 5), ("hopfield", 1)])
def test_one_odd_weight_keeps_the_plain_matrix(chosen, dynamics, trials):
    problem = network(300, (-1.0, 1.0))
    problem["weights"][298, 299] = problem["weights"][299, 298] = 0.5
    mfsim.run(problem=problem, dynamics={"kind": dynamics}, run={"trials": trials, "t_max": 1})
    assert chosen == [None]
