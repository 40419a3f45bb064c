"""Measuring the wire between two ranks, through the same transfers that an exchange makes."""

from contextlib import ExitStack
from statistics import median
from time import perf_counter, thread_time

import numpy as np

from mfsim.exchange.halo import HaloPlan
from mfsim.exchange.routes import Halo, Reduction, Route, Router
from mfsim.exchange.transfer import Connections, Transfer
from mfsim.lanes import aligned_rows, kernel
from mfsim.results.costs import MEASURED, Wire
from mfsim.studies.timing.steps import LEAST_SHARE
from mfsim.transport import Group

# In rows of 64 bytes, and closest where MPI changes from one protocol to another.
_ROW_BYTES, _ROWS = 64, (1, 4, 16, 32, *(round(2 ** (k / 2)) for k in range(12, 21)), 2**11, 2**12, 2**14)
_REPEATS, _ATTEMPTS = 7, 3
_PROGRESS_EVERY = 5e-5  # seconds


def measure_wire(group: Group, window: bool = True) -> Wire:
    """Collective. Between the first rank and the last, which are the likeliest to be on different hosts."""
    with group.split(int(group.rank not in (0, group.size - 1))) as pair:
        return group.broadcast(_between(pair, window) if group.rank in (0, group.size - 1) else None)


def _between(pair: Group, window: bool) -> Wire:
    def plan(router: Router) -> dict[str, Route]:
        routes, peer = {}, 1 - pair.rank
        for rows in _ROWS:
            table, numbers = aligned_rows((1, 2 * rows, _ROW_BYTES // 4), np.float32), np.arange(rows, dtype=np.uint32)
            routes[f"swap {rows}"] = router.halo(Halo(table, HaloPlan({peer: numbers + rows}, {peer: numbers})))
            sums = Reduction(*np.zeros((2, 1, rows * _ROW_BYTES // 4), np.int32))
            routes[f"add {rows}"] = router.reduction(sums) if len(router.host) == 2 else Route(between_hosts=[sums])
        return routes

    with ExitStack() as cleanup:
        connections = Connections(plan, pair, 1, cleanup, window=window, oversubscribed=False)
        swaps, sums = ({rows: connections.transfer(f"{kind} {rows}") for rows in _ROWS} for kind in ("swap", "add"))
        for _ in range(_ATTEMPTS):
            began, used = perf_counter(), thread_time()
            swapping, adding = ({rows: _seconds(one, rows) for rows, one in some.items()} for some in (swaps, sums))
            if not (disturbed := any(pair.allgather(thread_time() - used < LEAST_SHARE * (perf_counter() - began)))):
                break
        long = [] if connections.on_one_host else [rows for rows in _ROWS if 2**10 <= rows <= 2**12]
        busy = [
            median(_busy_seconds(swaps[rows], connections) for _ in range(_REPEATS)) / swapping[rows] for rows in long
        ]
    sizes, unattended = [rows * _ROW_BYTES for rows in _ROWS], max(0.0, 1 - median(busy or [1]))
    seconds = list(swapping.values()), list(adding.values())
    return Wire(MEASURED, sizes, *seconds, unattended, connections.on_one_host, disturbed)


def _seconds(transfer: Transfer, rows: int) -> float:
    repeat, calls, times = _repeat.bind(transfer), max(2, min(50, 2**11 // rows)), []
    for _ in range(_REPEATS):
        repeat(2)  # which brings the ranks into step
        began = perf_counter()
        repeat(calls)
        times.append((perf_counter() - began) / calls)
    return median(times)


@kernel
def _repeat(transfer: Transfer, times: int) -> None:
    for _ in range(times):
        transfer.start(0, 1, False, 0)
        transfer.finish(0, 1, False, 0)


def _busy_seconds(transfer: Transfer, connections: Connections) -> float:
    """The time that a transfer takes from the processor, if that does other work in between."""
    began, away = perf_counter(), 0.0
    transfer.start(0, 1, True, 0)
    while connections.in_transit.progress():
        left = perf_counter()
        while (now := perf_counter()) < left + _PROGRESS_EVERY:
            pass
        away += now - left
    transfer.finish(0, 1, True, 0)
    return perf_counter() - began - away
