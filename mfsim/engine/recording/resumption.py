"""Going on from a saved run: what still holds of it, and the trials that are left."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.recording import checkpoint, format_1
from mfsim.engine.recording.run_results import RunResults
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.results.hdf5 import read_run
from mfsim.results.numbers import counted
from mfsim.results.run import TIMEOUT, UNFINISHED

log = logging.getLogger("mfsim")


def saved_batches(file: h5py.File, path: Path, reading: ExitStack) -> list[SavedBatch]:
    """With the tables of the whole network, which last until the file and `reading` close."""
    if file.attrs["format_version"] == 1:
        return list(map(format_1.running_trials, file.get("checkpoint", {}).values()))
    return [checkpoint.read_batch(group, path, reading) for group in file.get("checkpoint/batches", {}).values()]


def take_over(file: h5py.File, results: RunResults, job: Job) -> None:
    """All that has finished. Trials that ran into a t_max which has since grown left no state, so they run again."""
    saved, clock, status, steps = (
        read_run(file, lazily=True),
        job.clock,
        *map(results.columns.get, ("status", "steps")),
    )
    results.restore(saved, file["checkpoint/sampled"][()] if "checkpoint/sampled" in file else None)
    for group in file.get("checkpoint", {}).values() if file.attrs["format_version"] == 1 else ():
        findings, blocks = format_1.findings(group, job)
        results.add(findings)
        for block in blocks:
            results.add_block(block)
    old_end = max(1, round(saved.config["run"]["t_max"] / clock.step_time))
    if old_end < clock.end:
        cut_short = (steps == old_end) & ((status == TIMEOUT) | (not clock.is_check(old_end)))
        results.forget(again := np.flatnonzero(cut_short))
        if len(again):
            log.warning(
                f"running {counted(len(again), 'trial')} again from the start, having reached the old run.t_max"
            )


def batches_left(results: RunResults, running: list[SavedBatch], size: int) -> Iterator[tuple[range | np.ndarray, Any]]:
    """Trials that have yet to start, at most `size` at a time, and how many samples of each are counted already."""
    waiting = results.columns["status"] == UNFINISHED
    for batch in running:
        waiting[batch.records.trial] = False
    for trials in np.split(left := np.flatnonzero(waiting), range(size, len(left), size)):
        if len(trials):
            plain = trials[-1] - trials[0] == len(trials) - 1 and not results.sampled[trials].any()
            yield (range(trials[0], trials[-1] + 1), 0) if plain else (trials, results.sampled[trials])
