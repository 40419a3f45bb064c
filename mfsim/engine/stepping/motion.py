"""Following how far neurons move, for the stop rules that ask."""

import math
from typing import NamedTuple

from mfsim.engine.job.job import Job
from mfsim.engine.stepping.traversal import Motion, MotionWatch
from mfsim.engine.tables.state import FLIP, PATH
from mfsim.lanes import Index, Lanes, Table, inline, maximum, minimum, record, where
from mfsim.network import Outputs


def watch_for(job: Job) -> MotionWatch:
    """The least that the job's stop rule needs."""
    if job.config.run.stop != "settled":
        return Unwatched()
    outputs = job.network.outputs
    if outputs is Outputs.REAL or math.isinf(job.config.dynamics.halting_stability()):
        return Watched()
    return WatchedForFlips(threshold=outputs.middle, window=job.clock.rest * job.clock.ticks_per_step)


@inline
def _moved(motion: Motion, change: Lanes) -> Motion:
    return Motion(maximum(abs(change), motion.furthest), motion.crossing)


@record
class Unwatched(NamedTuple):
    """The watcher for runs whose stop rule does not ask how neurons move. The compiler then drops that work."""

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return motion

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return motion

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        pass


@record
class Watched(NamedTuple):
    """Adds up the longest move of each step, which bounds the path of every neuron."""

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        return _moved(motion, new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest


@record
class WatchedForFlips(NamedTuple):
    """A watcher that also notes changes of an answer, for dynamics that halt while their outputs still move."""

    threshold: float
    window: int  # ticks for which a changed answer is remembered

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        return _moved(motion, change)

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        crossing = minimum((old - self.threshold) * (new - self.threshold), motion.crossing)
        return _moved(Motion(motion.furthest, crossing), new - old)

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        table[PATH][own] += motion.furthest
        table[FLIP][own] = where(motion.crossing < 0, self.window, maximum(table[FLIP][own] - 1, 0))
