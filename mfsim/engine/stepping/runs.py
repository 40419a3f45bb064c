"""Which sites of a module one tick takes. That is all of them, unless a T_com below one sweep cuts it into runs."""

from typing import NamedTuple, Protocol

from mfsim.engine.tables.module_rows import RowRange
from mfsim.lanes import record


class PartOfStep(NamedTuple):
    step: int
    begins_step: bool
    rows: RowRange


class Runs(Protocol):
    def of(self, tick: int, rows: RowRange) -> PartOfStep:
        """What this tick does to a module with these rows."""


@record
class WholeSweeps(NamedTuple):
    def of(self, tick: int, rows: RowRange) -> PartOfStep:
        return PartOfStep(tick, True, rows)


@record
class RunsOfSites(NamedTuple):
    """A sweep in so many near-equal runs."""

    runs: int
    site: int  # neurons

    def of(self, tick: int, rows: RowRange) -> PartOfStep:
        run = tick % self.runs
        sites = (rows.end - rows.first) // self.site
        first = rows.first + self.site * (sites * run // self.runs)
        end = rows.first + self.site * (sites * (run + 1) // self.runs)
        return PartOfStep(tick // self.runs, run == 0, RowRange(first, end))
