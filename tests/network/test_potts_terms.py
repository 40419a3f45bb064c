"""Copies of a sparse matrix, groups with sizes and multipliers, as a partition puts them together."""

import numpy as np
import pytest

import mfsim
from mfsim.config import Config
from tests import oracle
from tests.engine.test_checkpoints import COMMON, interrupt, resume
from tests.graphs import random_adjacency, with_vertex_weights
from tests.support import EXACT, assert_identical

N, K, PENALTY = 13, 3, 0.4
GRAPH, SIZES = random_adjacency(N, 0.3), np.arange(N) % 4 * 10
WEIGHTS = np.kron(GRAPH - PENALTY * np.outer(SIZES, SIZES) / SIZES.mean() ** 2 * (1 - np.eye(N)), np.eye(K))
BIAS = np.repeat(PENALTY * SIZES * SIZES.sum() / K / SIZES.mean() ** 2, K)
INITIAL = np.random.default_rng(0).dirichlet(np.ones(K), (3, N)).reshape(3, -1)
PROBLEM = {"kind": "partition", "file": with_vertex_weights(GRAPH, SIZES), "parts": K, "balance_penalty": PENALTY}


def run_of(update, count, exchange, **problem):
    return mfsim.run(
        problem=PROBLEM | problem,
        dynamics={"update": update, "beta": {"from": 0.5, "to": 2}, "gamma": -0.1},
        modules={"count": count},
        exchange=exchange,
        run={"trials": 3, "t_max": 19, "initial": INITIAL, **EXACT},
        output={"final_state": True},
    )


@pytest.mark.parametrize("update", ["asynchronous", "synchronous", "delayed"])
@pytest.mark.parametrize("exchange", [{}, {"t_com": 3, "order": "sequential"}, {"t_com": 2, "delay": 1}], ids=str)
def test_potts_neurons_equal_the_oracle(update, exchange):
    run = run_of(update, 3, exchange)
    expected = oracle.replay(run, WEIGHTS, BIAS, INITIAL, states=K)
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-8)
    np.testing.assert_allclose(run.trials.energy, expected.energy, atol=1e-8)


class WithMultipliers(oracle.MeanField):
    """Each module's λ learns from the sizes at the start of a step, and acts from the next."""

    def __init__(self, dynamics, term):
        super().__init__(dynamics, INITIAL, states=K)
        self.term, self.multipliers, self.excess = term, {}, {}

    def step(self, own, inner, theta, step):
        term, sizes = self.term, SIZES[own // K]
        excess = self.excess.setdefault(step, SIZES @ self.x.reshape(-1, N, K) - SIZES.sum() / K)
        multiplier = self.multipliers.get(own[0], 0 * excess)
        super().step(own, inner, theta - sizes * multiplier[:, own % K], step)
        over, under = (np.clip(excess + side, -term.limit, term.limit) for side in (-term.slack, term.slack))
        moved = multiplier + term.weight * over, multiplier + term.weight * under
        self.multipliers[own[0]] = np.where(moved[0] > 0, moved[0], np.where(moved[1] < 0, moved[1], 0))


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("imbalance", [0, 4])
def test_multipliers_equal_the_oracle(count, imbalance):
    settings = {"multiplier_rate": 0.3, "imbalance": imbalance}
    run, config = run_of("asynchronous", count, {"t_com": 1}, **settings), Config.parse({"problem": PROBLEM | settings})
    neurons = WithMultipliers(run.config["dynamics"], config.problem.build(config.use()).network.terms[-1])
    expected = oracle.integrate(neurons, WEIGHTS, BIAS, run.network.module, 19, [oracle.Link()])
    assert abs(expected.x - oracle.replay(run, WEIGHTS, BIAS, INITIAL, states=K).x).max() > 1e-5
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-8)
    np.testing.assert_allclose(run.trials.energy, expected.energy, atol=1e-8)


def with_rising_penalty(initial, steps, start, growth, capacity):
    """One-by-one updates in which a vertex also pays for what it would add to the parts' distance from balance."""
    x, field_size = initial.reshape(-1, N, K).copy(), max(1, np.sqrt(GRAPH.sum() / N))
    share = SIZES.sum() / K

    def distance(sizes):
        return np.maximum(abs(sizes - share) - (capacity - share), 0) / SIZES.mean()

    for step in range(steps):
        height = field_size * growth * max(step - start, 0)
        for vertex in range(N):
            others = SIZES @ x - SIZES[vertex] * x[:, vertex]
            field = (x.reshape(-1, N * K) @ WEIGHTS + BIAS).reshape(-1, N, K)[:, vertex]
            weights = np.exp(field - height * (distance(others + SIZES[vertex]) - distance(others)))
            x[:, vertex] = weights / weights.sum(axis=1, keepdims=True)
    return x.reshape(-1, N * K)


def rising_run(initial, steps, count):
    return mfsim.run(
        problem=PROBLEM | {"settle_after": 2, "penalty_growth": 0.2, "imbalance": 5},
        dynamics={"beta": 1},
        modules={"count": count},
        run={"trials": 3, "t_max": steps, "initial": initial, **EXACT},
        output={"final_state": True},
    )


@pytest.mark.parametrize("count", [1, 3])
def test_the_rising_penalty_equals_its_equation_and_begins_afresh_in_a_run_that_goes_on(count):
    first, expected = rising_run(INITIAL, 9, count), with_rising_penalty(INITIAL, 9, 2, 0.2, capacity=63)
    assert abs(expected - with_rising_penalty(INITIAL, 9, 2, 0, capacity=63)).max() > 1e-3
    np.testing.assert_allclose(first.trials.x, expected, atol=1e-8)
    second = rising_run(first, 5, count)
    np.testing.assert_allclose(second.trials.x, with_rising_penalty(expected, 5, 2, 0.2, capacity=63), atol=1e-8)


def test_gains_scale_the_whole_input_and_leave_the_energy_alone():
    run, strength = run_of("asynchronous", 3, {}, even_gain=True), 1 + GRAPH.sum(axis=1)
    gains = np.repeat(strength.mean() / strength, K)
    expected = oracle.replay(run, gains[:, None] * WEIGHTS, gains * BIAS, INITIAL, states=K)
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-8)
    x, potential = expected.x, oracle.MeanField(run.config["dynamics"], expected.x, K).potential(18)
    np.testing.assert_allclose(run.trials.energy, potential - (x * (x @ WEIGHTS / 2 + BIAS)).sum(axis=1), atol=1e-8)


def test_a_checkpoint_keeps_the_multipliers_and_the_rising_penalty():
    settings = {
        "problem": {"kind": "partition", "n": 40, "parts": 3, "settle_after": 0},
        "modules": {"count": 3},
        "exchange": {"t_com": 7},
        "run": {"trials": 16, "t_max": 200},
    }
    interrupt(settings)
    assert_identical(resume(settings), mfsim.run(COMMON, **settings))
