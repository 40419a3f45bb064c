"""Settings and users' text, as a reader should see them."""

import math
from collections.abc import Mapping
from typing import Any

from mfsim.results.numbers import NONE, counted

T_COM, RANKS, CASE = "exchange.t_com", "ranks", "case"

_SYMBOLS = {
    T_COM: "T_com",
    "dynamics.alpha": "α",
    "dynamics.beta": "β",
    "dynamics.gamma": "γ",
    "dynamics.tau": "τ",
    "dynamics.kind": "dynamics",
    "problem.kind": "problem",
    "problem.seed": "graph seed",
    "modules.count": "modules",
}
_TYPESET = {T_COM: r"$T_\mathrm{com}$", "dynamics.tau_x": r"$\tau_x$"}
_LONGEST_LABEL = 40


def literal(text: str) -> str:
    """Users' text for matplotlib, which would typeset what stands between dollars and hide what starts with `_`."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2 - 1]}…{text[-_LONGEST_LABEL // 2 :]}"
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


def name_of(setting: str, typeset: bool = False) -> str:
    """What the papers call a setting; with `typeset`, for matplotlib."""
    name = _SYMBOLS.get(setting) or setting.partition(".")[2] or setting
    return _TYPESET.get(setting, literal(name)) if typeset else name


def described(values: Mapping[str, Any], typeset: bool = False) -> str:
    """Such as "T_com = 0.3, 4 ranks"."""
    return ", ".join(_one(setting, value, typeset) for setting, value in values.items())


def _one(setting: str, value: Any, typeset: bool) -> str:
    shown = literal(plain(value)) if typeset else plain(value)
    if setting == T_COM and value == 0:
        return "exchange at every step"
    if setting in (RANKS, "modules.count") and isinstance(value, int):
        return counted(value, "rank" if setting == RANKS else "module")
    if setting == CASE:
        return shown if isinstance(value, str) else f"case {shown}"
    return f"{name_of(setting, typeset)} = {shown}"


def plain(value: Any) -> str:
    if isinstance(value, float):
        return NONE if math.isnan(value) else f"{value:.12g}"
    return NONE if value is None else str(value)


def time_unit(config: Mapping[str, Any]) -> str:
    """Of the times in a run's full config: "steps", "τ", or nothing where τ is not 1."""
    dynamics = config["dynamics"]
    return "steps" if "tau" not in dynamics else "τ" if dynamics["tau"] == 1 else ""


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
