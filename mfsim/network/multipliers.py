"""Lagrange multipliers, which hold groups to their totals where a penalty alone would have to be huge."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table, clip, maximum, minimum, times
from mfsim.network.groups import Groups
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Influence, Nothing, Operator, operator


@dataclass(frozen=True, eq=False)
class Multipliers(Influence):
    """An input −λ to the members of each group, with λ += weight · (its sum − goal) at every step.

    Each module keeps its own λ, from its own outputs and what it last heard of the others.
    While a sum is within `slack` of the goal, its λ returns to 0. An excess counts for at most `limit`,
    so that a rate which corrects the last neuron does not throw a large group into oscillation.
    """

    groups: Groups
    goal: float
    slack: float = 0.0
    limit: float = np.inf
    has_energy: ClassVar[bool] = False

    def footprint(self) -> int:
        return self.groups.footprint()

    def split(self, share: Share) -> tuple[Operator, Operator]:
        parts = self.groups.parts(share)
        shift = share.frame.claim(np.concatenate([parts.owners, np.full(share.span - 1, PADDING)])) - parts.frame_row
        outside = share.theta_ex.claim(parts.owners)
        numbers = map(float, (self.weight, self.goal, self.slack, self.limit))
        inner = Integrator(parts.inner, shift, outside - parts.frame_row, *numbers)
        if parts.ghost_row is None:
            return inner, Nothing()
        return inner, Remember(parts.outer, share.bounds(parts.owners), parts.ghost_row, outside)


@operator
class Integrator(NamedTuple):
    sums: Operator
    to_multiplier: int  # from a sum's row
    to_outside: int  # from a sum's row to that of the other modules' sum, among the rows of θ^ex
    rate: float
    goal: float
    slack: float
    limit: float

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        self.sums.prepare(source, target, theta_ex, module)
        for row in range(self.sums.bounds[module], self.sums.bounds[module + 1]):
            excess = source[row] + theta_ex[row + self.to_outside] - self.goal
            multiplier = source[row + self.to_multiplier]
            too_many = multiplier + self.rate * clip(excess - self.slack, -self.limit, self.limit)
            too_few = multiplier + self.rate * clip(excess + self.slack, -self.limit, self.limit)
            target[row + self.to_multiplier] = maximum(too_many, 0) + minimum(too_few, 0)

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return total - times(
            self.sums.sizes, i, self.sums.members.read(source, self.sums.first_row + self.to_multiplier, i)
        )

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        self.sums.add(frame, i, x)


@operator
class Remember(NamedTuple):
    """Freezes the other modules' sums beside θ^ex."""

    sums: Operator
    bounds: Table
    ghost_row: int
    theta_row: int

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        self.sums.prepare(source, target, theta_ex, module)
        for part in range(self.bounds[module], self.bounds[module + 1]):
            theta_ex[self.theta_row + part] = source[self.ghost_row + part]
