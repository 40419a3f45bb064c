"""The operators of weights that are listed one by one: by rows or, where spans allow it, by diagonals."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from mfsim.lanes import Index, Lanes, Table, count, first, like
from mfsim.network.computed import SLAB, slabs
from mfsim.network.rows import ROW, distinct
from mfsim.network.term import Nothing, Operator, Sum, operator

_GATHER = 4  # the diagonals that cost as much as one weight for each row of a span, gathered from anywhere


class Entries(NamedTuple):
    """Sorted by row."""

    rows: np.ndarray
    sources: np.ndarray
    weights: np.ndarray

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        """Empties the list, to free its memory."""
        entries = cls(*map(np.concatenate, zip(*pieces, strict=True))) if pieces else cls(*np.zeros((3, 0), ROW))
        pieces.clear()
        return entries


def narrowed(weights: np.ndarray) -> np.ndarray:
    """The weights as bytes, if those hold them exactly."""
    small = weights.clip(-128, 127).astype(np.int8)
    return small if np.array_equal(small, weights) else weights


def _starts(rows: np.ndarray, height: int, span: int) -> np.ndarray:
    """The position at which each span's entries begin."""
    return np.searchsorted(rows, np.arange(0, height + 1, span, dtype=rows.dtype))


@operator
class WeightList(NamedTuple):
    """Compressed rows. Rows that are taken together have their entries interleaved, and padded to one length."""

    starts: Table  # by span
    sources: Table
    weights: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        n = count(i)
        entry, end = self.starts[first(i) // n], self.starts[first(i) // n + 1]
        while entry + 3 * n < end:  # in fours, so that a long row does not wait for each addition in turn
            four = self.product(source, i, entry) + self.product(source, i, entry + n)
            total += four + self.product(source, i, entry + 2 * n) + self.product(source, i, entry + 3 * n)
            entry += 4 * n
        while entry < end:
            total += self.product(source, i, entry)
            entry += n
        return total

    def product(self, source: Table, i: Index, entry: int) -> Lanes:
        return self.weights[like(i, entry)] * source[self.sources[like(i, entry)]]

    @classmethod
    def pack(cls, entries: Entries, height: int, span: int) -> Operator:
        rows, sources, weights = entries
        if span == 1:
            return cls(_starts(rows, height, 1), sources, weights)
        places, padded = np.arange(len(rows)) - np.searchsorted(rows, rows), np.zeros(height // span + 1, int)
        np.maximum.at(padded, rows // span + 1, span * (places + 1))
        padded = padded.cumsum()
        places = padded[rows // span] + places * span + rows % span
        packed = cls(padded, np.zeros(padded[-1], ROW), np.zeros(padded[-1], weights.dtype))
        packed.sources[places], packed.weights[places] = sources, weights
        return packed


@operator
class Diagonals(NamedTuple):
    """Weights from consecutive rows to those of a span, as on a lattice. They need one index, and no gathering."""

    starts: Table  # by span
    sources: Table  # the first of each diagonal
    weights: Table

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        n = count(i)
        for diagonal in range(self.starts[first(i) // n], self.starts[first(i) // n + 1]):
            total += source[like(i, self.sources[diagonal])] * self.weights[like(i, diagonal * n)]
        return total

    @classmethod
    def pack(cls, pieces: list[Entries], height: int, span: int) -> Operator:
        rows, sources, weights = Entries.joined(pieces)
        return cls(_starts(rows, height, span), sources, weights.ravel()) if len(rows) else Nothing()


def on_diagonals(entries: Entries, span: int, bounds: np.ndarray) -> tuple[Entries, Entries]:
    """The diagonals of those spans that have few, each with a row of weights, and the entries that are left.

    No diagonal reads beyond its module, whose rows are between two `bounds`.
    """
    rows, sources, weights = entries
    spans, places = np.divmod(rows.astype(np.int64), span)
    firsts, module = sources - places, np.searchsorted(bounds, rows, "right")
    keys = spans << 33 | firsts + span
    found = distinct(keys)
    diagonals, some = np.searchsorted(found, keys), (found >> 33) - spans[:1].sum()
    few = np.bincount(some) * span <= _GATHER * np.bincount(spans - spans[:1].sum())
    regular = few[some][diagonals] & (firsts >= bounds[module - 1]) & (firsts + span <= bounds[module])
    table = np.bincount((diagonals * span + places)[regular], weights[regular], span * len(found))
    used = np.bincount(diagonals[regular], minlength=len(found)) > 0
    found, table = found[used], table.reshape(-1, span)[used].astype(weights.dtype)
    starts = ((found >> 33) * span).astype(ROW), (found % 2**33 - span).astype(ROW)
    return Entries(*starts, narrowed(table)), entries.take(~regular)


def reads(inner: Operator, span: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows that read other rows, a slab of pairs at a time. The first of a span stands for all its rows."""
    if isinstance(inner, Sum):
        yield from chain(reads(inner.left, span), reads(inner.right, span))
    elif isinstance(inner, WeightList | Diagonals):
        for slab in slabs(len(inner.starts) - 1, SLAB // span):
            starts = inner.starts[slab.start : slab.stop + 1]
            rows = span * (slab.start + np.repeat(np.arange(len(starts) - 1), np.diff(starts)))
            sources = inner.sources[starts[0] : starts[-1]]
            if isinstance(inner, Diagonals):
                yield from ((rows, sources), (rows, sources + span - 1))
            else:
                real = inner.weights[starts[0] : starts[-1]] != 0  # and not padding
                yield rows[real], sources[real]
