"""What a run's summary and its table of trials consist of. docs/results.md says what each entry means."""

from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

STATUSES = "unfinished", "settled", "solved", "timeout", "diverged"
UNFINISHED, SETTLED, SOLVED, TIMEOUT, DIVERGED = range(len(STATUSES))


class RunSummary(TypedDict):
    """Files of format 1 lack the entries that are not required."""

    problem: str
    dynamics: str
    neurons: int
    trials: int
    modules: int
    complete: bool
    statuses: dict[str, int]
    divergence: str | None
    remarks: NotRequired[list[str]]
    success_rate: float | None
    success_ci: list[float] | None
    objective_name: str
    maximize: bool
    best_trial: int | None
    best_objective: float | None
    best_solution: list[Any] | None
    neuron_steps: int
    exchanges: int
    bytes_sent: int
    bytes_sent_far: NotRequired[int]
    exchanges_per_solution: NotRequired[float | None]
    bytes_per_solution: NotRequired[float | None]
    ranks: int
    seconds: dict[str, float]
    output: str | None


class TrialColumns(NamedTuple):
    """The columns that have one number for each trial. `solution`, `x` and the final state have a row for each."""

    success: np.ndarray
    undecided: np.ndarray
    cycling: np.ndarray
    status: np.ndarray
    steps: np.ndarray
    t_solved: np.ndarray
    energy: np.ndarray
    objective: np.ndarray

    @classmethod
    def unfinished(cls, trials: int) -> "TrialColumns":
        """The columns of so many trials that have yet to end."""
        return cls(
            success=np.zeros(trials, bool),
            undecided=np.zeros(trials, bool),
            cycling=np.zeros(trials, bool),
            status=np.full(trials, UNFINISHED, np.int8),
            steps=np.zeros(trials, int),
            t_solved=np.full(trials, np.nan),
            energy=np.full(trials, np.nan),
            objective=np.full(trials, np.nan),
        )
