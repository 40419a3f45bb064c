"""Stopping promptly in sequential order, where one period can take minutes.

The modules have a common time only between periods, so no state within one can be saved. Instead the period is
integrated in pieces, between which Python notices signals. If the run is to stop, the rest of the period is skipped,
and the trials go back to where it began.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mfsim.engine.signatures import Integrate
from mfsim.exchange.signatures import Poll
from mfsim.lanes import Table, in_python, kernel
from mfsim.transport import Group


class LongPeriods:
    def __init__(self, should_stop: Callable[[], bool], team: Group) -> None:
        self._should_stop = should_stop
        self._team = team
        self._abandoned = np.zeros(1, np.uint8)

    def in_pieces(self, integrate: Integrate, ticks: int) -> Integrate:
        """`integrate`, with a look for signals after so many ticks."""
        return _in_pieces.bind_as(Integrate, integrate, in_python(Poll, self._look), self._abandoned, ticks)

    def _look(self) -> None:
        self._abandoned[0] = self._should_stop()

    def attempt(self, run_period: Callable[[], int], tables: Sequence[np.ndarray]) -> int | None:
        """Collective. Return what `run_period` does, or None if any rank gave up, with `tables` as they were."""
        before = [table.copy() for table in tables]
        self._abandoned[0] = False
        step = run_period()
        if not self._team.total([float(self._abandoned[0])])[0]:
            return step
        for table, values in zip(tables, before, strict=True):
            table[...] = values
        return None


@kernel
def _in_pieces(
    integrate: Integrate,
    look: Poll,
    abandoned: Table,
    ticks: int,
    tile: int,
    first_module: int,
    end_module: int,
    begin: int,
    end: int,
    slot: int,
) -> None:
    for piece in range(begin, end, ticks):
        look()
        if abandoned[0]:
            return
        integrate(tile, first_module, end_module, piece, min(end, piece + ticks), slot)
