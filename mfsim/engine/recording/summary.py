"""What the finished trials of a run add up to."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfsim.engine.job.job import Job
from mfsim.engine.links.traffic import publications
from mfsim.engine.recording.remarks import remarks_on
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.run import LONGEST_LISTED
from mfsim.results.schema import DIVERGED, STATUSES, UNFINISHED, RunSummary, TrialColumns

_NOT_FUSED = (
    "A rank's processor has no fused multiply-add, and so rounds in its own way. "
    "The run is right, but other processors will not repeat it bit for bit."
)


class Execution(NamedTuple):
    """How a run was carried out, as opposed to what it found."""

    ranks: int
    seconds: dict[str, float]
    output: Path | None
    fused_multiply_add: bool  # whether every rank's processor has it


def is_complete(columns: dict[str, Any]) -> bool:
    return bool((columns["status"] != UNFINISHED).all())


def summarise(job: Job, columns: dict[str, Any], sent: np.ndarray, execution: Execution) -> RunSummary:
    """`sent` has the bytes of each module, near and far."""
    config = job.config
    instance = job.instance
    trials = TrialColumns(*(columns[name] for name in TrialColumns._fields))
    counts = np.bincount(trials.status, minlength=len(STATUSES))
    finished = int(counts.sum() - counts[UNFINISHED])
    successes = int(trials.success.sum())
    is_rated = finished > 0 and (instance.defines_success or config.problem.target is not None)
    has_solutions = is_rated and successes > 0

    best = _best_trial(trials.objective, instance.maximize)
    solutions = columns["solution"]
    is_listed = best is not None and solutions.shape[1] <= LONGEST_LISTED
    most_exchanges = np.max(_exchanges(job, trials.steps.max(keepdims=True)))
    all_exchanges = np.mean(_exchanges(job, trials.steps))
    divergence = config.dynamics.instability(config.run.dt) or instance.divergence
    return RunSummary(
        problem=config.problem.kind,
        dynamics=config.dynamics.kind,
        neurons=job.network.size,
        trials=config.run.trials,
        modules=job.modules,
        complete=is_complete(columns),
        statuses={name: int(count) for name, count in zip(STATUSES, counts, strict=True) if count},
        divergence=divergence if counts[DIVERGED] else None,
        remarks=remarks_on(job, trials) + ([] if execution.fused_multiply_add else [_NOT_FUSED]),
        success_rate=successes / finished if is_rated else None,
        success_ci=list(wilson_interval(successes, finished)) if is_rated else None,
        objective_name=instance.objective_name,
        maximize=instance.maximize,
        best_trial=best,
        best_objective=None if best is None else _plain_number(trials.objective[best]),
        best_solution=solutions[best].tolist() if is_listed else None,
        neuron_steps=int(trials.steps.sum()) * job.network.size,
        exchanges=int(most_exchanges),
        bytes_sent=round(sent.sum()),
        bytes_sent_far=round(sent[:, 1].sum()),
        exchanges_per_solution=float(all_exchanges) / successes if has_solutions else None,
        bytes_per_solution=float(sent.sum()) / successes if has_solutions else None,
        ranks=execution.ranks,
        seconds=execution.seconds,
        output=str(execution.output) if execution.output else None,
    )


def _best_trial(objectives: np.ndarray, maximize: bool) -> int | None:
    scores = -objectives if maximize else objectives
    return None if np.isnan(scores).all() else int(np.nanargmin(scores))


def _exchanges(job: Job, steps: np.ndarray) -> Any:
    """How often each module publishes, near and far, in trials of these lengths taken together."""
    ticks = steps * job.clock.ticks_per_step
    return publications(job.clock.exchange, ticks) + publications(job.clock.far, ticks)


def _plain_number(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) <= 2**53 else float(value)
