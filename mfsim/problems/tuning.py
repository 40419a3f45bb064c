"""For problems that bring searched settings of their own."""

from collections.abc import Mapping
from math import exp, log
from statistics import fmean
from typing import Any

from mfsim.problems.base import Defaults, Problem

# The power of the field's unit in each setting that a `Trait` promises.
_POWERS = {"beta": -1, "alpha": 1, "tau_x": 1, "gamma": 1, "noise": 1}
_SAME_UNIT = 4.0  # the factor within which a penalty counts as near its searched value
_LONGEST_DELAY = 250  # past which a delayed run is taken to be cut into modules


def schedule(start: float, to: float) -> dict[str, float]:
    """It lasts as long as the run, whatever t_max the user chooses."""
    return {"from": float(start), "to": float(to)}


def annealing_steps(steps: float, sites: int, update: str) -> int:
    """The delayed update hears from site n only after n steps, so it needs longer for the same progress."""
    return round(steps * max(1, min(sites, _LONGEST_DELAY) / 25) if update == "delayed" else steps)


def unit_of(tuned: Defaults, problem: Problem, *penalties: str) -> float:
    """The unit of energy that the user's penalties imply.

    Near their searched values they only change the balance of the energy's parts. Far from them they are taken to be
    in another unit, since no search has covered such a balance.
    """
    given = {name: value for name in penalties if (value := getattr(problem, name) or 0) > 0}
    change = fmean([log(value / tuned["problem"][name]) for name, value in given.items()] or [0])
    return exp(change) if abs(change) > log(_SAME_UNIT) else 1.0


def in_unit(tuned: Defaults, problem: Problem, unit: float) -> Defaults:
    """Searched settings for an energy `unit` times as large, with the problem's own weights where the user set them."""
    weights = {name: unit * value for name, value in tuned["problem"].items()}
    weights |= {name: value for name in weights if (value := getattr(problem, name)) is not None}
    dynamics = {name: _times(value, unit ** _POWERS.get(name, 0)) for name, value in tuned.get("dynamics", {}).items()}
    return tuned | {"problem": weights, "dynamics": dynamics}


def _times(value: Any, factor: float) -> Any:
    if factor == 1:
        return value
    if isinstance(value, Mapping):
        return {**value, **schedule(factor * value["from"], factor * value["to"])}
    return factor * value
