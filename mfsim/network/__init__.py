"""Coupling terms and bias: the W and h of a network."""

from mfsim.network.dense import Dense, Explicit, matrix_term
from mfsim.network.diagonal import Diagonal
from mfsim.network.groups import Groups
from mfsim.network.multipliers import Multipliers
from mfsim.network.network import Network, Outputs
from mfsim.network.share import Share
from mfsim.network.sparse import Sparse
from mfsim.network.term import Influence, Term

__all__ = [
    "Dense",
    "Diagonal",
    "Explicit",
    "Groups",
    "Influence",
    "Multipliers",
    "Network",
    "Outputs",
    "Share",
    "Sparse",
    "Term",
    "matrix_term",
]
