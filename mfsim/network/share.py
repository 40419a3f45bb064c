"""The part of a network that one rank holds, as terms see it while they split themselves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

ROW = np.uint32  # the type of every table of row numbers
PADDING = -1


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


class PartialSums(NamedTuple):
    """Sums of outputs that modules pool. Each entry is one module's part of one total."""

    totals: int
    module: np.ndarray
    total: np.ndarray
    frame_row: np.ndarray  # where the module keeps its part
    mail_row: np.ndarray  # where it wants the rest
    outside: np.ndarray  # how many outputs the rest adds up
    capacity: float  # the most outputs in any total


@dataclass(eq=False)
class Share:
    """Consecutive modules laid out in rows, and the mail that they need from other modules."""

    module_of: np.ndarray  # of every neuron in the network
    modules: range  # those of this rank
    module_count: int
    neurons: np.ndarray  # the neuron in each row, module by module, or PADDING
    owners: np.ndarray  # each row's module, counted from this rank's first
    dtype: np.dtype
    width: int  # trials in a row
    span: int  # rows that a traversal takes at once
    in_turn: bool  # whether neurons see updates made earlier in the same step
    bits: int | None
    pooled: list[PartialSums] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.frame, self.frozen, self.mail = Pool(self.owners), Pool(self.owners), Pool(self.owners[:0])
        self.mail_row_of = np.full(len(self.module_of), PADDING, np.int32)
        self._heard: list[np.ndarray] = []

    @cached_property
    def live(self) -> np.ndarray:
        """The rows that hold a neuron."""
        return np.flatnonzero(self.neurons != PADDING)

    @cached_property
    def row_of(self) -> np.ndarray:
        """Each neuron's row, for the neurons of this rank."""
        rows = np.full(len(self.module_of), PADDING, np.int32)
        rows[self.neurons[self.live]] = self.live
        return rows

    def bounds(self, owners: np.ndarray) -> np.ndarray:
        """Where each module's entries start and end, in a list sorted by owner."""
        return np.searchsorted(owners, np.arange(len(self.modules) + 1))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each neuron of the network, as a value for each row."""
        rows = np.zeros(len(self.neurons), self.dtype)
        rows[self.live] = values[self.neurons[self.live]]
        return rows

    def listen(self, listeners: np.ndarray | int, neurons: np.ndarray) -> np.ndarray:
        """Note that these modules need these neurons' outputs, and return the mail rows that will hold them."""
        self._heard.append(np.asarray(listeners, np.int64) * len(self.module_of) + neurons)
        return self.address(neurons)

    def address(self, neurons: np.ndarray) -> np.ndarray:
        """The mail rows of these neurons, claimed on first use."""
        new = distinct(neurons[self.mail_row_of[neurons] == PADDING])
        self.mail_row_of[new] = self.mail.claim(np.zeros(len(new), int)) + np.arange(len(new))
        return self.mail_row_of[neurons].astype(ROW)

    def outputs_heard(self) -> int:
        """How many outputs reach this rank's modules in an exchange, counted for each module."""
        return len(distinct(np.concatenate(self._heard))) if self._heard else 0


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hashing is several times slower than a sort on millions of integers."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]
