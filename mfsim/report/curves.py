"""A sweep's figures against one of its settings."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from mfsim.report.look import COLOURS, MARKERS, NothingToDraw, canvas, legend
from mfsim.report.series import Where, abscissa, chosen, column, free_axes, is_numeric, levels, split
from mfsim.report.words import CASE, RANKS, T_COM, described, literal, name_of, with_unit
from mfsim.results.numbers import duration
from mfsim.results.sweep import Sweep

_MOST_CURVES = 32
_MOST_TICKS = 9
_MOST_NAMES = 24


def success(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The success rate with its 95% interval, against T_com or the setting `x`."""
    ax = _curves(sweep, "success_rate", ax, x, where)
    ax.set(ylabel="success rate", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def objective(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The mean over the trials of their best objective, with its 95% interval."""
    ax = _curves(sweep, "mean_objective", ax, x, where)
    names = {record.summary["objective_name"] for record in sweep.records if record.summary}
    ax.set_ylabel(f"mean {literal(names.pop()) if len(names) == 1 else 'objective'}")
    return ax


def time_to_solution(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The simulated time that gives a solution with probability 0.99, with its interval."""
    ax = _curves(sweep, "tts_tau", ax, x, where)
    ax.set(ylabel=with_unit("time to solution", tau_or_steps(sweep)))
    _logarithmic(ax)
    return ax


def step_time(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The measured wall time of one step of all trials, from the fastest repeat to the slowest."""
    ax = _curves(sweep, "step_seconds", ax, x, where)
    ax.set(ylabel="time a step")
    _logarithmic(ax)
    ax.yaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    return ax


def rows_with(sweep: Sweep, figure: str) -> np.ndarray:
    """Those that have this column, each result once."""
    table = sweep.table[~np.isnan(sweep.table[figure])]
    if figure == "step_seconds":
        return table[~table["oversubscribed"]]
    if sweep.modules_follow_ranks is False:  # the ranks then change no result
        settings = [axis for axis in sweep.axes if axis not in (RANKS, CASE)]
        return table[np.isin(table["point"], [rows["point"][0] for _, rows in split(table, settings)])]
    return table


def looks(count: int) -> list[dict[str, Any]]:
    """The colour and marker of each of this many curves."""
    if count <= len(COLOURS):
        return [{"color": colour, "marker": marker} for colour, marker in zip(COLOURS, MARKERS, strict=True)][:count]
    return [{"color": colour, "marker": "."} for colour in colormaps["viridis"](np.linspace(0, 0.9, count))]


def is_named(curve: int, count: int) -> bool:
    """Of many curves, whose colours run in order, a legend names a few."""
    return curve in np.linspace(0, count - 1, min(count, len(COLOURS))).round()


def tau_or_steps(sweep: Sweep) -> str:
    return "τ" if any(record.tau_steps != 1 for record in sweep.records) else "steps"


def axis_label(sweep: Sweep, axis: str) -> str:
    dynamics = {key.lower(): value for key, value in sweep.config.get("dynamics", {}).items()}
    own_tau = dynamics.get("tau", 1) != 1 or "dynamics.tau" in sweep.axes
    if axis == RANKS:
        return "ranks, each with one module" if sweep.modules_follow_ranks else "ranks"
    return with_unit(name_of(axis, typeset=True), tau_or_steps(sweep) if axis == T_COM and not own_tau else "")


def name_ticks(axis: Any, names: list[str], most: int = _MOST_NAMES) -> None:
    """At 0, 1, 2 and so on."""
    stride = -(-len(names) // most)
    labels = [literal(name) for name in names[::stride]]
    crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 56
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(0, len(names), stride), labels, **slant)


def _curves(sweep: Sweep, figure: str, ax: Axes | None, x: str | None, where: Where) -> Axes:
    table = chosen(sweep, rows_with(sweep, figure), where)
    if not np.isfinite(table[figure]).any():
        raise NothingToDraw(f"no point of the sweep has a finite {figure}")
    x = x or abscissa(sweep, table)
    numeric, ax = is_numeric(column(table, x)) and x != CASE, canvas(ax)
    names, index = levels(table, x)
    place = dict(zip(table["point"], table[x] if numeric else index, strict=True))
    every = split(table, free_axes(sweep, table, [x]))
    curves = every[:: -(-len(every) // _MOST_CURVES)]
    for k, ((values, rows), look) in enumerate(zip(curves, looks(len(curves)), strict=True)):
        at = np.array([place[point] for point in rows["point"]], float)
        at += 0 if numeric else 0.4 * (k - (len(curves) - 1) / 2) / len(curves)
        label = described(values, typeset=True) if is_named(k, len(curves)) else None
        _curve(ax, np.sort(at), rows[at.argsort()], figure, label=label, linestyle="-" if numeric else "", **look)
    if numeric:
        _scale(ax, np.unique(table[x]))
    else:
        name_ticks(ax.xaxis, names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    ax.set_xlabel(axis_label(sweep, x))
    if len(curves) > 1:
        legend(ax)
    if len(curves) < len(every):
        ax.set_xlabel(f"{ax.get_xlabel()}; {len(curves)} of {len(every):,} curves")
    return ax


def _curve(ax: Axes, at: np.ndarray, rows: np.ndarray, figure: str, **look: Any) -> None:
    """An infinite value leaves a gap."""
    stem = figure.removesuffix("_rate")
    y, low, high = (
        np.where(np.isinf(rows[name]), np.nan, rows[name]) for name in (figure, f"{stem}_low", f"{stem}_high")
    )
    ax.errorbar(at, y, np.abs([y - low, high - y]), elinewidth=0.9, capsize=2, capthick=0.9, **look)


def _scale(ax: Axes, values: np.ndarray) -> None:
    """Logarithmic for values that crowd towards the least, with room for a 0."""
    positive = values[values > 0]
    if values[0] >= 0 and len(positive) > 2 and np.median(positive) < 0.3 * positive[-1] > 4 * positive[0]:
        if values[0] == 0:
            ax.set_xscale("symlog", linthresh=positive[0], linscale=0.35)
        else:
            ax.set_xscale("log")
        apart = np.diff(np.log(positive)).min() > 0.07 * np.log(positive[-1] / positive[0])
        ticks = values if apart and len(values) <= _MOST_TICKS else _round_numbers(values)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.xaxis.set_minor_locator(NullLocator())
    elif len(values) <= _MOST_TICKS and (np.diff(values) >= 0.08 * np.ptp(values)).all():
        ax.set_xticks(values, [f"{value:g}" for value in values])
    elif values.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _round_numbers(values: np.ndarray) -> list[float]:
    low, high = values[values > 0][0], values[-1]
    powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in (1, 2, 5), (1, 3), (1,):
        ticks = [tick for tick in np.outer(10**powers, steps).ravel() if 0.999 * low < tick < 1.001 * high]
        if len(ticks) < _MOST_TICKS:
            break
    return [0] * int(values[0] == 0) + ticks


def _logarithmic(ax: Axes) -> None:
    """Where the values span enough for that to help."""
    low, high = ax.dataLim.intervaly
    if high > 10 * low:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.1 * high)
