"""A sweep's figures over the number of ranks. What the cost model predicts never looks like a measurement."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from mfsim.errors import InputError
from mfsim.report.curves import axis_label, is_named, looks, name_ticks, rows_with, tau_or_steps
from mfsim.report.look import FAINT, GREY, INK, RED, NothingToDraw, canvas, legend
from mfsim.report.series import Where, abscissa, chosen, free_axes, levels, split
from mfsim.report.words import RANKS, T_COM, described, literal, with_unit
from mfsim.results.numbers import duration, rounded
from mfsim.results.sweep import Sweep

_NETWORKS = {
    "measured": "this machine",
    "given": "the given network",
    "gigabit": "Gigabit Ethernet",
    "infiniband": "InfiniBand",
}
_LABELLED = 10, 12  # the most columns and rows of a map whose cells show their values


def network_name(network: str) -> str:
    return _NETWORKS.get(network, network)


def speedup(sweep: Sweep, ax: Axes | None = None, *, network: str | None = None, where: Where = None) -> Axes:
    """The speed-up over one rank, beside the ideal: measured, and predicted for counts that had too few cores.

    With a `network`, such as "gigabit", every point is predicted for it.
    """
    table = chosen(sweep, sweep.table, where)
    measured = table["speedup"] if network is None else np.full(len(table), np.nan)
    network = network or next(iter(sweep.wires))
    predicted = _predicted(sweep, table, "speedup", network)
    if not np.isfinite(np.fmax(measured, predicted))[table[RANKS] > 1].any():
        raise NothingToDraw("a speed-up needs a sweep over ranks that has one rank and more")
    ax, counts = canvas(ax), np.unique(table[RANKS])
    handles = ax.plot(counts, counts, color=GREY, linestyle=":", linewidth=1.2, label="ideal")
    curves = split(table[table[RANKS] > 1], free_axes(sweep, table, [RANKS]))
    for k, ((values, rows), look) in enumerate(zip(curves, looks(len(curves)), strict=True)):
        look |= {"color": INK} if values == {T_COM: 0} else {}
        rows = np.sort(rows, order=RANKS)
        own = np.searchsorted(table["point"], rows["point"])
        _speedups(ax, rows, measured[own], predicted[own], look)
        if values and is_named(k, len(curves)):
            handles.append(Line2D([], [], label=described(values, typeset=True), **look))
    if np.isfinite(measured)[table[RANKS] > 1].any():
        handles.append(Line2D([], [], color=GREY, marker="o", label="measured"))
    if (np.isnan(measured) & np.isfinite(predicted)).any():
        label = f"predicted for {literal(network_name(network))}"
        handles.append(Line2D([], [], color=GREY, marker="o", markerfacecolor="white", linestyle="--", label=label))
    ax.axhline(1, color=GREY, linewidth=0.6, zorder=1)
    _log_scales(ax, counts)
    ax.set(xlabel=axis_label(sweep, RANKS), ylabel="speed-up over one rank")
    legend(ax, handles, [handle.get_label() for handle in handles])
    return ax


def _speedups(ax: Axes, rows: np.ndarray, measured: np.ndarray, predicted: np.ndarray, look: dict[str, Any]) -> None:
    """One curve, which starts from the one rank that it is measured against."""
    ranks, timed = rows[RANKS], np.isfinite(measured)
    if (modelled := np.isfinite(predicted)).any() and not timed.all():
        hollow: dict[str, Any] = {"markerfacecolor": "white", "markevery": [False, *~timed[modelled]], "linewidth": 1.1}
        ax.plot([1, *ranks[modelled]], [1, *predicted[modelled]], linestyle="--", **look | hollow)
    if timed.any():
        ends = [measured * rows["step_seconds"] / rows[f"step_seconds_{end}"] for end in ("high", "low")]
        spread = np.pad(np.abs(ends - measured)[:, timed], ((0, 0), (1, 0)))
        ax.errorbar([1, *ranks[timed]], [1, *measured[timed]], spread, elinewidth=0.9, capsize=2, zorder=3, **look)


def _log_scales(ax: Axes, counts: np.ndarray) -> None:
    ax.set(xscale="log", yscale="log")
    ticks = counts if len(counts) <= 10 else 2 ** np.arange(int(np.log2(counts[-1])) + 1)
    ax.set_xticks(ticks, [str(tick) for tick in ticks])
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    ax.yaxis.set_major_formatter("{x:g}")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_minor_locator(NullLocator())


def _predicted(sweep: Sweep, table: np.ndarray, figure: str, network: str) -> np.ndarray:
    """For each row, or NaN."""
    predictions, values = sweep.predict(network), np.full(len(sweep), np.nan)
    if len(predictions):
        values[predictions["point"]] = predictions[figure]
    return values[table["point"]]


class Times(NamedTuple):
    """To solution, for each row."""

    rows: np.ndarray
    values: np.ndarray
    predicted: np.ndarray
    unit: str

    def best(self, predicted: bool) -> int | None:
        values = np.where(self.predicted == predicted, self.values, np.nan)
        return int(np.nanargmin(values)) if np.isfinite(values).any() else None

    def text(self, row: int) -> str:
        return duration(self.values[row]) if self.unit == "s" else f"{rounded(self.values[row])} {self.unit}"


def times_to_solution(sweep: Sweep, where: Where = None, network: str | None = None) -> Times:
    """In seconds where the ranks vary; else in simulated time, since such points share their cores."""
    if RANKS not in sweep.axes:
        rows = chosen(sweep, rows_with(sweep, "tts_tau"), where)
        return Times(rows, rows["tts_tau"], np.zeros(len(rows), bool), tau_or_steps(sweep))
    rows = chosen(sweep, sweep.table, where)
    measured = rows["tts_seconds"] if network is None else np.full(len(rows), np.nan)
    predicted = _predicted(sweep, rows, "tts_seconds", network or next(iter(sweep.wires)))
    return Times(
        rows, np.where(np.isnan(measured), predicted, measured), np.isnan(measured) & ~np.isnan(predicted), "s"
    )


def map_axes(sweep: Sweep, rows: np.ndarray) -> list[str]:
    down = [RANKS] if len(np.unique(rows[RANKS])) > 1 else []
    across = abscissa(sweep, rows, down)
    return [across, *(down or [abscissa(sweep, rows, [across])])]


def time_to_solution_map(
    sweep: Sweep, ax: Axes | None = None, *, network: str | None = None, where: Where = None
) -> Axes:
    """The time to solution over T_com × ranks, or two other settings, with the best cell framed and named.

    Predicted cells are hatched. With a `network`, such as "gigabit", all are predicted for it.
    """
    times = times_to_solution(sweep, where, network)
    if not np.isfinite(times.values).any():
        raise NothingToDraw("no point of the sweep has a finite time to solution")
    axes = map_axes(sweep, times.rows)
    if others := free_axes(sweep, times.rows, axes):
        raise InputError(f"a map has two axes; use `where` to choose one value of {' and '.join(others)}")
    (across, x), (down, y) = (levels(times.rows, axis) for axis in axes)
    ax = canvas(ax)
    _cells(ax, times, x, y)
    name_ticks(ax.xaxis, across, 14)
    name_ticks(ax.yaxis, down, 14)
    ax.set(xlabel=axis_label(sweep, axes[0]), ylabel=axis_label(sweep, axes[1]), frame_on=False)
    ax.tick_params(length=0)
    lines = []
    for predicted in False, True:
        if (best := times.best(predicted)) is not None:
            frame = Rectangle((x[best] - 0.5, y[best] - 0.5), 1, 1, fill=False, clip_on=False, zorder=4)
            ax.add_patch(frame).set(edgecolor=RED, linewidth=2, linestyle="--" if predicted else "-")
            source = f" predicted for {literal(network_name(network or next(iter(sweep.wires))))}" * predicted
            cell = described({axis: times.rows[axis][best].item() for axis in axes}, typeset=True)
            lines.append(f"best{source or ' measured'}: {cell}, {times.text(best)}")
    ax.set_title("\n".join(lines), loc="left", fontsize="small")
    return ax


def _cells(ax: Axes, times: Times, x: np.ndarray, y: np.ndarray) -> None:
    finite = np.isfinite(times.values)
    grid = np.full((y.max() + 1, x.max() + 1), np.nan)
    grid[y[finite], x[finite]] = times.values[finite]
    norm = LogNorm(np.nanmin(grid), max(np.nanmax(grid), 5 * np.nanmin(grid)))
    labelled = grid.shape[1] <= _LABELLED[0] and grid.shape[0] <= _LABELLED[1]
    edges = [np.arange(size + 1) - 0.5 for size in grid.shape[::-1]]
    colours = colormaps["YlGnBu"].with_extremes(bad=FAINT)
    mesh = ax.pcolormesh(*edges, grid, norm=norm, cmap=colours, edgecolor="white", linewidth=float(labelled))
    mesh.set_rasterized(grid.size > 1000)
    ax.grid(False)
    for row in np.flatnonzero(times.predicted | labelled).tolist():
        value = times.values[row]
        dark, corner = finite[row] and norm(value) > 0.5, (x[row] - 0.5, y[row] - 0.5)
        if times.predicted[row]:
            shade = "#ffffff50" if dark else "#1c243045"
            ax.add_patch(Rectangle(corner, 1, 1, fill=False, hatch="///", edgecolor=shade, linewidth=0))
        if labelled:
            text = times.text(row) if finite[row] and times.unit == "s" else rounded(value)
            size, colour = min(8.5, 54 / grid.shape[1]), "white" if dark else INK
            ax.text(x[row], y[row], text, ha="center", va="center", fontsize=size, color=colour)
    ticks = LogLocator(subs=(1, 2, 5) if np.nanmax(grid) < 500 * np.nanmin(grid) else (1,))
    show = FuncFormatter(lambda value, _: duration(value) if times.unit == "s" else rounded(value))
    label = with_unit("time to solution", "" if times.unit == "s" else times.unit)
    bar = ax.figure.colorbar(mesh, ax=ax, aspect=28, pad=0.03, label=label, ticks=ticks, format=show)
    bar.outline.set_visible(False)
    bar.minorticks_off()
