"""Lagrange multipliers, which hold groups to their totals where a penalty alone would have to be huge."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table, clip, maximum, minimum, times
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Influence, Nothing, Operator, operator
from mfsim.network.terms.groups import Groups


class Walls(NamedTuple):
    """A penalty on the amount by which a group's sum lies further than `room` from its goal.

    It is 0 until the run's `first_step`, and then rises by `rise` in each step. A multiplier keeps pushing after
    its group is back in place, and so starts avalanches. This penalty stops at once. Its push on a neuron is bounded,
    so when it rises slowly, the neurons that cost least to move are the only ones that do.
    """

    room: float
    low: float  # the ends of an output's range
    high: float
    first_step: float
    rise: float
    origin: int  # the steps of earlier runs that this one goes on from


@dataclass(frozen=True, eq=False)
class Multipliers(Influence):
    """An input −λ to the members of each group, where each step adds weight · (its sum − goal) to λ.

    Each module keeps its own λ, from its own outputs and what it last heard of the others.
    While a sum is within `slack` of the goal, its λ returns to 0. An excess counts for at most `limit`,
    so that a rate which corrects the last neuron does not throw a large group into oscillation.
    """

    groups: Groups
    goal: float
    slack: float = 0.0
    limit: float = np.inf
    walls: Walls | None = None
    has_energy: ClassVar[bool] = False

    def footprint(self) -> int:
        return self.groups.footprint()

    def split(self, share: Share) -> tuple[Operator, Operator]:
        parts = self.groups.parts(share)
        owners = np.concatenate([parts.owners, np.full(share.span - 1, PADDING)])

        def claim_beside_sums() -> int:
            """Claim a row of the frame for each sum, and return how far from the sum's own row it lies."""
            return share.frame.claim(owners) - parts.frame_row

        outside = share.theta_ex.claim(parts.owners)
        inner: Operator = Integrator(
            sums=parts.inner,
            to_multiplier=claim_beside_sums(),
            to_outside=outside - parts.frame_row,
            rate=float(self.weight),
            goal=float(self.goal),
            slack=float(self.slack),
            limit=float(self.limit),
        )
        if self.walls:
            inner = RisingWalls(
                integrator=inner,
                to_clock=claim_beside_sums(),
                to_height=claim_beside_sums(),
                to_offset=claim_beside_sums(),
                origin=float(self.walls.origin),
                first_step=float(self.walls.origin + self.walls.first_step),
                rise=float(self.walls.rise),
                room=float(self.walls.room),
                low=float(self.walls.low),
                swing=float(self.walls.high - self.walls.low),
            )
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
class RisingWalls(NamedTuple):
    """Adds the input of `Walls` to that of the multipliers, whose sums it shares."""

    integrator: Integrator
    to_clock: int  # from a sum's row to the count of steps since the first run began
    to_height: int  # to the penalty's present weight
    to_offset: int  # to the other modules' sum less the goal
    origin: float
    first_step: float
    rise: float  # of the height, in a step
    room: float
    low: float
    swing: float

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        integrator = self.integrator
        integrator.prepare(source, target, theta_ex, module)
        for row in range(integrator.sums.bounds[module], integrator.sums.bounds[module + 1]):
            clock = maximum(source[row + self.to_clock], self.origin)
            target[row + self.to_clock] = clock + 1
            source[row + self.to_height] = self.rise * maximum(clock - self.first_step, 0)
            source[row + self.to_offset] = theta_ex[row + integrator.to_outside] - integrator.goal

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        """The push is what the neuron would add to the penalty by going from the low end of its range to the high."""
        sums = self.integrator.sums
        excess = sums.members.read(source, sums.first_row, i)
        excess += sums.members.read(source, sums.first_row + self.to_offset, i)
        if_low = excess - times(sums.sizes, i, source[i] - self.low)
        if_high = if_low + times(sums.sizes, i, self.swing)
        push = maximum(abs(if_high), self.room) - maximum(abs(if_low), self.room)
        height = sums.members.read(source, sums.first_row + self.to_height, i)
        return self.integrator.field(source, i, total) - height * push

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        self.integrator.add(frame, i, x)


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
