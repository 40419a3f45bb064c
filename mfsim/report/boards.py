"""Solutions that lie on a square board: queens, and permutations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import ListedColormap
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from mfsim.report.look import BLUE, GREY, INK, RED
from mfsim.results.run import Run

_CHEQUERED = 48  # the largest board whose squares are drawn
_MOST_BORDERS = 64  # in sides of the board; more would hide it
_SQUARES = ListedColormap(["#f7f5f0", "#dfdacd"])


def queens(run: Run, columns: np.ndarray, ax: Axes) -> None:
    """Queens under attack are red."""
    n, rows = len(columns), np.flatnonzero(columns >= 0)
    columns = columns[rows]
    lines = columns, rows + columns, n + rows - columns
    attacked = np.any([np.bincount(line)[line] > 1 for line in lines], axis=0)
    _board(run, n, ax)
    if n <= _CHEQUERED:
        queen = _glyph("♛")
        paths = [queen.transformed(Affine2D().translate(*square)) for square in np.column_stack([columns, rows])]
        ax.add_collection(PathCollection(paths, facecolors=np.where(attacked, RED, INK), linewidths=0, zorder=3))
    else:
        _dots(ax, n, columns[~attacked], rows[~attacked], INK)
        _dots(ax, min(n, 60), columns[attacked], rows[attacked], RED)
    ax.set(xlabel="column", ylabel="row")


def assignment(run: Run, places: np.ndarray, ax: Axes) -> None:
    _board(run, len(places), ax)
    _dots(ax, len(places), places, np.arange(len(places)), INK)
    ax.set(xlabel="location", ylabel="facility")


def borders(module: np.ndarray) -> np.ndarray:
    """The straight lines between squares of different modules, as (lines, 2 ends, x and y)."""
    return np.concatenate([_across(module), _across(module.T)[:, :, ::-1]])


def _across(module: np.ndarray) -> np.ndarray:
    row, column = np.nonzero(np.diff(module[1:] != module[:-1], prepend=False, append=False))
    return np.column_stack([column - 0.5, row + 0.5]).reshape(-1, 2, 2)


def _board(run: Run, n: int, ax: Axes) -> None:
    squares = np.indices((n, n)).sum(axis=0) % 2 if n <= _CHEQUERED else np.zeros((1, 1))
    edges = np.linspace(-0.5, n - 0.5, len(squares) + 1)
    ax.pcolormesh(edges, edges, squares, cmap=_SQUARES, vmin=0, vmax=1)
    if run.network.module.size == n * n:
        lines = borders(run.network.module.reshape(n, n))
        if n <= _CHEQUERED or np.abs(np.diff(lines, axis=1)).sum() <= _MOST_BORDERS * n:
            width = float(np.clip(16 / max(n, run.summary["modules"]) ** 0.8, 0.7, 2))
            ax.add_collection(LineCollection(list(lines), colors=BLUE, linewidths=width, capstyle="projecting"))
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), aspect="equal")
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=GREY)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _dots(ax: Axes, n: int, columns: np.ndarray, rows: np.ndarray, colour: str) -> None:
    ax.scatter(columns, rows, np.clip(140 / n, 1.8, 14) ** 2, colour, linewidths=0, zorder=3)


def _glyph(letter: str) -> Path:
    """Centred, a little smaller than a square, and upright where rows count downwards."""
    path = TextPath((0, 0), letter, size=1, prop=FontProperties("DejaVu Sans"))
    box = path.get_extents()
    scale = 0.72 / max(box.size)
    return Affine2D().translate(*-box.get_points().mean(axis=0)).scale(scale, -scale).transform_path(path)
