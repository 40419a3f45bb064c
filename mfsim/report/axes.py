"""Scales and ticks that suit the values, and bars of any number."""

from collections.abc import Callable
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import Bbox

from mfsim.report.lettering import typeset
from mfsim.report.words import shortened
from mfsim.results.text.numbers import NONE

_MOST_TICKS = 9
_MOST_NAMES = 24
_NAME_LINE = 22  # letters, beside an axis
_MOST_GAPS = 64  # bars, past which gaps between them would be finer than the pixels
_ROUND_STEPS = [1, 2, 5, 10]


def whole_ticks(*axes: Any, most: int = 8) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=_ROUND_STEPS))


def name_ticks(axis: Any, names: list[str], most: int = _MOST_NAMES) -> None:
    """Put these names on the ticks at 0, 1, 2 and so on."""
    stride = -(-len(names) // most)
    shown = ["not set" if name in (NONE, "") else shortened(name) for name in names[::stride]]
    crowded = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 56
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    lines = [wrap(name, _NAME_LINE) if axis.axis_name == "y" else [name] for name in shown]
    axis.set_ticks(range(0, len(names), stride), ["\n".join(map(typeset, some)) for some in lines], **slant)


def crowd_towards_least(values: np.ndarray) -> bool:
    """Whether these sorted values of a setting are better shown by their logarithms."""
    positive = values[values > 0]
    return bool(values[0] >= 0 and len(positive) > 2 and np.median(positive) < 0.3 * positive[-1] > 4 * positive[0])


def setting_scale(ax: Axes, values: np.ndarray) -> None:
    """Choose the scale of x for these sorted values. A logarithmic scale has room for a 0."""
    positive = values[values > 0]
    if crowd_towards_least(values):
        if values[0] == 0:
            ax.set_xscale("symlog", linthresh=positive[0], linscale=0.35)
        else:
            ax.set_xscale("log")
        apart = np.diff(np.log(positive)).min() > 0.07 * np.log(positive[-1] / positive[0])
        ticks = values if apart and len(values) <= _MOST_TICKS else round_numbers(values)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.xaxis.set_minor_locator(NullLocator())
    elif len(values) <= _MOST_TICKS and (np.diff(values) >= 0.08 * np.ptp(values)).all():
        ax.set_xticks(values, [f"{value:g}" for value in values])
    elif values.dtype.kind in "iu":
        whole_ticks(ax.xaxis)


def round_numbers(values: np.ndarray) -> list[float]:
    """Ticks for a logarithmic scale over these sorted values."""
    low, high = values[values > 0][0], values[-1]
    powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in (1, 2, 5), (1, 3), (1,):
        ticks = [tick for tick in np.outer(10**powers, steps).ravel() if 0.999 * low < tick < 1.001 * high]
        if len(ticks) < _MOST_TICKS:
            break
    return [0] * int(values[0] == 0) + ticks


def log_ticks(axis: Any, low: float, high: float, show: Callable[[float], str]) -> None:
    steps = (1, 1.5, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5) if high < 500 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))
    axis.set_minor_locator(NullLocator())


def ratio_scale(ax: Axes, show: Callable[[float], str]) -> None:
    """Choose the scale of y for positive values. It is logarithmic where they span enough for that to help."""
    low, high = ax.dataLim.intervaly
    if high > 10 * low > 0:
        ax.set_yscale("log")
        log_ticks(ax.yaxis, low, high, show)
    else:
        ax.yaxis.set_major_formatter(lambda value, _: show(value))


def percent_scale(ax: Axes) -> None:
    """Scale y for shares, with no tick below 0 or above 100%."""
    low, high = Bbox.union([one.dataLim for one in ax.get_shared_y_axes().get_siblings(ax) if one.has_data()]).intervaly
    low = 0 if low < high / 3 else low
    margin = 0.04 * (high - low) or 0.01
    ax.set_ylim(low - margin, high + margin)
    ax.yaxis.set_major_locator(MaxNLocator(8, steps=_ROUND_STEPS))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if high - low > 0.06 else None))


def bars(ax: Axes, bottoms: np.ndarray, tops: np.ndarray, **look: Any) -> None:
    """One at each of 0, 1, 2 and so on. They are one outline, which draws at once however many they are."""
    half = 0.4 if len(tops) <= _MOST_GAPS else 0.5
    edges = np.add.outer(np.arange(len(tops)), [-half, half]).ravel()
    bottoms, tops = (np.column_stack([ends, np.zeros(len(ends))]).ravel()[:-1] for ends in (bottoms, tops))
    ax.stairs(tops, edges, baseline=bottoms, fill=True, linewidth=0, **look)
    ax.set_xlim(-0.6, len(edges) / 2 - 0.4)
    ax.grid(False, axis="x")
    whole_ticks(ax.xaxis, most=10)
