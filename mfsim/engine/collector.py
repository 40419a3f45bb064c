"""Rank 0's collection of finished batches, and the run that they add up to."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.engine.ledger import READINGS, Outcome
from mfsim.engine.machine import Machine
from mfsim.problems import Instance
from mfsim.results.files import writing
from mfsim.results.hdf5 import copy_rows
from mfsim.results.run import DIVERGED, STATUSES, UNFINISHED, Arrays, Run
from mfsim.results.scratch import ScratchTable
from mfsim.results.statistics import wilson_interval

_IN_MEMORY = 2**24  # bytes of one column, past which it waits on disk
_NEURON_TRACES = "x", "u", "theta_ex"


class Collector:
    def __init__(self, machine: Machine, instance: Instance, file: Path | None, cleanup: ExitStack) -> None:
        """If the run goes to a `file`, large columns wait in a nameless one beside it until `cleanup` closes."""
        self.machine, self.instance, self._file, self._cleanup = machine, instance, file, cleanup
        output, trials = machine.config.output, machine.config.run.trials
        solution = instance.solutions(np.zeros((machine.size // machine.site, 1), machine.answer_type))
        self.columns: dict[str, Any] = {
            "success": np.zeros(trials, bool),
            "status": np.full(trials, UNFINISHED, np.int8),
            "steps": np.zeros(trials, int),
            **{name: np.full(trials, np.nan) for name in ("t_solved", "energy", "objective")},
            "solution": self._wide_column((trials, solution.shape[1]), solution.dtype),
        }
        if output.final_state:
            self.columns["x"] = self._wide_column((trials, machine.size), machine.plan.dtype)
        traced = min(trials, output.traced_trials)
        self.readings = np.full((1, traced, len(READINGS) + len(_NEURON_TRACES) * len(output.neurons)), np.nan)
        self.successes = np.zeros(1, int)

    def _wide_column(self, shape: tuple[int, int], dtype: np.dtype) -> Any:
        if self._file is None or shape[0] * shape[1] * dtype.itemsize < _IN_MEMORY:
            return np.zeros(shape, dtype)
        with writing(self._file):
            return self._cleanup.enter_context(closing(ScratchTable(self._file.resolve().parent, shape, dtype)))

    def disk_needed(self) -> int:
        """About how many bytes the result and the columns that wait for it will take."""
        columns = sum(column.nbytes * (1 + isinstance(column, ScratchTable)) for column in self.columns.values())
        return columns + 17 * self.machine.config.run.trials + 4 * self.machine.size + 2**15

    def add(self, outcome: Outcome) -> None:
        with writing(self._file or Path()):
            for name, column in outcome.columns.items():
                self.columns[name][outcome.trials.start : outcome.trials.stop] = column
        self._add_traces(outcome.trials.start, outcome.readings, outcome.successes)

    def _add_traces(self, first: int, readings: np.ndarray, successes: np.ndarray) -> None:
        samples = max(len(self.successes), len(successes))
        self.successes = _held(self.successes, samples) + _held(successes, samples)
        self.readings = _held(self.readings, samples)
        if readings.size:
            self.readings[:, first : first + readings.shape[1]] = _held(readings, samples)

    def restore(self, saved: Run) -> None:
        """Take over the finished trials of a run that was read lazily."""
        status = saved.trials.status[()]
        for code, name in enumerate(STATUSES):
            self.columns["status"][: len(status)][status == name.encode()] = code
        with writing(self._file or Path()):
            for name in self.columns.keys() - {"status"}:
                copy_rows(saved.trials[name], self.columns[name])
        names = (*READINGS, *_NEURON_TRACES) if self.machine.config.output.neurons else READINGS
        readings = np.concatenate([np.atleast_3d(saved.trace[name][()]) for name in names], axis=2)
        self._add_traces(0, readings, saved.trace.successes[()])

    def arrays(self) -> tuple[Arrays, Arrays]:
        """Of the trials, and over time."""
        clock, config = self.machine.clock, self.machine.config
        status, steps = self.columns["status"], self.columns["steps"]
        t_end = np.where(status == UNFINISHED, np.nan, steps * clock.tick)
        names = np.array(STATUSES, bytes if self._file else str)  # as a file holds them, they take a quarter
        trials = Arrays(self.columns | {"status": names[status], "t_end": t_end})
        times = clock.sample_steps(len(self.successes)) * clock.tick
        finished = max(1, np.count_nonzero(status != UNFINISHED))
        trace = Arrays(t=times, success=self.successes / finished, successes=self.successes)
        has_beta = "beta" in self.machine.parameters.model._fields
        trace["beta"] = config.dynamics.values("beta", times) if has_beta else np.full(len(times), np.nan)
        trace |= {name: self.readings[:, :, k] for k, name in enumerate(READINGS)}
        if config.output.neurons:
            trace |= zip(_NEURON_TRACES, np.split(self.readings[:, :, len(READINGS) :], 3, axis=2), strict=True)
        return trials, trace

    def summary(self) -> dict[str, Any]:
        """Of the finished trials."""
        machine, instance, columns = self.machine, self.instance, self.columns
        config, counts = machine.config, np.bincount(columns["status"], minlength=len(STATUSES))
        finished, successes = int(counts.sum() - counts[UNFINISHED]), int(columns["success"].sum())
        rated = finished > 0 and (instance.defines_success or config.problem.target is not None)
        scores = -columns["objective"] if instance.maximize else columns["objective"]
        best = None if np.isnan(scores).all() else int(np.nanargmin(scores))
        exchanges = machine.clock.exchanges(columns["steps"])
        cause = config.dynamics.instability(config.run.dt) or instance.divergence
        return {
            "problem": config.problem.kind,
            "dynamics": config.dynamics.kind,
            "neurons": machine.size,
            "trials": config.run.trials,
            "modules": machine.share.module_count,
            "complete": finished == config.run.trials,
            "statuses": {name: int(count) for name, count in zip(STATUSES, counts, strict=True) if count},
            "divergence": cause if counts[DIVERGED] else None,
            "success_rate": successes / finished if rated else None,
            "success_ci": list(wilson_interval(successes, finished)) if rated else None,
            "objective_name": instance.objective_name,
            "maximize": instance.maximize,
            "best_trial": best,
            "best_objective": None if best is None else _plain_number(columns["objective"][best]),
            "best_solution": None if best is None else columns["solution"][best].tolist(),
            "neuron_steps": int(columns["steps"].sum()) * machine.size,
            "exchanges": int(exchanges.max()),
            "bytes_sent": round(int(exchanges.sum()) * machine.bytes_an_exchange()),
        }


def _held(trace: np.ndarray, samples: int) -> np.ndarray:
    """A trace lengthened by repeating its last sample."""
    return trace if len(trace) == samples else trace[np.minimum(np.arange(samples), len(trace) - 1)]


def _plain_number(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) <= 2**53 else float(value)
