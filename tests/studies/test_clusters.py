import numpy as np
import pytest
from scipy import sparse

from mfsim.config import Config
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests.graphs import cut_of, ring_of_cliques


def modules_of(problem, layout, count):
    job = prepare(Config.parse({"problem": problem, "modules": {"layout": layout, "count": count}}), Group())
    return np.asarray(job.module_of)


@pytest.mark.parametrize("layout", ["potts", "metis"])
@pytest.mark.parametrize("kind", ["linear", "network"])
def test_the_papers_nine_variables_fall_into_their_three_clusters(layout, kind):
    weights = np.kron(np.eye(3), 1 - np.eye(3))
    weights[2, 7] = weights[5, 1] = weights[6, 0] = 1
    order = np.random.default_rng(0).permutation(9)
    modules = modules_of({"kind": kind, "weights": weights[np.ix_(order, order)] / 5, "bias": 1}, layout, 3)
    np.testing.assert_array_equal(np.equal.outer(modules, modules), np.equal.outer(order // 3, order // 3))


@pytest.mark.parametrize("layout", ["potts", "metis"])
def test_a_vertex_keeps_its_colours_in_one_module(layout):
    graph = ring_of_cliques(4, 6)
    modules = modules_of({"kind": "coloring", "file": graph, "colors": 6}, layout, 4).reshape(-1, 6)
    assert (modules == modules[:, :1]).all()
    assert cut_of(graph, modules[:, 0]) == 4


@pytest.mark.parametrize("count", [1, 13, 16, 96])
def test_any_count_gives_even_clusters_with_little_between_them(count):
    graph = ring_of_cliques(16, 6)
    modules = modules_of({"kind": "bisection", "file": graph}, "potts", count)
    assert np.ptp(np.bincount(modules, minlength=count)) <= 1
    assert count == 96 or cut_of(graph, modules) < graph.sum() / 4


@pytest.mark.parametrize("layout", ["potts", "metis"])
def test_a_network_without_couplings_still_fills_every_module(layout):
    assert set(modules_of({"kind": "network", "weights": sparse.csr_array((7, 7))}, layout, 5)) == set(range(5))
