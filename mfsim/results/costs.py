"""The cost model: a step's time on any number of ranks, from one rank's measured work and a wire's speed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mfsim.errors import InputError, nearest
from mfsim.exchange.link import SWAPPED_SUMS

_EXTRA_MESSAGE = 0.3  # latencies that each further message of one exchange adds
_IN_A_RUN = 1.2  # times a bare transfer's time, since in a run it finds cold caches and waits for the slower rank
_A_WAVE = 5e-6  # seconds of Python that each further wave adds to an exchange


@dataclass(frozen=True)
class Wire:
    """What joins the ranks: the seconds in which two of them swap, or add up, buffers of each size."""

    name: str
    sizes: Sequence[float]
    swapping: Sequence[float]
    adding: Sequence[float]
    unattended: float  # the share of a transfer's time in which the processor is free to compute

    @classmethod
    def given(cls, latency: float, bandwidth: float, name: str = "given", unattended: float = 0.8) -> Self:
        """From seconds, and bytes a second each way."""
        if not (0 < latency < math.inf and 0 < bandwidth < math.inf):
            raise InputError(f"a network's latency and bandwidth should be more than 0, not {latency} and {bandwidth}")
        seconds = latency, latency + 2**20 / bandwidth
        return cls(name, (0, 2**20), seconds, seconds, unattended)

    @classmethod
    def typical(cls, wires: Sequence[Self]) -> Self:
        """The median of several measurements."""
        figures = ([getattr(wire, name) for wire in wires] for name in ("swapping", "adding", "unattended"))
        return cls(wires[0].name, wires[0].sizes, *(np.median(values, axis=0).tolist() for values in figures))

    @property
    def latency(self) -> float:
        return self.swapping[0]

    @property
    def bandwidth(self) -> float:
        return self.sizes[-1] / (self.swapping[-1] - self.latency)

    def slowed(self, factor: float) -> Self:
        return replace(self, swapping=[factor * t for t in self.swapping], adding=[factor * t for t in self.adding])

    def swap(self, messages: int, size: float) -> float:
        """Seconds for a rank to send and receive this many messages, of `size` bytes in all."""
        if not messages:
            return 0.0
        each = self._interpolate(self.swapping, size / messages)
        return messages * each - (messages - 1) * (1 - _EXTRA_MESSAGE) * self.latency

    def add_up(self, ranks: int, size: float) -> float:
        """Seconds for an Allreduce, by recursive doubling or by Rabenseifner's halving, whichever is faster."""
        if ranks == 2 and size <= SWAPPED_SUMS:
            return self.swap(size > 0, size)
        rounds = math.ceil(math.log2(ranks)) if size else 0
        halving = sum(2 * self._interpolate(self.adding, size / 2**k) for k in range(1, rounds + 1))
        return min(rounds * self._interpolate(self.adding, size), halving if rounds > 1 else math.inf)

    def _interpolate(self, seconds: Sequence[float], size: float) -> float:
        return (
            float(np.interp(size, self.sizes, seconds)) + max(0, size - self.sizes[-1]) * seconds[-1] / self.sizes[-1]
        )


PRESETS = {
    wire.name: wire
    for wire in (
        Wire.given(1.5e-6, 5e9, "shared memory", unattended=0.0),
        Wire.given(50e-6, 117e6, "gigabit", unattended=0.8),
        Wire.given(2.5e-6, 11e9, "infiniband", unattended=0.8),
    )
}


def preset(name: str) -> Wire:
    key = name.lower().replace("_", " ").replace("-", " ")
    if key not in PRESETS:
        raise InputError(f"there is no network '{name}'. {nearest(key, PRESETS)}")
    return PRESETS[key]


class Prediction(NamedTuple):
    step_seconds: float  # for one step of all trials
    exchange_share: float


@dataclass(frozen=True)
class Workload:
    """What the busiest rank does for one batch of trials. Its seconds are measured."""

    team: int  # ranks that share the network
    batches: float  # that a team works through
    compute: float  # seconds a step
    checking: float  # seconds a step
    interval: int  # steps between exchanges
    waves: Sequence[int]  # the counts among which the team takes the fastest
    overlapped: bool  # whether a delay lets the transfer run behind the computation
    sequential: bool
    messages: int  # that an exchange brings
    message_bytes: float  # in all of them
    sum_bytes: float  # that an exchange adds up over the team
    checks: float  # a step
    check_bytes: float  # that a check brings to the leader
    senses: float  # exchanges a step that serve only to measure the energy
    sensed: float  # the share of the trials in those

    def on(self, wire: Wire) -> Prediction:
        wire = wire.slowed(_IN_A_RUN)
        waiting = min(self._waiting(wire, waves) for waves in self.waves) / self.interval
        gathering = wire.swap(self.team - 1, self.check_bytes) + wire.swap(self.team - 1, 0)
        sensing = self._transfer(wire, self.sensed)
        step = self.compute + self.checking + waiting + self.checks * gathering + self.senses * sensing
        return Prediction(step * self.batches, waiting / step)

    def _transfer(self, wire: Wire, share: float) -> float:
        return wire.swap(self.messages, self.message_bytes * share) + wire.add_up(self.team, self.sum_bytes * share)

    def _waiting(self, wire: Wire, waves: int) -> float:
        """The seconds of one interval in which the rank does not compute."""
        stretch = self.compute * self.interval
        if self.sequential:  # a wave visits the ranks in turn, and the sums go with it
            transfer = wire.swap(self.messages + (self.sum_bytes > 0), (self.message_bytes + self.sum_bytes) / waves)
            turn = stretch / waves + transfer
            busy = max(stretch + waves * transfer * (1 - wire.unattended), waves * transfer)
            # Each check empties the pipeline, and begins with a whole exchange.
            filling = (self.team - 1) * turn * (waves > 1) + self._transfer(wire, 1)
            return max(self.team * turn, busy) - stretch + min(1, self.checks * self.interval) * filling
        transfer = waves * self._transfer(wire, 1 / waves)
        cover = stretch if self.overlapped else stretch * (waves - 1) / waves
        return transfer - min(cover, transfer * wire.unattended) + (waves - 1) * _A_WAVE
