"""The part of a network that one rank holds, as terms see it while they split themselves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mfsim.network.rows import PADDING, ROW, Ghosts, RowIndex, distinct


class Pool:
    """Hands out the rows of a table, and remembers which module owns each."""

    def __init__(self, owners: np.ndarray) -> None:
        self.owners = owners

    def __len__(self) -> int:
        return len(self.owners)

    def claim(self, owners: np.ndarray) -> int:
        """The first of `len(owners)` new rows."""
        start = len(self)
        self.owners = np.concatenate([self.owners, owners])
        return start

    def by_module(self) -> np.ndarray:
        """The rows that a module owns, in an order that is the same however modules are dealt to ranks."""
        order = np.argsort(self.owners, kind="stable")
        return order[self.owners[order] != PADDING]


class PartialSums(NamedTuple):
    """Sums of outputs that modules pool. Each entry is one module's part of one total."""

    totals: int
    module: np.ndarray
    total: np.ndarray
    frame_row: np.ndarray  # where the module keeps its part
    ghost_row: np.ndarray  # where it wants the rest
    inside: np.ndarray  # how many outputs its part adds up
    outside: np.ndarray  # and the rest
    capacity: float  # the most outputs in any total


@dataclass(eq=False)
class Share:
    """Consecutive modules laid out in rows, and ghost rows for what they hear of other modules."""

    module_of: np.ndarray  # of every neuron in the network
    modules: range  # those of this rank
    module_count: int
    neurons: np.ndarray  # the neuron in each row, module by module, or PADDING
    owners: np.ndarray  # each row's module, counted from this rank's first
    dtype: np.dtype
    width: int  # trials in a row
    span: int  # rows that a traversal takes at once
    in_turn: bool  # whether neurons see updates made earlier in the same step
    pooled: list[PartialSums] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.frame, self.theta_ex, self.ghosts = Pool(self.owners), Pool(self.owners), Pool(self.owners[:0])
        self._copies = Ghosts()
        self._heard: list[np.ndarray] = []

    @cached_property
    def live(self) -> np.ndarray:
        """The rows that hold a neuron."""
        return np.flatnonzero(self.neurons != PADDING)

    @cached_property
    def row_of(self) -> RowIndex:
        """Each neuron's row, for the neurons of this rank."""
        return RowIndex(self.neurons[self.live], self.live)

    @property
    def ghost_row_of(self) -> RowIndex:
        return self._copies.row_of

    @property
    def heard(self) -> np.ndarray:
        """The neurons that have a ghost row."""
        return np.sort(self._copies.numbers)

    @property
    def totals(self) -> int:
        """How many sums the modules pool."""
        return sum(sums.totals for sums in self.pooled)

    def bounds(self, owners: np.ndarray) -> np.ndarray:
        """Where each module's entries start and end, in a list sorted by owner."""
        return np.searchsorted(owners, np.arange(len(self.modules) + 1))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each neuron of the network, as a value for each row."""
        rows = np.zeros(len(self.neurons), self.dtype)
        rows[self.live] = values[self.neurons[self.live]]
        return rows

    def listen(self, listeners: np.ndarray | int, neurons: np.ndarray) -> np.ndarray:
        """Note that these modules need these neurons' outputs, and return the ghost rows that will hold them."""
        self._heard.append(np.asarray(listeners, np.int64) * len(self.module_of) + neurons)
        return self.address(neurons)

    def address(self, neurons: np.ndarray) -> np.ndarray:
        """The ghost rows of these neurons, claimed on first use."""
        new = self._copies.missing(neurons)
        self._copies.add(new, self.ghosts.claim(np.zeros(len(new), int)))
        return self.ghost_row_of[neurons].astype(ROW)

    def outputs_heard(self) -> sparse.csr_array:
        """How many outputs each of this rank's modules (a row) hears from each module of the network."""
        pairs = distinct(np.concatenate(self._heard)) if self._heard else np.zeros(0, int)
        listeners, neurons = np.divmod(pairs, len(self.module_of))
        entries = np.ones(len(pairs)), (listeners + self.modules.start, self.module_of[neurons])
        return sparse.csr_array(entries, (self.module_count, self.module_count))
