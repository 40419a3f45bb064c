"""One step of one module: the order of the updates, and the kinds of site.

Outputs live in a ring of frames, and a step writes the next frame. The orders differ only in which
frame a site reads, and in whether it leaves its new output there for the sites that follow.
"""

from typing import Any, NamedTuple

from mfsim.lanes import (
    Index,
    Lanes,
    Table,
    assign,
    count,
    each,
    exp,
    inline,
    like,
    maximum,
    normal,
    record,
    where,
)
from mfsim.network.term import Operator


class Moment(NamedTuple):
    """What one step of one tile works on."""

    step: int
    now: int  # the latest frame's place in the ring
    frames: Table
    latest: Table
    target: Table
    frozen: Table  # θ^ex
    variables: tuple[Table, ...]
    keys: Table


@inline
def overwrite(inner: Operator, frame: Table, i: Index, x: Lanes) -> None:
    inner.add(frame, i, x - frame[i])
    frame[i] = x


@record
class AllAtOnce(NamedTuple):
    def seen(self, moment: Moment, position: int) -> Table:
        return moment.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        pass


@record
class OneByOne(NamedTuple):
    def seen(self, moment: Moment, position: int) -> Table:
        return moment.latest

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        overwrite(inner, seen, i, x)


@record
class Delayed(NamedTuple):
    """Equation 16 of Wu, Ban and Wu, as a pipeline of one-by-one sweeps that start a step apart.

    Site n works in the frame of n steps ago. There it finds later sites as they were then, and each
    earlier site j as it was left n − j steps ago.
    """

    def seen(self, moment: Moment, position: int) -> Table:
        place = moment.now - position
        return moment.frames[place if place >= 0 else place + len(moment.frames)]

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        overwrite(inner, seen, i, x)


@record
class Quiet(NamedTuple):
    def draw(self, moment: Moment, i: Index, model: Lanes) -> float:
        return 0.0


@record
class Noisy(NamedTuple):
    neurons: Table

    def draw(self, moment: Moment, i: Index, model: Lanes) -> Lanes:
        return normal((moment.keys[0], moment.keys[1]), moment.step, self.neurons[i], model)


@record
class Watched(NamedTuple):
    def note(self, moved: Lanes, change: Lanes) -> Lanes:
        return maximum(abs(change), moved)


@record
class Unwatched(NamedTuple):
    """Where no stop rule asks how far neurons move, the compiler drops that work."""

    def note(self, moved: Lanes, change: Lanes) -> Lanes:
        return moved


@inline
def respond(wiring: Any, rule: Any, moment: Moment, seen: Table, i: Index) -> tuple[Lanes, Lanes]:
    """Apply the rule to neuron i. Returns its result, and the change in u."""
    x, state = moment.latest[i], each(moment.variables, i)
    field = wiring.inner.field(seen, i, moment.frozen[i])
    result, new_state = rule.step(field, x, state, wiring.noise.draw(moment, i, x))
    assign(moment.variables, i, new_state)
    return result, new_state[0] - state[0]


@inline
def commit(wiring: Any, moment: Moment, seen: Table, i: Index, x: Lanes) -> Lanes:
    """Make x the output of neuron i. Returns the change."""
    change = x - moment.latest[i]
    wiring.order.reveal(wiring.inner, seen, i, x)
    moment.target[i] = x
    wiring.inner.add(moment.target, i, x)
    return change


@record
class Single(NamedTuple):
    """Sites of one neuron."""

    threshold: float  # of an output that reads as 1; NaN where outputs are read as they are

    def sweep(self, wiring: Any, rule: Any, moment: Moment, rows: tuple[int, int], moved: Lanes) -> Lanes:
        for row in range(rows[0], rows[1], count(wiring.index)):
            i, seen = like(wiring.index, row), wiring.order.seen(moment, row - rows[0])
            x, change = respond(wiring, rule, moment, seen, i)
            moved = wiring.motion.note(wiring.motion.note(moved, change), commit(wiring, moment, seen, i, x))
        return moved

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for row in range(rows[0], rows[1], count(index)):
            x = frame[like(index, row)]
            answers[like(index, row)] = where(x > self.threshold, 0 * x + 1, 0) if self.threshold < 2 else x


@record
class Competing(NamedTuple):
    """Potts sites, whose outputs are the softmax of their neurons' logits."""

    size: int

    def sweep(self, wiring: Any, rule: Any, moment: Moment, rows: tuple[int, int], moved: Lanes) -> Lanes:
        work = moment.target
        for position, site in enumerate(range(rows[0], rows[1], self.size)):
            seen, neurons = wiring.order.seen(moment, position), range(site, site + self.size)
            peak, total = 0 * moment.latest[site] - 1e37, 0 * moment.latest[site]
            for i in neurons:
                logit, change = respond(wiring, rule, moment, seen, i)
                work[i], peak, moved = logit, maximum(logit, peak), wiring.motion.note(moved, change)
            for i in neurons:
                work[i] = exp(work[i] - peak)
                total += work[i]
            share = 1 / total
            for i in neurons:
                moved = wiring.motion.note(moved, commit(wiring, moment, seen, i, work[i] * share))
        return moved

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for site in range(rows[0], rows[1], self.size):
            peak, winner = frame[site], 0 * frame[site]
            for choice in range(1, self.size):
                x = frame[site + choice]
                peak, winner = maximum(x, peak), where(x > peak, choice, winner)
            answers[site // self.size] = winner


ORDERS = {"synchronous": AllAtOnce(), "asynchronous": OneByOne(), "delayed": Delayed()}
