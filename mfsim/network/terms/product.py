"""Couplings on a board that are the product of two small matrices: n³ work a step and n² numbers, not n⁴."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from mfsim.lanes import Index, Lanes, Table
from mfsim.network.operators.panels import Packed, PanelPlan
from mfsim.network.operators.weight_lists import WeightList
from mfsim.network.rows import PADDING, ROW
from mfsim.network.share import Pool, Share
from mfsim.network.term import Matrix, Nothing, Operator, Term, operator


@dataclass(frozen=True, eq=False)
class Product(Term):
    """W x = a x bᵀ + aᵀ x b for an n × n board x, which is the gradient of Σ a[i, j] b[k, l] x[i, k] x[j, l]."""

    a: np.ndarray
    b: np.ndarray

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Stacks for which W = Σ left ⊗ right. One pair is enough where a or b is symmetric."""
        a, b = self.weight * np.asarray(self.a, float), np.asarray(self.b, float)
        if np.array_equal(b, b.T):
            return (a + a.T)[None], b[None]
        if np.array_equal(a, a.T):
            return a[None], (b + b.T)[None]
        return np.stack([a, a.T]), np.stack([b, b.T])

    @property
    def cells(self) -> np.ndarray:
        """The board of neurons."""
        return np.arange(self.a.size).reshape(self.a.shape)

    def rows(self, neurons: np.ndarray) -> Matrix:
        (left, right), (row, column) = self.factors, np.divmod(neurons, len(self.a))
        return np.einsum("pij,pil->ijl", left[:, row], right[:, column]).reshape(len(neurons), self.a.size)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        left, right = self.factors
        return (left @ x.reshape(self.a.shape) @ right.mT).sum(axis=0).ravel()

    def diagonal(self) -> np.ndarray:
        return np.einsum("pii,pkk->ik", *self.factors).ravel()

    def footprint(self) -> int:
        return 8 * self.factors[0].size

    def split(self, share: Share) -> tuple[Operator, Operator]:
        module_of, row_of = share.module_of[self.cells], share.row_of[self.cells]
        left, right = (np.abs(factor).sum(axis=0) for factor in self.factors)
        outer = BoardPlan(self, share, share.ghosts)
        for module, index in enumerate(share.modules):
            own = module_of == index
            heard = np.outer(left[own.any(axis=1)].any(axis=0), right[own.any(axis=0)].any(axis=0)) & ~own
            sources = np.full(own.shape, PADDING)
            sources[heard] = share.listen(module, np.flatnonzero(heard))
            outer.multiply(module, sources, np.where(own, outer.fields + row_of, PADDING))
        inner = self._in_turn(share) if share.sequential_neurons else self._at_once(share)
        return inner, outer.operator() if share.module_count > 1 else Nothing()

    def _at_once(self, share: Share) -> Operator:
        plan = BoardPlan(self, share, share.frame)
        for module, index in enumerate(share.modules):
            rows = np.where(share.module_of[self.cells] == index, share.row_of[self.cells], PADDING)
            plan.multiply(module, rows, np.where(rows == PADDING, PADDING, plan.fields + rows))
        return plan.operator()

    def _in_turn(self, share: Share) -> Operator:
        (left, right), n = self.factors, len(self.a)
        row, column = np.divmod(share.neurons, n)
        keys, line_of = np.unique(share.owners * n + row, return_inverse=True)  # a line is a module's part of a row
        owners, rows = np.divmod(keys, n)
        pairs_last, length = np.moveaxis(left, 0, -1), len(left) * n
        by_module = np.split(rows, share.bounds(owners)[1:-1])
        blocks = [scipy.sparse.coo_array(pairs_last[np.ix_(mine, mine)].reshape(len(mine), -1)) for mine in by_module]
        couplings = scipy.sparse.block_diag(blocks, "csr", share.dtype)
        start = share.frame.claim(np.repeat(owners, length))
        return RunningProduct(
            start + length * share.bounds(owners),
            line_of,
            column,
            WeightList(couplings.indptr, (start + n * couplings.indices).astype(ROW), couplings.data),
            right.reshape(length, n).T.astype(share.dtype, order="C"),
        )


