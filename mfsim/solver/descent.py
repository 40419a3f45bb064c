"""The final descent for spins: flips of single spins, and of the clusters in which two answers differ."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from mfsim.lanes import Table, aligned_rows, in_lanes, kernel, where, widen
from mfsim.network.term import Matrix

_LEVEL_SWEEPS = 2  # that also take flips which change nothing, to walk off plateaus
_MOST_SWEEPS = 200  # since rounding could make two flips undo each other for ever


class Landscape(NamedTuple):
    """The energy −½ sᵀWs − h·s in float64, with W in compressed rows."""

    starts: Table
    sources: Table
    weights: Table
    bias: Table

    @classmethod
    def of(cls, couplings: Matrix, bias: np.ndarray) -> Self:
        return cls(couplings.indptr.astype(np.int64), couplings.indices.astype(np.uint32), couplings.data, bias)

    def fields(self, spins: np.ndarray) -> np.ndarray:
        """W s + h, for one answer."""
        fields = self.bias.copy()
        _add_fields(self, spins, fields)
        return fields


@kernel
def _add_fields(landscape: Landscape, spins: Table, fields: Table) -> None:
    starts, sources, weights, _ = landscape
    for i in range(len(fields)):
        for k in range(starts[i], starts[i + 1]):
            fields[i] += weights[k] * spins[sources[k]]


def satisfies_all(landscape: Landscape, spins: np.ndarray) -> bool:
    """Whether an answer agrees with every coupling and field, as the best cut of a bipartite graph does."""
    return not _frustrated(landscape, np.ascontiguousarray(spins))


@kernel
def _frustrated(landscape: Landscape, spins: Table) -> int:
    starts, sources, weights, bias = landscape
    for i in range(len(bias)):
        if bias[i] * spins[i] < 0:
            return 1
        for k in range(starts[i], starts[i + 1]):
            if weights[k] * spins[i] * spins[sources[k]] < 0:
                return 1
    return 0


def descend(landscape: Landscape, spins: np.ndarray, late: Callable[[], bool]) -> np.ndarray:
    """Each column of spins, taken down to where no single flip helps, or for one sweep once it is `late`."""
    tiles = in_lanes(spins.copy())
    gains = aligned_rows(tiles.shape[1:], float)
    for sweep in range(_MOST_SWEEPS):
        _flip_spins(landscape, tiles, 5e-324 if sweep < _LEVEL_SWEEPS else 0.0, gains)
        if late() or (sweep >= _LEVEL_SWEEPS and not gains.any()):
            break
    return np.asarray(tiles).reshape(len(spins), -1)[:, : spins.shape[1]]


@kernel
def _flip_spins(landscape: Landscape, spins: Table, below: float, gains: Table) -> None:
    starts, sources, weights, bias = landscape
    for tile in range(len(gains)):
        gain = 0 * gains[tile]
        for i in range(len(bias)):
            field, spin = 0 * gain + bias[i], spins[i][tile]
            for k in range(starts[i], starts[i + 1]):
                field += weights[k] * widen(spins[sources[k]][tile])
            cost = field * widen(spin)
            spins[i][tile] = where(cost < below, 0 - spin, spin)
            gain -= where(cost < 0, cost, 0)
        gains[tile] = gain


def graft(landscape: Landscape, spins: np.ndarray, other: np.ndarray) -> None:
    """Take into `spins` each connected piece of `other`, or of its mirror image, that is no worse there.

    The pieces do not touch, so each is judged alone. On sparse graphs, where every trial gets some regions
    right and others wrong, this gathers the right ones.
    """
    queue = np.empty(len(spins), np.uint32)
    for side in -1, 1:
        _flip_clusters(landscape, spins, (spins * other == side).view(np.uint8), queue)


@kernel
def _flip_clusters(landscape: Landscape, spins: Table, marks: Table, queue: Table) -> None:
    """Clusters are connected sets of spins with the mark 1, which becomes 2 as they are found."""
    starts, sources, weights, bias = landscape
    for root in range(len(bias)):
        if marks[root] != 1:
            continue
        marks[root], queue[0], done, found, cost = 2, root, 0, 1, 0.0
        while done < found:
            i = queue[done]
            outside, done = bias[i], done + 1
            for k in range(starts[i], starts[i + 1]):
                j = sources[k]
                outside += weights[k] * (spins[j] * (marks[j] == 0))
                if marks[j] == 1:
                    marks[j], queue[found], found = 2, j, found + 1
            cost += spins[i] * outside
        for member in range(found if cost <= 0 else 0):
            spins[queue[member]] = -spins[queue[member]]
