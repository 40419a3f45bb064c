"""Rank 0's collection of what the teams have found, and the arrays that it adds up to."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.engine.job.earlier_run import STATE
from mfsim.engine.job.job import Job
from mfsim.engine.observing.trials import READINGS
from mfsim.engine.recording.team_results import EndedTrials, Samples
from mfsim.engine.recording.wide_columns import Block
from mfsim.memory import require_memory
from mfsim.results.files.outputs import writing
from mfsim.results.files.scratch import ScratchTable
from mfsim.results.run import Arrays, Run
from mfsim.results.schema import STATUSES, UNFINISHED, TrialColumns
from mfsim.results.storage.hdf5 import copy_rows

_IN_MEMORY = 2**24  # bytes of one column, past which it waits on disk


def _require_room_for_columns(job: Job, solution_bytes: int, state_bytes: int) -> None:
    run = job.config.run
    output_bytes = job.network.size * np.dtype(run.precision).itemsize if state_bytes else 0
    needed = run.trials * (solution_bytes + output_bytes + state_bytes)
    advice = "Give `out`, so that it waits on disk, or run fewer trials."
    require_memory(needed, f"the result of {run.trials:,} trials", advice)


class RunResults:
    def __init__(
        self, job: Job, solution: tuple[int, np.dtype], state_bytes: int, file: Path | None, cleanup: ExitStack
    ) -> None:
        """Large columns wait on disk beside `file`, if there is one.

        `solution` is the length and the type of one, and `state_bytes` the size of a final state, if that is kept.
        """
        self._config, self._clock, self._file, self._cleanup = job.config, job.clock, file, cleanup
        output, trials = job.config.output, job.config.run.trials
        if file is None:
            _require_room_for_columns(job, solution[0] * solution[1].itemsize, state_bytes)
        self.columns: dict[str, Any] = TrialColumns.unfinished(trials)._asdict()
        self.columns["solution"] = self._wide_column((trials, solution[0]), solution[1])
        self._state_bytes = 0  # what the final state's columns will take, once the teams have sent some
        if output.final_state:
            x = self.columns["x"] = self._wide_column((trials, job.network.size), np.dtype(job.config.run.precision))
            self._state_bytes = trials * state_bytes * (1 + isinstance(x, ScratchTable))
        self.sampled = np.zeros(trials, np.uint32)  # how many samples of each trial were counted while it ran
        self._neuron_traces, self._first_variable = job.neuron_traces if output.neurons else (), job.variables[0]
        shape = min(trials, output.traced_trials), len(READINGS) + len(job.neuron_traces) * len(job.traced_neurons)
        samples = job.clock.end // job.clock.sample if job.config.run.stop == "never" else 1  # at the least
        self._trace_bytes = 4 * samples * shape[0] * shape[1]
        self._last, self._readings, self._successes = np.full(shape, np.nan), np.zeros((0, *shape)), np.zeros(0, int)
        self._has_beta = "beta" in job.config.dynamics.rule(job.network.outputs)._fields

    def _wide_column(self, shape: tuple[int, int], dtype: np.dtype) -> Any:
        if self._file is None or shape[0] * shape[1] * dtype.itemsize < _IN_MEMORY:
            return np.zeros(shape, dtype)
        with writing(self._file):
            return self._cleanup.enter_context(closing(ScratchTable(self._file.resolve().parent, shape, dtype)))

    def _make_columns(self, given: dict[str, Any]) -> None:
        """Make the columns of the final state, whose widths only the teams know."""
        for name, values in given.items():
            if name.startswith(STATE) and name not in self.columns:
                trials, dtype = self._config.run.trials, values.dtype
                wide = values.ndim > 1
                self.columns[name] = (
                    self._wide_column((trials, values.shape[1]), dtype) if wide else np.zeros(trials, dtype)
                )

    def disk_needed(self) -> int:
        """About how many bytes the result and the columns that wait for it will take."""
        columns = sum(column.nbytes * (1 + isinstance(column, ScratchTable)) for column in self.columns.values())
        return columns + self._state_bytes + self._trace_bytes + 17 * self._config.run.trials + 2**15

    def add(self, findings: EndedTrials) -> None:
        for samples in findings.samples:
            self.add_samples(samples)
        if not len(trials := findings.trials):
            return
        self._make_columns(findings.columns)
        with writing(self._file or Path()):
            for name, values in findings.columns.items():
                self.columns[name][(trials, slice(None))[: values.ndim]] = values
        self.sampled[trials] = self._clock.samples_before(findings.columns["steps"])
        self._last[trials[trials < len(self._last)]] = self._widened(findings.readings[trials < len(self._last)])

    def add_block(self, block: Block) -> None:
        with writing(self._file or Path()):
            self.columns[block.column][block.trials, block.first : block.first + block.values.shape[1]] = block.values

    def add_samples(self, samples: Samples) -> None:
        rows = slice(samples.first, samples.first + len(samples.successes))
        self._make_room(rows.stop)
        self._readings[rows, samples.traced] = self._widened(samples.readings)
        self._successes[rows] += samples.successes

    def _widened(self, readings: np.ndarray) -> np.ndarray:
        """Format 1 has no trace of the variables after the first."""
        missing = np.full((*readings.shape[:-1], self._last.shape[1] - readings.shape[-1]), np.nan)
        return np.concatenate([readings, missing], axis=-1)

    def _make_room(self, samples: int) -> None:
        if (more := samples - len(self._successes)) > 0:
            more = max(more, len(self._successes) // 2)
            self._successes = np.pad(self._successes, (0, more))
            self._readings = np.pad(self._readings, ((0, more), (0, 0), (0, 0)))

    def restore(self, saved: Run, sampled: np.ndarray | None) -> None:
        """Take over a run that was read lazily. `sampled` is of its unfinished trials, if it has any."""
        status, count = saved.trials.status[()], len(saved.trials.status)
        self._make_columns(saved.trials)
        for code, name in enumerate(STATUSES):
            self.columns["status"][:count][status == name.encode()] = code
        with writing(self._file or Path()):
            for name in self.columns.keys() & saved.trials.keys() - {"status"}:
                copy_rows(saved.trials[name], self.columns[name])
        self.sampled[:count] = self._clock.samples_before(self.columns["steps"][:count]) if sampled is None else sampled
        absent = np.full(saved.trace.energy.shape, np.nan)  # as readings are that were not asked for, or are newer
        columns = [saved.trace[name][()] if name in saved.trace else absent for name in READINGS]
        columns += [saved.trace[name][()] for name in self._neuron_traces if name in saved.trace]
        readings = self._widened(np.dstack(columns))
        successes = saved.trace.successes[()]
        self._last[: readings.shape[1]] = readings[-1]
        traced = np.arange(readings.shape[1])
        self.add_samples(
            Samples(0, traced, readings, successes - self._ended_by(len(successes), self.columns["success"]))
        )

    def forget(self, trials: np.ndarray) -> None:
        """These will run again, to the same samples as far as they came."""
        for name, blank in TrialColumns.unfinished(len(trials))._asdict().items():
            self.columns[name][trials] = blank

    def _ended_by(self, samples: int, chosen: np.ndarray) -> np.ndarray:
        """For each sample, the number of chosen trials that are no longer counted as they run."""
        return np.bincount(self.sampled[chosen], minlength=samples).cumsum()[:samples]

    def arrays(self) -> tuple[Arrays, Arrays]:
        """The arrays of the trials, and those of the traces. A trial that has ended keeps its last reading."""
        clock, config, status = self._clock, self._config, self.columns["status"]
        finished = status != UNFINISHED
        names = np.array(STATUSES, bytes if self._file else str)  # as a file holds them, they take a quarter
        t_end = np.where(finished, self.columns["steps"] * clock.step_time, np.nan)
        trials = Arrays(self.columns | {"status": names[status], "t_end": t_end})

        self._make_room(samples := max(1, int((self.sampled + finished).max())))
        times = np.minimum(np.arange(samples) * min(clock.sample, clock.end), clock.end) * clock.step_time
        successes = self._successes[:samples] + self._ended_by(samples, self.columns["success"])
        counted = len(status) - self._ended_by(samples, ~finished)
        trace = Arrays(t=times, success=successes / np.maximum(counted, 1), successes=successes)
        trace["beta"] = config.dynamics.values("beta", times) if self._has_beta else np.full(samples, np.nan)
        traced = len(self._last)
        last = np.where(finished[:traced, None], self._last, np.nan)
        readings = np.where(
            (np.arange(samples)[:, None] < self.sampled[:traced])[..., None], self._readings[:samples], last
        )
        trace |= {
            name: readings[:, :, k] for k, name in enumerate(READINGS) if name != "distance" or config.output.distance
        }
        if kinds := self._neuron_traces:
            trace |= zip(kinds, np.split(readings[:, :, len(READINGS) :], len(kinds), axis=2), strict=True)
            trace[self._first_variable] = trace["u"]
        return trials, trace
