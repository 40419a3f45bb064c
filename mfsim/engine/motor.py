"""Advancing a batch, with the exchanges that fall on the way.

On one rank the kernel makes its own exchanges. Across ranks it runs from one exchange to the next, wave by wave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from time import perf_counter
from typing import Any

from mfsim.engine.batch import Batch
from mfsim.engine.clock import NEVER
from mfsim.engine.kernels import State
from mfsim.engine.machine import Machine
from mfsim.engine.waves import NUDGE_EVERY, Tryout, Wave, cut_into_waves, tile_seconds, tiles_of, wave_counts
from mfsim.exchange.link import Link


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
        exact = self.state._replace(box=machine.new_mailbox(tiles, None)) if machine.bits else self.state
        self.first_tiles, self._exact_tiles = (cache(partial(tiles_of, state, 0)) for state in (self.state, exact))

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

    def sense(self, tiles: int) -> None:
        """Put the field that the other modules truly exert now in the first tiles' spare slot, for measuring energy."""
        self._exchange_exactly(self._exact_tiles(tiles), True, self.spare)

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

    def _exchange_exactly(self, state: State, publishing: bool, slot: int) -> None:
        machine = self.machine
        machine.exchange_exactly(machine.wiring, machine.exact, state, self.batch.step, publishing, slot)

    def _compute(self, state: State, start: int, stop: int, posts: bool) -> None:
        machine = self.machine
        machine.advance(machine.wiring, machine.heard, machine.timing, self._rules, state, start, stop, posts)


class TeamMotor(Motor):
    """For a team of several ranks."""

    def __init__(self, machine: Machine, batch: Batch, waiting: Stopwatch, tryout: Tryout) -> None:
        super().__init__(machine, batch)
        self.waiting, self._tryout = waiting, tryout
        self._counts = wave_counts(machine, len(self.state.frames), machine.config.exchange.stagger)
        in_turns = machine.timing.sequential and len(machine.share.modules) > 1  # which cannot be cut short
        self._nudge_steps = NEVER if in_turns else max(1, int(NUDGE_EVERY / tile_seconds(machine)))
        self._exact_links: dict[int, Link] = {}  # by their number of tiles
        self.waves: list[Wave] = []
        self._form_waves()

    def sense(self, tiles: int) -> None:
        machine, state = self.machine, self._exact_tiles(tiles)
        if tiles not in self._exact_links:
            team: Any = machine.team
            self._exact_links[tiles] = Link(team, machine.route, state.box, machine.exact.post.levels, None, 0)
        self._exchange_exactly(state, True, -1)
        self._exact_links[tiles].swap()
        self._exchange_exactly(state, False, self.spare)

    def close(self) -> None:
        for link in *self._exact_links.values(), *(wave.link for wave in self.waves):
            link.close()

    def _form_waves(self) -> None:
        if (count := self._tryout.choose(self._counts)) != len(self.waves):
            for wave in self.waves:
                wave.link.close()
            self.waves = cut_into_waves(self.machine, self.state, count)

    def _hear(self, step: int, slot: int) -> None:
        self._exchange(self.state, step, True, -1)
        with self.waiting:
            for wave in self.waves:
                wave.link.swap()
        if slot >= 0:
            self._exchange(self.state, step, False, slot)

    def _advance(self, start: int, stop: int) -> None:
        self._form_waves()
        timing, began = self.machine.timing, perf_counter()
        if timing.sequential:
            self._in_sequence(start, stop)
        elif timing.delay:
            self._overlapped(start, stop)
        elif len(self.waves) > 1:
            self._staggered(start, stop)
        else:
            self._concurrently(start, stop)
        if -start % timing.interval < stop - start:  # an exchange fell on the way
            self._tryout.note(self._counts, (perf_counter() - began) / (stop - start) / len(self.state.frames))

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
        """The same, but each wave's exchange travels while the others compute."""
        interval = self.machine.timing.interval
        # The first exchanges leave one wave ahead, since all at once would queue on the wire.
        unsent = self.waves[::-1] if start % interval == 0 else []
        for begin, end in self._stretches(start, stop):
            for k, wave in enumerate(self.waves):
                while unsent and len(self.waves) - len(unsent) < k + 2:
                    self._send(unsent.pop(), start)
                if begin % interval == 0:
                    with self.waiting:
                        wave.link.finish()
                self._compute_nudging(wave, begin, end, True)
                if end < stop:
                    with self.waiting:
                        wave.link.start()

    def _overlapped(self, start: int, stop: int) -> None:
        """With a delay, what is sent now is not needed before the next exchange, so it travels meanwhile."""
        sent = None
        for begin, end in self._stretches(start, stop):
            exchanging = begin % self.machine.timing.interval == 0
            for wave in self.waves:
                self._receive(wave, sent)
                if exchanging:
                    self._send(wave, begin)
                self._compute_nudging(wave, begin, end, False)
            sent = begin if exchanging else None
        for wave in self.waves:
            self._receive(wave, sent)

    def _send(self, wave: Wave, step: int) -> None:
        self._exchange(wave.state, step, True, -1)
        with self.waiting:
            wave.link.start()

    def _receive(self, wave: Wave, sent: int | None) -> None:
        """Into the slot of the exchange that left at the step `sent`, if one did."""
        if sent is not None:
            with self.waiting:
                wave.link.finish()
            timing = self.machine.timing
            self._exchange(wave.state, sent, False, sent // timing.interval % (timing.delay + 1))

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
        for piece in wave.pieces:
            step = begin
            while step < end:
                until = min(end, step + self._nudge_steps) if pending else end
                self._compute(piece, step, until, posts and (step == begin or until == end))
                step = until
                with self.waiting:
                    while pending and pending[0].nudge():  # a call for one message moves them all
                        del pending[0]
        return None
