"""Couplings within sets of neurons, which cost one sum a set instead of one weight a pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mfsim.lanes import Index, Lanes, Table, accumulate, fetch, times
from mfsim.network.rows import PADDING, ROW
from mfsim.network.share import PartialSums, Share
from mfsim.network.sparse import WeightList
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator


@dataclass(frozen=True, eq=False)
class Groups(Term):
    """W[i, j] = weight · sizes[i] · sizes[j] wherever labels[i] = labels[j], i = j included.

    Labels count from 0. Sizes are whole numbers, 1 by default; a neuron of size 0 is in no group.
    """

    labels: np.ndarray
    sizes: np.ndarray | None = None
    relayed: bool = False  # whether outputs travel between modules, and not their sums

    @cached_property
    def _members(self) -> Matrix:
        """Group by neuron."""
        sizes = np.ones(len(self.labels)) if self.sizes is None else self.sizes.astype(float)
        return sparse.csr_array((sizes, (self.labels, np.arange(len(sizes)))))

    def _sized(self, values: np.ndarray) -> np.ndarray:
        return values if self.sizes is None else self.sizes * values

    def rows(self, neurons: np.ndarray) -> Matrix:
        scale = self.weight * (np.ones(len(neurons)) if self.sizes is None else self.sizes[neurons])
        return sparse.diags_array(scale, dtype=float) @ self._members[self.labels[neurons]]

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.weight * self._sized(np.bincount(self.labels, self._sized(x))[self.labels])

    def diagonal(self) -> np.ndarray:
        return self._sized(self._sized(np.full(len(self.labels), float(self.weight))))

    def footprint(self) -> int:
        return 3 * len(self.labels)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        parts = self.parts(share)
        return parts.inner, parts.outer

    def parts(self, share: Share) -> "GroupParts":
        """Give each module a sum for each group that it has members in, and plan how it learns the rest."""
        groups = int(self.labels.max(initial=0)) + 1
        keys = share.owners[share.live] * np.int64(groups) + self.labels[share.neurons[share.live]]
        keys, part_of_row = np.unique(keys, return_inverse=True)
        owners, labels = np.divmod(keys, groups)
        members = _padded(part_of_row, share)
        padded = len(share.live) < len(share.neurons)
        sizes = share.spread(self._sized(np.ones(len(self.labels)))) if padded or self.sizes is not None else None
        start = share.frame.claim(np.concatenate([owners, np.full(share.span - 1, PADDING)]))
        inner = GroupSums(start + share.bounds(owners), ROW(start) + members, sizes, float(self.weight))

        shared = self.shared(share.module_of)
        if not shared.any():
            return GroupParts(inner, Nothing(), owners, start, None)
        heard = share.ghosts.claim(np.concatenate([owners, np.full(share.span - 1, PADDING)]))
        outer = GroupSums(np.zeros_like(inner.bounds), ROW(heard) + members, sizes, inner.weight)
        everywhere = np.bincount(self.labels, self.sizes)
        if self.relayed:
            return GroupParts(inner, self._relay(share, owners, labels, heard, outer), owners, start, heard)
        pooled = np.flatnonzero(shared[labels])
        here = np.bincount(part_of_row, None if sizes is None else sizes[share.live])
        share.pooled.append(
            PartialSums(
                totals=int(shared.sum()),
                module=owners[pooled],
                total=shared.cumsum()[labels[pooled]] - 1,
                frame_row=start + pooled,
                ghost_row=heard + pooled,
                inside=here[pooled],
                outside=(everywhere[labels] - here)[pooled],
                capacity=everywhere[shared].max(),
            )
        )
        return GroupParts(inner, outer, owners, start, heard)

    def shared(self, module_of: np.ndarray) -> np.ndarray:
        """Which groups have members in more than one module."""
        groups = int(self.labels.max(initial=0)) + 1
        some_module = np.zeros(groups, module_of.dtype)
        some_module[self.labels] = module_of
        return np.bincount(self.labels, some_module[self.labels] != module_of, groups) > 0

    def _relay(self, share: Share, owners: np.ndarray, labels: np.ndarray, heard: int, outer: Operator) -> Operator:
        entries = self._members[labels].tocoo()
        far = share.module_of[entries.col] != owners[entries.row] + share.modules.start
        parts, sizes = entries.row[far], entries.data[far].astype(share.dtype)
        sums = WeightList.pack(parts, share.listen(owners[parts], entries.col[far]), sizes, len(owners), 1)
        return Relay(share.bounds(owners), heard, sums, outer)


class GroupParts(NamedTuple):
    inner: Operator
    outer: Operator
    owners: np.ndarray  # of each partial sum
    frame_row: int  # of the first partial sum
    ghost_row: int | None  # of the first sum over other modules


def outputs_are_smaller(terms: list[Groups], module_of: np.ndarray, bits: int) -> bool:
    """Whether sending every packed output to each other module takes fewer bytes than reducing all these sums."""
    totals = [size for term in terms for size in np.bincount(term.labels, term.sizes)[term.shared(module_of)]]
    largest = int(max(totals, default=0)) * (2**bits - 1)
    sum_bytes = 4 if largest >= 2**16 else np.min_scalar_type(largest).itemsize
    return len(module_of) * bits / 8 < 2 * len(totals) * sum_bytes


def _padded(part_of_row: np.ndarray, share: Share) -> np.ndarray:
    """Each row's partial sum. Padding continues its span's pattern, which keeps the span on the fast path."""
    members = np.zeros(len(share.neurons), ROW)
    members[share.live] = part_of_row
    if share.span > 1:
        spans, padding = members.reshape(-1, share.span), (share.neurons == PADDING).reshape(-1, share.span)
        rising = spans[:, 1:2] == spans[:, :1] + 1
        spans[padding] = (spans[:, :1] + rising * np.arange(share.span))[padding]
    return members


@operator
class GroupSums(NamedTuple):
    bounds: Table  # the rows that each module sums into
    members: Table  # each neuron's row
    sizes: Table | None
    weight: float

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for row in range(self.bounds[module], self.bounds[module + 1]):
            target[row] = 0

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weight * times(self.sizes, i, fetch(source, self.members[i]))

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        accumulate(frame, self.members[i], times(self.sizes, i, x))


@operator
class Relay(NamedTuple):
    """The outer part where outputs travel instead of sums: each module adds them up for itself."""

    bounds: Table
    first_row: int
    sums: WeightList
    groups: GroupSums

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for part in range(self.bounds[module], self.bounds[module + 1]):
            source[self.first_row + part] = 0
            source[self.first_row + part] = self.sums.field(source, part, source[self.first_row + part])

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.groups.field(source, i, total)
