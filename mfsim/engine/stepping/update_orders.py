"""The orders in which the sites of a module are updated.

Outputs live in a ring of frames, and a step writes the next frame. The orders differ only in which frame a site reads,
and in whether it leaves its new output there for the sites that follow.
"""

from typing import NamedTuple

from mfsim.engine.stepping.traversal import StepContext, UpdateOrder
from mfsim.lanes import Index, Lanes, Table, inline, record
from mfsim.network.term import Operator


@inline
def _overwrite(inner: Operator, frame: Table, i: Index, x: Lanes) -> None:
    """Replace an output, and keep the frame's sums true."""
    inner.add(frame, i, x - frame[i])
    frame[i] = x


@record
class Synchronous(NamedTuple):
    """Every site sees the outputs of the step before."""

    def seen(self, context: StepContext, position: int) -> Table:
        return context.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        pass


@record
class Asynchronous(NamedTuple):
    """Every site sees the newest output of every other."""

    def seen(self, context: StepContext, position: int) -> Table:
        return context.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        _overwrite(inner, seen, i, x)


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
        _overwrite(inner, seen, i, x)


UPDATE_ORDERS: dict[str, UpdateOrder] = {
    "synchronous": Synchronous(),
    "asynchronous": Asynchronous(),
    "delayed": Delayed(),
}
