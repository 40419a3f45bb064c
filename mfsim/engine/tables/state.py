"""The tables of a batch of trials on one rank.

Each has a tile on its first axis and a lane on its last. No lane affects another, so trials can move between them.
"""

from typing import Any, NamedTuple

import numpy as np

from mfsim.lanes import Table, each, record

# The rows of a module's motion.
PATH = 0  # a bound on how far any u or x has moved since the last check
FLIP = 1  # for how many more steps the last change of an answer is remembered
OVERFLOW = 2  # above 0 if a sum has been too large to publish
MOTION_ROWS = 3

STILL = 1e-3  # a trial is at rest while neither u nor x has moved this far


@record
class State(NamedTuple):
    """The tables of all tiles or, with the first axis taken away, of one."""

    frames: Table  # the ring of outputs
    variables: tuple[Table, ...]  # the rule's
    theta_ex: Table  # a ring, and after it the field that the other modules truly exert, for measurements
    motion: Table
    keys: Table  # of the trials' random numbers

    def tile(self, t: int) -> "State":
        return State(self.frames[t], each(self.variables, t), self.theta_ex[t], self.motion[t], self.keys[t])

    def copy_neurons_from(self, other: "State", tiles: int) -> None:
        """Take over all but θ^ex, for the first so many tiles. Only Python calls this."""
        mine = (self.frames, self.motion, self.keys, *self.variables)
        theirs = (other.frames, other.motion, other.keys, *other.variables)
        for target, source in zip(mine, theirs, strict=True):
            target[:tiles] = source[:tiles]

    def frames_at(self, step: int) -> tuple[Table, Table]:
        """The frame after this many steps, and the next in the ring, which is free to write over."""
        now = step % len(self.frames)
        return self.frames[now], self.frames[now + 1 if now + 1 < len(self.frames) else 0]


class SavedTable(NamedTuple):
    """A table whose lanes follow their trials."""

    table: np.ndarray  # (tiles, ring, rows, width)
    rows: Any  # those that a checkpoint keeps, in its order, or None if the table can be made anew


def lanes_of(table: np.ndarray, lanes: np.ndarray) -> tuple[Any, ...]:
    """The index that picks these lanes, counted through all tiles, and puts them on the first axis."""
    tiles, within = np.divmod(lanes, table.shape[-1])
    return tiles, ..., within


def read_lanes(table: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    return np.asarray(table)[lanes_of(table, lanes)]


def write_lanes(table: np.ndarray, lanes: np.ndarray, values: np.ndarray) -> None:
    np.asarray(table)[lanes_of(table, lanes)] = values


class TableView(NamedTuple):
    """Some rows and lanes of a table, as a checkpoint has them: (rows, ring, lanes)."""

    table: np.ndarray  # (tiles, ring, rows, width)
    rows: Any  # whatever gives numbers when it is sliced
    lanes: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.rows), self.table.shape[1], len(self.lanes)

    @property
    def dtype(self) -> np.dtype:
        return self.table.dtype

    def part(self, rows: slice) -> "TableView":
        some = self.rows[rows]
        return self._replace(rows=np.arange(some.start, some.stop) if isinstance(some, range) else some)

    def read(self) -> np.ndarray:
        tiles = int(self.lanes[-1]) // self.table.shape[-1] + 1
        by_row = np.asarray(self.table[:tiles]).transpose(2, 1, 0, 3)[self.rows].reshape(*self.shape[:2], -1)
        return by_row if len(self.lanes) == by_row.shape[2] else by_row.take(self.lanes, axis=2)

    def write(self, values: np.ndarray) -> None:
        """Write the values into the first lanes."""
        for tile, start in enumerate(range(0, len(self.lanes), self.table.shape[-1])):
            some = values[:, :, start : start + self.table.shape[-1]]
            self.table[tile][:, self.rows, : some.shape[2]] = some.transpose(1, 0, 2)
