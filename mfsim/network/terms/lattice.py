"""Couplings between the neighbours of a periodic lattice, in any number of dimensions."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import scipy

from mfsim.lanes import split_mix
from mfsim.network.computed import ByNeuron, Computed
from mfsim.network.share import Share
from mfsim.network.term import Matrix, Operator, Term
from mfsim.network.terms.sparse import split_rows

Distribution: TypeAlias = Literal["pm1", "normal"] | float  # of weights; a number stands for all alike

_BONDS = 1  # tells the bonds' random numbers from those of trials with the same seed


@dataclass(frozen=True, eq=False)
class Lattice(Term):
    """Each site has a bond to the next along each axis, whose weight is a function of the seed and its place alone."""

    shape: tuple[int, ...]
    distribution: Distribution
    seed: int

    is_local = True

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def bonds(self, sites: np.ndarray, direction: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The next sites, or with −1 those before, and the bonds' weights: a column for each axis longer than 1."""
        axes = [axis for axis, side in enumerate(self.shape) if side > 1]
        sides = np.array([self.shape[axis] for axis in axes], np.int64)
        strides = np.array([math.prod(self.shape[axis + 1 :]) for axis in axes], np.int64)
        here = sites.astype(np.int64)[:, None]
        place = here // strides % sides
        there = here + ((place + direction) % sides - place) * strides
        if not isinstance(self.distribution, str):
            return there, np.full(there.shape, float(self.distribution))
        bits = split_mix([self.seed, _BONDS], (here if direction > 0 else there) * len(axes) + np.arange(len(axes)))
        if self.distribution == "pm1":
            return there, 1.0 - 2.0 * (bits >> 63)
        return there, scipy.special.ndtri(((bits >> 12) + 0.5) * 2.0**-52)

    def rows(self, neurons: np.ndarray) -> Matrix:
        sources, weights = (np.hstack(both) for both in zip(self.bonds(neurons, -1), self.bonds(neurons), strict=True))
        entries = self.weight * weights.ravel(), sources.ravel(), sources.shape[1] * np.arange(len(neurons) + 1)
        return scipy.sparse.csr_array(entries, shape=(len(neurons), self.size))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.adjacency() @ x

    def row_sums(self, size: int) -> ByNeuron:
        return Computed(size, lambda neurons: self.rows(neurons).sum(axis=1))

    def diagonal(self) -> ByNeuron:
        return Computed.full(self.size, 0.0)

    def footprint(self) -> int:
        return 4 * len(self.shape) * self.size

    def adjacency(self) -> Matrix:
        return self.rows(np.arange(self.size))

    def row_lengths(self, neurons: np.ndarray) -> np.ndarray | None:
        return None

    def split(self, share: Share) -> tuple[Operator, Operator]:
        return split_rows(self, share)
