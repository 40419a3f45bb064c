"""Mail rows packed for the wire."""

from functools import partial

import numpy as np

from mfsim.exchange.post import Levels, level_of
from mfsim.lanes import Rows, Table, aligned_rows, inline, kernel


class Parcel:
    """The buffer for some rows of a mailbox. With `bits`, it holds their levels, several to a byte if they fit."""

    def __init__(self, mail: Rows, rows: np.ndarray, levels: Levels, bits: int | None) -> None:
        tiles, _, width = mail.shape
        per_word = max(1, 8 // bits) if bits else 1
        word = mail.dtype if bits is None else np.uint16 if bits > 8 else np.uint8
        self.buffer = aligned_rows((tiles, -(-len(rows) // per_word), width), word)
        arguments = (mail, rows, self.buffer) + ((levels, bits, per_word) if bits else ())
        move = (_move_levels if bits else _move_outputs).compiled_for(*arguments, True)
        self.pack, self.unpack = partial(move, *arguments, True), partial(move, *arguments, False)


class Copy:
    """The buffer for a whole table."""

    def __init__(self, table: np.ndarray) -> None:
        self.buffer = np.zeros_like(table)
        self.pack, self.unpack = partial(np.copyto, self.buffer, table), partial(np.copyto, table, self.buffer)


class Sum:
    """The buffer for a rank's parts of the totals, or for those of the only other rank."""

    def __init__(self, parts: np.ndarray, totals: np.ndarray, *, sending: bool) -> None:
        self.buffer = parts if sending else np.zeros_like(parts)
        self.pack, self.unpack = None, partial(np.add, parts, self.buffer, totals)


@kernel
def _move_outputs(mail: Table, rows: Table, buffer: Table, packing: bool) -> None:
    for tile in range(len(mail)):
        for k in range(len(rows)):
            if packing:
                buffer[tile][k] = mail[tile][rows[k]]
            else:
                mail[tile][rows[k]] = buffer[tile][k]


@kernel
def _move_levels(
    mail: Table, rows: Table, buffer: Table, levels: Levels, bits: int, per_word: int, packing: bool
) -> None:
    for tile in range(len(mail)):
        for word in range(len(buffer[tile])):
            entries = range(word * per_word, min(len(rows), (word + 1) * per_word))
            if packing:
                _pack_word(mail[tile], rows, buffer[tile], word, entries, levels, bits)
            else:
                _unpack_word(mail[tile], rows, buffer[tile], word, entries, levels, bits)


@inline
def _pack_word(mail: Table, rows: Table, words: Table, word: int, entries: range, levels: Levels, bits: int) -> None:
    words[word] = 0
    for place, k in enumerate(entries):
        words[word] += level_of(mail[rows[k]], levels) * (1 << place * bits)


@inline
def _unpack_word(mail: Table, rows: Table, words: Table, word: int, entries: range, levels: Levels, bits: int) -> None:
    for place, k in enumerate(entries):
        mail[rows[k]] = words[word] >> place * bits & (1 << bits) - 1
        mail[rows[k]] = (mail[rows[k]] - levels.zero) * levels.unit
