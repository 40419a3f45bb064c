"""Neurons that lie on a board or a lattice, drawn as cells with the borders of their modules."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage

from mfsim.report.axes import whole_ticks
from mfsim.report.look import GREY, RED
from mfsim.results.run import Run

_BOARDS = {"queens": ("row", "column"), "qap": ("facility", "location"), "tsp": ("place in the tour", "city")}
_MOST_LAYERS = 12
_PANEL_SIDE = 300  # cells, in one of several panels
_MOST_BORDERS = 64  # in sides of the picture; more would hide it
_FLATTEST = 5  # a picture's width to its height, past which cells are stretched
_GAP = -1


def shape_of(run: Run) -> tuple[int, ...] | None:
    """The sides of the board or lattice on which the run's neurons lie in C order, if they do."""
    problem, neurons = run.config["problem"], run.summary["neurons"]
    mesh = problem.get("generator") == "grid" and problem["n"] == neurons
    square = [math.isqrt(neurons)] * 2 if mesh or run.summary["problem"] in _BOARDS else ()
    shape = tuple(map(int, run.network.get("shape", problem.get("shape") or square)))
    return shape if shape and math.prod(shape) == neurons else None


def borders(module: np.ndarray) -> np.ndarray:
    """The straight lines between cells of different modules, as (lines, 2 ends, x and y). A gap has none."""
    return np.concatenate([_across(module), _across(module.T)[:, :, ::-1]])


def _across(module: np.ndarray) -> np.ndarray:
    apart = (module[1:] != module[:-1]) & (module[1:] != _GAP) & (module[:-1] != _GAP)
    row, column = np.nonzero(np.diff(apart, prepend=False, append=False))
    return np.column_stack([column - 0.5, row + 0.5]).reshape(-1, 2, 2)


def draw_borders(ax: Axes, module: np.ndarray, colour: str) -> LineCollection | None:
    """Unless there are none, or so many that they would hide the cells."""
    lines, side = borders(module), max(module.shape)
    sides = np.abs(np.diff(lines, axis=1)).sum() / side
    if not 0 < sides <= _MOST_BORDERS * max(1, 96 / side):
        return None
    width = float(np.clip(4 / sides**0.5, 0.7, 1.8))
    drawn = LineCollection(list(lines), colors=colour, linewidths=width, label="module borders", zorder=2.5)
    ax.add_collection(drawn, autolim=False)
    return drawn


class Grid(NamedTuple):
    """The place at which each of some values is drawn: on one panel, or on several that have a label each."""

    cells: np.ndarray  # (rows, columns): the index of each cell's value, or a gap between panels
    panel: tuple[int, int]  # the rows and columns of one
    corners: Sequence[tuple[int, int, str]] = ()  # the first row and column of each of several, and its label

    @classmethod
    def of(cls, shape: Sequence[int]) -> Self:
        """A lattice of over two dimensions is cut into layers, evenly chosen if they are many."""
        *depth, rows, columns = (1, *shape) if len(shape) == 1 else shape
        layer = np.arange(rows * columns).reshape(rows, columns)
        if (layers := math.prod(depth)) == 1:
            return cls(layer, (rows, columns))
        shown = np.linspace(0, layers - 1, min(layers, _MOST_LAYERS)).round().astype(int)
        labels = ["layer " + ", ".join(map(str, np.unravel_index(k, depth))) for k in shown]
        return cls.tiled([layer + k * layer.size for k in shown], labels)

    @classmethod
    def tiled(cls, panels: Sequence[np.ndarray], labels: Sequence[str]) -> Self:
        panels = [_fit_for_panel(panel) for panel in panels]
        rows, columns = panels[0].shape

        def worth(down: int, across: int) -> float:
            """Large panels in a wide picture, and few empty places."""
            return min(1.8 / (across * columns), 1 / (down * rows)) * (len(panels) / (down * across)) ** 2

        arrangements = ((-(-len(panels) // across), across) for across in range(1, len(panels) + 1))
        down, across = max(arrangements, key=lambda pair: worth(*pair))
        above = math.ceil(0.05 * max(across * columns, 1.5 * down * rows))  # room for a label
        beside = math.ceil(0.015 * across * columns)
        cells = np.full((down * (rows + above), across * (columns + beside) - beside), _GAP)
        corners = []
        for k, (panel, label) in enumerate(zip(panels, labels, strict=True)):
            row, column = k // across * (rows + above) + above, k % across * (columns + beside)
            cells[row : row + rows, column : column + columns] = panel
            corners.append((row, column, label))
        return cls(cells, (rows, columns), corners)

    def filled(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.cells == _GAP, np.nan, values[self.cells])

    def draw(self, ax: Axes, run: Run, values: np.ndarray, **colours: Any) -> tuple[AxesImage, LineCollection | None]:
        """The cells and the borders. `values` may hold several states of the network, one after another."""
        height, width = self.cells.shape
        image = ax.imshow(self.filled(values), interpolation="none", **colours)
        ax.set_aspect(float(np.clip(1, width / height / _FLATTEST, width / height * _FLATTEST)))
        module = run.network.module[self.cells % run.summary["neurons"]].astype(int)
        lines = draw_borders(ax, np.where(self.cells == _GAP, _GAP, module), RED)
        ax.grid(False)
        if self.corners:
            self._frame_panels(ax)
        else:
            rows, columns = _BOARDS.get(run.summary["problem"], ("row", "column"))
            ax.set(xlabel=columns, ylabel=rows)
            frame(ax)
        return image, lines

    def _frame_panels(self, ax: Axes) -> None:
        ax.set_axis_off()
        ax.set_autoscale_on(False)
        for row, column, label in self.corners:
            top, left = row - 0.5, column - 0.5
            bottom, right = top + self.panel[0], left + self.panel[1]
            ax.fill([left, right, right, left], [top, top, bottom, bottom], fill=False, ec=GREY, lw=0.6, clip_on=False)
            ax.annotate(label, (left, top), (0, 2), textcoords="offset points", va="bottom", fontsize=8)


def _fit_for_panel(cells: np.ndarray) -> np.ndarray:
    """A long side is sampled down to what a small panel can show, and a very short one is stretched."""
    longest = min(max(cells.shape), _PANEL_SIDE)
    sides = (max(round(side * longest / max(cells.shape)), longest // (2 * _FLATTEST), 1) for side in cells.shape)
    return cells[np.ix_(*(np.arange(new) * old // new for new, old in zip(sides, cells.shape, strict=True)))]


def frame(ax: Axes) -> None:
    """Frame axes that count rows and columns."""
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=GREY)
    whole_ticks(ax.xaxis, ax.yaxis)
