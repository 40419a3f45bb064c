"""The defaults that depend on each other, in the order in which they follow: weights, gain, step."""

from math import inf
from typing import Any, NamedTuple

from mfsim.dynamics.base import Dynamics
from mfsim.network.scales import Scales
from mfsim.problems import Defaults

_YIELDING = 1.0, 0.85, 0.7, 0.6, 0.5  # of a default gain, to a step that the user chose
_CLEAR = 0.9  # of the longest step


class Settlement(NamedTuple):
    defaults: Defaults  # for every section
    longest_step: float
    limitations: list[str]  # of the dynamics on this network, for the summary


def settle(dynamics: Dynamics, searched: Defaults, scales: Scales, dt: float, dt_is_given: bool) -> Settlement:
    """What the user gave comes first, then what the problem has had searched, then what follows from the scales."""
    derived = dynamics.with_defaults(searched.get("dynamics", {})).derive(scales)
    defaults: Defaults = {"dynamics": {}, "run": {}}
    for layer in dynamics.defaults, derived, searched:
        for name, values in layer.items():
            defaults[name] = defaults.get(name, {}) | values
    if dt_is_given:
        defaults["dynamics"] = _with_gain_for(dt, dynamics, defaults["dynamics"], scales)
    dynamics = dynamics.with_defaults(defaults["dynamics"])
    longest = dynamics.longest_step(scales)
    run = defaults["run"]
    if dt_is_given:
        run["dt"] = dt
    elif searched.get("run", {}).get("dt", inf) >= longest:  # a searched step needs no room for error
        run["dt"] = dynamics.default_step(run.get("dt", dt), longest)
    if length := dynamics.run_length(run["dt"]):
        run.setdefault("t_max", length)
    return Settlement(defaults, longest, dynamics.limitations(scales))


def _with_gain_for(dt: float, dynamics: Dynamics, values: dict[str, Any], scales: Scales) -> dict[str, Any]:
    """A default gain falls by up to half to suit the step. Any lower, and the outputs would not decide."""
    if dynamics.gain_setting is None or not isinstance(gain := values.get(dynamics.gain_setting), float):
        return values
    lowered = (values | {dynamics.gain_setting: share * gain} for share in _YIELDING)
    return next((each for each in lowered if dt <= _CLEAR * dynamics.with_defaults(each).longest_step(scales)), values)
