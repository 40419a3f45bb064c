from itertools import combinations, product

import numpy as np
import pytest

import mfsim
from tests.penalties import assignment, choose, knapsack, one_hot

MODELS = {
    "10 of 60": choose,
    "70 of 200": lambda rng: choose(rng, 200, 70),
    "one-hot": one_hot,
    "assignment": assignment,
    "assignment for profit": lambda rng: assignment(rng, sign=-1),
}


def solved(model, penalty, target, pairs=0):
    matrix, offset = model.qubo(penalty)
    return mfsim.solve(matrix + pairs, "qubo", offset=offset, target=target, time_limit=30)


@pytest.mark.parametrize("penalty", [100, 10**4, 10**6])
@pytest.mark.parametrize("name", MODELS)
def test_the_optimum_is_reached_at_any_penalty(name, penalty):
    model = MODELS[name](np.random.default_rng(penalty))
    found = solved(model, penalty, optimum := model.optimum())
    assert model.feasible(found.values)
    assert found.objective == model.costs @ found.values == optimum


@pytest.mark.parametrize("penalty", [500, 5 * 10**6])
def test_costs_of_pairs_are_felt_under_a_penalty(penalty):
    rng = np.random.default_rng(0)
    pairs, groups = np.triu(rng.integers(-30, 30, (32, 32)), 1), one_hot(rng, 8, 4)
    for model, choices in (
        (choose(rng, 32, 4), combinations(range(32), 4)),
        (groups, product(*map(np.flatnonzero, groups.rows))),
    ):
        chosen = np.array(list(choices))
        optimum = (model.costs[chosen].sum(axis=1) + pairs[chosen[:, :, None], chosen[:, None]].sum(axis=(1, 2))).min()
        assert solved(model, penalty, optimum, pairs).objective == optimum


@pytest.mark.parametrize("penalty", [100, 10**6])
def test_a_knapsack_comes_back_feasible_and_nearly_full_of_value(penalty):
    model = knapsack(np.random.default_rng(0), 30)
    found = solved(model, penalty, target := 0.98 * model.optimum())
    assert model.feasible(found.values)
    assert model.costs @ found.values <= target


def test_the_runners_up_keep_the_constraint():
    model = choose(np.random.default_rng(0), 30, 4)
    best = sorted(map(sum, combinations(model.costs, 4)))[:8]
    matrix, offset = model.qubo(10**4)
    found = mfsim.solve(matrix, "qubo", offset=offset, keep=8, target=best[-1], time_limit=30)
    assert all(model.feasible(answer.values) and answer.objective <= best[-1] for answer in found.answers)
    assert len({tuple(answer.values) for answer in found.answers}) == 8
