"""What the finished trials of a run add up to."""

from typing import Any

import numpy as np

from mfsim.engine.job.clock import takes_turns
from mfsim.engine.job.job import Job
from mfsim.engine.links.traffic import publications
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.run import DIVERGED, LONGEST_LISTED, STATUSES, UNFINISHED
from mfsim.results.text.numbers import counted

_MANY_DELAYED_SITES = 1000  # from about this many in a module, the cuts of bisections worsen
_WORTH_A_REMARK = 0.25  # of the finished trials
_ROUNDING = 1e-9  # the share by which two times may differ and still be the same


def summarise(job: Job, columns: dict[str, Any], sent: np.ndarray) -> dict[str, Any]:
    """`sent` has the bytes of each module, near and far."""
    config, instance, counts = job.config, job.instance, np.bincount(columns["status"], minlength=len(STATUSES))
    finished, successes = int(counts.sum() - counts[UNFINISHED]), int(columns["success"].sum())
    rated = finished > 0 and (instance.defines_success or config.problem.target is not None)
    scores = -columns["objective"] if instance.maximize else columns["objective"]
    best = None if np.isnan(scores).all() else int(np.nanargmin(scores))
    solutions = columns["solution"]
    ticks, schedules = columns["steps"] * job.clock.ticks_per_step, (job.clock.exchange, job.clock.far)
    longest, in_all = (sum(publications(schedule, some) for schedule in schedules) for some in ([ticks.max()], ticks))
    cause = config.dynamics.instability(config.run.dt) or instance.divergence
    return {
        "problem": config.problem.kind,
        "dynamics": config.dynamics.kind,
        "neurons": job.network.size,
        "trials": config.run.trials,
        "modules": job.modules,
        "complete": finished == config.run.trials,
        "statuses": {name: int(count) for name, count in zip(STATUSES, counts, strict=True) if count},
        "divergence": cause if counts[DIVERGED] else None,
        "remarks": _remarks(job, columns, finished),
        "success_rate": successes / finished if rated else None,
        "success_ci": list(wilson_interval(successes, finished)) if rated else None,
        "objective_name": instance.objective_name,
        "maximize": instance.maximize,
        "best_trial": best,
        "best_objective": None if best is None else _plain_number(columns["objective"][best]),
        "best_solution": None if best is None or solutions.shape[1] > LONGEST_LISTED else solutions[best].tolist(),
        "neuron_steps": int(columns["steps"].sum()) * job.network.size,
        "exchanges": int(np.max(longest)),
        "bytes_sent": round(sent.sum()),
        "bytes_sent_far": round(sent[:, 1].sum()),
        "exchanges_per_solution": float(np.mean(in_all)) / successes if rated and successes else None,
        "bytes_per_solution": float(sent.sum()) / successes if rated and successes else None,
    }


def _remarks(job: Job, columns: dict[str, Any], finished: int) -> list[str]:
    """What a user should know before trusting the figures, each with the setting to change."""
    config, remarks = job.config, job.config.dynamics.remarks(job.config.run.dt)
    cycling, undecided = (int(columns[name].sum()) for name in ("cycling", "undecided"))
    if cycling > _WORTH_A_REMARK * finished:
        shorter = "exchange.t_com and exchange.delay" if config.exchange.delay else "exchange.t_com"
        others = "exchange.phases = 'even', exchange.damping or exchange.order = 'sequential'"
        turns = "" if job.clock.exchange.sequential_modules else f", or set {others}"
        remarks.append(f"{counted(cycling, 'trial')} ended in a cycle with the exchange. Lower {shorter}{turns}.")
    if undecided > _WORTH_A_REMARK * finished:
        remarks.append(config.dynamics.undecided_remark())
    if finished and not remarks and _found_nothing(job, columns):
        problem = config.problem
        remarks.append(
            f"No trial found a solution. Raise run.t_max, or use dynamics.kind = '{problem.default_dynamics}', "
            f"which is the default for {problem.kind}."
        )
    remarks += _input_remarks(job)
    if _is_delayed_too_far(job):
        remarks.append(
            "Under the delayed update, news takes as many steps as a module has sites, so answers of modules this "
            "large are poor. Use update = 'asynchronous', or modules of about 50 with exchange.order = 'sequential'."
        )
    if job.modules > 1 and takes_turns(config):
        remarks.append(
            "At exchange.t_com = 0 the modules take turns, as their neurons do, so ranks wait for each other. "
            "From t_com = 1 they run side by side."
        )
    return remarks


def _is_delayed_too_far(job: Job) -> bool:
    sites_a_module = job.network.size / job.network.site / job.modules
    return job.config.use().update == "delayed" and sites_a_module >= _MANY_DELAYED_SITES


def _found_nothing(job: Job, columns: dict[str, Any]) -> bool:
    """Whether a dynamics that the user chose never solved a problem, with no stale exchange or target to blame."""
    config = job.config
    is_chosen = config.dynamics.kind != config.problem.default_dynamics
    is_unsplit = job.modules == 1 or config.exchange.t_com == 0
    seeks_any_solution = job.instance.defines_success and config.problem.target is None
    ran_properly = not (columns["status"] == DIVERGED).any()
    return is_chosen and is_unsplit and seeks_any_solution and ran_properly and np.isnan(columns["t_solved"]).all()


def _input_remarks(job: Job) -> list[str]:
    """Where the user's step or length does not play the input as it is written."""
    run = job.config.run
    if run.input is None:
        return []
    remarks = []
    if run.input.every < job.clock.step_time * (1 - _ROUNDING):
        what = "their mean" if run.input_sampling == "mean" else "only the first"
        remedy = "Raise run.input.every to 1" if job.config.dynamics.discrete else "Lower run.dt to run.input.every"
        remarks.append(f"Each step spans several rows of the input, and gets {what}. {remedy} to play them one by one.")
    if run.t_max < run.input.duration * (1 - _ROUNDING):
        remarks.append(f"The input lasts until {run.input.duration:g}, but run.t_max = {run.t_max:g} cuts it short.")
    return remarks


def _plain_number(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) <= 2**53 else float(value)
