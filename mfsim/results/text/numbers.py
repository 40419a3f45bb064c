"""Numbers as a reader should see them."""

import math
from collections.abc import Mapping
from typing import Any

NONE = "–"
LINK = "phases", "damping", "loss"  # the settings of an exchange that are put into words

_PREFIXES = {-3: "ns", -2: "µs", -1: "ms", 0: "s"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float | None) -> str:
    """An objective: whole numbers in full."""
    if value is None or math.isnan(value):
        return NONE
    return (f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,.7g}").replace("-", "−")


def rounded(value: float) -> str:
    """Write a number to three figures, or as a whole number."""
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


def with_link(exchange: Mapping[str, Any]) -> str:
    """The words that follow a T_com, such as " with even phases and damping 0.3"."""
    return link_words({name: value for name in LINK if (value := exchange.get(name)) and value != "common"})


def link_words(settings: Mapping[str, Any]) -> str:
    """The same for every one of these settings, even a plain one. Their names may begin with "far."."""

    def words(name: str, value: Any) -> str:
        if name.endswith("phases"):
            return f"{value if isinstance(value, str) else 'given'} {name}"
        return f"{name} {float(value):g}" if value else f"no {name}"

    phrases = [words(name.replace(".", " "), value) for name, value in settings.items()]
    return f" with {' and '.join(phrases)}" if phrases else ""
