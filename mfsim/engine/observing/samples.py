"""Samples that wait in a buffer until Python takes them away."""

from typing import NamedTuple

import numpy as np

from mfsim.engine.observing.trials import Trials
from mfsim.lanes import Table, record
from mfsim.results.schema import UNFINISHED

_BUFFER_VALUES, _MOST_SAMPLES = 2**19, 2**12


@record
class SampleBuffer(NamedTuple):
    """The samples of running trials. One that has ended keeps its last reading, which the collector fills in."""

    readings: Table  # (samples, traced trials of the batch, readings)
    successes: Table
    column: Table  # of each lane's trial among those traced
    filled: Table  # of one entry

    @classmethod
    def of(cls, lanes: int, traced: int, readings: int, all_readings: int) -> "SampleBuffer":
        """Each rank has its own neurons' readings, but all must find their buffers full at once."""
        samples = min(_MOST_SAMPLES, 1 + _BUFFER_VALUES // max(1, traced * all_readings))
        return cls(
            np.zeros((samples, traced, readings)), np.zeros(samples, int), np.zeros(lanes, int), np.zeros(1, int)
        )

    def sample(self, trials: Trials, lanes: int, number: int) -> bool:
        """Take the sample of this number. Returns whether the buffer is now full."""
        records, row, successes = trials.records, self.filled[0], 0
        for lane in range(lanes):
            if records.status[lane] == UNFINISHED:
                successes += records.success[lane] > 0 and number >= records.sampled[lane]
                for k in range(len(trials.readings[lane]) if records.trial[lane] < trials.traced else 0):
                    self.readings[row][self.column[lane]][k] = trials.readings[lane][k]
        self.successes[row], self.filled[0] = successes, row + 1
        return row + 1 == len(self.successes)
