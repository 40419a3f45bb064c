"""The copies that modules publish on a link that is not plain, and how link rules renew them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mfsim.engine.tables.module_rows import ModuleRows
from mfsim.engine.tables.state import FLIP, PATH, STILL, State
from mfsim.exchange.links import Quantizer
from mfsim.exchange.schedule import ExchangeSchedule
from mfsim.lanes import Index, Lanes, Table, assign, each, kernel, maximum, record, uniform, where
from mfsim.network.term import Operator


class Publication(NamedTuple):
    """What its random numbers are keyed by."""

    keys: tuple[Lanes, Lanes]
    tick: int
    module: Lanes


@record
class NoRule(NamedTuple):
    def start(self, t: int, i: Index, x: Lanes) -> Lanes:
        return x

    def renew(self, t: int, i: Index, x: Lanes, published: Lanes, now: Publication) -> tuple[Lanes, Lanes]:
        return x, 0 * published


@record
class RuleChain(NamedTuple):
    """A link rule with its tables, after those that come before it."""

    before: Any
    rule: Any
    variables: tuple[Table, ...]
    catches_up: bool
    stream: int  # of random numbers

    def start(self, t: int, i: Index, x: Lanes) -> Lanes:
        copy, state = self.rule.start(self.before.start(t, i, x))
        assign(each(self.variables, t), i, state)
        return copy

    def renew(self, t: int, i: Index, x: Lanes, published: Lanes, now: Publication) -> tuple[Lanes, Lanes]:
        """Returns the new copy, and how far it has yet to catch up."""
        x, lag = self.before.renew(t, i, x, published, now)
        variables = each(self.variables, t)
        chance = uniform((now.keys[1], now.keys[0] + self.stream), now.tick, now.module, x)  # apart from the noise
        copy, state = self.rule.renew(x, published, each(variables, i), chance)
        assign(variables, i, state)
        return copy, lag + abs(copy - x) if self.catches_up else lag


class Stage(NamedTuple):
    name: str
    rule: Any
    catches_up: bool

    @property
    def variables(self) -> list[str]:
        return [f"{self.name}_{variable}" for variable in getattr(self.rule, "variables", ())]


def chained(stages: Sequence[Stage], variables: dict[str, Table], first_stream: int) -> Any:
    """`variables` has a table for each of the stages' own."""
    chain: Any = NoRule()
    for stage in stages:
        tables = tuple(variables[name] for name in stage.variables)
        chain = RuleChain(chain, stage.rule, tables, stage.catches_up, first_stream + (stage.name == "loss"))
    return chain


@record
class Copies(NamedTuple):
    frames: Table  # a ring of one, with levels in place of outputs, and the sums of those
    levels: Quantizer
    rules: Any
    rows: ModuleRows
    inner: Operator  # which keeps the sums
    no_field: Table  # zeros in the place of θ^ex, whose ring is not the same on every rank count while news travels
    modules: np.ndarray  # each row's, counted through the network
    rest: int  # ticks for which a stale copy keeps a trial from halting; 0 if copies cannot lag
    origin: int  # the ticks of earlier runs

    def put(self, frame: Table, i: Index, copy: Lanes) -> None:
        frame[i] = self.levels.nearest(copy) if self.levels.bits else copy
        self.inner.add(frame, i, frame[i])


@kernel
def start(copies: Copies, state: State, tiles: int, step: int) -> None:
    for t in range(tiles):
        outputs, frame = state.tile(t).frames_at(step)[0], copies.frames[t][0]
        for module in copies.rows.modules():
            copies.inner.prepare(frame, frame, copies.no_field, module)
            for row in copies.rows.of(module):
                i = copies.rows.at(row)
                copies.put(frame, i, copies.rules.start(t, i, outputs[i]))


@kernel
def renew(
    copies: Copies,
    state: State,
    schedule: ExchangeSchedule,
    ticks: int,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    """The copies of those modules that have come to their phase, or to the end of their turn."""
    tables, frame, rows, phase = state.tile(tile), copies.frames[tile][0], copies.rows, end % schedule.period
    outputs = tables.frames_at(end // ticks)[0]
    for module in range(first_module, end_module):
        if schedule.phases[module] != phase and not schedule.sequential_modules:
            continue
        own, number = rows.own(module), copies.modules[rows.at(rows.bounds[module])]
        now, behind = (
            Publication((tables.keys[0], tables.keys[1]), copies.origin + end, number),
            0 * tables.motion[PATH][own],
        )
        copies.inner.prepare(frame, frame, copies.no_field, module)
        for row in rows.of(module):
            i = rows.at(row)
            published = copies.levels.output(frame[i])
            copy, lag = copies.rules.renew(tile, i, outputs[i], published, now)
            copies.put(frame, i, copy)
            behind = maximum(maximum(lag, abs(copy - published)), behind)
        if copies.rest:
            tables.motion[PATH][own] += behind
            tables.motion[FLIP][own] = where(behind > STILL, copies.rest, tables.motion[FLIP][own])
