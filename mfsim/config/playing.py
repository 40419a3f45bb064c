"""The defaults that follow a run's input, so that each of its rows is played, and for as long as it should be."""

from math import ceil
from typing import Any

from mfsim.config.sections import Input, RunSection
from mfsim.dynamics import Dynamics

_MOST_DIVISIONS = 1000  # of the step; the rows of a still finer input are averaged over each step


def playing_whole(drive: Input, run: RunSection, dynamics: Dynamics, dt_is_given: bool) -> dict[str, Any]:
    """Defaults for the section [run], where `run` has those that it would have without an input."""
    defaults: dict[str, Any] = {}
    step = 1.0 if dynamics.discrete else run.dt
    if not (dynamics.discrete or dt_is_given):
        step = defaults["dt"] = _dividing_step(run.dt, drive.every)
    if drive.duration > run.t_max:
        defaults["t_max"] = step * _steps_to_cover(drive.duration, step)
    if run.stop == "solved":  # Such a trial would not wait for the input, as one that settles does.
        defaults["stop"] = "never"
    return defaults


def _dividing_step(longest: float, every: float) -> float:
    """The longest step up to `longest` of which a row lasts a whole number."""
    steps = _steps_to_cover(every, longest)
    if round(every / longest, 6) == steps:
        return longest
    return max(every / steps, longest / _MOST_DIVISIONS)


def _steps_to_cover(time: float, step: float) -> int:
    return max(1, ceil(round(time / step, 6)))
