"""The best solution of a run, drawn as suits its problem."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from mfsim.report.axes import whole_ticks
from mfsim.report.boards import assignment, queens
from mfsim.report.graphs import graph
from mfsim.report.grids import Grid
from mfsim.report.lettering import lettered
from mfsim.report.look import BLUE, FAINT, GREY, INK, NothingToDraw, bare, canvas, legend
from mfsim.report.titles import run_title
from mfsim.report.traces import thinned
from mfsim.report.words import shortened
from mfsim.results.run import Run
from mfsim.results.text.numbers import amount

_NUMBERED = 30  # the most cities that get their numbers
_STEMS = 100  # the most values that get a stem each
_OUTLINED = 40  # the widest grid of variables whose cells get outlines
_OFF_ON = ListedColormap([FAINT, BLUE])


@lettered
def solution(run: Run, ax: Axes | None = None) -> Axes:
    """The best solution: a board or lattice with its module borders, a coloured or cut graph, a tour, or values."""
    if run.summary["best_solution"] is None:
        unseen = run.summary["best_trial"] is None
        raise NothingToDraw("no trial has shown a valid answer" if unseen else "the solution is too long to draw")
    score = f"{shortened(run.summary['objective_name'])} {amount(run.summary['best_objective'])}"
    best, ax = np.asarray(run.summary["best_solution"]), canvas(ax, [*run_title(run), score])
    draw = {"queens": queens, "qap": assignment, "tsp": _tour, "linear": _values}.get(run.summary["problem"])
    if draw is None and run.config["problem"].get("generator") == "lattice":
        draw = _lattice
    if draw is None and "edges" in run.network and run.summary["problem"] not in ("qubo", "ising"):
        draw = graph
    (draw or (_bits if set(np.unique(best)) in ({0}, {1}, {-1}, {0, 1}, {-1, 1}) else _values))(run, best, ax)
    return ax


def _tour(run: Run, tour: np.ndarray, ax: Axes) -> None:
    """Cities that have no coordinates stand on a circle, in the order of their numbers."""
    n, angles = len(tour), np.linspace(0, 2 * np.pi, len(tour), endpoint=False)
    places = run.network.get("coordinates", np.column_stack([np.sin(angles), np.cos(angles)]))
    bare(ax).plot(*places[np.r_[tour, tour[0]]].T, color=BLUE, linewidth=np.clip(15 / n**0.5, 0.5, 1.6))
    size = 13 if n <= _NUMBERED else np.clip(40 / n**0.5, 1, 5)
    ax.scatter(
        places[:, 0],
        places[:, 1],
        size**2,
        "white" if n <= _NUMBERED else INK,
        edgecolors=INK,
        linewidths=0.7,
        zorder=3,
    )
    for city, place in enumerate(places if n <= _NUMBERED else ()):
        ax.text(place[0], place[1], str(city), ha="center", va="center_baseline", fontsize=7, zorder=4)
    ax.margins(0.06)


def _values(run: Run, values: np.ndarray, ax: Axes) -> None:
    index = np.arange(len(values))
    if len(values) <= _STEMS:
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.vlines(index, 0, values, color=BLUE, linewidth=1)
        ax.plot(index, values, "o", color=BLUE)
    else:
        ax.plot(*thinned(index, values), color=BLUE, linewidth=0.8)
    ax.set(xlabel="index $i$", ylabel="$x_i$")
    whole_ticks(ax.xaxis)


def _bits(run: Run, bits: np.ndarray, ax: Axes) -> None:
    """Row by row, in rows of a round length."""
    width = math.isqrt(len(bits) - 1) + 1 if len(bits) > 10 else len(bits)
    width = width if width <= 10 or width**2 == len(bits) else -(-width // 10) * 10
    grid = np.pad((bits > 0).astype(float), (0, -len(bits) % width), constant_values=np.nan).reshape(-1, width)
    if width <= _OUTLINED:
        ax.pcolormesh(
            np.arange(width + 1) - 0.5, np.arange(len(grid) + 1) - 0.5, grid, cmap=_OFF_ON, clim=(0, 1), ec="w"
        )
    else:
        ax.imshow(grid, cmap=_OFF_ON, vmin=0, vmax=1, interpolation="none")
    ax.set(
        xlabel="place in the row",
        ylabel="first index of the row",
        ylim=(len(grid) - 0.5, -0.5),
        aspect="equal",
        frame_on=False,
    )
    ax.grid(False)
    ax.tick_params(length=0)
    whole_ticks(ax.xaxis, ax.yaxis)
    ax.yaxis.set_major_formatter(lambda row, _: f"{row * width:,.0f}")
    _count_bits(ax, bits)


def _lattice(run: Run, bits: np.ndarray, ax: Axes) -> None:
    Grid.of(run.config["problem"]["shape"]).draw(ax, run, bits > 0, cmap=_OFF_ON, vmin=0, vmax=1)
    _count_bits(ax, bits)


def _count_bits(ax: Axes, bits: np.ndarray) -> None:
    levels = zip(*np.unique(bits, return_counts=True), strict=True)
    handles = [Patch(color=_OFF_ON(int(level > 0)), label=f"{count:,} at {amount(level)}") for level, count in levels]
    entries = [*handles, *ax.get_legend_handles_labels()[0]]
    legend(ax, entries, [entry.get_label() for entry in entries], above=True)
