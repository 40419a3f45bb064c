"""Checkpoints of format 1, which kept the ended trials and the samples of a batch until all its trials had ended."""

from collections.abc import Iterator

import h5py
import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.observing.trials import FRESH, READINGS, TrialRecords
from mfsim.engine.recording.checkpoint import Slab
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.engine.recording.team_results import EndedTrials, Samples
from mfsim.engine.recording.wide_columns import Block, Held, WideColumns
from mfsim.engine.tables.state import PATH
from mfsim.results.schema import DIVERGED, UNFINISHED
from mfsim.results.storage.hdf5 import read_arrays
from mfsim.transport import Group

_READINGS = 4  # that format 1 had


def running_trials(group: h5py.Group) -> SavedBatch:
    """Read the trials that were running, with the tables of the whole network."""
    ledger, tables = read_arrays(group["ledger"]), dict(group["state"])
    step, running = int(ledger.step), ledger.running - ledger.trials[0]
    records = _records(ledger, running)
    moved = tables.pop("moved")
    tables["theta_ex"], tables["motion"] = tables.pop("frozen"), np.zeros((len(moved), 3, len(running)), moved.dtype)
    tables["motion"][:, PATH] = moved[:, 0]
    rows = next(len(table) for name, table in tables.items() if name.startswith("state_"))
    tables["best"] = ledger.get("best", np.zeros((len(running), rows), ledger.answers.dtype)).T[:, None]
    return SavedBatch(
        step, records, {name: Slab.of(table) for name, table in (tables | {"earlier": tables["best"]}).items()}
    )


def findings(group: h5py.Group, job: Job) -> tuple[EndedTrials, Iterator[Block]]:
    ledger, size = read_arrays(group["ledger"]), job.network.size
    for name in "latest", "readings":
        if ledger[name].size:
            ledger[name] = np.insert(ledger[name], [_READINGS] * (len(READINGS) - _READINGS), np.nan, axis=-1)
    rows, sites = np.flatnonzero(ledger.status != UNFINISHED), ledger.answers.shape[1]
    records = _records(ledger, rows)
    held = Held(records.trial, records.status == DIVERGED, ledger.answers[rows], ledger.get("x", ledger.answers)[rows])
    wide = WideColumns(np.arange(size), np.arange(sites), size, size // sites, sites, "x" in ledger)
    count = len(ledger.successes)
    kept = np.bincount(job.clock.samples_before(ledger.end[rows][ledger.success[rows]]), minlength=count).cumsum()
    readings = ledger.readings if ledger.readings.size else np.zeros((count, 0, ledger.latest.shape[1]))
    samples = Samples(0, ledger.trials[0] + np.arange(readings.shape[1]), readings, ledger.successes - kept[:count])
    found = EndedTrials.of(records, ledger.latest[rows], [samples], job.instance.maximize, job.clock.step_time)
    return found, wide.stream([held] if len(rows) else [], job.instance, Group())


def _records(ledger: dict[str, np.ndarray], rows: np.ndarray) -> TrialRecords:
    kept = {name: ledger[name][rows] for name in ("status", "success", "solved", "score", "path", "anchor")}
    blank = TrialRecords(*(np.full(len(rows), value) for value in FRESH._replace(decided=np.uint8(1))))
    return blank._replace(trial=ledger["trials"][0] + rows, steps=ledger["end"][rows], **kept)
