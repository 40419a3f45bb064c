"""The part of a network that one rank holds, as terms see it while they split themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.network.computed import SLAB, ByNeuron, Computed, slabs
from mfsim.network.layouts import Layout
from mfsim.network.rows import PADDING, ROW, Ghosts, RowIndex, distinct
from mfsim.network.stretches import Stretches


class Pool:
    """Hands out the rows of a table, and remembers which module owns each."""

    def __init__(self) -> None:
        self._length, self._owned = 0, [np.zeros((3, 0), int)]  # the owner, first row and length of each stretch

    def __len__(self) -> int:
        return self._length

    def claim(self, owners: np.ndarray) -> int:
        """The first of `len(owners)` new rows."""
        start, self._length = self._length, self._length + len(owners)
        changes = (
            slab.start + 1 + np.flatnonzero(np.diff(owners[slab.start : slab.stop + 1])) for slab in slabs(len(owners))
        )
        firsts = np.concatenate([np.zeros(min(1, len(owners)), int), *changes])
        self._owned.append(np.array([owners[firsts], start + firsts, np.diff(firsts, append=len(owners))]))
        return start

    def sizes(self, modules: int) -> np.ndarray:
        """How many rows each module owns."""
        owners, _, lengths = np.hstack(self._owned)
        return np.bincount(owners[owners != PADDING], lengths[owners != PADDING], modules).astype(int)

    def by_module(self) -> Computed:
        """The rows that a module owns, in an order that is the same however modules are dealt to ranks."""
        owned = np.hstack(self._owned)
        _, firsts, lengths = owned[:, np.argsort(owned[0], kind="stable")[np.count_nonzero(owned[0] == PADDING) :]]
        ends = lengths.cumsum()
        shifts = firsts - (ends - lengths)
        return Computed(int(lengths.sum()), lambda places: places + shifts[np.searchsorted(ends, places, "right")], int)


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

    module_of: Layout
    modules: range  # those of this rank
    module_count: int
    neurons: np.ndarray  # the neuron in each row, module by module, or PADDING
    owners: np.ndarray  # each row's module, counted from this rank's first
    dtype: np.dtype
    width: int  # trials in a row
    span: int  # rows that a traversal takes at once
    sequential_neurons: bool  # whether neurons see updates made earlier in the same step
    only_signs: bool = False  # whether every output is ±1
    stretches: Stretches | None = None  # where modules are swept along them
    pooled: list[PartialSums] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.frame, self.theta_ex, self.ghosts = Pool(), Pool(), Pool()
        for pool in self.frame, self.theta_ex:
            pool.claim(self.owners)
        self._copies, self._heard = Ghosts(), list[np.ndarray]()

    @cached_property
    def live(self) -> np.ndarray:
        """The rows that hold a neuron."""
        return live_rows(self.neurons)

    @cached_property
    def mask(self) -> np.ndarray | None:
        """A 1 for each row that has a neuron and a 0 for the rest, or None if no row is padding."""
        return (self.neurons != PADDING).astype(self.dtype) if len(self.live) < len(self.neurons) else None

    @cached_property
    def row_of(self) -> RowIndex:
        """Each neuron's row, for the neurons of this rank."""
        return RowIndex(self.neurons if self.mask is None else self.neurons[self.live], self.live)

    @property
    def ghost_row_of(self) -> RowIndex:
        return self._copies.row_of

    @property
    def heard(self) -> np.ndarray:
        """The neurons that have a ghost row."""
        return np.sort(self._copies.numbers)

    @property
    def published(self) -> np.ndarray:
        """The rows of this rank's neurons that have one."""
        rows = self.row_of[self._copies.numbers] if len(self._copies.numbers) else np.zeros(0, np.int32)
        return np.sort(rows[rows != PADDING])

    @property
    def totals(self) -> int:
        """How many sums the modules pool."""
        return sum(sums.totals for sums in self.pooled)

    def slabs(self, length: int = SLAB) -> Iterator[np.ndarray]:
        """The live rows, a few at a time."""
        return (self.live[slab] for slab in slabs(len(self.live), length))

    def bounds(self, owners: np.ndarray) -> np.ndarray:
        """The positions at which each module's entries start and end, in a list sorted by owner."""
        return module_bounds(owners, len(self.modules))

    def spread(self, values: ByNeuron) -> np.ndarray:
        """A value for each neuron of the network, as a value for each row."""
        spread = np.zeros(len(self.neurons), self.dtype)
        for rows in self.slabs():
            spread[rows] = values[self.neurons[rows]]
        return spread

    def listen(self, listeners: np.ndarray | int, neurons: np.ndarray) -> np.ndarray:
        """Note that these modules need these neurons' outputs, and return the ghost rows that will hold them."""
        self._heard.append(np.asarray(listeners, np.int64) * len(self.module_of) + neurons)
        return self.address(neurons)

    def address(self, neurons: np.ndarray) -> np.ndarray:
        """The ghost rows of these neurons, claimed on first use."""
        new = self._copies.missing(neurons)
        self._copies.add(new, self.ghosts.claim(np.zeros(len(new), int)))
        return self.ghost_row_of[neurons].astype(ROW)

    def outputs_heard(self) -> "scipy.sparse.coo_array":
        """How many outputs each of this rank's modules (a row) hears from each module of the network."""
        pairs = distinct(np.concatenate(self._heard)) if self._heard else np.zeros(0, int)
        listeners, neurons = np.divmod(pairs, len(self.module_of))
        entries = np.ones(len(pairs)), (listeners + self.modules.start, self.module_of[neurons])
        counts = scipy.sparse.coo_array(entries, (self.module_count, self.module_count))
        counts.sum_duplicates()
        return counts


def live_rows(numbers: np.ndarray) -> np.ndarray:
    """The rows that are not padding, as int32."""
    rows = np.arange(len(numbers), dtype=np.int32)
    return rows if numbers.min(initial=0) >= 0 else rows[numbers != PADDING]


def module_bounds(owners: np.ndarray, modules: int) -> np.ndarray:
    if modules == 1:
        return np.array([0, len(owners)])
    return np.searchsorted(owners, np.arange(modules + 1, dtype=owners.dtype))
