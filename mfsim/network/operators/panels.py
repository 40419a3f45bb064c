"""Dense products, planned once as a list of panels for the kernel to multiply in order."""

from typing import NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Rows, Table, aligned_rows, multiply_panel, panel_height
from mfsim.network.operators.weight_lists import narrowed
from mfsim.network.rows import ROW
from mfsim.network.share import Pool, Share
from mfsim.network.term import Operator, operator


@operator
class Panels(NamedTuple):
    bounds: Table  # each module's jobs
    jobs: Table
    weights: Table
    sources: Table
    targets: Table
    fields: int  # the row that holds the first neuron's field

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for job in range(self.bounds[module], self.bounds[module + 1]):
            multiply_panel(source, self.weights, self.sources, self.targets, self.jobs[job])

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + source[i + self.fields]


class Packed(NamedTuple):
    """A matrix that a plan has stored."""

    start: int
    shape: tuple[int, int]


class PanelPlan:
    """Collects products, module by module, between rows of the table that `pool` describes."""

    def __init__(self, share: Share, pool: Pool) -> None:
        self._share = share
        self.height = panel_height(share.width, share.dtype)
        self.fields = pool.claim(share.owners)
        self._spare = pool.claim(np.arange(len(share.modules)))  # takes what a part-filled panel has left over
        self._weights = _Tape(np.zeros((0, self.height), share.dtype))
        self._sources, self._targets = _Tape(np.zeros(0, ROW)), _Tape(np.zeros(0, ROW))
        self._jobs: list[tuple[int, int, int, int, int]] = []

    def store(self, matrix: np.ndarray) -> Packed:
        rows, depth = matrix.shape
        panels = -(-rows // self.height)
        padded = np.zeros((panels * self.height, depth), self._share.dtype)
        padded[:rows] = matrix
        by_column = padded.reshape(panels, self.height, depth).transpose(0, 2, 1)
        return Packed(self._weights.append(by_column.reshape(panels * depth, self.height)), (rows, depth))

    def multiply(self, module: int, matrix: Packed, sources: np.ndarray, targets: np.ndarray) -> None:
        """Plan table[targets] = matrix @ table[sources]."""
        rows, depth = matrix.shape
        filler = np.full(-rows % self.height, self._spare + module)
        source, target = (
            self._sources.append(sources),
            self._targets.append(np.concatenate([targets, filler])),
        )
        for panel, row in enumerate(range(0, rows, self.height)):
            self._jobs.append((module, matrix.start + panel * depth, source, target + row, depth))

    def operator(self) -> Operator:
        jobs = np.array(self._jobs, int).reshape(-1, 5)
        weights = self._weights.joined()
        tables = (
            (narrowed(weights) if self._share.width == 1 else weights).view(Rows),
            self._sources.joined(),
            self._targets.joined(),
        )
        return Panels(self._share.bounds(jobs[:, 0]), jobs[:, 1:].copy(), *tables, self.fields)


class _Tape:
    """An array that grows at its end."""

    def __init__(self, empty: np.ndarray) -> None:
        self._pieces, self._length = [empty], 0

    def append(self, piece: np.ndarray) -> int:
        self._pieces.append(piece.astype(self._pieces[0].dtype, copy=False))
        self._length += len(piece)
        return self._length - len(piece)

    def joined(self) -> np.ndarray:
        first = self._pieces[0]
        return np.concatenate(self._pieces, out=np.asarray(aligned_rows((self._length, *first.shape[1:]), first.dtype)))
