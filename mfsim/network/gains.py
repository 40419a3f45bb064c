"""A temperature of each neuron's own."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from mfsim.lanes import Index, Lanes, Table
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator


@dataclass(frozen=True, eq=False)
class Gains(Term):
    """Multiplies each neuron's whole input, and so must be the last term. No local minimum of the energy moves."""

    values: np.ndarray
    has_energy: ClassVar[bool] = False

    def rows(self, neurons: np.ndarray) -> Matrix:
        return sparse.csr_array((len(neurons), len(self.values)))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return np.zeros_like(x)

    def diagonal(self) -> np.ndarray:
        return np.zeros(len(self.values))

    def footprint(self) -> int:
        return len(self.values)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return Amplifier(share.spread(self.values)), Nothing()


@operator
class Amplifier(NamedTuple):
    gains: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.gains[i] * total
