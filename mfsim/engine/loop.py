"""The engine's loop: exchange, integrate, observe. It is compiled once, and serves every network and every team."""

from typing import NamedTuple

from mfsim.engine.clock import Clock
from mfsim.engine.observe import Observer, observe
from mfsim.engine.trials import Trials
from mfsim.exchange.link import Link
from mfsim.lanes import Procedure, call, directs, flush_denormals, inline, kernel, nanoseconds, restore_denormals


class ModuleSteps(NamedTuple):
    integrate: Procedure  # and renew the copies of those that come to their phase
    link: Link


class Engine(NamedTuple):
    modules: ModuleSteps
    unsplit: Procedure  # advances the same trials with no T_com, if they are compared with that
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
    """From `step` to `until`. Returns the step reached, which is earlier if Python has work to do.

    It has once `patience` nanoseconds have passed on any rank. The tiles are taken in several `passes`, each of which
    stays in the cache from one observation to the next, and each pass in `chunks` that compute while others travel.
    """
    deadline = nanoseconds() + patience
    while True:
        stop = min(until, clock.next_observation(step), step + engine.longest)
        mode = flush_denormals()
        for k in range(passes if step < stop else 0):
            first, end = tiles * k // passes, tiles * (k + 1) // passes
            advance(engine.modules, clock, first, end, chunks, step, stop)
            call(engine.unsplit, first, end, chunks, step, stop)
        restore_denormals(mode)
        step = stop
        if observe(engine.observer, clock, trials, tiles, step, nanoseconds() > deadline) or step == until:
            return step


@inline
def advance(network: ModuleSteps, clock: Clock, first: int, end: int, chunks: int, start: int, stop: int) -> None:
    """Figure 1(D) of Hayakawa, Sasaki and Nakajima: exchange, integrate for T_com with θ^ex fixed, and again."""
    link, modules, in_turn = network.link, network.link.modules, clock.exchange.in_turn
    at_once, start, stop = 1 if in_turn else modules, start * clock.ticks, stop * clock.ticks
    late = link.crosses_ranks and clock.is_delayed() and not in_turn  # news travels while this chunk computes
    overlapping, chunks = late or in_turn or chunks > 1, min(chunks, end - first)
    begin, exchanging = start, clock.exchanges_at(start)
    for chunk in range(chunks if exchanging else 0):
        link.open(
            first + (end - first) * chunk // chunks, first + (end - first) * (chunk + 1) // chunks, start, overlapping
        )
    while begin < stop:
        until = min(stop, clock.next_exchange(begin))
        newest, in_force = clock.exchange.newest_slot(begin), clock.slot_in_force(begin)
        arriving, leaving = (
            link.opening if begin == start else link.transfer,
            link.closing if until == stop else link.transfer,
        )
        for chunk in range(chunks):
            low, high = first + (end - first) * chunk // chunks, first + (end - first) * (chunk + 1) // chunks
            for tile in range(low, high if late else low):
                call(network.integrate, tile, 0, modules, begin, until, in_force)
            if exchanging:
                call(arriving.finish, low, high, overlapping, begin)
            for tile in range(low, high):
                for module in range(0, modules, at_once):
                    if exchanging:
                        call(link.refresh, tile, module, module + at_once, begin, newest)
                    if not late:
                        call(network.integrate, tile, module, module + at_once, begin, until, in_force)
                    if until < stop or in_turn:
                        call(link.publish, tile, module, module + at_once, until)
            call(leaving.start, low, high, overlapping, until)
        begin, exchanging = until, True
    for chunk in range(chunks):
        call(link.closing.finish, first + (end - first) * chunk // chunks, 0, overlapping, stop)


advancing = kernel(advance)
