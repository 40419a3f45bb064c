"""One step of one module: the order of the updates, and the kinds of site.

Outputs live in a ring of frames, and a step writes the next frame. The orders differ only in which
frame a site reads, and in whether it leaves its new output there for the sites that follow.
"""

from typing import Any, NamedTuple

from mfsim.engine.state import FLIP, PATH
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
    minimum,
    normal,
    record,
    where,
)
from mfsim.network.term import Operator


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
    noise: Any
    watch: Any


class Moment(NamedTuple):
    """What one step of one tile works on."""

    step: int
    now: int  # the latest frame's place in the ring
    frames: Table
    latest: Table
    target: Table
    theta_ex: Table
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


class Motion(NamedTuple):
    """Of a module's neurons in one step."""

    furthest: Lanes  # that any u or x has moved
    crossing: Lanes  # below 0 if an answer has changed


@inline
def _moved(motion: Motion, change: Lanes) -> Motion:
    return Motion(maximum(abs(change), motion.furthest), motion.crossing)


@record
class Unwatched(NamedTuple):
    """Where no stop rule asks how neurons move, the compiler drops that work."""

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return motion

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return motion

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        pass


@record
class Watched(NamedTuple):
    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return _moved(motion, new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest


@record
class WatchedForFlips(NamedTuple):
    threshold: float
    window: int  # steps for which a changed answer is remembered

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        crossing = minimum((old - self.threshold) * (new - self.threshold), motion.crossing)
        return _moved(Motion(motion.furthest, crossing), new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest
        table[FLIP][own] = where(motion.crossing < 0, self.window, maximum(table[FLIP][own] - 1, 0))


@inline
def respond(traversal: Traversal, rule: Any, moment: Moment, seen: Table, i: Index) -> tuple[Lanes, Lanes]:
    """Apply the rule to neuron i. Returns its result, and the change in u."""
    x, state = moment.latest[i], each(moment.variables, i)
    field = traversal.inner.field(seen, i, moment.theta_ex[i])
    result, new_state = rule.step(field, x, state, traversal.noise.draw(moment, i, x))
    assign(moment.variables, i, new_state)
    return result, new_state[0] - state[0]


@inline
def commit(traversal: Traversal, moment: Moment, seen: Table, i: Index, x: Lanes, motion: Motion) -> Motion:
    """Make x the output of neuron i."""
    motion = traversal.watch.note_output(motion, moment.latest[i], x)
    traversal.order.reveal(traversal.inner, seen, i, x)
    moment.target[i] = x
    traversal.inner.add(moment.target, i, x)
    return motion


@record
class Single(NamedTuple):
    """Sites of one neuron."""

    threshold: float  # of an output that reads as 1; NaN where outputs are read as they are

    def sweep(self, traversal: Traversal, rule: Any, moment: Moment, rows: tuple[int, int], motion: Motion) -> Motion:
        for row in range(rows[0], rows[1], count(traversal.rows.index)):
            i, seen = like(traversal.rows.index, row), traversal.order.seen(moment, row - rows[0])
            x, change = respond(traversal, rule, moment, seen, i)
            motion = commit(traversal, moment, seen, i, x, traversal.watch.note_state(motion, change))
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for row in range(rows[0], rows[1], count(index)):
            x = frame[like(index, row)]
            answers[like(index, row)] = where(x > self.threshold, 0 * x + 1, 0) if self.threshold < 2 else x


@record
class Competing(NamedTuple):
    """Potts sites, whose outputs are the softmax of their neurons' logits."""

    size: int

    def sweep(self, traversal: Traversal, rule: Any, moment: Moment, rows: tuple[int, int], motion: Motion) -> Motion:
        work = moment.target
        for position, site in enumerate(range(rows[0], rows[1], self.size)):
            seen, neurons = traversal.order.seen(moment, position), range(site, site + self.size)
            peak, total = 0 * moment.latest[site] - 1e37, 0 * moment.latest[site]
            for i in neurons:
                logit, change = respond(traversal, rule, moment, seen, i)
                work[i], peak, motion = logit, maximum(logit, peak), traversal.watch.note_state(motion, change)
            for i in neurons:
                work[i] = exp(work[i] - peak)
                total += work[i]
            share = 1 / total
            for i in neurons:
                motion = commit(traversal, moment, seen, i, work[i] * share, motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for site in range(rows[0], rows[1], self.size):
            peak, winner = frame[site], 0 * frame[site]
            for choice in range(1, self.size):
                x = frame[site + choice]
                peak, winner = maximum(x, peak), where(x > peak, choice, winner)
            answers[site // self.size] = winner


ORDERS = {"synchronous": AllAtOnce(), "asynchronous": OneByOne(), "delayed": Delayed()}
