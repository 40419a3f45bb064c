"""Settings and their values, as a reader should see them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfsim.dynamics import DYNAMICS
from mfsim.results.run import Run
from mfsim.results.text.numbers import NONE, counted

T_COM, FAR_T_COM, RANKS, CASE = "exchange.t_com", "exchange.far.t_com", "ranks", "case"

_SYMBOLS = {
    T_COM: "T_com",
    "dynamics.alpha": "α",
    "dynamics.beta": "β",
    "dynamics.gamma": "γ",
    "dynamics.tau": "τ",
    "dynamics.tau_x": "τ_x",
    FAR_T_COM: "far T_com",
    "run.seed": "run seed",
    "device.seed": "device seed",
    "dynamics.kind": "dynamics",
    "problem.kind": "problem",
    "problem.seed": "graph seed",
    "modules.count": "modules",
}
_NETWORKS = {
    "measured": "the measured network",
    "given": "the given network",
    "gigabit": "Gigabit Ethernet",
    "infiniband": "InfiniBand",
}
_UNSET = {"exchange.bits": "unrounded", "device.weight_bits": "exact weights", "device.bias_bits": "exact biases"}
_LONGEST_NAME = 40


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME // 2 - 1]}…{text[-_LONGEST_NAME // 2 :]}"


def name_of(setting: str) -> str:
    """What the papers call a setting."""
    return _SYMBOLS.get(setting) or shortened(setting.partition(".")[2] or setting)


def network_name(network: str) -> str:
    return _NETWORKS.get(network, network)


def described(values: Mapping[str, Any]) -> str:
    """Such as "T_com = 0.3, 4 ranks"."""
    return ", ".join(phrase(setting, value) for setting, value in values.items())


def phrase(setting: str, value: Any) -> str:
    shown = shortened(plain(value))
    if shown in (NONE, ""):
        return _UNSET.get(setting, f"{name_of(setting)} not set")
    if setting == T_COM and value == 0:
        return "exchange at every step"
    if setting in (RANKS, "modules.count") and isinstance(value, int):
        return counted(value, "rank" if setting == RANKS else "module")
    if setting == CASE:
        return shown if isinstance(value, str) else f"case {shown}"
    return f"{name_of(setting)} = {shown}"


def plain(value: Any) -> str:
    if isinstance(value, float):
        return NONE if math.isnan(value) else f"{value:.12g}"
    return NONE if value is None else str(value)


def time_unit(run: Run) -> str:
    """The unit of a run's times: "steps", "τ", or nothing where τ is not 1."""
    dynamics = run.config["dynamics"]
    if dynamics["kind"] in DYNAMICS.kinds:
        counts_steps = DYNAMICS[dynamics["kind"]].discrete
    else:  # A plugin's dynamics need not be loaded here, so its finished trials have to tell.
        finished = ~np.isnan(run.trials.t_end)
        if not finished.any():
            return ""
        counts_steps = "tau" not in dynamics and np.array_equal(run.trials.t_end[finished], run.trials.steps[finished])
    if counts_steps:
        return "steps"
    return "τ" if has_unit_tau(dynamics) else ""


def has_unit_tau(dynamics: Mapping[str, Any]) -> bool:
    """Whether these settings leave τ at 1, in the mean if it has a spread."""
    tau = dynamics.get("tau", 1)
    return (tau.get("mean") if isinstance(tau, Mapping) else tau) == 1


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
