"""A fourth-order cost, under which a permutation is stable only if it costs less than a threshold θ.

With L = ½ Σ c x x the cost, and g = c x its gradient,

    E = ½ Σ c_ab x_a x_b (1 − x_a x_b) + L² / 2θ        ∂E/∂x = (1 + L/θ) g(x) − 2 x ∘ g(x ∘ x)

so on a permutation an active neuron gets the input (1 − L/θ) g. This does not split into an inner and
an outer sum: each module works out the whole board, from its own outputs and those that it last heard.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table, inline, maximum, where
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Influence, Nothing, Operator, operator
from mfsim.network.terms.product import BoardPlan, Product

_BETTER = 1e-5  # the least gain that counts, well above the rounding between two forms of one tour
_TINY = 1e-12
DROP, MARGIN = 0.3, 0.0002  # shares of the least cost


@dataclass(frozen=True, eq=False)
class Quartic(Influence):
    """The input is weight · ∂E/∂x, where c is `cost`.

    Unless θ is given, each module of each trial follows the least cost of any permutation that it has seen. Each better
    one brings θ down to well below its cost, which drives the network on. Over the next `patience` steps θ creeps back
    to just above that cost, so the best permutation is the first to become stable, and the last.
    """

    cost: Product
    theta: float | None
    patience: int

    def footprint(self) -> int:
        return 3 * self.cost.footprint()

    def split(self, share: Share) -> tuple[Operator, Operator]:
        n, modules = len(self.cost.a), np.arange(len(share.modules))
        plan = BoardPlan(self.cost, share, share.frame)
        boards = share.frame.claim(np.full(6 * n * n, PADDING)) + np.arange(6 * n * n).reshape(2, 3, n, n)
        for board, gradient in zip(*boards, strict=True):
            plan.multiply(0, board, gradient)
        cells = self.cost.cells.ravel()
        own = share.module_of[cells] == np.array(share.modules)[:, None]
        heard = share.theta_ex.claim(np.repeat(modules, n * n))
        memory = share.frame.claim(np.repeat(modules, 2))
        threshold = Threshold(memory, float(self.theta or 0), float(self.patience), DROP, MARGIN)
        inner = WholeBoard(
            n,
            np.where(own, share.row_of[cells], PADDING),
            heard,
            Boards(*map(int, boards[:, :, 0, 0].ravel())),
            plan.operator(),
            threshold,
            float(self.weight),
            share.frame.claim(share.owners),
        )
        if share.module_count == 1:
            return inner, Nothing()
        ghost_rows = np.full(own.shape, PADDING)
        ghost_rows[~own] = share.listen(*np.nonzero(~own))
        return inner, Overhear(ghost_rows, heard)


class Boards(NamedTuple):
    """The first rows of x, of x ∘ x and of x rounded, and of g for each."""

    x: int
    squared: int
    rounded: int
    g: int
    g_squared: int
    g_rounded: int


class Threshold(NamedTuple):
    memory: int  # two rows a module: 1 / the least cost, and the steps of patience left; both start at 0
    fixed: float  # θ, or 0 if it follows the least cost
    patience: float
    drop: float
    margin: float


@inline
def inverse_theta(threshold: Threshold, frame: Table, module: int) -> Lanes:
    inverse_least, left = frame[threshold.memory + 2 * module], frame[threshold.memory + 2 * module + 1]
    if threshold.fixed:
        return 0 * left + 1 / threshold.fixed
    return inverse_least / (1 + threshold.margin - threshold.drop * left / threshold.patience)


@inline
def remember(threshold: Threshold, source: Table, target: Table, module: int, inverse_cost: Lanes) -> None:
    least, left = threshold.memory + 2 * module, threshold.memory + 2 * module + 1
    better = inverse_cost > source[least] * (1 + _BETTER)
    target[least] = where(better, inverse_cost, source[least])
    target[left] = where(better, threshold.patience, maximum(source[left] - 1, 0))


@inline
def half_dot(frame: Table, first: int, second: int, length: int) -> Lanes:
    total = 0 * frame[first]
    for k in range(length):
        total += frame[first + k] * frame[second + k]
    return total / 2


@inline
def broken_lines(frame: Table, board: int, n: int) -> Lanes:
    """Zero on a permutation."""
    faults = 0 * frame[board]
    for line in range(n):
        in_row = in_column = 0 * frame[board]
        for k in range(n):
            in_row, in_column = in_row + frame[board + line * n + k], in_column + frame[board + k * n + line]
        faults += abs(in_row - 1) + abs(in_column - 1)
    return faults


@operator
class WholeBoard(NamedTuple):
    n: int
    rows: Table  # for each module, the row of each cell that it owns, or PADDING
    heard: int  # among the rows of θ^ex, a board for each module
    boards: Boards
    gradients: Operator
    threshold: Threshold
    weight: float
    surpluses: int

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        boards, rows, cells = self.boards, self.rows[module], self.n * self.n
        for cell in range(cells):
            x = theta_ex[self.heard + module * cells + cell] if rows[cell] == PADDING else source[rows[cell]]
            source[boards.x + cell], source[boards.squared + cell] = x, x * x
            source[boards.rounded + cell] = where(x > 0.5, 0 * x + 1, 0)
        self.gradients.prepare(source, target, theta_ex, 0)
        ratio = half_dot(source, boards.x, boards.g, cells) * inverse_theta(self.threshold, source, module)
        for cell in range(cells):
            if rows[cell] != PADDING:
                x, g, g_squared = source[boards.x + cell], source[boards.g + cell], source[boards.g_squared + cell]
                source[self.gradients.fields + rows[cell]] = self.weight * ((1 + ratio) * g - 2 * x * g_squared)
                source[self.surpluses + rows[cell]] = self.weight * x * (ratio * g / 4 - x * g_squared / 2)
        cost = maximum(half_dot(source, boards.rounded, boards.g_rounded, cells), _TINY)
        inverse_cost = where(broken_lines(source, boards.rounded, self.n) > 0, 0, 1 / cost)
        remember(self.threshold, source, target, module, inverse_cost)

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.gradients.field(source, i, total)

    def surplus(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total + source[i + self.surpluses]


@operator
class Overhear(NamedTuple):
    """Freezes the other modules' outputs beside θ^ex."""

    ghost_rows: Table  # for each module, of each cell that it does not own
    heard: int

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        rows = self.ghost_rows[module]
        for cell in range(len(rows)):
            if rows[cell] != PADDING:
                theta_ex[self.heard + module * len(rows) + cell] = source[rows[cell]]
