"""The weights and biases of an imperfect device. A flaw is a function of the seed and its place alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.errors import InputError
from mfsim.lanes import fixed_normal
from mfsim.memory import require_memory
from mfsim.network.network import Network
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Operator, Term
from mfsim.network.terms.dense import Explicit
from mfsim.network.terms.sparse import split_rows

_SLAB = 2**20  # weights written out at a time
_SAMPLE = 32  # rows from which the number of weights is estimated
_DENSE_FROM = 0.2
_CANCELLED = 1e-12  # of the largest weight: what is left where terms cancel


class Flaws(NamedTuple):
    bits: int | None
    spread: float
    seed: int

    def __bool__(self) -> bool:
        return bool(self.bits or self.spread)

    def applied(self, values: np.ndarray, largest: float, name: str, *place: np.ndarray) -> np.ndarray:
        """A sign and a magnitude of bits − 1, in even steps up to the largest. With one bit, only the sign is left."""
        values = np.where(np.abs(values) > _CANCELLED * largest, values, 0.0)
        if self.bits == 1:
            values = np.sign(values) * largest
        elif self.bits and largest:
            steps = 2 ** (self.bits - 1) - 1
            values = np.rint(values / largest * steps) / steps * largest
        return values * (1 + self.spread * fixed_normal(self.seed, name, *place)) if self.spread else values


@dataclass(frozen=True, eq=False)
class Flawed(Term):
    """The sum of some terms, written out a few rows at a time. The two weights of a pair share one flaw."""

    terms: tuple[Term, ...]
    size: int
    flaws: Flaws
    entries: int  # roughly
    largest: float

    def rows(self, neurons: np.ndarray) -> Matrix:
        rows = _written_out(self.terms, neurons, self.size)
        targets, sources = np.repeat(neurons, np.diff(rows.indptr)), rows.indices
        pair = np.minimum(targets, sources), np.maximum(targets, sources)
        rows.data = self.weight * self.flaws.applied(rows.data, self.largest, "weights", *pair)
        rows.eliminate_zeros()
        return rows

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self.rows(neurons) @ x for neurons in _slabs(self.size, self.entries)])

    def diagonal(self) -> np.ndarray:
        true, neurons = sum((term.diagonal() for term in self.terms), np.zeros(self.size)), np.arange(self.size)
        return self.weight * self.flaws.applied(true, self.largest, "weights", neurons, neurons)

    def footprint(self) -> int:
        return 2 * self.entries

    def adjacency(self) -> Matrix | None:
        return next((links for term in self.terms if (links := term.adjacency()) is not None), None)

    def split(self, share: Share) -> tuple[Operator, Operator]:
        if self.entries > _DENSE_FROM * self.size**2:
            return Explicit((self,), self.size).split(share)
        return split_rows(self, share)


def flawed(network: Network, weights: Flaws, biases: Flaws) -> Network:
    if biases:
        largest, neurons = np.abs(np.asarray(network.bias)).max(), np.arange(network.size)
        network = replace(network, bias=biases.applied(np.asarray(network.bias), largest, "biases", neurons))
    if not weights:
        return network
    terms, size = network.summands, network.size
    others = [term for term in network.terms if not isinstance(term, Term)]
    if any(term.has_energy for term in others):
        raise InputError("[device] needs a matrix of weights, which an energy of higher order lacks")
    sample = np.linspace(0, size - 1, min(size, _SAMPLE)).astype(int)
    entries = size * _written_out(terms, sample, size).nnz // len(sample)
    what = f"[device] writes out about {entries:,} weights, which"
    require_memory(18 * entries, what, "Leave out device.weight_bits and device.weight_spread.")
    largest = max(np.abs(_written_out(terms, some, size).data).max(initial=0) for some in _slabs(size, entries))
    return replace(network, terms=(Flawed(terms, size, weights, entries, float(largest)), *others))


def _written_out(terms: tuple[Term, ...], neurons: np.ndarray, size: int) -> Matrix:
    """A new matrix, with one entry for each weight."""
    rows = sum(
        (scipy.sparse.csr_array(term.rows(neurons)) for term in terms), scipy.sparse.csr_array((len(neurons), size))
    )
    rows.sum_duplicates()
    return rows


def _slabs(size: int, entries: int) -> Iterator[np.ndarray]:
    height = max(1, _SLAB * size // max(entries, size))
    return (np.arange(first, min(first + height, size)) for first in range(0, size, height))
