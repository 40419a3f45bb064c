"""Measuring the wire between two ranks, through the same calls that an exchange makes."""

from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from mfsim.results.costs import Wire
from mfsim.transport import Group

# In bytes, and closest where MPI changes from one protocol to another.
_SIZES = 16, 256, 1024, *(4 * round(2 ** (k / 3)) for k in range(27, 43)), 2**17, 2**18, 2**20
_REPEATS = 7
_NUDGE_EVERY = 5e-5  # seconds


def measure_wire(group: Group) -> Wire:
    """Collective. Between the first rank and the last, which are the likeliest to be on different hosts."""
    with group.split(int(group.rank not in (0, group.size - 1))) as pair:
        return group.broadcast(_between(pair) if group.rank in (0, group.size - 1) else None)


def _between(pair: Any) -> Wire:
    swapping, adding, unattended = [], [], []
    for size in _SIZES:
        parts, totals = np.zeros((2, size // 4), np.int32)
        both = [pair.messages([(1 - pair.rank, b)], 1, sending=b is parts) for b in (totals, parts)]
        swapping.append(_seconds(partial(_swap, both), parts, totals))
        adding.append(_seconds(partial(pair.add_up, parts, totals), parts, totals))
        if 2**16 <= size <= 2**18:
            busy = median(_busy_seconds(both) for _ in range(_REPEATS))
            unattended.append(max(0.0, 1 - busy / swapping[-1]))
        for messages in both:
            messages.free()
    return Wire("measured", _SIZES, swapping, adding, median(unattended))


def _swap(both: list[Any]) -> None:
    for messages in both:
        messages.start()
    for messages in both:
        messages.wait()


def _seconds(transfer: Callable[[], None], sent: np.ndarray, received: np.ndarray) -> float:
    """What a transfer adds to reading one buffer and writing the other, which moves them between the caches."""
    calls, times = max(1, min(20, 2**16 // sent.nbytes)), []
    for _ in range(_REPEATS):
        began = perf_counter()
        for _ in range(calls):
            transfer()
            np.copyto(sent, received)
        between = perf_counter()
        for _ in range(calls):
            np.copyto(sent, received)
        times.append((between - began - (perf_counter() - between)) / calls)
    return median(times)


def _busy_seconds(both: list[Any]) -> float:
    """The time inside MPI of a swap that is nudged along between stretches of other work."""
    began, away = perf_counter(), 0.0
    for messages in both:
        messages.start()
    while not all([messages.nudge() for messages in both]):  # noqa: C419 (each must be nudged)
        left = perf_counter()
        while (now := perf_counter()) < left + _NUDGE_EVERY:
            pass
        away += now - left
    return perf_counter() - began - away
