"""The kinds of site: how each takes a step, and how its answer is read."""

from typing import NamedTuple

import numpy as np

from mfsim.engine.stepping.neuron import apply_rule, commit, field_of, respond
from mfsim.engine.stepping.output_rows import OneMoreOutput, several_outputs
from mfsim.engine.stepping.traversal import Motion, SiteKind, StepContext, Traversal
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.module_rows import RowRange
from mfsim.lanes import Index, Lanes, Table, count, exp, like, maximum, record, times, total_of, where
from mfsim.network import Outputs

_BELOW_ANY_LOGIT = -1e37


def site_kind(local: LocalNetwork) -> SiteKind:
    if local.outputs is Outputs.POTTS:
        return Potts(local.site)
    rounding = Rounding(is_binary=local.outputs is not Outputs.REAL, threshold=local.outputs.middle)
    if local.output_count > 1:
        return MultiOutput(rounding, several_outputs(local.output_count))
    stretches = local.share.stretches
    if not stretches:
        return Single(rounding)
    span = local.tiling.span
    return InStretches(
        single=Single(rounding),
        bounds=local.share.bounds(local.share.owners[stretches.rows]),
        firsts=stretches.rows,
        ends=stretches.rows + stretches.lengths,
        live=np.repeat(np.array([1, 0], local.tiling.dtype), span) if span > 1 else None,
    )


@record
class Rounding(NamedTuple):
    is_binary: bool  # otherwise outputs are real, and are their own answers
    threshold: float  # above which a binary output reads as 1

    def answer(self, x: Lanes) -> Lanes:
        return where(x > self.threshold, 1, 0) if self.is_binary else x


@record
class Single(NamedTuple):
    """Sites of one neuron."""

    rounding: Rounding

    def update(self, traversal: Traversal, context: StepContext, rows: RowRange, motion: Motion) -> Motion:
        for row in range(rows.first, rows.end, count(traversal.rows.index)):
            i = traversal.rows.at(row)
            position = row - rows.first
            seen = traversal.order.seen(context, position)
            traversal.prefetch.own_rows(context, i)
            traversal.prefetch.sources(traversal, context, position, i)
            field = field_of(traversal.inner, context, seen, i)
            x, change = respond(traversal, context, i, field, context.latest[i])
            motion = traversal.watch.note_state(motion, change)
            motion = commit(traversal, context, seen, i, x, motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: RowRange) -> None:
        for row in range(rows.first, rows.end, count(index)):
            i = like(index, row)
            answers[i] = self.rounding.answer(frame[i])


@record
class InStretches(NamedTuple):
    """Sites of one neuron on a board, updated all at once, one stretch of a row at a time.

    A stretch takes three short passes, which keep the processor fuller than one long one. Between them, the fields and
    then the outputs wait in the target frame.
    """

    single: Single
    bounds: Table  # each module's stretches
    firsts: Table  # each stretch's first row
    ends: Table
    live: Table | None  # ones and then zeros, from which a span that passes its stretch's end takes its mask

    def update(self, traversal: Traversal, context: StepContext, rows: RowRange, motion: Motion) -> Motion:
        """A module is always updated whole, so `rows` is not needed."""
        index = traversal.rows.index
        latest = context.latest
        target = context.target
        for stretch in range(self.bounds[context.module], self.bounds[context.module + 1]):
            inner = traversal.inner.along(latest, stretch)
            end = self.ends[stretch]
            along = range(self.firsts[stretch], end, count(index))
            # First the fields and the random numbers.
            for row in along:
                i = like(index, row)
                target[i] = self.masked(i, end - row, field_of(inner, context, latest, i))
                traversal.random.draw(context.keys, context.step, i, like(index, row - along.start))
            # Then the rule.
            for row in along:
                i = like(index, row)
                xi = traversal.random.drawn(like(index, row - along.start))
                traversal.prefetch.own_rows(context, i)
                x, change = apply_rule(context, i, target[i], latest[i], xi)
                motion = traversal.watch.note_state(motion, change)
                motion = traversal.watch.note_output(motion, latest[i], x)
                target[i] = x
            # Last the sums over the board's lines.
            total = where(motion.furthest < 0, 0, 0)  # a vector of zeros
            for row in along:
                i = like(index, row)
                x = self.masked(i, end - row, target[i])
                inner.add(target, i, x)
                total += x
            inner.add_total(target, total_of(total, index))
        return motion

    def masked(self, i: Index, left: int, x: Lanes) -> Lanes:
        """x, with zeros where a span reaches beyond the rows that are `left` of its stretch."""
        return times(self.live, like(i, max(count(i) - left, 0)), x)

    def read(self, index: Index, frame: Table, answers: Table, rows: RowRange) -> None:
        self.single.read(index, frame, answers, rows)


@record
class Potts(NamedTuple):
    """Sites whose outputs are the softmax of their neurons' logits. The answer is the neuron with the largest."""

    size: int  # neurons

    def update(self, traversal: Traversal, context: StepContext, rows: RowRange, motion: Motion) -> Motion:
        work = context.target  # holds the logits, and then their exponentials, until the outputs replace them
        for position, site in enumerate(range(rows.first, rows.end, self.size)):
            seen = traversal.order.seen(context, position)
            neurons = range(site, site + self.size)
            total = 0 * context.latest[site]
            peak = total + _BELOW_ANY_LOGIT
            for i in neurons:
                field = field_of(traversal.inner, context, seen, i)
                logit, change = respond(traversal, context, i, field, context.latest[i])
                work[i] = logit
                peak = maximum(logit, peak)
                motion = traversal.watch.note_state(motion, change)
            for i in neurons:
                work[i] = exp(work[i] - peak)
                total += work[i]
            share = 1 / total
            for i in neurons:
                motion = commit(traversal, context, seen, i, work[i] * share, motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: RowRange) -> None:
        for site in range(rows.first, rows.end, self.size):
            peak = frame[site]
            winner = 0 * peak
            for choice in range(1, self.size):
                x = frame[site + choice]
                winner = where(x > peak, choice, winner)
                peak = maximum(x, peak)
            answers[site // self.size] = winner


@record
class MultiOutput(NamedTuple):
    """Neurons with several outputs. The row of the first has the neuron's state, and gives its answer."""

    rounding: Rounding
    outputs: OneMoreOutput

    def update(self, traversal: Traversal, context: StepContext, rows: RowRange, motion: Motion) -> Motion:
        rows_of_a_site = self.outputs.size() * count(traversal.rows.index)
        for position, row in enumerate(range(rows.first, rows.end, rows_of_a_site)):
            i = traversal.rows.at(row)
            seen = traversal.order.seen(context, position)
            fields = self.outputs.fields(traversal.inner, context, seen, i)
            outputs, change = respond(traversal, context, i, fields, self.outputs.of(context.latest, i))
            motion = traversal.watch.note_state(motion, change)
            for k in range(len(outputs)):
                motion = commit(traversal, context, seen, i + k * count(i), outputs[k], motion)
        return motion

    def read(self, index: Index, frame: Table, answers: Table, rows: RowRange) -> None:
        for row in range(rows.first, rows.end, self.outputs.size() * count(index)):
            answers[like(index, row // self.outputs.size())] = self.rounding.answer(frame[like(index, row)])
