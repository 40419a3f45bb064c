"""The compiled loops that move a batch: start, exchange and advance."""

from typing import Any, NamedTuple

from mfsim.engine.traversal import Moment
from mfsim.exchange.post import Mailbox, Post, level_of
from mfsim.lanes import (
    Index,
    Table,
    assign,
    clip,
    count,
    each,
    flush_denormals,
    inline,
    kernel,
    like,
    record,
    refill,
    restore_denormals,
    times,
    uniform,
)
from mfsim.network.term import Operator


class Wiring(NamedTuple):
    """A rank's share of the network, and how to go through it."""

    bounds: Table  # each module's rows
    index: Index  # the kind of index that takes one row, or a span of them
    inner: Operator
    order: Any
    sites: Any
    noise: Any
    motion: Any


class Outside(NamedTuple):
    """How θ^ex is made."""

    post: Post
    outer: Operator
    bias: Table


class Timing(NamedTuple):
    interval: int  # steps between exchanges
    delay: int
    sequential: bool


@record
class State(NamedTuple):
    """A batch of trials, or with the first axis taken away, one tile of them."""

    frames: Table  # the ring of outputs
    variables: tuple[Table, ...]  # the rule's
    frozen: Table  # a ring of θ^ex, one for each exchange of the delay, and a last one for measurements
    moved: Table  # since the last check, a bound on the path of any u or x in each module
    keys: Table
    box: Mailbox

    def tile(self, t: int) -> "State":
        box = Mailbox(self.box.mail[t], self.box.parts[t], self.box.rank_parts[t], self.box.totals[t])
        return State(self.frames[t], each(self.variables, t), self.frozen[t], self.moved[t], self.keys[t], box)


@inline
def rows_of(wiring: Wiring, module: int) -> range:
    return range(wiring.bounds[module], wiring.bounds[module + 1], count(wiring.index))


@inline
def frames_at(tile: State, step: int) -> tuple[Table, Table]:
    """The frame after this many steps, and the next in the ring, which is free to write over."""
    now = step % len(tile.frames)
    return tile.frames[now], tile.frames[now + 1 if now + 1 < len(tile.frames) else 0]


@inline
def publish(wiring: Wiring, outside: Outside, tile: State, module: int, step: int) -> None:
    frame, spare = frames_at(tile, step)
    if outside.post.levels.rounded:
        wiring.inner.prepare(frame, spare, tile.frozen[0], module)
        for row in rows_of(wiring, module):
            i = like(wiring.index, row)
            spare[i] = level_of(frame[i], outside.post.levels)
            wiring.inner.add(spare, i, spare[i])
        frame = spare
    outside.post.publish(frame, tile.box, module)


@inline
def refresh(wiring: Wiring, outside: Outside, tile: State, module: int, slot: int) -> None:
    """θ^ex = h + Σ w x over the other modules: equation 3 of Hayakawa, Sasaki and Nakajima."""
    mail, theta_ex = tile.box.mail, tile.frozen[slot]
    outside.post.collect(tile.box, module)
    outside.outer.prepare(mail, mail, theta_ex, module)
    for row in rows_of(wiring, module):
        i = like(wiring.index, row)
        theta_ex[i] = outside.bias[i]
        theta_ex[i] = outside.outer.field(mail, i, theta_ex[i])


@inline
def integrate(wiring: Wiring, rules: "Rules", tile: State, module: int, slot: int, steps: range) -> None:
    rows, theta_ex = (wiring.bounds[module], wiring.bounds[module + 1]), tile.frozen[slot]
    own = like(wiring.index, module * count(wiring.index))
    for step in steps:
        latest, target = frames_at(tile, step)
        moment = Moment(step, step % len(tile.frames), tile.frames, latest, target, theta_ex, tile.variables, tile.keys)
        wiring.inner.prepare(latest, target, theta_ex, module)
        tile.moved[own] += wiring.sites.sweep(wiring, rules.at(step), moment, rows, 0 * tile.moved[own])


@record
class Rules(NamedTuple):
    """The rule's parameters, a row for each step from `first` on. The last row holds from then on."""

    model: Any
    first: int
    values: Table

    def at(self, step: int) -> Any:
        return refill(self.model, self.values[min(step - self.first, len(self.values) - 1)])


@kernel
def advance(
    wiring: Wiring,
    outside: Outside,
    timing: Timing,
    rules: Rules,
    state: State,
    start: int,
    stop: int,
    posts: bool,
) -> None:
    """From step `start` to `stop`. With `posts`, read the mail as each interval begins, and publish as it ends."""
    mode = flush_denormals()
    modules, slots = range(len(wiring.bounds) - 1), timing.delay + 1
    for t in range(len(state.frames)):
        tile, begin = state.tile(t), start
        while begin < stop:
            exchange = begin // timing.interval
            end = min(stop, (exchange + 1) * timing.interval)
            for module in modules:
                if posts and begin % timing.interval == 0:
                    refresh(wiring, outside, tile, module, exchange % slots)
                integrate(wiring, rules, tile, module, (exchange + 1) % slots, range(begin, end))
                # In sequential order a module speaks as its turn ends; otherwise all speak after the last.
                if posts and (timing.sequential or (module == modules.stop - 1 and end % timing.interval == 0)):
                    for speaker in range(module if timing.sequential else 0, module + 1):
                        publish(wiring, outside, tile, speaker, end)
            begin = end
    restore_denormals(mode)


@kernel
def exchange(wiring: Wiring, outside: Outside, state: State, step: int, publishing: bool, slot: int) -> None:
    """Either half of an exchange, or both: publish the outputs, and refresh `slot` unless it is negative."""
    mode = flush_denormals()
    for t in range(len(state.frames)):
        tile, modules = state.tile(t), len(wiring.bounds) - 1
        for module in range(modules if publishing else 0):
            publish(wiring, outside, tile, module, step)
        for module in range(modules if slot >= 0 else 0):
            refresh(wiring, outside, tile, module, slot)
    restore_denormals(mode)


class Beginning(NamedTuple):
    """Starting outputs are what the first frame holds plus a draw from (low, high), kept within `inside`."""

    neurons: Table
    live: Table | None  # 0 in padding, which rests in the middle
    middle: float
    low: float
    high: float
    inside: tuple[float, float]


@kernel
def start(wiring: Wiring, rules: Rules, state: State, beginning: Beginning) -> None:
    for t in range(len(state.frames)):
        tile = state.tile(t)
        frame, keys = tile.frames[0], (tile.keys[0], tile.keys[1])
        for row in range(0, wiring.bounds[len(wiring.bounds) - 1], count(wiring.index)):
            i = like(wiring.index, row)
            drawn = beginning.low + (beginning.high - beginning.low) * uniform(keys, -1, beginning.neurons[i], frame[i])
            x = times(beginning.live, i, frame[i] + drawn) + (
                beginning.middle - times(beginning.live, i, beginning.middle)
            )
            x, variables = rules.at(0).start(clip(x, beginning.inside[0], beginning.inside[1]))
            frame[i] = x
            assign(tile.variables, i, variables)
            wiring.inner.add(frame, i, x)
