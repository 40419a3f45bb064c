"""The W and h that a config really runs."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from mfsim.config import Config, Source, read_tables
from mfsim.memory import require_memory
from mfsim.network import Network
from mfsim.network.term import Matrix, Term
from mfsim.network.terms.gains import Gains
from mfsim.streams import InputWarning
from mfsim.studies.prepare import prepare
from mfsim.transport import Group

_SAMPLED_ROWS = 32
_BYTES_A_WEIGHT = 48  # while terms are added up


def weights(
    config: Source = None, overrides: Mapping[str, Any] | None = None, **sections: Any
) -> tuple[sparse.csr_array, np.ndarray]:
    """W and h, such that W @ x + h is the neurons' input, with every default and every flaw of the device.

    The arguments are those of `mfsim.run`. W[i, j] is the weight from j to i. A warning names any part of the input
    that no matrix can hold, such as a quartic cost.
    """
    network = prepare(Config.parse(read_tables(config, overrides, **sections)), Group()).network
    neurons = np.arange(network.size)
    sample = neurons[:: 1 + network.size // _SAMPLED_ROWS]
    needed = _BYTES_A_WEIGHT * _rows(network, sample).nnz * network.size / len(sample)
    require_memory(needed, f"W of {network.size:,} neurons, written out,", "Use a smaller network.")
    matrix, bias = _rows(network, neurons), np.array(network.bias[neurons], float)
    for term in network.terms:
        if isinstance(term, Gains):
            gains = term.values[neurons]
            matrix, bias = sparse.diags_array(gains) @ matrix, gains * bias
        elif not isinstance(term, Term):
            warnings.warn(f"W and h leave out this network's {type(term).__name__} term", InputWarning, stacklevel=2)
    return matrix, bias


def _rows(network: Network, neurons: np.ndarray) -> Matrix:
    parts = (sparse.csr_array(term.rows(neurons)) for term in network.summands)
    return sum(parts, sparse.csr_array((len(neurons), network.size)))
