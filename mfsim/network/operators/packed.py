"""Dense weights that take only two or three values, held as bits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mfsim.lanes import (
    Index,
    Lanes,
    Table,
    aligned_rows,
    as_float,
    count,
    first,
    one_of_eight,
    ones_by_byte,
    reinterpret,
    times,
    where,
)
from mfsim.network.computed import slabs
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Operator, Term, operator

_SLAB_ROWS = 192  # a multiple of every span
_TRIPLES = 10  # in a word
_COUNTS = 31  # that a byte can add up


def packed(term: Term, share: Share) -> Operator | None:
    """The inner operator, where the weights and the outputs allow it. The whole term decides, and not the share."""
    if share.only_signs and share.span == 1:
        values = _values(term, len(share.module_of), 3)
        sizes = set(np.abs(values)) - {0}
        return SignCounts.of(term, share, sizes.pop()) if len(sizes) == 1 and not term.diagonal().any() else None
    if share.span > 1 and share.dtype == np.float32 and len(values := _values(term, len(share.module_of), 2)):
        return SubsetSums.of(term, share, values[0], values[-1])
    return None


def _values(term: Term, size: int, most: int) -> np.ndarray:
    """The distinct weights between different neurons, or none if there are more than `most`."""
    values = np.zeros(0)
    for slab in slice(0, 1), *slabs(size, _SLAB_ROWS):
        neurons = np.arange(size)[slab]
        weights = term.rows(neurons)
        new = np.logical_and.reduce([np.arange(size) != neurons[:, None], *(weights != value for value in values)])
        if len(values := np.union1d(values, weights[new])) > most:
            return values[:0]
    return values


def _blocks(term: Term, share: Share) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Some rows of a module, the module's first row, and the weights from each of its rows."""
    for module, start in enumerate(share.bounds(share.owners)[:-1]):
        rows = np.flatnonzero((share.owners == module) & (share.neurons != PADDING))
        for slab in slabs(len(rows), _SLAB_ROWS):
            weights = np.zeros((len(rows[slab]), rows[-1] + 1 - start))
            weights[:, rows - start] = term.rows(share.neurons[rows[slab]]).take(share.neurons[rows], axis=1)
            yield rows[slab], start, weights


def _words(bits: np.ndarray, skipped: int, words: int, length: int) -> np.ndarray:
    """Each row as this many words of `length` bits, after some zeros."""
    padded = np.pad(bits, [(0, 0), (skipped, words * length - skipped - bits.shape[1])]).reshape(-1, words, length)
    return np.packbits(padded, axis=2, bitorder="little").view("<i4")[..., 0]


@operator
class SignCounts(NamedTuple):
    """The operator for outputs of ±1 and weights of 0 or ±w. A field counts the signs that differ, 32 at a time."""

    bounds: Table  # each module's rows
    bits: int  # the first of the frame's rows that hold its outputs' signs
    firsts: Table  # the word in which each row's module begins
    weights: Table  # for each row and word, which weights are above zero and which are not zero
    degrees: Table
    size: float

    @classmethod
    def of(cls, term: Term, share: Share, size: float) -> Operator:
        bounds = share.bounds(share.owners)
        words = int(np.diff(bounds).max()) // 32 + 2
        weights, degrees = np.zeros((bounds[-1], words, 2), np.int32), np.zeros(bounds[-1], np.int32)
        for rows, start, block in _blocks(term, share):
            weights[rows] = np.dstack([_words(bits, start % 32, words, 32) for bits in (block > 0, block != 0)])
            degrees[rows] = np.count_nonzero(block, axis=1)
        bits = share.frame.claim(np.full(bounds[-1] // 32 + words, PADDING))
        return cls(bounds, bits, bounds[share.owners] // 32, weights, degrees, float(size))

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for row in range(self.bounds[module], self.bounds[module + 1]):
            self.add(source, row, source[row])

    def field(self, source: Table, i: int, total: Lanes) -> Lanes:
        weights, start, differing = self.weights[i], self.bits + self.firsts[i], reinterpret(total) & 0
        for some in range(0, len(weights), _COUNTS):
            counts = differing & 0
            for k in range(some, min(some + _COUNTS, len(weights))):
                counts += ones_by_byte((reinterpret(source[start + k]) ^ weights[k][0]) & weights[k][1] & 0xFFFFFFFF)
            counts = (counts & 0x00FF00FF) + (counts >> 8 & 0x00FF00FF)
            differing += counts + (counts >> 16) & 0xFFFF
        return total + self.size * as_float(self.degrees[i] - 2 * differing, total)

    def add(self, frame: Table, i: int, x: Lanes) -> None:
        word, bit = reinterpret(frame[self.bits + (i >> 5)]), 1 << (i & 31)
        frame[self.bits + (i >> 5)] = reinterpret(where(x > 0, word | bit, where(x < 0, word & ~bit, word)))


@operator
class SubsetSums(NamedTuple):
    """The operator for one trial and two weights, by the method of the Four Russians.

    Three outputs can add up to only eight inputs. Those are worked out once a step, and three bits pick each neuron's.
    """

    bounds: Table  # each module's rows
    patterns: Table  # the weight of each of the three outputs, in each of the eight sums
    sums: Table
    choices: Table  # for each span and word, an entry for each row
    own: Table  # what the weight of each neuron to itself has beyond the lower one
    live: Table | None

    @classmethod
    def of(cls, term: Term, share: Share, low: float, high: float) -> Operator:
        bounds, span = share.bounds(share.owners), share.span
        words = -(-int(np.diff(bounds).max()) // (3 * _TRIPLES))
        choices = np.zeros((bounds[-1], words), np.int32)
        for rows, start, block in _blocks(term, share):
            block[np.arange(len(rows)), rows - start] = low
            choices[rows] = _words(block == high, 0, words, 3 * _TRIPLES)
        patterns, by_span = aligned_rows((3, 8), share.dtype), aligned_rows((bounds[-1] // span, words, span), np.int32)
        patterns[:] = np.where(np.arange(8) >> np.arange(3)[:, None] & 1, high, low)
        by_span[:] = choices.reshape(-1, span, words).transpose(0, 2, 1)
        sums = aligned_rows((words * _TRIPLES, 8), share.dtype)
        return cls(bounds, patterns, sums, by_span, share.spread(term.diagonal() - low), share.mask)

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        start, end = self.bounds[module], self.bounds[module + 1]
        for triple in range(len(self.sums)):
            total, row = 0 * self.patterns[0], start + 3 * triple
            for k in range(min(3, end - row)):
                total += self.patterns[k] * times(self.live, row + k, source[row + k])
            self.sums[triple] = total

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        choices, others = self.choices[first(i) // count(i)], self.own[i] * source[i]
        for word in range(len(choices)):
            some = one_of_eight(self.sums[_TRIPLES * word], choices[word])
            for k in range(1, _TRIPLES):
                some += one_of_eight(self.sums[_TRIPLES * word + k], choices[word] >> 3 * k)
            others += some
        return total + times(self.live, i, others)
