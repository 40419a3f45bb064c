"""What a team's leader knows of each trial in a batch, and the rules that end them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfsim.engine.batch import lanes_of
from mfsim.engine.machine import Machine
from mfsim.engine.observer import View
from mfsim.engine.survey import ENERGY, STABILITY
from mfsim.network import Outputs
from mfsim.problems import Instance
from mfsim.results.run import DIVERGED, SETTLED, SOLVED, TIMEOUT, UNFINISHED

STILL = 1e-3  # a trial is at rest while neither u nor x has moved this far

# A reading of one trial is a row of these, followed by x, u and θ^ex of the chosen neurons.
READINGS = "stability", "energy", "modular_energy", "objective"
_OBJECTIVE = READINGS.index("objective")


@dataclass
class Outcome:
    """Of a finished batch."""

    trials: range
    columns: dict[str, np.ndarray]  # a row for each trial
    readings: np.ndarray  # (samples, traced trials, readings)
    successes: np.ndarray  # at each sample


class Ledger:
    """`book` holds all that a checkpoint must keep. Its arrays have a row for each trial."""

    def __init__(self, machine: Machine, instance: Instance, site_rows: np.ndarray, trials: range) -> None:
        self.machine, self.instance, self.trials, self._site_rows = machine, instance, trials, site_rows
        config, count = machine.config, len(trials)
        self._traced = max(0, config.output.traced_trials - trials.start)
        self._sign = -1.0 if instance.maximize else 1.0
        self._rest = max(machine.clock.rest, machine.plan.depth - 1)
        self._halt = np.inf if instance.network.outputs is Outputs.REAL else config.dynamics.halting_stability()
        self.book: dict[str, np.ndarray] = {
            "status": np.full(count, UNFINISHED, np.int8),
            "success": np.zeros(count, bool),
            "end": np.zeros(count, int),
            "solved": np.full(count, np.nan),
            "score": np.full(count, np.inf),  # the best objective, with the sign that makes less better
            "answers": np.zeros((count, len(site_rows)), machine.answer_type),
            "path": np.zeros(count),  # how far the trial has moved since the step `anchor`
            "anchor": np.zeros(count, int),
            "latest": np.full((count, len(READINGS) + 3 * len(config.output.neurons)), np.nan),
        }
        if config.output.final_state:
            self.book["x"] = np.zeros((count, machine.size), machine.plan.dtype)
        self.readings: list[np.ndarray] = []
        self.successes: list[int] = []
        self.best: Any = None  # the running trials' best answers, lane by lane

    def note(self, view: View, lanes: np.ndarray, trials: np.ndarray, step: int) -> np.ndarray:
        """Record the trials in these lanes. Returns which of them end now."""
        book, rows, target = self.book, trials - self.trials.start, self.machine.config.problem.target
        verdict = self.instance.judge(view.answers)
        objective, valid = verdict.objective[lanes], verdict.valid[lanes]
        wild = view.wild[lanes] if verdict.diverged is None else (view.wild | verdict.diverged)[lanes]
        success = valid & ~wild
        if target is not None:
            success &= self._sign * (objective - target) <= 1e-12 * abs(target)
        elif not self.instance.defines_success:
            success[:] = False
        book["success"][rows], book["latest"][rows, _OBJECTIVE] = success, objective
        if not self.machine.clock.is_check(step):
            return np.zeros(len(lanes), bool)
        if success.any():
            book["solved"][rows] = np.fmin(book["solved"][rows], np.where(success, step, np.nan))
        acceptable = valid | (not self.instance.constrained)
        self._keep_best(view, lanes, rows, np.where(acceptable, objective, np.nan))
        halted = acceptable & (view.sums[STABILITY, lanes] > self._halt)
        book["status"][rows] = status = self._status(view, lanes, rows, step, success, wild, halted)
        return status != UNFINISHED

    def _keep_best(self, view: View, lanes: np.ndarray, rows: np.ndarray, objective: np.ndarray) -> None:
        before, score = self.book["score"][rows], self._sign * objective
        better = (score < before) | (before == np.inf)
        if better.any():
            self.book["score"][rows] = np.fmin(before, score)
            chosen = np.zeros(view.answers.shape[1], np.uint8)
            chosen[lanes] = better
            if self.best is None:
                self.best = np.zeros_like(view.tiled_answers)
            self.machine.keep_where(self.best, view.tiled_answers, chosen.reshape(len(self.best), -1))

    def _status(
        self,
        view: View,
        lanes: np.ndarray,
        rows: np.ndarray,
        step: int,
        success: np.ndarray,
        wild: np.ndarray,
        halted: np.ndarray,
    ) -> np.ndarray:
        clock, stop, book = self.machine.clock, self.machine.config.run.stop, self.book
        status = np.full(len(lanes), TIMEOUT if step == clock.end else UNFINISHED, np.int8)
        if stop == "solved":
            status[success] = SOLVED
        elif stop == "settled":
            path = book["path"][rows] + view.moved[lanes]
            still = path < STILL
            book["path"][rows] = np.where(still, path, 0)
            book["anchor"][rows] = anchor = np.where(still, book["anchor"][rows], step)
            at_rest = (step - anchor >= self._rest) & (step >= clock.scheduled)
            status[at_rest | halted] = SETTLED
        status[wild] = DIVERGED
        return status

    def note_details(self, view: View, lanes: np.ndarray, trials: np.ndarray) -> None:
        latest, rows = self.book["latest"], trials - self.trials.start
        latest[rows, :_OBJECTIVE] = view.sums[:, lanes].T
        if view.neurons is not None:
            latest[rows, len(READINGS) :] = view.neurons[:, lanes].T

    def close(self, lanes: np.ndarray, trials: np.ndarray, step: int, outputs: np.ndarray | None) -> None:
        rows = trials - self.trials.start
        self.book["end"][rows] = step
        self.book["latest"][rows[self.book["status"][rows] == DIVERGED]] = np.nan
        self.book["answers"][rows] = self.best[lanes_of(self.best, lanes)][:, self._site_rows]
        if outputs is not None:
            self.book["x"][rows] = outputs

    def sample(self) -> None:
        """A trial that has ended keeps its last reading."""
        if self._traced:
            self.readings.append(self.book["latest"][: self._traced].copy())
        self.successes.append(int(np.count_nonzero(self.book["success"])))

    def saved(self, running: np.ndarray) -> dict[str, np.ndarray]:
        arrays = self.book | {"readings": np.array(self.readings), "successes": np.array(self.successes, int)}
        return arrays if self.best is None else arrays | {"best": self.best[lanes_of(self.best, running)]}

    def restore(self, arrays: dict[str, np.ndarray], tiles: int) -> None:
        """The running trials are in the first lanes, in the order in which they were saved."""
        self.book = {name: arrays[name] for name in self.book}
        self.readings, self.successes = list(arrays["readings"]), list(arrays["successes"])
        if (best := arrays.get("best")) is not None:
            self.best = np.zeros((tiles, best.shape[1], self.machine.plan.width), best.dtype)
            self.best[lanes_of(self.best, np.arange(len(best)))] = best

    def outcome(self) -> Outcome:
        book, tick = self.book, self.machine.clock.tick
        diverged = book["status"] == DIVERGED
        solutions = self.instance.solutions(book["answers"].T)
        solutions[diverged] = np.nan if solutions.dtype.kind == "f" else -1
        columns = {
            "success": book["success"],
            "status": book["status"],
            "steps": book["end"],
            "t_solved": np.where(diverged, np.nan, book["solved"] * tick),
            "energy": book["latest"][:, ENERGY],
            "objective": np.where(diverged | (book["score"] == np.inf), np.nan, self._sign * book["score"] + 0.0),
            "solution": solutions,
        }
        if "x" in book:
            book["x"][diverged] = np.nan
            columns["x"] = book["x"]
        return Outcome(self.trials, columns, np.array(self.readings), np.array(self.successes))
