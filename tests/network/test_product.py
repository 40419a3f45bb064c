import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfsim.config import Config
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.tiling import Tiling
from mfsim.exchange.decomposition import Decomposition
from mfsim.network import Network, Outputs
from mfsim.network.terms.product import Product
from mfsim.problems import Instance, Verdict
from mfsim.studies.prepare import prepare
from mfsim.studies.single import simulate
from mfsim.transport import Group
from tests import oracle
from tests.support import EXACT

FORMS = ["asymmetric", "a symmetric", "b symmetric", "shift"]


@dataclass
class Bare(Instance):
    network: Network

    def judge(self, answers):
        return Verdict(np.zeros(answers.shape[1]), np.zeros(answers.shape[1], bool))


def factors(form, n, seed=0):
    a, b = np.random.default_rng(seed).normal(size=(2, n, n)) / n**0.5
    shift = np.roll(np.eye(n), 1, axis=1)
    return {"asymmetric": (a, b), "a symmetric": (a + a.T, b), "b symmetric": (a, b + b.T), "shift": (shift, b)}[form]


def written_out(a, b):
    return -0.5 * (np.kron(a, b) + np.kron(a.T, b.T))


def job_for(a, b, potts=False, **sections):
    n = len(a)
    kind = (Outputs.POTTS, n) if potts else (Outputs.UNIT, 1)
    network = Network((Product(a, b, weight=-0.5),), np.linspace(-0.2, 0.2, n * n), *kind, board=(n, n))
    return prepare(Config.parse({"problem": {"kind": "queens"}, **sections}), Group(), instance=Bare(network))


def check(a, b, dynamics, layout, exchange, trials=3):
    n, potts = len(a), dynamics["kind"] == "meanfield"
    initial = np.random.default_rng(1).uniform(0.1, 0.6, (trials, n * n))
    run = {"trials": trials, "t_max": 11 if potts else 0.11, "initial": initial, **EXACT}
    sections = {"modules": {"layout": layout}, "exchange": exchange, "output": {"final_state": True}}
    job = job_for(a, b, potts, dynamics=dynamics, run=run, **sections)
    run = simulate(job)
    expected = oracle.replay(run, written_out(a, b), job.network.bias, initial, **({"states": n} if potts else {}))
    np.testing.assert_allclose(run.trials.x, expected.x, atol=1e-9)
    np.testing.assert_allclose(run.trials.energy, expected.energy, atol=1e-9)
    np.testing.assert_allclose(run.trace.modular_energy[-1], expected.modular_energy, atol=1e-9)


def scattered(sites, modules, seed):
    return np.random.default_rng(seed).permutation(np.arange(sites) % modules)


@pytest.mark.parametrize("form", FORMS)
def test_the_term_is_the_sum_of_two_kronecker_products(form):
    a, b = factors(form, 5)
    term, weights, x = Product(a, b, weight=-0.5), written_out(a, b), np.linspace(0, 1, 25)
    np.testing.assert_allclose(term.rows(np.array([7, 0, 24])), weights[[7, 0, 24]], atol=1e-15)
    np.testing.assert_allclose(term.multiply(x), weights @ x, atol=1e-14)
    np.testing.assert_allclose(term.diagonal(), weights.diagonal(), atol=1e-15)
    assert len(term.factors[0]) == (2 if form in ("asymmetric", "shift") else 1)


@settings(max_examples=30)
@given(
    form=st.sampled_from(FORMS),
    n=st.integers(2, 7),
    modules=st.integers(2, 49),
    seed=st.integers(0, 99),
    order=st.sampled_from(["concurrent", "sequential"]),
    delay=st.integers(0, 2),
    bits=st.sampled_from([None, 4]),
    trials=st.sampled_from([1, 3]),
)
def test_any_layout_agrees_with_the_explicit_matrix(form, n, modules, seed, order, delay, bits, trials):
    exchange = {"t_com": 0.03, "order": order, "delay": delay, "bits": bits}
    check(*factors(form, n, seed), {"kind": "hopfield"}, scattered(n * n, modules, seed), exchange, trials)


@pytest.mark.parametrize("form", ["asymmetric", "shift"])
@pytest.mark.parametrize("layout", ["1x2", "5x1", "3x2"])
def test_boards_that_take_several_panels(form, layout):
    check(*factors(form, 37), {"kind": "hopfield"}, layout, {"t_com": 0.04})


@pytest.mark.parametrize("update", ["asynchronous", "delayed"])
@pytest.mark.parametrize("form", FORMS)
def test_potts_sites_may_take_turns(update, form):
    dynamics = {"kind": "meanfield", "update": update, "beta": 2}
    check(*factors(form, 7), dynamics, scattered(7, 3, seed=0), {"t_com": 3})


def test_rows_of_a_tour_hear_only_the_two_stops_beside_them():
    a, b = factors("shift", 12)
    job = job_for(
        a, b + b.T, dynamics={"kind": "hopfield"}, modules={"layout": "1x3"}, run={"trials": 3, "t_max": 0.01, **EXACT}
    )
    assert simulate(job).bytes_sent == 3 * 3 * 2 * 12 * 8  # trials, modules, stops, cities, bytes


def test_memory_grows_with_the_board_and_not_with_its_square():
    def peak(n):
        job = job_for(*factors("asymmetric", n), modules={"count": 3})
        tracemalloc.start()
        LocalNetwork.of(
            job.network, job.module_of, Decomposition(3, 1), Group(), Tiling.of(job, 1), sequential_neurons=False
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(120) < 5 * peak(60)
