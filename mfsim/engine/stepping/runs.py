"""Which sites of a module one tick takes."""

from typing import NamedTuple

from mfsim.lanes import record


@record
class WholeSweeps(NamedTuple):
    def of(self, tick: int, rows: tuple[int, int]) -> tuple[int, bool, tuple[int, int]]:
        """The tick's step, whether it begins that step, and its part of the module's rows."""
        return tick, True, rows


@record
class RunsOfSites(NamedTuple):
    """A sweep in near-equal runs, for a T_com below one sweep."""

    runs: int
    site: int  # neurons

    def of(self, tick: int, rows: tuple[int, int]) -> tuple[int, bool, tuple[int, int]]:
        run, sites = tick % self.runs, (rows[1] - rows[0]) // self.site
        first, end = sites * run // self.runs, sites * (run + 1) // self.runs
        return tick // self.runs, run == 0, (rows[0] + first * self.site, rows[0] + end * self.site)
