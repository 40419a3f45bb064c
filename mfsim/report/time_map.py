"""The map of a sweep's time to solution. What the cost model predicts never looks like a measurement."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Patch, Rectangle

from mfsim.errors import InputError
from mfsim.report.axes import log_ticks, name_ticks
from mfsim.report.curves import axis_label, rows_with
from mfsim.report.keys import colour_bar
from mfsim.report.lettering import lettered, typeset
from mfsim.report.look import FAINT, GREY, INK, PINK, RED, NothingToDraw, canvas, legend
from mfsim.report.series import Where, abscissa, as_drawn, chosen, free_axes, levels, predictions_for
from mfsim.report.titles import sweep_title
from mfsim.report.words import RANKS, T_COM, network_name, with_unit
from mfsim.results.analysis.verdict import Candidate, Recommendation
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import duration, rounded

_LABELLED = 10, 12  # the most columns and rows of a map whose cells show their values
_INSET = 0.012  # of the map, so that a frame is not taken for its neighbours'
_FRAME: dict[str, Any] = {"linewidth": 2.2, "zorder": 4}
_TIED: dict[str, Any] = {"linewidth": 1.2, "linestyle": (0, (2.5, 1.5))}


class Times(NamedTuple):
    """The time to solution of each row."""

    rows: np.ndarray
    values: np.ndarray
    predicted: np.ndarray
    unit: str

    def text(self, value: float) -> str:
        return duration(value) if self.unit == "s" else f"{rounded(value)} {self.unit}"


def times_to_solution(sweep: Sweep, where: Where = None, network: str | None = None) -> Times:
    """The times in seconds where the ranks vary, and else in simulated time, since such points share their cores."""
    if RANKS not in sweep.axes:
        rows = chosen(sweep, rows_with(sweep, "tts_tau"), where)
        return Times(rows, rows["tts_tau"], np.zeros(len(rows), bool), sweep.time_unit(rows["point"]))
    rows = chosen(sweep, sweep.table, where)
    measured = rows["tts_seconds"] if network is None else np.full(len(rows), np.nan)
    predicted = predictions_for(sweep, rows, "tts_seconds", network or sweep.wire.name)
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
    """The time to solution over T_com × ranks, or two other settings, with the sweep's verdict framed.

    Predicted cells are hatched. With a `network`, such as "gigabit", all are predicted for it, and none is framed.
    """
    whole, sweep = sweep, as_drawn(sweep, where)
    times = times_to_solution(sweep, where, network)
    if not np.isfinite(times.values).any():
        raise NothingToDraw("no point of the sweep has a finite time to solution")
    axes = map_axes(sweep, times.rows)
    if others := free_axes(sweep, times.rows, axes):
        raise InputError(f"a map has two axes; use `where` to choose one value of {' and '.join(others)}")
    (across, x), (down, y) = (levels(times.rows, axis) for axis in axes)
    ax = canvas(ax, sweep_title(whole, sweep, times.rows, where))
    _cells(ax, times, x, y, times_to_solution(sweep, None, network).values)
    name_ticks(ax.xaxis, across, 14)
    name_ticks(ax.yaxis, down, 14)
    ax.set(xlabel=axis_label(sweep, axes[0], times.rows), ylabel=axis_label(sweep, axes[1], times.rows), frame_on=False)
    ax.tick_params(length=0)
    found = whole.recommendations if sweep is whole.pooled and network in (None, sweep.wire.name) else []
    key = _frames(ax, [one for one in found if one.choice], times, np.column_stack([x, y]), axes[0] == T_COM)
    if times.predicted.any():
        label = f"predicted for {network_name(network or sweep.wire.name)}"
        key[label] = Patch(fill=False, hatch="////", edgecolor=GREY, linewidth=0)
    if key:
        legend(ax, list(key.values()), list(map(typeset, key)), above=True)
    return ax


def _frames(ax: Axes, found: list[Recommendation], times: Times, cells: np.ndarray, by_t_com: bool) -> dict[str, Patch]:
    """Returns the legend's entries. `cells` has each row's place on the map."""
    places, sides, key = dict(zip(times.rows["point"], cells, strict=True)), cells.max(axis=0) + 1, {}
    inset = _INSET * sides.clip(max=_LABELLED)
    for label, candidate, look in _marks(found, times):
        if candidate.point in places:
            (column, row), width = places[candidate.point], 1
            if by_t_com and candidate.modules == 1:  # T_com then changes nothing
                column, width = 0, sides[0]
            corner, size = np.array([column, row]) - 0.5 + inset, np.array([width, 1]) - 2 * inset
            ax.add_patch(Rectangle(tuple(corner), *size, fill=False, **look))
            key[label] = Patch(fill=False, **look)
    return key


def _marks(found: list[Recommendation], times: Times) -> Iterator[tuple[str, Candidate, dict[str, Any]]]:
    """The points to frame on the map.

    Where the trials are best shared out, the fastest split is framed too, and the ties are with that.
    """
    for one in found:
        choice = one.choice
        assert choice is not None
        label = "recommended" if len(found) == 1 else "recommended for its problem"
        if len(found) == 1:
            if choice.ranks and choice.point not in times.rows["point"][times.rows[RANKS] == choice.ranks]:
                label += f", with its trials shared among {choice.ranks} ranks"
            label += f": {times.text(choice.time[0])}{' (predicted)' * choice.predicted}"
        yield label, choice, _FRAME | {"edgecolor": RED, "zorder": 5}
        if one.fastest is not choice and one.fastest.succeeded:
            yield "fastest split", one.fastest, _FRAME | {"edgecolor": PINK}
        label, colour = ("the recommended", RED) if one.fastest is choice else ("the fastest split", PINK)
        for tie in one.ties:
            yield f"cannot be told from {label}", tie, _FRAME | _TIED | {"edgecolor": colour}


def _cells(ax: Axes, times: Times, x: np.ndarray, y: np.ndarray, every: np.ndarray) -> None:
    """The colours span `every` time of the sweep, so that its maps can be compared."""
    every, finite = every[np.isfinite(every)], np.isfinite(times.values)
    grid = np.full((y.max() + 1, x.max() + 1), np.nan)
    grid[y[finite], x[finite]] = times.values[finite]
    norm = LogNorm(every.min(), max(every.max(), 5 * every.min()))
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
            text = times.text(value) if finite[row] and times.unit == "s" else rounded(value)
            size, colour = min(8.5, 54 / grid.shape[1]), "white" if dark else INK
            ax.text(x[row], y[row], text, ha="center", va="center", fontsize=size, color=colour)
    bar = colour_bar(ax, mesh, with_unit("time to solution", "" if times.unit == "s" else times.unit))
    log_ticks(bar.ax.yaxis, *mesh.get_clim(), duration if times.unit == "s" else rounded)
