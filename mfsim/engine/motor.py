"""Advancing a batch, with the exchanges that fall on the way.

On one rank the kernel makes its own exchanges. Across ranks it runs from one exchange to the next, and
the batch may go in *waves* of tiles, so that one wave computes while another is in transit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np

from mfsim.engine.batch import Batch, map_tables
from mfsim.engine.kernels import State
from mfsim.engine.machine import Machine
from mfsim.exchange.link import Link

_WORTH_A_WAVE = 1e-4  # seconds of computation between exchanges, below which extra messages cost more than they hide
_WORTH_A_TURN = 1e-5  # likewise, in sequential order
_NUDGE_EVERY = 5e-5  # seconds of computation between calls that let MPI progress


@dataclass
class Stopwatch:
    seconds: float = 0.0

    def __enter__(self) -> None:
        self.seconds -= perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += perf_counter()


class Motor:
    """For a team of one rank."""

    def __init__(self, machine: Machine, batch: Batch) -> None:
        self.machine, self.batch, self.state = machine, batch, batch.state
        tiles = len(self.state.frames)
        self.exact_state = self.state._replace(box=machine.new_mailbox(tiles, None)) if machine.bits else self.state

    def prime(self) -> None:
        """Until the first exchange arrives, θ^ex comes from the initial state."""
        self._hear(0, slot=0)
        for tile in self.state.frozen:
            tile[1:] = tile[0]

    def advance(self, stop: int) -> None:
        machine, start = self.machine, self.batch.step
        self._rules = machine.parameters.during(start, stop)
        self._advance(start, stop)
        self.batch.step = stop

    def sense(self) -> None:
        """Put the field that the other modules truly exert now in the spare slot, for measuring energy."""
        machine = self.machine
        machine.exchange_exactly(machine.wiring, machine.exact, self.exact_state, self.batch.step, True, self.spare)

    @property
    def spare(self) -> int:
        return self.machine.timing.delay + 1

    def close(self) -> None:
        pass

    def _advance(self, start: int, stop: int) -> None:
        if start % self.machine.timing.interval == 0:
            self._exchange(self.state, start, True, -1)
        self._compute(self.state, start, stop, True)

    def _hear(self, step: int, slot: int) -> None:
        self._exchange(self.state, step, True, slot)

    def _exchange(self, state: State, step: int, publishing: bool, slot: int) -> None:
        self.machine.exchange(self.machine.wiring, self.machine.heard, state, step, publishing, slot)

    def _compute(self, state: State, start: int, stop: int, posts: bool) -> None:
        machine = self.machine
        machine.advance(machine.wiring, machine.heard, machine.timing, self._rules, state, start, stop, posts)


@dataclass
class Wave:
    state: State
    pieces: list[State]  # of a few tiles each, between which MPI gets its chance
    link: Link


class TeamMotor(Motor):
    """For a team of several ranks."""

    def __init__(self, machine: Machine, batch: Batch, waiting: Stopwatch) -> None:
        super().__init__(machine, batch)
        team: Any = machine.team
        self.waiting = waiting
        self._tile_seconds = machine.plan.step_seconds * machine.plan.width / team.size
        tiles = len(self.state.frames)
        edges = np.linspace(0, tiles, self._wave_count(tiles) + 1).astype(int)
        self.waves = [self._wave(first, end, tag) for tag, (first, end) in enumerate(pairwise(edges), start=1)]
        self._exact_link = self.waves[0].link
        if machine.bits or len(self.waves) > 1:
            self._exact_link = Link(team, machine.route, self.exact_state.box, machine.exact.post.levels, None, 0)

    def _wave_count(self, tiles: int) -> int:
        timing, stagger, ranks = self.machine.timing, self.machine.config.exchange.stagger, self.machine.team.size
        if stagger is False or (timing.delay and not timing.sequential):  # a delay hides the transfer by itself
            return 1
        stretch = math.inf if stagger else tiles * self._tile_seconds * timing.interval
        wanted = min(2 * ranks if timing.sequential else 2, stretch / _WORTH_A_WAVE)
        if timing.sequential:  # up to one a rank, waves put idle ranks to work, which pays much sooner
            wanted = max(wanted, min(ranks, stretch / _WORTH_A_TURN))
        return max(1, min(tiles, int(wanted)))

    def _wave(self, first: int, end: int, tag: int) -> Wave:
        machine, state = self.machine, _tiles(self.state, first, end)
        team: Any = machine.team
        size = max(1, int(_NUDGE_EVERY / (self._tile_seconds * machine.timing.interval)))
        pieces = [_tiles(self.state, tile, min(tile + size, end)) for tile in range(first, end, size)]
        return Wave(state, pieces, Link(team, machine.route, state.box, machine.heard.post.levels, machine.bits, tag))

    def sense(self) -> None:
        machine, step = self.machine, self.batch.step
        machine.exchange_exactly(machine.wiring, machine.exact, self.exact_state, step, True, -1)
        self._exact_link.swap()
        machine.exchange_exactly(machine.wiring, machine.exact, self.exact_state, step, False, self.spare)

    def close(self) -> None:
        for link in {self._exact_link, *(wave.link for wave in self.waves)}:
            link.close()

    def _hear(self, step: int, slot: int) -> None:
        self._exchange(self.state, step, True, -1)
        with self.waiting:
            for wave in self.waves:
                wave.link.swap()
        if slot >= 0:
            self._exchange(self.state, step, False, slot)

    def _advance(self, start: int, stop: int) -> None:
        timing = self.machine.timing
        if timing.sequential:
            self._in_sequence(start, stop)
        elif timing.delay:
            self._overlapped(start, stop)
        elif len(self.waves) > 1:
            self._staggered(start, stop)
        else:
            self._concurrently(start, stop)

    def _stretches(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        interval = self.machine.timing.interval
        return pairwise([start, *range((start // interval + 1) * interval, stop, interval), stop])

    def _concurrently(self, start: int, stop: int) -> None:
        """Figure 1(D) of Hayakawa, Sasaki and Nakajima."""
        (wave,), interval = self.waves, self.machine.timing.interval
        if start % interval == 0:
            self._exchange(wave.state, start, True, -1)
        for begin, end in self._stretches(start, stop):
            if begin % interval == 0:
                with self.waiting:
                    wave.link.swap()
            self._compute(wave.state, begin, end, True)

    def _staggered(self, start: int, stop: int) -> None:
        """The same, but each wave's exchange travels while the next wave computes."""
        interval = self.machine.timing.interval
        for wave in self.waves if start % interval == 0 else ():
            self._exchange(wave.state, start, True, -1)
            with self.waiting:
                wave.link.start()
        for begin, end in self._stretches(start, stop):
            for wave in self.waves:
                if begin % interval == 0:
                    with self.waiting:
                        wave.link.finish()
                self._compute_nudging(wave, begin, end, True)
                if end < stop:
                    with self.waiting:
                        wave.link.start()

    def _overlapped(self, start: int, stop: int) -> None:
        """What is sent now is not needed before the next exchange, so it travels behind the computation."""
        (wave,), timing = self.waves, self.machine.timing
        for begin, end in self._stretches(start, stop):
            if begin % timing.interval:
                self._compute(wave.state, begin, end, False)
                continue
            self._exchange(wave.state, begin, True, -1)
            with self.waiting:
                wave.link.start()
            self._compute_nudging(wave, begin, end, False)
            with self.waiting:
                wave.link.finish()
            self._exchange(wave.state, begin, False, begin // timing.interval % (timing.delay + 1))

    def _in_sequence(self, start: int, stop: int) -> None:
        """A rank waits only for those that it hears from, and meanwhile works on the next wave."""
        self._hear(start, slot=-1)
        for wave in self.waves:
            wave.link.begin_turns()
        for begin, end in self._stretches(start, stop):
            for wave in self.waves:
                with self.waiting:
                    wave.link.take_turn()
                self._compute_nudging(wave, begin, end, True)
                with self.waiting:
                    wave.link.pass_turn(last=end == stop)
        with self.waiting:
            for wave in self.waves:
                wave.link.take_turn()  # only for the last news to leave

    def _compute_nudging(self, wave: Wave, begin: int, end: int, posts: bool) -> None:
        """MPI moves data only while it is being called, so compute in pieces until nothing is in transit."""
        pending = [other.link for other in self.waves if other.link.in_transit]
        if not pending:
            return self._compute(wave.state, begin, end, posts)
        steps = end - begin if self.machine.timing.sequential else max(1, int(_NUDGE_EVERY / self._tile_seconds))
        for piece in wave.pieces:
            step = begin
            while step < end:
                until = min(end, step + steps) if pending else end
                self._compute(piece, step, until, posts)
                step = until
                with self.waiting:
                    while pending and pending[0].nudge():  # a call for one message moves them all
                        del pending[0]
        return None


def _tiles(state: State, first: int, end: int) -> State:
    return map_tables(lambda table: table[first:end], state)
