"""The map of a sweep's time to solution. What the cost model predicts never looks like a measurement."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from mfsim.errors import InputError
from mfsim.report.axes import log_ticks, name_ticks
from mfsim.report.curves import axis_label, rows_with, tau_or_steps
from mfsim.report.keys import colour_bar
from mfsim.report.lettering import lettered, typeset
from mfsim.report.look import FAINT, INK, RED, NothingToDraw, canvas
from mfsim.report.series import Where, abscissa, chosen, free_axes, levels, predictions_for
from mfsim.report.titles import sweep_title
from mfsim.report.words import RANKS, described, network_name, with_unit
from mfsim.results.numbers import duration, rounded
from mfsim.results.sweep import Sweep

_LABELLED = 10, 12  # the most columns and rows of a map whose cells show their values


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
    predicted = predictions_for(sweep, rows, "tts_seconds", network or next(iter(sweep.wires)))
    return Times(
        rows, np.where(np.isnan(measured), predicted, measured), np.isnan(measured) & ~np.isnan(predicted), "s"
    )


def map_axes(sweep: Sweep, rows: np.ndarray) -> list[str]:
    down = [RANKS] if len(np.unique(rows[RANKS])) > 1 else []
    across = abscissa(sweep, rows, down)
    return [across, *(down or [abscissa(sweep, rows, [across])])]


@lettered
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
    ax = canvas(ax, sweep_title(sweep, times.rows, where))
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
            source = f" predicted for {(network_name(network or next(iter(sweep.wires))))}" * predicted
            cell = described({axis: times.rows[axis][best].item() for axis in axes})
            lines.append(f"best{source or ' measured'}: {cell}, {times.text(best)}")
    ax.set_title("\n".join(map(typeset, lines)), loc="left", fontsize="small")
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
    bar = colour_bar(ax, mesh, with_unit("time to solution", "" if times.unit == "s" else times.unit))
    log_ticks(bar.ax.yaxis, *mesh.get_clim(), duration if times.unit == "s" else rounded)
