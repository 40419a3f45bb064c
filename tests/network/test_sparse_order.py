import numpy as np
from scipy import sparse

from mfsim.exchange.layout import site_graph
from mfsim.network import Network, Outputs, Sparse


def test_laying_out_a_network_changes_no_bit_of_its_product_and_nothing_of_the_callers():
    rng = np.random.default_rng(0)
    matrix = sparse.diags_array(rng.normal(size=60)) @ sparse.random_array((60, 60), density=0.3, rng=rng, format="csr")
    assert not matrix.has_sorted_indices
    indices, x = matrix.indices.copy(), rng.normal(size=60)
    network = Network((Sparse(matrix),), np.zeros(60), Outputs.REAL)
    before = network.multiply(x)
    site_graph(network, "metis")
    np.testing.assert_array_equal(network.multiply(x), before)
    np.testing.assert_array_equal(matrix.indices, indices)
