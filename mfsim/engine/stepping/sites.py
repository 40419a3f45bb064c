"""The kinds of site: how each takes a step, and how its answer is read."""

from functools import reduce
from typing import Any, NamedTuple, cast

from mfsim.engine.stepping.motion import Motion
from mfsim.engine.stepping.traversal import StepContext, Traversal, stepped
from mfsim.lanes import (
    Index,
    Lanes,
    Table,
    assign,
    count,
    each,
    exp,
    first,
    inline,
    like,
    maximum,
    record,
    times,
    total_of,
    where,
)
from mfsim.network.term import Operator

STRETCH = 64  # the most vectors in one, so that they stay in the nearest cache from one pass to the next


@inline
def field_of(inner: Operator, context: StepContext, seen: Table, i: Index) -> Lanes:
    return inner.field(seen, i, context.parameters.input.added(i, context.theta_ex[i]))


@inline
def respond(traversal: Traversal, context: StepContext, i: Index, field: Any, x: Any) -> tuple[Any, Lanes]:
    traversal.random.draw(context.keys, context.step, i, like(i, 0))
    return apply_rule(context, i, field, x, traversal.random.drawn(like(i, 0)))


@inline
def apply_rule(context: StepContext, i: Index, field: Any, x: Any, xi: Any) -> tuple[Any, Lanes]:
    """Returns its result, and the change in u."""
    rule, state = context.parameters.rule(i), each(context.variables, i)
    result, new_state = stepped(rule, rule.step(field, x, state, xi), (x, state))
    assign(context.variables, i, new_state)
    return result, new_state[0] - state[0]


@inline
def commit(traversal: Traversal, context: StepContext, seen: Table, i: Index, x: Lanes, motion: Motion) -> Motion:
    """Make x the output of neuron i."""
    motion = traversal.watch.note_output(motion, context.latest[i], x)
    traversal.order.reveal(traversal.inner, seen, i, x)
    context.target[i] = x
    traversal.inner.add(context.target, i, x)
    return motion


@record
class Single(NamedTuple):
    """Sites of one neuron."""

    threshold: float  # of an output that reads as 1; NaN where outputs are read as they are

    def update(self, traversal: Traversal, context: StepContext, rows: tuple[int, int], motion: Motion) -> Motion:
        for row in range(rows[0], rows[1], count(traversal.rows.index)):
            i, seen = like(traversal.rows.index, row), traversal.order.seen(context, row - rows[0])
            traversal.prefetch.own_rows(context, i)
            traversal.prefetch.sources(traversal, context, row - rows[0], i)
            x, change = respond(traversal, context, i, field_of(traversal.inner, context, seen, i), context.latest[i])
            motion = commit(traversal, context, seen, i, x, traversal.watch.note_state(motion, change))
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for row in range(rows[0], rows[1], count(index)):
            x = frame[like(index, row)]
            answers[like(index, row)] = where(x > self.threshold, 0 * x + 1, 0) if self.threshold < 2 else x


@record
class InStretches(NamedTuple):
    """Sites of one neuron, all at once. Three short passes keep the processor fuller than one long one."""

    single: Single
    bounds: Table  # each module's stretches
    firsts: Table
    ends: Table
    live: Table | None  # ones and then zeros, from which a span that passes its stretch's end takes its mask

    def update(self, traversal: Traversal, context: StepContext, rows: tuple[int, int], motion: Motion) -> Motion:
        index, latest, target = traversal.rows.index, context.latest, context.target
        for stretch in range(self.bounds[context.module], self.bounds[context.module + 1]):
            inner, end = traversal.inner.along(latest, stretch), self.ends[stretch]
            along = range(self.firsts[stretch], end, count(index))
            for row in along:
                i = like(index, row)
                target[i] = self.masked(i, end - row, field_of(inner, context, latest, i))
                traversal.random.draw(context.keys, context.step, i, like(index, row - along.start))
            for row in along:
                i, xi = like(index, row), traversal.random.drawn(like(index, row - along.start))
                traversal.prefetch.own_rows(context, i)
                x, change = apply_rule(context, i, target[i], latest[i], xi)
                motion = traversal.watch.note_output(traversal.watch.note_state(motion, change), latest[i], x)
                target[i] = x
            total = where(motion.furthest < 0, 0, 0)
            for row in along:
                i = like(index, row)
                x = self.masked(i, end - row, target[i])
                inner.add(target, i, x)
                total += x
            inner.add_total(target, total_of(total, index))
        return motion

    def masked(self, i: Index, left: int, x: Lanes) -> Lanes:
        return times(self.live, like(i, max(count(i) - left, 0)), x)

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        self.single.read(index, frame, answers, rows)


