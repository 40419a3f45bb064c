"""The engine's loop: exchange, integrate, observe.

It calls only procedures, so the same machine code serves every network, every dynamics and every team.
"""

from typing import NamedTuple

from mfsim.engine.job.clock import Clock
from mfsim.engine.observing.observation import Observer, observe
from mfsim.engine.observing.trials import Trials
from mfsim.engine.orders import Chunk, ExchangeOrder, Period
from mfsim.engine.signatures import Advance
from mfsim.lanes import directs, flush_denormals, inline, kernel, nanoseconds, restore_denormals


class Engine(NamedTuple):
    advance: Advance
    advance_unsplit: Advance  # the same trials with no T_com, if they are compared with that
    observer: Observer
    longest: int  # steps between two looks at the time


@kernel
@directs
def run(
    engine: Engine,
    clock: Clock,
    trials: Trials,
    step: int,
    until: int,
    patience: int,
    tiles: int,
    passes: int,
    chunks: int,
) -> int:
    """Advance and observe from `step` to `until`. Returns the step reached, which is earlier if Python has work to do.

    Python also gets its turn once `patience` nanoseconds have passed on any rank. The tiles are taken in several
    `passes`, each of which stays in the cache from one observation to the next, and each pass in so many `chunks`.
    """
    deadline = nanoseconds() + patience
    while True:
        stop = min(until, clock.next_observation(step), step + engine.longest)
        if step < stop:
            mode = flush_denormals()
            for number in range(passes):
                first_tile = tiles * number // passes
                end_tile = tiles * (number + 1) // passes
                engine.advance(first_tile, end_tile, chunks, step, stop)
                engine.advance_unsplit(first_tile, end_tile, chunks, step, stop)
            restore_denormals(mode)
        step = stop
        python_has_work = observe(engine.observer, clock, trials, tiles, step, nanoseconds() > deadline)
        if python_has_work or step == until:
            return step


@kernel
@directs
def advance(
    order: ExchangeOrder, clock: Clock, first_tile: int, end_tile: int, chunks: int, start: int, stop: int
) -> None:
    """Figure 1(D) of Hayakawa, Sasaki and Nakajima: exchange, integrate for T_com with θ^ex fixed, and again."""
    tiles = Chunk(first_tile, end_tile, overlapping=chunks > 1)
    count = min(chunks, end_tile - first_tile)
    first_tick = start * clock.ticks_per_step
    end_tick = stop * clock.ticks_per_step

    period = _period_at(first_tick, clock, first_tick, end_tick)
    for number in range(count):
        order.open(_part_of(tiles, number, count), period)
    while period.begin < end_tick:
        for number in range(count):  # one chunk computes while the others' outputs travel
            order.run(_part_of(tiles, number, count), period)
        period = _period_at(period.end, clock, first_tick, end_tick)
    for number in range(count):
        order.close(_part_of(tiles, number, count), end_tick)


@inline
def _period_at(tick: int, clock: Clock, first_tick: int, end_tick: int) -> Period:
    """The period that begins at `tick`, of those between two observations."""
    end = min(end_tick, clock.next_exchange(tick))
    return Period(
        begin=tick,
        end=end,
        exchanges=tick > first_tick or clock.exchanges_at(tick),
        is_first=tick == first_tick,
        is_last=end == end_tick,
        newest_slot=clock.exchange.newest_slot(tick),
        slot_in_force=clock.slot_in_force(tick),
    )


@inline
def _part_of(tiles: Chunk, number: int, count: int) -> Chunk:
    """One of `count` near-equal parts."""
    length = tiles.end - tiles.first
    first = tiles.first + length * number // count
    end = tiles.first + length * (number + 1) // count
    return Chunk(first, end, tiles.overlapping)
