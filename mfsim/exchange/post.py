"""What a module publishes at an exchange and reads back: the compiled half of the exchange.

Boundary outputs are copied to *mail* rows. Sums over groups are pooled as fixed-point integers, whose
total is the same in any order, and a module takes the total less its own part.
"""

from typing import NamedTuple

import numpy as np

from mfsim.lanes import Lanes, Table, as_float, inline, record, rint
from mfsim.network import Outputs, Share
from mfsim.network.share import PADDING, ROW


class Mailbox(NamedTuple):
    mail: Table
    parts: Table  # each module's part of each total that it adds to
    rank_parts: Table  # the sum of this rank's parts, for each total
    totals: Table


class Levels(NamedTuple):
    """Outputs as other modules see them: (level − zero) · unit. For exact outputs, levels are the outputs."""

    rounded: bool
    zero: float
    unit: float

    @classmethod
    def of(cls, outputs: Outputs, bits: int | None) -> "Levels":
        if bits is None:
            return cls(False, 0.0, 1.0)
        steps, extent = 2**bits - 1, outputs.high - outputs.low
        return cls(True, -outputs.low * steps / extent, extent / steps)


@inline
def level_of(x: Lanes, levels: Levels) -> Lanes:
    return rint(x / levels.unit + levels.zero)


@record
class Post(NamedTuple):
    levels: Levels
    copy_bounds: Table  # each module's entries in the next two tables
    copy_from: Table
    copy_to: Table
    part_bounds: Table  # each module's entries in the remaining tables
    part_from: Table
    part_to: Table
    total_of: Table
    scale: Table  # to fixed point
    shift: Table  # and back
    unit: Table

    def publish(self, frame: Table, box: Mailbox, module: int) -> None:
        """From a frame of levels."""
        for k in range(self.copy_bounds[module], self.copy_bounds[module + 1]):
            box.mail[self.copy_to[k]] = (frame[self.copy_from[k]] - self.levels.zero) * self.levels.unit
        for k in range(self.part_bounds[module], self.part_bounds[module + 1]):
            before = box.parts[k]
            box.parts[k] = rint(frame[self.part_from[k]] * self.scale[k])
            box.rank_parts[self.total_of[k]] += box.parts[k] - before
            box.totals[self.total_of[k]] += box.parts[k] - before

    def collect(self, box: Mailbox, module: int) -> None:
        for k in range(self.part_bounds[module], self.part_bounds[module + 1]):
            others = as_float(box.totals[self.total_of[k]] - box.parts[k], box.mail[self.part_to[k]])
            box.mail[self.part_to[k]] = (others - self.shift[k]) * self.unit[k]


def sum_type(share: Share, bits: int | None) -> np.dtype:
    """The integers in which sums travel: as fine as the precision, or just wide enough to count levels."""
    if bits is None:
        return np.dtype(f"i{share.dtype.itemsize}")
    largest = max((sums.capacity for sums in share.pooled), default=0) * (2**bits - 1)
    return np.dtype(next(kind for kind in (np.uint8, np.uint16, np.int32, np.int64) if largest <= np.iinfo(kind).max))


def plan_post(share: Share, outputs: Outputs, bits: int | None) -> Post:
    """Once every term has split itself, and every other rank has asked for its outputs."""
    levels = Levels.of(outputs, bits)
    copied = share.live[share.mail_row_of[share.neurons[share.live]] != PADDING]
    entries, totals = [np.zeros((7, 0))], 0
    for sums in share.pooled:
        # A power of two that leaves one spare bit beside the sign.
        scale = 1.0 if bits else 2.0 ** (8 * share.dtype.itemsize - 2 - np.ceil(np.log2(max(sums.capacity, 1))))
        constants = scale, sums.outside * levels.zero, levels.unit / scale
        columns = sums.module, sums.frame_row, sums.mail_row, totals + sums.total, *constants
        entries.append(np.array(np.broadcast_arrays(*columns), float))
        totals += sums.totals
    parts = np.hstack(entries)
    parts = parts[:, np.argsort(parts[0], kind="stable")]
    return Post(
        levels,
        share.bounds(share.owners[copied]),
        copied.astype(ROW),
        share.mail_row_of[share.neurons[copied]].astype(ROW),
        share.bounds(parts[0]),
        *parts[1:4].astype(ROW, order="C"),
        *parts[4:].astype(share.dtype, order="C"),
    )