@record
class Competing(NamedTuple):
    """Potts sites, whose outputs are the softmax of their neurons' logits."""

    size: int

    def update(self, traversal: Traversal, context: StepContext, rows: tuple[int, int], motion: Motion) -> Motion:
        work = context.target
        for position, site in enumerate(range(rows[0], rows[1], self.size)):
            seen, neurons = traversal.order.seen(context, position), range(site, site + self.size)
            peak, total = 0 * context.latest[site] - 1e37, 0 * context.latest[site]
            for i in neurons:
                logit, change = respond(
                    traversal, context, i, field_of(traversal.inner, context, seen, i), context.latest[i]
                )
                work[i], peak, motion = logit, maximum(logit, peak), traversal.watch.note_state(motion, change)
            for i in neurons:
                work[i] = exp(work[i] - peak)
                total += work[i]
            share = 1 / total
            for i in neurons:
                motion = commit(traversal, context, seen, i, work[i] * share, motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for site in range(rows[0], rows[1], self.size):
            peak, winner = frame[site], 0 * frame[site]
            for choice in range(1, self.size):
                x = frame[site + choice]
                peak, winner = maximum(x, peak), where(x > peak, choice, winner)
            answers[site // self.size] = winner


@record
class MultiOutput(NamedTuple):
    """Neurons with several outputs in consecutive rows, or spans. The first has the state, and gives the answer."""

    threshold: float
    outputs: Any

    def update(self, traversal: Traversal, context: StepContext, rows: tuple[int, int], motion: Motion) -> Motion:
        index = traversal.rows.index
        for position, row in enumerate(range(rows[0], rows[1], self.outputs.size() * count(index))):
            i, seen = like(index, row), traversal.order.seen(context, position)
            fields = self.outputs.fields(traversal, context, seen, i)
            outputs, change = respond(traversal, context, i, fields, self.outputs.of(context.latest, i))
            motion = traversal.watch.note_state(motion, change)
            for k in range(len(outputs)):
                motion = commit(traversal, context, seen, i + k * count(i), outputs[k], motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: tuple[int, int]) -> None:
        for row in range(rows[0], rows[1], self.outputs.size() * count(index)):
            x = frame[like(index, row)]
            answers[like(index, row // self.outputs.size())] = (
                where(x > self.threshold, 1, 0) if self.threshold < 2 else x
            )


@record
class OnlyOutput(NamedTuple):
    """How a rule's outputs lie in the rows, for a neuron that has one."""

    def of(self, frame: Table, i: Index) -> Lanes:
        return frame[i]

    def in_row(self, outputs: Lanes, i: Index) -> Lanes:
        return outputs

    def first_row(self, i: Index) -> Index:
        return i


@record
class NoOutputs(NamedTuple):
    def size(self) -> int:
        return 0

    def of(self, frame: Table, i: int) -> tuple[()]:
        return ()

    def fields(self, traversal: Traversal, context: StepContext, seen: Table, i: int) -> tuple[()]:
        return ()


@record
class OneMoreOutput(NamedTuple):
    """Nested, so that the compiler knows their number."""

    rest: Any

    def size(self) -> int:
        return 1 + self.rest.size()

    def of(self, frame: Table, i: int) -> tuple[Lanes, ...]:
        return (frame[i],) + self.rest.of(frame, i + count(i))  # noqa: RUF005

    def fields(self, traversal: Traversal, context: StepContext, seen: Table, i: int) -> tuple[Lanes, ...]:
        return (field_of(traversal.inner, context, seen, i),) + self.rest.fields(traversal, context, seen, i + count(i))  # noqa: RUF005

    def in_row(self, outputs: tuple[Lanes, ...], i: int) -> Lanes:
        return outputs[first(i) // count(i) % len(outputs)]

    def first_row(self, i: int) -> int:
        return like(i, first(i) - first(i) % (self.size() * count(i)))


def output_rows(count: int) -> Any:
    return (
        OnlyOutput()
        if count == 1
        else reduce(lambda rest, _: OneMoreOutput(rest), range(count), cast(Any, NoOutputs()))
    )
