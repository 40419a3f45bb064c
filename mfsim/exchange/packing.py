"""How tables are packed for the way between two ranks, and unpacked at its end.

A buffer has one or two slots for each tile.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mfsim.exchange.links import Quantizer
from mfsim.exchange.signatures import Move
from mfsim.lanes import Rows, Table, kernel
from mfsim.transport.group import Operation


class Payload(NamedTuple):
    """One tile's worth, as seen from one end."""

    rows: int
    width: int
    dtype: np.dtype
    mover: Callable[[Rows], Move]  # between the table and this buffer

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize


def some_rows(table: Rows, rows: np.ndarray, levels: Quantizer, *, sending: bool) -> Payload:
    """The payload that carries these rows of a table.

    With few bits, levels travel in place of outputs, several to a byte if they fit.
    """
    if not levels.bits:
        return Payload(len(rows), table.shape[-1], table.dtype, partial(_move_rows.bind_as, Move, table, rows, sending))
    word = np.dtype(np.uint16 if levels.bits > 8 else np.uint8)
    per_word = 8 * word.itemsize // levels.bits
    mover = partial(_move_levels.bind_as, Move, table, rows, levels, per_word, sending)
    return Payload(-(-len(rows) // per_word), table.shape[-1], word, mover)


def whole(table: np.ndarray, *, sending: bool) -> Payload:
    return _flat(table, lambda buffer: _move_all.bind_as(Move, _numbers(table, 1), sending, buffer))


def combined(totals: np.ndarray, so_far: np.ndarray, operation: Operation) -> Payload:
    """A whole table that is received, and combined with `so_far` into `totals`."""
    tables = _numbers(totals, 1), _numbers(so_far, 1)
    return _flat(totals, lambda buffer: _combine.bind_as(Move, *tables, operation == "sum", buffer))


def _flat(table: np.ndarray, mover: Callable[[np.ndarray], Move]) -> Payload:
    return Payload(table[0].size, 1, table.dtype, lambda buffer: mover(_numbers(buffer, 2)))


def _numbers(table: np.ndarray, leading_axes: int) -> np.ndarray:
    """View a table as plain numbers, so that one kernel serves lanes of any width."""
    return np.asarray(table).reshape(*table.shape[:leading_axes], -1)


@kernel
def _move_rows(
    table: Table, rows: Table, sending: bool, buffer: Table, first_tile: int, end_tile: int, slot: int
) -> None:
    for tile in range(first_tile, end_tile):
        here, packed = table[tile], buffer[tile][slot]
        for k in range(len(rows)):
            if sending:
                packed[k] = here[rows[k]]
            else:
                here[rows[k]] = packed[k]


@kernel
def _move_levels(
    table: Table,
    rows: Table,
    levels: Quantizer,
    per_word: int,
    sending: bool,
    buffer: Table,
    first_tile: int,
    end_tile: int,
    slot: int,
) -> None:
    for tile in range(first_tile, end_tile):
        here, words = table[tile], buffer[tile][slot]
        for word, start in enumerate(range(0, len(rows), per_word)):
            if sending:
                words[word] = 0
            for k in range(start, min(start + per_word, len(rows))):
                place = (k - start) * levels.bits
                if sending:
                    words[word] += levels.nearest(here[rows[k]]) * (1 << place)
                else:
                    here[rows[k]] = words[word] >> place & (1 << levels.bits) - 1
                    here[rows[k]] = levels.output(here[rows[k]])


@kernel
def _move_all(table: Table, sending: bool, buffer: Table, first_tile: int, end_tile: int, slot: int) -> None:
    for tile in range(first_tile, end_tile):
        source, target = (table[tile], buffer[tile][slot]) if sending else (buffer[tile][slot], table[tile])
        for k in range(len(table[tile])):
            target[k] = source[k]


@kernel
def _combine(
    totals: Table, so_far: Table, adding: bool, buffer: Table, first_tile: int, end_tile: int, slot: int
) -> None:
    for tile in range(first_tile, end_tile):
        target, mine, theirs = totals[tile], so_far[tile], buffer[tile][slot]
        if adding:
            for k in range(len(target)):
                target[k] = mine[k] + theirs[k]
        else:
            for k in range(len(target)):
                target[k] = max(mine[k], theirs[k])
