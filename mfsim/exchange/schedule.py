"""When modules exchange, and which exchange the θ^ex in force comes from.

Time is counted in *ticks*. A tick is a step, unless a T_com below one sweep cuts each step into several.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mfsim.lanes import Table, record

NEVER = 2**60


@record
class ExchangeSchedule(NamedTuple):
    """When the modules exchange over one class of link.

    θ^ex is kept in a ring, with a slot for each exchange of the delay.
    """

    period: int  # NEVER where there is no such link
    delay: int  # in periods
    sequential_modules: bool  # sequential order: each module advances a period from the newest outputs of the others
    phases: Table  # the tick of the period before which each module publishes
    events: Table  # the distinct phases, in order: each is an exchange

    @classmethod
    def of(
        cls,
        period: int = NEVER,
        delay: int = 0,
        sequential_modules: bool = False,
        phases: Sequence[int] | np.ndarray = (0,),
    ) -> "ExchangeSchedule":
        return cls(period, delay, sequential_modules, np.array(phases, np.int64), np.unique(phases).astype(np.int64))

    def events_up_to(self, phase: int) -> int:
        low, high = 0, len(self.events)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if self.events[middle] <= phase else (low, middle)
        return low

    def exchanges_at(self, tick: int) -> bool:
        return self.period != NEVER and self.next_exchange(tick - 1) == tick

    def is_due(self, tick: int) -> bool:
        """Whether this link takes part in the exchange at a tick. Modules that take turns use every link."""
        return self.sequential_modules or self.exchanges_at(tick)

    def next_exchange(self, tick: int) -> int:
        phase = tick % self.period
        past = self.events_up_to(phase)
        return tick - phase + (self.events[past] if past < len(self.events) else self.period + self.events[0])

    def slots(self) -> int:
        return self.delay * len(self.events) + 1

    def exchanges_up_to(self, tick: int) -> int:
        return tick // self.period * len(self.events) + self.events_up_to(tick % self.period)

    def newest_slot(self, tick: int) -> int:
        """The one that the last exchange up to this tick fills."""
        return (self.exchanges_up_to(tick) - 1) % self.slots() if self.delay else 0

    def slot_in_force(self, tick: int) -> int:
        return self.exchanges_up_to(tick) % self.slots() if self.delay else 0


def phases_of(setting: str | Sequence[float], steps: int, modules: int, seed: Sequence[int]) -> np.ndarray:
    """The step of a period of this many before which each module publishes."""
    if setting == "common":
        return np.zeros(modules, np.int64)
    if setting == "even":
        return np.arange(modules) * steps // modules
    fractions = np.random.default_rng(seed).random(modules) if setting == "random" else np.array(setting)
    return np.minimum(fractions * steps * (1 + 1e-12), steps - 1).astype(np.int64)  # 0.29 × 100 falls short of 29
