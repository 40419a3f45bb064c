"""A sweep's figures against one of its settings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mfsim.errors import InputError
from mfsim.report.axes import name_ticks, percent_scale, ratio_scale, setting_scale
from mfsim.report.keys import MOST_CURVES, Key, set_apart
from mfsim.report.lettering import lettered, typeset
from mfsim.report.look import COLOURS, GREY, NothingToDraw, canvas
from mfsim.report.series import Where, abscissa, as_drawn, chosen, column, free_axes, is_numeric, levels, split
from mfsim.report.titles import sweep_title
from mfsim.report.words import CASE, FAR_T_COM, RANKS, T_COM, has_unit_tau, name_of, shortened, with_unit
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import counted, duration, rounded

_TIMES = "speedup", "tts_seconds"
_NEVER: dict[str, Any] = {"marker": "$↑$", "markersize": 7, "markeredgewidth": 0.3, "linestyle": ""}


@lettered
def success(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The success rate with its 95% interval, against T_com or the setting `x`."""
    ax = _curves(sweep, "success_rate", ax, x, where)
    taken = np.isfinite(sweep.table["target"]).any()
    ax.set_ylabel("success (target from unsplit runs)" if taken else "success rate")
    percent_scale(ax)
    return ax


@lettered
def objective(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The mean over the trials of their best objective, with its 95% interval."""
    ax = _curves(sweep, "mean_objective", ax, x, where)
    names = {record.summary["objective_name"] for record in sweep.records if record.summary}
    ax.set_ylabel(typeset(f"mean {shortened(names.pop()) if len(names) == 1 else 'objective'}"))
    return ax


@lettered
def time_to_solution(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The simulated time that gives a solution with probability 0.99, with its interval."""
    ax = _curves(sweep, "tts_tau", ax, x, where)
    drawn = as_drawn(sweep, where, x)
    unit = drawn.time_unit(chosen(drawn, drawn.table, where)["point"])
    ax.set(ylabel=with_unit("time to solution", unit))
    ratio_scale(ax, rounded)
    return ax


@lettered
def step_time(sweep: Sweep, ax: Axes | None = None, *, x: str | None = None, where: Where = None) -> Axes:
    """The measured wall time of one step of all trials, from the fastest repeat to the slowest."""
    ax = _curves(sweep, "step_seconds", ax, x, where)
    ax.set(ylabel="wall time of a step")
    ratio_scale(ax, duration)
    drawn = as_drawn(sweep, where, x)
    if disturbed := np.count_nonzero(chosen(drawn, drawn.table, where)["timing"] == "disturbed"):
        ax.set_xlabel(f"{ax.get_xlabel()}; {counted(int(disturbed), 'disturbed timing')} left out")
    return ax


@lettered
def quantity(sweep: Sweep, ax: Axes | None = None, *, y: str, x: str | None = None, where: Where = None) -> Axes:
    """Any numeric column `y` of the table, such as one from `sweep.add_column`, with its interval if it has one."""
    if column(sweep.table, y).dtype.kind not in "iuf":
        raise InputError(f"the column '{y}' does not hold numbers")
    ax = _curves(sweep, y, ax, x, where)
    ax.set_ylabel(typeset(shortened(y)))
    return ax


def rows_with(sweep: Sweep, figure: str) -> np.ndarray:
    """The rows that have a value in this column, with each result once."""
    table = sweep.table[~np.isnan(column(sweep.table, figure))]
    if figure.startswith("step_seconds") or figure == "exchange_share":
        return table[np.isin(table["timing"], ("alone", "shared"))]
    if sweep.modules_follow_ranks is False and not figure.startswith(_TIMES):  # the ranks then change no result
        settings = [axis for axis in sweep.axes if axis not in (RANKS, CASE)]
        return table[np.isin(table["point"], [rows["point"][0] for _, rows in split(table, settings)])]
    return table


def axis_label(sweep: Sweep, axis: str | None, rows: np.ndarray) -> str:
    """The label of an axis, with the unit that it has in these rows of the table."""
    dynamics = {key.lower(): value for key, value in sweep.config.get("dynamics", {}).items()}
    own_tau = not has_unit_tau(dynamics) or "dynamics.tau" in sweep.axes
    if axis == RANKS:
        return "ranks, each with one module" if sweep.modules_follow_ranks else "ranks"
    timed = axis in (T_COM, FAR_T_COM) and not own_tau
    return typeset(with_unit(name_of(axis or ""), sweep.time_unit(rows["point"]) if timed else ""))


def curves_of(sweep: Sweep, table: np.ndarray, x: str, ax: Axes) -> list[tuple[dict[str, Any], np.ndarray]]:
    """The values and the rows of each curve against `x`. The axis gets its label, which says if some are left out."""
    every = split(table, free_axes(sweep, table, [x]))
    curves = every[:: -(-len(every) // MOST_CURVES)]
    ax.set_xlabel(
        axis_label(sweep, x, table) + f"; {len(curves)} of {len(every):,} curves" * (len(curves) < len(every))
    )
    return curves


def error_bars(count: int) -> dict[str, Any]:
    """Finer, where there are many curves."""
    return {"elinewidth": 0.9, "capsize": 1.5, "capthick": 0.9} if count <= len(COLOURS) else {"elinewidth": 0.45}


def _curves(whole: Sweep, figure: str, ax: Axes | None, x: str | None, where: Where) -> Axes:
    sweep = as_drawn(whole, where, x)
    table = chosen(sweep, rows_with(sweep, figure), where)
    if not np.isfinite(table[figure]).any():
        raise NothingToDraw(f"no point of the sweep has a finite {figure}")
    x = x or abscissa(sweep, table)
    numeric = is_numeric(column(table, x)) and (x != CASE or table[x].dtype.kind == "f")  # not a case's mere number
    ax = canvas(ax, sweep_title(whole, sweep, table, where))
    names, index = levels(table, x)
    place = dict(zip(table["point"], table[x] if numeric else index, strict=True))
    curves = curves_of(sweep, table, x, ax)
    key, line, drawn = Key([values for values, _ in curves]), {"linestyle": "-" if numeric else ""}, []
    for (_, rows), look, label in zip(curves, key.looks, key.labels, strict=True):
        at = np.array([place[point] for point in rows["point"]], float)
        look = look | line | error_bars(len(curves)) | {"label": label}
        drawn.append(_curve(ax, np.sort(at), rows[at.argsort()], figure, look))
    if numeric:
        setting_scale(ax, np.unique(table[x]))
    else:
        name_ticks(ax.xaxis, names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    never = [Line2D([], [], color=GREY, label="no success", **_NEVER)] if np.isinf(table[figure]).any() else []
    key.explain(ax, key.handles(**line) + never, axis_label(sweep, key.setting, table))
    set_apart(ax, drawn, np.unique(list(place.values())))
    return ax


def _curve(ax: Axes, at: np.ndarray, rows: np.ndarray, figure: str, look: dict[str, Any]) -> list[Any]:
    """Returns its artists. An infinite value leaves a gap, and an arrow at the top."""
    stem, never = "success" if figure == "success_rate" else figure, np.isinf(rows[figure])
    ends = [name if name in (rows.dtype.names or ()) else figure for name in (f"{stem}_low", f"{stem}_high")]
    y, low, high = (np.where(np.isinf(rows[name]), np.nan, rows[name]) for name in (figure, *ends))
    artists = ax.errorbar(at, y, np.abs([y - low, high - y]), **look).get_children()
    if never.any():
        top = np.full(never.sum(), 0.98)
        artists += ax.plot(at[never], top, color=look["color"], transform=ax.get_xaxis_transform(), **_NEVER)
    return artists
