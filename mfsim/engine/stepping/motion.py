"""Following how far neurons move, for the stop rules that ask."""

from typing import NamedTuple

from mfsim.engine.tables.state import FLIP, PATH
from mfsim.lanes import (
    Index,
    Lanes,
    Table,
    inline,
    maximum,
    minimum,
    record,
    where,
)


class Motion(NamedTuple):
    """Of a module's neurons in one step."""

    furthest: Lanes  # that any u or x has moved
    crossing: Lanes  # below 0 if an answer has changed


@inline
def _moved(motion: Motion, change: Lanes) -> Motion:
    return Motion(maximum(abs(change), motion.furthest), motion.crossing)


@record
class Unwatched(NamedTuple):
    """Where no stop rule asks how neurons move, the compiler drops that work."""

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return motion

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return motion

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        pass


@record
class Watched(NamedTuple):
    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return _moved(motion, new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest


@record
class WatchedForFlips(NamedTuple):
    threshold: float
    window: int  # steps for which a changed answer is remembered

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        crossing = minimum((old - self.threshold) * (new - self.threshold), motion.crossing)
        return _moved(Motion(motion.furthest, crossing), new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest
        table[FLIP][own] = where(motion.crossing < 0, self.window, maximum(table[FLIP][own] - 1, 0))
