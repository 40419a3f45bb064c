"""Coupling terms and bias: the W and h of a network."""

from mfsim.network.network import Network, Outputs
from mfsim.network.share import Share
from mfsim.network.term import Influence, Term
from mfsim.network.terms.dense import Dense, Explicit, matrix_term
from mfsim.network.terms.diagonal import Diagonal
from mfsim.network.terms.groups import Groups
from mfsim.network.terms.multipliers import Multipliers
from mfsim.network.terms.sparse import Sparse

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
