"""Couplings within sets of neurons, which cost one sum a set instead of one weight a pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from mfsim.lanes import Index, Lanes, Table, times
from mfsim.network.computed import ByNeuron, Computed, slabs
from mfsim.network.layouts import Layout
from mfsim.network.operators.members import members_of
from mfsim.network.operators.weight_lists import Entries, WeightList
from mfsim.network.rows import PADDING, ROW
from mfsim.network.share import PartialSums, Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator


@dataclass(frozen=True, eq=False)
class Groups(Term):
    """W[i, j] = weight · sizes[i] · sizes[j] wherever labels[i] = labels[j], i = j included.

    Labels count from 0. Sizes are whole numbers, 1 by default; a neuron of size 0 is in no group.
    """

    labels: ByNeuron
    sizes: np.ndarray | None = None
    relayed: bool = False  # whether outputs travel between modules, and not their sums

    @cached_property
    def totals(self) -> np.ndarray:
        """The size of each group."""
        return np.bincount(self.labels, self.sizes)

    @cached_property
    def _members(self) -> Matrix:
        """Group by neuron."""
        sizes = np.ones(len(self.labels)) if self.sizes is None else self.sizes.astype(float)
        return scipy.sparse.csr_array((sizes, (np.asarray(self.labels), np.arange(len(sizes)))))

    @cached_property
    def _listed(self) -> np.ndarray:
        return np.asarray(self.labels).astype(np.intp)

    def _sized(self, values: ByNeuron) -> ByNeuron:
        return values if self.sizes is None else self.sizes * values

    def rows(self, neurons: np.ndarray) -> Matrix:
        scale = self.weight * (np.ones(len(neurons)) if self.sizes is None else self.sizes[neurons])
        return scipy.sparse.diags_array(scale, dtype=float) @ self._members[self.labels[neurons]]

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.weight * self._sized(np.bincount(self._listed, self._sized(x))[self._listed])

    def row_sums(self, size: int) -> ByNeuron:
        return self.weight * self._sized(Computed(size, lambda neurons: self.totals[self.labels[neurons]]))

    def diagonal(self) -> ByNeuron:
        return self._sized(self._sized(Computed.full(len(self.labels), float(self.weight))))

    def footprint(self) -> int:
        return 3 * len(self.labels)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        parts = self.parts(share)
        return parts.inner, parts.outer

    def parts(self, share: Share) -> "GroupParts":
        """Give each module a sum for each group that it has members in, and plan how it learns the rest."""
        owners, labels, here, members = self._numbered(share)
        sizes = share.mask if self.sizes is None else share.spread(self.sizes)
        rows = np.concatenate([owners, np.full(share.span - 1, PADDING)])
        start = share.frame.claim(rows)
        inner = GroupSums(start + share.bounds(owners), start, members, sizes, float(self.weight))

        shared = self.shared(share.module_of)
        if not shared.any():
            return GroupParts(inner, Nothing(), owners, start, None)
        heard = share.ghosts.claim(rows)
        outer = inner._replace(bounds=np.zeros_like(inner.bounds), first_row=heard)
        if self.relayed:
            return GroupParts(inner, self._relay(share, owners, labels, heard, outer), owners, start, heard)
        pooled = np.flatnonzero(shared[labels])
        share.pooled.append(
            PartialSums(
                totals=int(shared.sum()),
                module=owners[pooled],
                total=shared.cumsum()[labels[pooled]] - 1,
                frame_row=start + pooled,
                ghost_row=heard + pooled,
                inside=here[pooled],
                outside=(self.totals[labels] - here)[pooled],
                capacity=self.totals[shared].max(),
            )
        )
        return GroupParts(inner, outer, owners, start, heard)

    def _numbered(self, share: Share) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
        """The module, the group and the size of each partial sum, and which of them each row belongs to."""
        members, found, known = np.zeros(len(share.neurons), ROW), [], 0
        for rows in share.slabs():  # numbered first within each slab
            keys, local = _unique(share.owners[rows] * np.int64(len(self.totals)) + self.labels[share.neurons[rows]])
            members[rows], known = known + local, known + len(keys)
            found.append((keys, np.bincount(local, None if self.sizes is None else self.sizes[share.neurons[rows]])))
        keys, numbers = _unique(np.concatenate([keys for keys, _ in found]))
        for rows in share.slabs():
            members[rows] = numbers[members[rows]]
        here = np.bincount(numbers, np.concatenate([sizes for _, sizes in found]))
        return *np.divmod(keys, len(self.totals)), here, members_of(members, share)

    def shared(self, module_of: Layout) -> np.ndarray:
        """Which groups have members in more than one module."""
        some_module, shared = np.zeros(len(self.totals), np.int32), np.zeros(len(self.totals), bool)
        for slab in slabs(len(self.labels)):
            some_module[self.labels[slab]] = module_of[slab]
        for slab in slabs(len(self.labels)):
            labels = self.labels[slab]
            shared[labels[some_module[labels] != module_of[slab]]] = True
        return shared

    def _relay(self, share: Share, owners: np.ndarray, labels: np.ndarray, heard: int, outer: Operator) -> Operator:
        entries = self._members[labels].tocoo()
        far = share.module_of[entries.col] != owners[entries.row] + share.modules.start
        parts, sizes = entries.row[far], entries.data[far].astype(share.dtype)
        sums = WeightList.pack(Entries(parts, share.listen(owners[parts], entries.col[far]), sizes), len(owners), 1)
        return Relay(share.bounds(owners), heard, sums, outer)


class GroupParts(NamedTuple):
    inner: Operator
    outer: Operator
    owners: np.ndarray  # of each partial sum
    frame_row: int  # of the first partial sum
    ghost_row: int | None  # of the first sum over other modules


def outputs_are_smaller(terms: list[Groups], module_of: Layout, bits: int) -> bool:
    """Whether sending every packed output to each other module takes fewer bytes than reducing all these sums."""
    totals = [size for term in terms for size in term.totals[term.shared(module_of)]]
    largest = int(max(totals, default=0)) * (2**bits - 1)
    sum_bytes = 4 if largest >= 2**16 else np.min_scalar_type(largest).itemsize
    return len(module_of) * bits / 8 < 2 * len(totals) * sum_bytes


def _unique(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The result of `np.unique` with its inverse, found with no sort where the keys lie close together."""
    if (extent := np.ptp(keys) + 1) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present, places = np.zeros(extent, bool), keys - keys.min()
    present[places] = True
    return keys.min() + np.flatnonzero(present), (present.cumsum() - 1)[places]


@operator
class GroupSums(NamedTuple):
    bounds: Table  # the rows that each module sums into
    first_row: int
    members: Any
    sizes: Table | None
    weight: float

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for row in range(self.bounds[module], self.bounds[module + 1]):
            target[row] = 0

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + self.weight * times(self.sizes, i, self.members.read(source, self.first_row, i))

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        self.members.add(frame, self.first_row, i, times(self.sizes, i, x))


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
