"""Numbers, settings and users' text, as a reader should see them."""

import math
from collections.abc import Mapping
from typing import Any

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
_PREFIXES = {-3: "ns", -2: "µs", -1: "ms", 0: "s"}
_LONGEST_LABEL = 40
NONE = "–"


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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float | None) -> str:
    """An objective: whole numbers in full."""
    if value is None or math.isnan(value):
        return NONE
    return (f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,.7g}").replace("-", "−")


def rounded(value: float) -> str:
    """To three figures, or to a whole number."""
    if not math.isfinite(value):
        return NONE if math.isnan(value) else "∞"
    return f"{value:,.0f}" if 999 < value < 1e6 else f"{value:.3g}"


def percent(share: float) -> str:
    """Never 0% or 100% for what is neither."""
    if math.isnan(share):
        return NONE
    nearest_end = min(share, 1 - share)
    return f"{share:.{max(1, math.ceil(-math.log10(nearest_end)) - 2) if nearest_end > 0 else 0}%}"


def duration(seconds: float) -> str:
    if not 0 < seconds < math.inf:
        return rounded(seconds)
    power = min(0, max(-3, math.floor(math.log10(seconds * 1.0005) / 3)))
    return f"{rounded(seconds / 1000**power)}\N{NO-BREAK SPACE}{_PREFIXES[power]}"


def time_unit(config: Mapping[str, Any]) -> str:
    """Of the times in a run's full config: "steps", "τ", or nothing where τ is not 1."""
    dynamics = config["dynamics"]
    return "steps" if "tau" not in dynamics else "τ" if dynamics["tau"] == 1 else ""


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
