"""Two levels of link: near, between the modules of a rack, and far, between racks.

The outer operators are linear in their ghost rows. So each level shows them only its own copies, with zeros for the
rest, and θ^ex is the sum of what they make of the two.
"""

import numpy as np

from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.halo import Boundary, HaloBuffers, HaloPlan, PooledParts
from mfsim.exchange.signatures import Refresh
from mfsim.lanes import Rows, Table, kernel
from mfsim.network import Share
from mfsim.network.rows import ROW
from mfsim.transport import Group


class Racks:
    """The racks as one rank sees them. Making them is collective."""

    def __init__(
        self, per_rack: int, share: Share, ranks: Decomposition, team: Group, sequential_modules: bool
    ) -> None:
        held = [ranks.modules_of(member) for member in range(team.size)]
        self._first, self._last = (np.array([modules[end] // per_rack for modules in held]) for end in (0, -1))
        self._rank, self._share, self._rack_of = team.rank, share, np.array(share.modules) // per_rack

        # Ranks that racks join add up their racks' sums among themselves. In sequential order sums go round them all.
        pool = np.cumsum(np.append(False, (self._first[1:] > self._last[:-1]) & (not sequential_modules)))
        self.pool = np.flatnonzero(pool == pool[team.rank]).tolist()
        first, last = self._first[self.pool[0]], self._last[self.pool[-1]]
        self.totals = int(last + 1 - first) * share.totals
        _, modules, totals, self._inside = PooledParts.of(share)
        self._total_of = ((self._rack_of[modules] - first) * share.totals + totals).astype(ROW)
        sizes = np.bincount(self._total_of, self._inside, self.totals).astype(np.int64)
        others = {rank: sizes for rank in self.pool if rank != team.rank and self.totals and team.reachable}
        self._sizes = sum(team.deliver(others).values(), sizes)

        racks, heard = np.arange(self._rack_of[0], self._rack_of[-1] + 2), share.heard
        homes = share.module_of[heard] // per_rack
        order = np.argsort(homes, kind="stable")
        self._rows = share.ghost_row_of[heard[order]].astype(ROW), np.searchsorted(homes[order], racks)

    def plan(self, whole: HaloPlan, *, far: bool) -> HaloPlan:
        """The plan for the near or the far links, without the ranks that those cannot join to this one."""
        first, last = self._first, self._last
        if far:
            joined = np.minimum(first, first[self._rank]) < np.maximum(last, last[self._rank])
        else:
            joined = np.maximum(first, first[self._rank]) <= np.minimum(last, last[self._rank])
        lists = whole.incoming, whole.outgoing
        return HaloPlan(*({rank: rows for rank, rows in some.items() if joined[rank]} for some in lists))

    def within(self, boundary: Boundary) -> Boundary:
        """Whose totals are those of each rack, and which hears them less the module's own part."""
        shift = (self._sizes[self._total_of] - self._inside) * boundary.levels.zero
        return boundary._replace(total_of=self._total_of, shift=shift.astype(self._share.dtype))

    def beyond(self, boundary: Boundary, halo: HaloBuffers, of_racks: HaloBuffers) -> tuple[Boundary, HaloBuffers]:
        """Which hear the whole totals less those of the module's rack."""
        shift = boundary.shift - self.within(boundary).shift
        return boundary._replace(known=self._total_of, shift=shift), halo._replace(parts=of_racks.totals)

    def one_by_one(self, refresh: Refresh, ghosts: Rows, aside: Rows) -> Refresh:
        """`refresh`, while the ghost rows of the module's own rack are `aside`, and zeros are in their place."""
        racks = self._rack_of - self._rack_of[0]
        return _rack_by_rack.bind_as(
            Refresh, refresh, ghosts, aside, *self._rows, racks, np.searchsorted(racks, racks, "right")
        )


@kernel
def _rack_by_rack(
    refresh: Refresh,
    ghosts: Table,
    aside: Table,
    rows: Table,
    bounds: Table,
    rack_of: Table,
    rack_end: Table,
    tile: int,
    first_module: int,
    end_module: int,
    tick: int,
    slot: int,
) -> None:
    module = first_module
    while module < end_module:
        rack = rack_of[module]
        end = min(end_module, rack_end[module])
        for k in range(bounds[rack], bounds[rack + 1]):
            aside[tile][rows[k]] = ghosts[tile][rows[k]]
            ghosts[tile][rows[k]] = 0
        refresh(tile, module, end, tick, slot)
        for k in range(bounds[rack], bounds[rack + 1]):
            ghosts[tile][rows[k]] = aside[tile][rows[k]]
            aside[tile][rows[k]] = 0
        module = end
