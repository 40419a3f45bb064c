"""Going on from a saved run: what still holds of it, and the trials that are left."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.recording import checkpoint, format_1
from mfsim.engine.recording.run_results import RunResults
from mfsim.results.schema import TIMEOUT, UNFINISHED
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.results.text.numbers import counted

log = logging.getLogger("mfsim")


class WaitingBatch(NamedTuple):
    """Trials that have yet to start."""

    trials: range | np.ndarray  # a range where it can be, since a run may have a thousand million
    sampled: int | np.ndarray = 0  # how many samples of each an earlier attempt has counted

    def numbers(self) -> np.ndarray:
        return np.arange(self.trials.start, self.trials.stop) if isinstance(self.trials, range) else self.trials


def all_batches(trials: int, size: int) -> list[WaitingBatch]:
    """The batches of a run that starts afresh, with at most `size` trials in each."""
    return [WaitingBatch(range(first, min(first + size, trials))) for first in range(0, trials, size)]


class SavedRun:
    """The result file of an earlier attempt. Its arrays can be read until `reading` closes.

    Attributes:
        run: Its documents, the trials that had ended, and the traces so far.
        running: The batches that were under way, with the tables of the whole network.
    """

    def __init__(self, path: Path, reading: ExitStack) -> None:
        self._file = file = reading.enter_context(opening(path))
        self.run = read_run(file, lazily=True)
        self._is_format_1 = file.attrs["format_version"] == 1
        if self._is_format_1:
            self.running = [format_1.running_trials(group) for group in file.get("checkpoint", {}).values()]
        else:
            groups = file.get("checkpoint/batches", {}).values()
            self.running = [checkpoint.read_batch(group, path, reading) for group in groups]

    @property
    def span(self) -> int | None:
        """The span that running trials have to keep, if there are any."""
        return self.run.provenance["span"] if self.running else None

    @property
    def largest_batch(self) -> int:
        return max((len(batch.records.trial) for batch in self.running), default=0)

    def hand_over(self, results: RunResults, job: Job, size: int) -> list[WaitingBatch]:
        """Give `results` all that has ended. Returns the trials that have yet to start, at most `size` at a time."""
        sampled = self._file.get("checkpoint/sampled")
        results.restore(self.run, None if sampled is None else sampled[()])
        if self._is_format_1:
            for group in self._file.get("checkpoint", {}).values():
                ended, blocks = format_1.findings(group, job)
                results.add(ended)
                for block in blocks:
                    results.add_block(block)
        self._forget_trials_cut_short(results, job)

        is_waiting = results.columns["status"] == UNFINISHED
        for batch in self.running:
            is_waiting[batch.records.trial] = False
        left = np.flatnonzero(is_waiting)
        return [_waiting(left[first : first + size], results) for first in range(0, len(left), size)]

    def _forget_trials_cut_short(self, results: RunResults, job: Job) -> None:
        """Trials that ran into a t_max which has since grown left no state, so they run again."""
        clock = job.clock
        old_end = max(1, round(self.run.config["run"]["t_max"] / clock.step_time))
        if old_end >= clock.end:
            return
        again = results.columns["steps"] == old_end
        if clock.is_check(old_end):  # a trial that settled or was solved there would do so again
            again &= results.columns["status"] == TIMEOUT
        trials = np.flatnonzero(again)
        results.forget(trials)
        if len(trials):
            count = counted(len(trials), "trial")
            log.warning(f"running {count} again from the start, having reached the old run.t_max")


def _waiting(trials: np.ndarray, results: RunResults) -> WaitingBatch:
    sampled = results.sampled[trials]
    are_consecutive = trials[-1] - trials[0] == len(trials) - 1
    if are_consecutive and not sampled.any():
        return WaitingBatch(range(trials[0], trials[-1] + 1))
    return WaitingBatch(trials, sampled)
