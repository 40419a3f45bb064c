"""What a user should know before trusting a run's figures. Each remark names the setting to change."""

from collections.abc import Iterator

import numpy as np

from mfsim.config.idle import remarks_on_idle_settings
from mfsim.engine.job.clock import takes_turns
from mfsim.engine.job.job import Job
from mfsim.results.schema import DIVERGED, UNFINISHED, TrialColumns
from mfsim.results.text.numbers import counted

_MANY_DELAYED_SITES = 1000  # from about this many in a module, the cuts of bisections worsen
_WORTH_A_REMARK = 0.25  # of the finished trials
_ROUNDING = 1e-9  # the share by which two times may differ and still be the same


def remarks_on(job: Job, trials: TrialColumns) -> list[str]:
    """All the remarks on a run. Those that may explain a poor result come first."""
    config = job.config
    remarks = [*config.dynamics.remarks(config.run.dt), *_on_endings(job, trials)]
    if not remarks and _found_nothing(job, trials):
        remarks.append(
            f"No trial found a solution. Raise run.t_max, or use dynamics.kind = '{config.problem.default_dynamics}', "
            f"which is the default for {config.problem.kind}."
        )
    remarks += _on_input(job)
    remarks += _on_update_order(job)
    remarks += remarks_on_idle_settings(config, job.network.outputs)
    return remarks


def _on_endings(job: Job, trials: TrialColumns) -> Iterator[str]:
    """Remark if many trials ended in a cycle, or with outputs in the middle of their range."""
    many = _WORTH_A_REMARK * np.count_nonzero(trials.status != UNFINISHED)
    cycling = int(trials.cycling.sum())
    if cycling > many:
        shorter = "exchange.t_com and exchange.delay" if job.config.exchange.delay else "exchange.t_com"
        others = "exchange.phases = 'even', exchange.damping or exchange.order = 'sequential'"
        alternatives = "" if job.clock.exchange.sequential_modules else f", or set {others}"
        yield f"{counted(cycling, 'trial')} ended in a cycle with the exchange. Lower {shorter}{alternatives}."
    if trials.undecided.sum() > many:
        yield job.config.dynamics.undecided_remark()


def _found_nothing(job: Job, trials: TrialColumns) -> bool:
    """Whether a dynamics that the user chose never solved a problem, with no stale exchange or target to blame."""
    config = job.config
    is_chosen = config.dynamics.kind != config.problem.default_dynamics
    is_unsplit = job.modules == 1 or config.exchange.t_com == 0
    seeks_any_solution = job.instance.defines_success and config.problem.target is None
    ran_properly = (trials.status != UNFINISHED).any() and not (trials.status == DIVERGED).any()
    return bool(is_chosen and is_unsplit and seeks_any_solution and ran_properly and np.isnan(trials.t_solved).all())


def _on_input(job: Job) -> Iterator[str]:
    """Remark if the user's step or length does not play the input as it is written."""
    run = job.config.run
    if run.input is None:
        return
    if run.input.every < job.clock.step_time * (1 - _ROUNDING):
        what = "their mean" if run.input_sampling == "mean" else "only the first"
        remedy = "Raise run.input.every to 1" if job.config.dynamics.discrete else "Lower run.dt to run.input.every"
        yield f"Each step spans several rows of the input, and gets {what}. {remedy} to play them one by one."
    if run.t_max < run.input.duration * (1 - _ROUNDING):
        yield f"The input lasts until {run.input.duration:g}, but run.t_max = {run.t_max:g} cuts it short."


def _on_update_order(job: Job) -> Iterator[str]:
    """Remark if neurons that are updated one by one suit the modules badly."""
    sites_a_module = job.network.size / job.network.site / job.modules
    if job.config.use().update == "delayed" and sites_a_module >= _MANY_DELAYED_SITES:
        yield (
            "Under the delayed update, news takes as many steps as a module has sites, so answers of modules this "
            "large are poor. Use update = 'asynchronous', or modules of about 50 with exchange.order = 'sequential'."
        )
    if job.modules > 1 and takes_turns(job.config):
        yield (
            "At exchange.t_com = 0 the modules take turns, as their neurons do, so ranks wait for each other. "
            "From t_com = 1 they run side by side."
        )
