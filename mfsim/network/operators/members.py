"""Which of some sums each neuron belongs to. Where a span follows a pattern, one number stands for all its neurons."""

from typing import Any, NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table, accumulate, count, fetch, first, like, record, repeated, total_of
from mfsim.network.computed import SLAB, slabs
from mfsim.network.rows import PADDING, ROW
from mfsim.network.share import Share


def members_of(sums: np.ndarray, share: Share) -> Any:
    """The quickest reader for rows that belong to these sums.

    Padding continues its span's pattern, which keeps the span on the fast path.
    """
    if share.span == 1:
        return Scattered(sums)
    spans, neurons, ramp = (
        sums.reshape(-1, share.span),
        share.neurons.reshape(-1, share.span),
        np.arange(share.span, dtype=ROW),
    )
    patterns = {Rising, Repeating}
    for slab in slabs(len(spans), SLAB // share.span):
        some, padding = spans[slab], neurons[slab] == PADDING
        patterns -= {
            kind
            for kind, step in ((Rising, 1), (Repeating, 0))
            if not (padding | (some == some[:, :1] + step * ramp)).all()
        }
        if padding.any():
            some[padding] = (some[:, :1] + (some[:, 1:2] == some[:, :1] + 1) * ramp)[padding]
    return next((kind(spans[:, 0].copy()) for kind in (Repeating, Rising) if kind in patterns), Scattered(sums))


def sums_of(members: Any, rows: np.ndarray, span: int) -> np.ndarray:
    """The sums that these rows belong to. Each row must begin a span."""
    return members[0][rows if isinstance(members, Scattered) else rows // span].astype(int)


@record
class Scattered(NamedTuple):
    sums: Table

    def read(self, frame: Table, first_row: int, i: Index) -> Lanes:
        return fetch(frame, self.sums[i] + first_row)

    def add(self, frame: Table, first_row: int, i: Index, x: Lanes) -> None:
        accumulate(frame, self.sums[i] + first_row, x)


@record
class Rising(NamedTuple):
    """Members whose sums rise by one within a span, as a board's columns and diagonals do along a row."""

    firsts: Table

    def read(self, frame: Table, first_row: int, i: Index) -> Lanes:
        return frame[like(i, first_row + self.firsts[first(i) // count(i)])]

    def add(self, frame: Table, first_row: int, i: Index, x: Lanes) -> None:
        frame[like(i, first_row + self.firsts[first(i) // count(i)])] += x


@record
class Repeating(NamedTuple):
    """Members that share one sum throughout a span, as the squares of a board's row do."""

    sums: Table

    def read(self, frame: Table, first_row: int, i: Index) -> Lanes:
        return repeated(frame[first_row + self.sums[first(i) // count(i)]], i)

    def add(self, frame: Table, first_row: int, i: Index, x: Lanes) -> None:
        frame[first_row + self.sums[first(i) // count(i)]] += total_of(x, i)
