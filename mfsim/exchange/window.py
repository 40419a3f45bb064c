"""Channels between the ranks of one host, through an MPI shared window.

A sender has two slots for each tile, which it fills alternately, and a counter that it raises after each. It cannot
get two ahead of its reader, since every route waits for the reader, or for what the reader has sent on, in between.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mfsim.exchange.routes import Channel
from mfsim.exchange.signatures import Move, Poll, TransferHalf
from mfsim.lanes import Rows, Table, kernel, load_acquire, nanoseconds, store_release, yield_core

_APART = 128  # bytes between things that different ranks write, as processors fetch cache lines in pairs


class Waiting(NamedTuple):
    """How a rank waits."""

    total: Table  # of one entry: nanoseconds so far
    spin: int  # nanoseconds before it begins to yield its core
    meanwhile: Poll


def window_bytes(channel: Channel, tiles: int) -> int:
    """The bytes of shared memory that the sender of this channel needs."""
    return _APART + tiles * (_APART + 2 * _slot_rows(channel) * channel.payload.row_bytes)


def offsets(channels: Iterable[Channel], tiles: int) -> tuple[dict[tuple[int, int], int], int]:
    """The place of each sending channel in its rank's memory, by tag and reader, and the bytes that they all take."""
    places, size = dict[tuple[int, int], int](), 0
    for channel in channels:
        if channel.sending:
            places |= {(channel.tag, peer): size for peer in channel.peers}
            size += window_bytes(channel, tiles)
    return places, size


def through_window(channel: Channel, memory: np.ndarray, tiles: int, waiting: Waiting) -> TransferHalf:
    """Sends or receives a range of tiles. `memory` begins at the sender's offset."""
    payload, start = channel.payload, -memory.ctypes.data % _APART  # pages are aligned alike on every rank
    counters = np.ndarray((tiles, _APART // 8), np.int64, memory, start)
    slots = Rows((tiles, 2, _slot_rows(channel), payload.width), payload.dtype, memory, start + counters.nbytes)
    tables = payload.mover(slots), counters, np.zeros(tiles, np.int64)
    if channel.sending:
        return _send.bind_as(TransferHalf, *tables)
    return _receive.bind_as(TransferHalf, *tables, waiting)


def _slot_rows(channel: Channel) -> int:
    rows, together = channel.payload.rows, max(1, _APART // channel.payload.row_bytes)
    return max(1, -(-rows // together)) * together


@kernel
def _send(
    pack: Move, counters: Table, sent: Table, first_tile: int, end_tile: int, overlapping: int, tick: int
) -> None:
    for tile in range(first_tile, end_tile):
        sent[tile] += 1
        pack(tile, tile + 1, sent[tile] & 1)
        store_release(counters[tile], sent[tile])


@kernel
def _receive(
    unpack: Move,
    counters: Table,
    received: Table,
    waiting: Waiting,
    first_tile: int,
    end_tile: int,
    overlapping: int,
    tick: int,
) -> None:
    for tile in range(first_tile, end_tile):
        received[tile] += 1
        if load_acquire(counters[tile]) < received[tile]:
            began = now = nanoseconds()
            while load_acquire(counters[tile]) < received[tile]:
                if now - began > waiting.spin:
                    waiting.meanwhile()
                    yield_core()
                now = nanoseconds()
            waiting.total[0] += now - began
        unpack(tile, tile + 1, received[tile] & 1)
