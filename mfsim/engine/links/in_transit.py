"""Integrating while a transfer is under way. MPI moves data only inside its calls, so it is called in between."""

from mfsim.engine.signatures import Integrate
from mfsim.exchange.messages import PROGRESS_EVERY, InTransit
from mfsim.exchange.signatures import Poll
from mfsim.lanes import Table, in_python, kernel, nanoseconds


def with_progress(integrate: Integrate, in_transit: InTransit, ticks: int) -> Integrate:
    """`integrate`, in pieces of so many ticks for as long as anything is in transit."""
    progress = in_python(Poll, in_transit.progress)
    return _with_progress.bind_as(Integrate, integrate, progress, in_transit.due, in_transit.waited, ticks)


@kernel
def _with_progress(
    integrate: Integrate,
    progress: Poll,
    due: Table,
    waited: Table,
    ticks: int,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    while begin < end and due[0]:
        until = min(end, begin + ticks)
        integrate(tile, first_module, end_module, begin, until, slot)
        begin = until
        now = nanoseconds()
        if now > due[0]:
            progress()
            waited[0] += nanoseconds() - now
            if due[0]:
                due[0] = now + PROGRESS_EVERY
    if begin < end:
        integrate(tile, first_module, end_module, begin, end, slot)
