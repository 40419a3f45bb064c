"""A temperature of each neuron's own."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table
from mfsim.network.share import Share
from mfsim.network.term import Influence, Nothing, Operator, operator


@dataclass(frozen=True, eq=False)
class Gains(Influence):
    """Multiplies each neuron's whole input, and so must be the last term. No local minimum of the energy moves."""

    values: np.ndarray
    has_energy: ClassVar[bool] = False

    def footprint(self) -> int:
        return len(self.values)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return Amplifier(share.spread(self.values)), Nothing()


@operator
class Amplifier(NamedTuple):
    gains: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.gains[i] * total
