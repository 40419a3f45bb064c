"""Stretches: neurons that follow each other both along a row of a board and in a rank's tables."""

from typing import NamedTuple, Self

import numpy as np

from mfsim.network.computed import slabs
from mfsim.network.rows import PADDING

_SHORTEST = 4  # on average, below which stretches cost more than they save


class Stretches(NamedTuple):
    rows: np.ndarray  # the first of each
    lengths: np.ndarray

    @classmethod
    def of(cls, neurons: np.ndarray, owners: np.ndarray, columns: int) -> Self:
        """Find the stretches from each row's neuron, or PADDING, and its module."""
        found = [np.zeros(1, int)]
        for slab in slabs(len(neurons)):
            here, modules = (values[slab.start : slab.stop + 1] for values in (neurons, owners))
            follows = (np.diff(here) == 1) & (here[1:] % columns != 0) & (np.diff(modules) == 0)
            found.append(slab.start + 1 + np.flatnonzero(~follows & (np.maximum(here[1:], here[:-1]) != PADDING)))
        rows = np.concatenate(found)
        live = neurons[rows] != PADDING
        return cls(rows[live], np.diff(rows, append=len(neurons))[live])

    def suit(self, owners: np.ndarray, span: int) -> bool:
        """Whether each module can be swept a stretch at a time, and gains by it."""
        modules = owners[self.rows]
        long_enough = np.bincount(modules, self.lengths) >= _SHORTEST * np.bincount(modules)
        return bool(long_enough.all() and not (self.rows % span).any())

    def cut(self, longest: int) -> Self:
        pieces = -(-self.lengths // longest)
        offsets = longest * (np.arange(pieces.sum()) - np.repeat(pieces.cumsum() - pieces, pieces))
        lengths = np.minimum(np.repeat(self.lengths, pieces) - offsets, longest)
        return type(self)(np.repeat(self.rows, pieces) + offsets, lengths)
