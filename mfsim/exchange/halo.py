"""What each module publishes at an exchange, and what it hears of the others.

Outputs that another module hears are copied to *ghost* rows. Sums over groups are pooled as fixed-point integers, whose
total is the same in any order, and a module takes the total less its own part.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mfsim.exchange.links import Quantizer
from mfsim.lanes import Lanes, Table, aligned_rows, as_float, maximum, record, rint
from mfsim.network import Share
from mfsim.network.rows import ROW
from mfsim.transport import Group


@record
class HaloBuffers(NamedTuple):
    ghosts: Table
    parts: Table  # each module's part of each total that it adds to
    rank_parts: Table  # the sum of this rank's parts, for each total
    totals: Table

    @classmethod
    def of(cls, share: Share, levels: Quantizer, tiles: int, totals: int) -> "HaloBuffers":
        ghosts = aligned_rows((tiles, len(share.ghosts), share.width), share.dtype)
        parts = sum(len(sums.module) for sums in share.pooled)
        sums = (aligned_rows((tiles, rows, share.width), sum_type(share, levels)) for rows in (parts, totals, totals))
        return cls(ghosts, *sums)

    def tile(self, t: int) -> "HaloBuffers":
        return HaloBuffers(self.ghosts[t], self.parts[t], self.rank_parts[t], self.totals[t])


@record
class Boundary(NamedTuple):
    levels: Quantizer
    copy_bounds: Table  # each module's entries in the next two tables
    copy_from: Table
    copy_to: Table
    part_bounds: Table  # each module's entries in the remaining tables
    part_from: Table
    part_to: Table
    total_of: Table
    known: Table  # the part that a module takes from a total: its own, or its rack's
    scale: Table  # to fixed point
    room: Table  # the greatest part with which no total can overflow
    shift: Table  # from fixed point
    unit: Table

    def publish(self, frame: Table, halo: HaloBuffers, module: int, overflow: Lanes) -> Lanes:
        """Publish one module's outputs and sums from a frame of levels.

        Returns `overflow`, or by how much a part exceeds its room if that is more.
        """
        for k in range(self.copy_bounds[module], self.copy_bounds[module + 1]):
            halo.ghosts[self.copy_to[k]] = self.levels.output(frame[self.copy_from[k]])
        for k in range(self.part_bounds[module], self.part_bounds[module + 1]):
            before, part = halo.parts[k], rint(frame[self.part_from[k]] * self.scale[k])
            halo.parts[k], overflow = part, maximum(abs(part) - self.room[k], overflow)
            change, total = halo.parts[k] - before, self.total_of[k]
            halo.rank_parts[total] += change
            halo.totals[total] += change
        return overflow

    def hear(self, halo: HaloBuffers, module: int) -> None:
        """Put the other modules' sums in this one's ghost rows."""
        for k in range(self.part_bounds[module], self.part_bounds[module + 1]):
            others = as_float(halo.totals[self.total_of[k]] - halo.parts[self.known[k]], halo.ghosts[self.part_to[k]])
            halo.ghosts[self.part_to[k]] = (others - self.shift[k]) * self.unit[k]


def sum_type(share: Share, levels: Quantizer) -> np.dtype:
    """The integers in which sums travel: as fine as the precision, or just wide enough to count levels."""
    if not levels.bits:
        return np.dtype(f"i{share.dtype.itemsize}")
    largest = max((sums.capacity for sums in share.pooled), default=0) * (2**levels.bits - 1)
    return np.dtype(next(kind for kind in (np.uint8, np.uint16, np.int32, np.int64) if largest <= np.iinfo(kind).max))


class PooledParts(NamedTuple):
    """The parts that this rank's modules have in the sums of all terms, module by module."""

    order: np.ndarray  # each one's place when they are listed term by term
    module: np.ndarray
    total: np.ndarray
    inside: np.ndarray  # how many outputs it adds up

    @classmethod
    def of(cls, share: Share) -> "PooledParts":
        firsts = np.cumsum([0, *(sums.totals for sums in share.pooled)])
        terms = (
            [sums.module, first + sums.total, sums.inside] for sums, first in zip(share.pooled, firsts, strict=False)
        )
        parts = np.hstack([np.zeros((3, 0)), *map(np.array, terms)]).astype(np.int64)
        order = np.argsort(parts[0], kind="stable")
        return cls(order, *parts[:, order])


def plan_boundary(share: Share, levels: Quantizer, reach: float) -> Boundary:
    """Once every term has split itself, and every other rank has asked for its outputs, which lie within ±`reach`."""
    copied, limit = share.published, 2.0 ** (8 * share.dtype.itemsize - 1)
    entries = [np.zeros((6, 0))]
    for sums in share.pooled:
        # A power of two that leaves one spare bit beside the sign.
        scale = 1.0 if levels.bits else limit / 2.0 ** (1 + np.ceil(np.log2(max(sums.capacity * reach, 1))))
        room = np.inf if levels.bits else 0.99 * limit * sums.inside / np.maximum(sums.inside + sums.outside, 1)
        constants = scale, room, sums.outside * levels.zero, levels.unit / scale
        entries.append(np.array(np.broadcast_arrays(sums.frame_row, sums.ghost_row, *constants), float))
    pooled = PooledParts.of(share)
    parts = np.hstack(entries)[:, pooled.order]
    return Boundary(
        levels,
        share.bounds(share.owners[copied]),
        copied.astype(ROW),
        share.ghost_row_of[share.neurons[copied]].astype(ROW),
        share.bounds(pooled.module),
        parts[0].astype(ROW),
        parts[1].astype(ROW),
        pooled.total.astype(ROW),
        np.arange(parts.shape[1], dtype=ROW),
        *parts[2:].astype(share.dtype, order="C"),
    )


@dataclass(frozen=True)
class HaloPlan:
    """Which rows of a table cross between which ranks."""

    incoming: dict[int, np.ndarray]  # for each rank that this one hears from, the rows that it fills
    outgoing: dict[int, np.ndarray]

    @classmethod
    def of(cls, wanted: np.ndarray, holders: np.ndarray, rows: Callable[[np.ndarray], np.ndarray], team: Group) -> Self:
        """Collective. This rank needs the `wanted` neurons or sites, each from its holder."""
        order = np.argsort(holders, kind="stable")
        ranks, firsts = np.unique(holders[order], return_index=True)
        requests = dict(zip(ranks.tolist(), np.split(wanted[order], firsts[1:]), strict=False))
        requests.pop(team.rank, None)
        return cls(
            *({rank: rows(some) for rank, some in lists.items()} for lists in (requests, team.deliver(requests)))
        )
