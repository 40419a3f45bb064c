"""One step of one module: what it works on, and the order of the updates.

Outputs live in a ring of frames, and a step writes the next frame. The orders differ only in which
frame a site reads, and in whether it leaves its new output there for the sites that follow.
"""

from typing import Any, NamedTuple

from mfsim.engine.tables.state import State
from mfsim.lanes import (
    Index,
    Lanes,
    Table,
    count,
    inline,
    like,
    record,
    returned_by,
)
from mfsim.network.term import Operator

_AND_STATE = "the output and a tuple of the variables {0.variables}"
started, stepped = returned_by("start", _AND_STATE), returned_by("step", _AND_STATE)
own_energy = returned_by("potential", "the neuron's own energy")


@record
class ModuleRows(NamedTuple):
    bounds: Table
    index: Index  # the kind of index that takes one row, or a span of them

    def of(self, module: int) -> range:
        return range(self.bounds[module], self.bounds[module + 1], count(self.index))

    def at(self, row: int) -> Index:
        return like(self.index, row)

    def own(self, module: int) -> Index:
        """A module's place in a table of figures, which has a row for each module, or a span of them."""
        return like(self.index, module * count(self.index))

    def modules(self) -> range:
        return range(len(self.bounds) - 1)


class Traversal(NamedTuple):
    """A rank's share of the network, and how to go through it."""

    rows: ModuleRows
    inner: Operator
    order: Any
    sites: Any
    random: Any
    watch: Any
    prefetch: Any


class StepContext(NamedTuple):
    """What one step of one tile works on."""

    module: int
    step: int
    now: int  # the latest frame's place in the ring
    frames: Table
    latest: Table
    target: Table
    theta_ex: Table
    variables: tuple[Table, ...]
    keys: tuple[Lanes, Lanes]
    parameters: Any  # the rule's parameters, and the input


@inline
def context_at(tile: State, rules: Any, module: int, step: int, slot: int) -> StepContext:
    """With the θ^ex in `slot`."""
    (latest, target), now = tile.frames_at(step), step % len(tile.frames)
    tables = tile.frames, latest, target, tile.theta_ex[slot], tile.variables
    return StepContext(module, step, now, *tables, (tile.keys[0], tile.keys[1]), rules.at(step))


@inline
def overwrite(inner: Operator, frame: Table, i: Index, x: Lanes) -> None:
    inner.add(frame, i, x - frame[i])
    frame[i] = x


@record
class AllAtOnce(NamedTuple):
    def seen(self, context: StepContext, position: int) -> Table:
        return context.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        pass


@record
class OneByOne(NamedTuple):
    def seen(self, context: StepContext, position: int) -> Table:
        return context.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        overwrite(inner, seen, i, x)


@record
class Delayed(NamedTuple):
    """Equation 16 of Wu, Ban and Wu, as a pipeline of one-by-one sweeps that start a step apart.

    Site n works in the frame of n steps ago. There it finds later sites as they were then, and each
    earlier site j as it was left n − j steps ago.
    """

    def seen(self, context: StepContext, position: int) -> Table:
        place = context.now - position
        return context.frames[place if place >= 0 else place + len(context.frames)]

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        overwrite(inner, seen, i, x)


ORDERS = {"synchronous": AllAtOnce(), "asynchronous": OneByOne(), "delayed": Delayed()}
