"""Tiny instances against brute force. The limit would fail any search that did not end by itself."""

from itertools import permutations, product

import dimod
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from tests.graphs import conflicts_of, cut_of, random_adjacency

SEEDS = st.integers(0, 999)


def best(instance, problem=None, keep=5, **settings):
    found = mfsim.solve(instance, problem, time_limit=1e6, keep=keep, **settings)
    assert found.summary["optimal"] and found.summary["stopped_by"] in ("finished", "target")
    assert found.answers[0].by_name == found.by_name
    return [answer.objective for answer in found.answers]


@given(st.integers(1, 11), st.sampled_from(["SPIN", "BINARY"]), st.booleans(), SEEDS)
def test_models(size, vartype, maximize, seed):
    bqm = dimod.BQM(np.random.default_rng(seed).normal(size=size), {}, 3.0, vartype)
    bqm.update(dimod.generators.gnm_random_bqm(size, 2 * size, vartype, random_state=seed))
    energies = sorted(dimod.ExactSolver().sample(bqm).record.energy, reverse=maximize)
    assert best(bqm, maximize=maximize) == pytest.approx(energies[:5])


def test_the_largest_model_that_is_enumerated():
    assert best(nx.complete_graph(22), "maxcut", keep=1) == [121]


@given(st.integers(2, 8), st.floats(0, 1))
def test_cuts_and_partitions_count_once_however_their_sides_are_named(n, p):
    graph, sides = random_adjacency(n, p), [np.array([0, *rest]) for rest in product((0, 1), repeat=n - 1)]
    assert best(graph, "maxcut") == sorted((cut_of(graph, side) for side in sides), reverse=True)[:5]
    even = [side for side in sides if np.bincount(side).max() <= (n + 1) // 2]
    assert best(graph, "partition", imbalance=0) == sorted(cut_of(graph, side) for side in even)[:5]


@given(st.integers(1, 7), st.booleans(), SEEDS)
def test_tours_and_assignments(n, symmetric, seed):
    a, b = np.random.default_rng(seed).integers(50, size=(2, n, n)) * (1 - np.eye(n, dtype=int))
    a, every = a + a.T * symmetric, list(permutations(range(n)))
    assert best((a, b), "qap") == sorted((a * b[np.ix_(p, p)]).sum() for p in every)[:5]
    tours = [p for p in every if p[0] == 0 and (n < 3 or not symmetric or p[1] < p[-1])]
    assert best(a, "tsp") == sorted(a[p, np.roll(p, -1)].sum() for p in tours)[:5]


@given(st.integers(1, 6), st.floats(0, 1), st.integers(1, 3))
def test_colourings(n, p, colors):
    graph = random_adjacency(n, p)
    fewest = min(conflicts_of(graph, np.array(labels)) for labels in product(range(colors), repeat=n))
    assert mfsim.solve(graph, "coloring", colors=colors, time_limit=1e6).objective == fewest


def test_colours_are_proved_where_no_clique_shows_them():
    assert best(nx.mycielski_graph(4), "coloring", keep=1) == [4]
    assert best(nx.cycle_graph(5), "coloring", keep=9) == [3] * 5
