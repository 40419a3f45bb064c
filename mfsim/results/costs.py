"""The cost model: a step's time on any number of ranks, from one rank's measured work and a wire's speed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mfsim.errors import InputError, nearest
from mfsim.exchange.routes import BRANCHES, READ_BY_ALL, SWAPPED_SUMS
from mfsim.results.text.numbers import duration, rounded

MEASURED = "measured"

_EXTRA_MESSAGE = 0.3  # latencies that each further message of one exchange adds
_CALLING_MPI = 2e-6  # seconds in which Python starts and finishes a transfer
_PACKING = 1e10  # bytes a second that are packed, and unpacked


@dataclass(frozen=True)
class Wire:
    """What joins the ranks: the seconds in which two of them swap, or add up, buffers of each size."""

    name: str
    sizes: Sequence[float]
    swapping: Sequence[float]
    adding: Sequence[float]
    unattended: float  # the share of a transfer's time in which the processor is free to compute
    window: bool = False  # whether the ranks share memory
    disturbed: bool = False  # whether other programs took the cores while it was measured

    @classmethod
    def given(
        cls, latency: float, bandwidth: float, name: str = "given", unattended: float = 0.8, window: bool = False
    ) -> Self:
        """A wire with a latency in seconds, and a bandwidth in bytes a second each way."""
        if not (0 < latency < math.inf and 0 < bandwidth < math.inf):
            raise InputError(f"a network's latency and bandwidth should be more than 0, not {latency} and {bandwidth}")
        seconds = latency, latency + 2**20 / bandwidth
        return cls(name, (0, 2**20), seconds, seconds, unattended, window)

    @classmethod
    def typical(cls, wires: Sequence[Self]) -> Self:
        """The median of several measurements."""
        names = "swapping", "adding", "unattended"
        return replace(wires[0], **{name: np.median([getattr(w, name) for w in wires], 0).tolist() for name in names})

    @property
    def latency(self) -> float:
        return self.swapping[0]

    @property
    def bandwidth(self) -> float:
        """The bytes a second.

        On a busy machine the shortest message may have taken longest, and then no latency is taken off.
        """
        longest = self.swapping[-1]
        return self.sizes[-1] / (longest - self.latency if longest > self.latency else longest)

    def __str__(self) -> str:
        return network_text(self.name, self.latency, self.bandwidth)

    def with_software(self) -> Self:
        """The wire as a run finds it.

        A measured wire includes packing and the calls of MPI, and a given one does not.
        """
        if self.name == MEASURED or self.window:
            return self
        added = _CALLING_MPI + np.array(self.sizes) / _PACKING
        return replace(self, swapping=(self.swapping + added).tolist(), adding=(self.adding + added).tolist())

    def swap(self, messages: int, size: float) -> float:
        """Seconds for a rank to send and receive this many messages, of `size` bytes in all."""
        if not messages:
            return 0.0
        each = self._interpolate(self.swapping, size / messages)
        return messages * each - (messages - 1) * (1 - _EXTRA_MESSAGE) * min(self.latency, each)

    def add_up(self, ranks: int, size: float) -> float:
        """Seconds for a sum over the ranks. MPI's is by recursive doubling or by Rabenseifner's halving."""
        if ranks == 1 or not size:
            return 0.0
        if self.window and (ranks - 2) * size > READ_BY_ALL:  # up a tree, and then read by all
            return math.ceil(math.log(ranks, BRANCHES)) * self.swap(BRANCHES, BRANCHES * size) + self.swap(1, size)
        if self.window or (ranks == 2 and size <= SWAPPED_SUMS):
            return self.swap(ranks - 1, (ranks - 1) * size)
        rounds = math.ceil(math.log2(ranks))
        halving = sum(2 * self._interpolate(self.adding, size / 2**k) for k in range(1, rounds + 1))
        return min(rounds * self._interpolate(self.adding, size), halving if rounds > 1 else math.inf)

    def _interpolate(self, seconds: Sequence[float], size: float) -> float:
        return (
            float(np.interp(size, self.sizes, seconds)) + max(0, size - self.sizes[-1]) * seconds[-1] / self.sizes[-1]
        )


PRESETS = {
    wire.name: wire
    for wire in (
        Wire.given(0.2e-6, 1e10, "shared memory", unattended=0.0, window=True),
        Wire.given(50e-6, 117e6, "gigabit", unattended=0.8),
        Wire.given(2.5e-6, 11e9, "infiniband", unattended=0.8),
    )
}


def preset(name: str) -> Wire:
    key = name.lower().replace("_", " ").replace("-", " ")
    if key not in PRESETS:
        raise InputError(f"there is no network '{name}'. {nearest(key, PRESETS)}")
    return PRESETS[key]


def network_text(name: str, latency: float, bandwidth: float) -> str:
    return f"the {name} network ({duration(latency)}, {rounded(bandwidth / 1e6)} MB/s)"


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
    interval: float  # steps between exchanges, of which a period has one for each distinct phase
    chunks: Sequence[int]  # the counts among which the team takes the fastest
    overlapped: bool  # whether a delay lets the transfer run behind the computation
    sequential: bool
    messages: int  # that an exchange brings
    message_bytes: float  # in all of them
    sum_bytes: float  # that an exchange adds up over the team
    checks: float  # a step
    check_messages: int  # that bring answers at a check
    check_bytes: float  # in all of them
    check_sums: Sequence[float]  # the bytes of each sum over the team at a check
    energies: float  # exchanges a step that serve only to measure the energy
    traced: float  # the share of the trials in those

    def on(self, wire: Wire) -> Prediction:
        wire = wire.with_software()
        waiting = min(self._waiting(wire, chunks) for chunks in self.chunks) / self.interval
        sums = sum(wire.add_up(self.team, size) for size in self.check_sums)
        observing = self.checks * (wire.swap(self.check_messages, self.check_bytes) + sums)
        step = self.compute + self.checking + waiting + observing + self.energies * self._transfer(wire, self.traced)
        return Prediction(step * self.batches, waiting / step)

    def _transfer(self, wire: Wire, share: float) -> float:
        return wire.swap(self.messages, self.message_bytes * share) + wire.add_up(self.team, self.sum_bytes * share)

    def _waiting(self, wire: Wire, chunks: int) -> float:
        """The seconds of one interval in which the rank does not compute."""
        stretch = self.compute * self.interval
        if self.sequential:  # a chunk visits the ranks in turn, and the sums go with it
            transfer = wire.swap(self.messages + (self.sum_bytes > 0), (self.message_bytes + self.sum_bytes) / chunks)
            turn = stretch / chunks + transfer
            busy = max(stretch + chunks * transfer * (1 - wire.unattended), chunks * transfer)
            # Each check empties the pipeline, and begins with a whole exchange.
            filling = (self.team - 1) * turn * (chunks > 1) + self._transfer(wire, 1)
            return max(self.team * turn, busy) - stretch + min(1, self.checks * self.interval) * filling
        transfer = chunks * self._transfer(wire, 1 / chunks)
        cover = stretch if self.overlapped else stretch * (chunks - 1) / chunks
        return transfer - min(cover, transfer * wire.unattended)
