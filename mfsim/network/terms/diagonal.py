"""Self-couplings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.lanes import Index, Lanes, Table
from mfsim.network.computed import ByNeuron, Computed
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator


@dataclass(frozen=True, eq=False)
class Diagonal(Term):
    """W[i, i] = values[i]."""

    values: ByNeuron

    is_local = True

    def rows(self, neurons: np.ndarray) -> Matrix:
        entries = self.weight * self.values[neurons], neurons, np.arange(len(neurons) + 1)
        return scipy.sparse.csr_array(entries, shape=(len(neurons), len(self.values)))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.diagonal() * x

    def row_sums(self, size: int) -> ByNeuron:
        return self.diagonal()

    def diagonal(self) -> ByNeuron:
        return self.weight * self.values

    def footprint(self) -> int:
        return len(self.values)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        values = self.diagonal()
        masked = share.mask is None or share.stretches is not None
        if isinstance(values, Computed) and values.constant is not None and masked:
            return EvenSelfCoupling(float(share.dtype.type(values.constant))), Nothing()
        return SelfCoupling(share.spread(values)), Nothing()


@operator
class SelfCoupling(NamedTuple):
    weights: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weights[i] * source[i]


@operator
class EvenSelfCoupling(NamedTuple):
    weight: float

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weight * source[i]