@operator
class RunningProduct(NamedTuple):
    """The inner part where neurons take turns. The frame keeps x rightᵀ current, and a field sums a column of it."""

    bounds: Table  # each module's rows of x rightᵀ
    line: Table  # of each neuron
    column: Table
    left: WeightList  # a row for each line
    right: Table  # a row for each column

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        for row in range(self.bounds[module], self.bounds[module + 1]):
            target[row] = 0

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        for k in range(self.left.starts[self.line[i]], self.left.starts[self.line[i] + 1]):
            total += self.left.weights[k] * source[self.left.sources[k] + self.column[i]]
        return total

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        weights = self.right[self.column[i]]
        start = self.bounds[0] + self.line[i] * len(weights)
        for k in range(len(weights)):
            frame[start + k] += weights[k] * x


class _Slab(NamedTuple):
    """Some rows of a factor, without the columns in which they are all zero."""

    rows: slice
    columns: np.ndarray
    matrix: Packed


class BoardPlan:
    """Plans a product's W x, from any cells of a board to any others, as two stages of panels."""

    def __init__(self, product: Product, share: Share, pool: Pool) -> None:
        self._panels, self._factors = PanelPlan(share, pool), product.factors
        self.fields, self.operator = self._panels.fields, self._panels.operator
        # Modules take turns on a rank, so they can share these rows.
        self._zero, self._waste = pool.claim(np.array([PADDING])), pool.claim(np.array([PADDING]))
        self._halfway = pool.claim(np.full(product.factors[0].size, PADDING))
        self._stored: dict[tuple[object, ...], list[_Slab]] = {}

    def multiply(self, module: int, sources: np.ndarray, targets: np.ndarray) -> None:
        """Both are boards of the table's rows, with PADDING in the cells that take no part."""
        ins, outs = ([np.flatnonzero((board != PADDING).any(axis=k)) for k in (1, 0)] for board in (sources, targets))
        sources = np.where(sources == PADDING, self._zero, sources)[np.ix_(*ins)]
        targets = np.where(targets == PADDING, self._waste, targets)[np.ix_(*outs)]
        if not sources.size:
            return
        # Start with the factor that leaves the smaller board halfway.
        first, second = (0, 1) if len(outs[0]) * len(ins[1]) < len(ins[0]) * len(outs[1]) else (1, 0)
        if first == 1:
            sources, targets = sources.T, targets.T
        shape = len(self._factors[0]), len(ins[second]), len(outs[first])
        halfway = self._halfway + np.arange(np.prod(shape)).reshape(shape)
        for pair, boards in enumerate(halfway):
            self._apply(module, self._slabs(first, (pair,), outs[first], ins[first]), sources.T, boards)
        pairs = tuple(range(len(halfway)))
        self._apply(module, self._slabs(second, pairs, outs[second], ins[second]), np.vstack(list(halfway)).T, targets)

    def _apply(self, module: int, slabs: list[_Slab], sources: np.ndarray, targets: np.ndarray) -> None:
        """Multiply each row of `sources` into that row of `targets`."""
        for slab in slabs:
            for source, target in zip(sources[:, slab.columns], targets[:, slab.rows], strict=True):
                self._panels.multiply(module, slab.matrix, source, target)

    def _slabs(self, side: int, pairs: tuple[int, ...], rows: np.ndarray, columns: np.ndarray) -> list[_Slab]:
        """Part of a factor, with its pairs side by side. A banded one, such as a tour's shift, keeps only its band."""
        key = side, pairs, rows.tobytes(), columns.tobytes()
        if key not in self._stored:
            matrix = np.hstack([self._factors[side][pair][np.ix_(rows, columns)] for pair in pairs])
            height = self._panels.height if 4 * np.count_nonzero(matrix) < matrix.size else len(matrix)
            cuts = [slice(start, start + height) for start in range(0, len(matrix), height)]
            used = [np.flatnonzero(matrix[cut].any(axis=0)) for cut in cuts]
            self._stored[key] = [
                _Slab(cut, kept, self._panels.store(matrix[cut, kept])) for cut, kept in zip(cuts, used, strict=True)
            ]
        return self._stored[key]
