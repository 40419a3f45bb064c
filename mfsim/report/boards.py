"""Solutions that lie on a square board: queens, and permutations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from mfsim.report.grids import draw_borders, frame
from mfsim.report.look import BLUE, INK, RED, legend
from mfsim.results.run import Run

_CHEQUERED = 48  # the largest board whose squares are drawn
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


def _board(run: Run, n: int, ax: Axes) -> None:
    squares = np.indices((n, n)).sum(axis=0) % 2 if n <= _CHEQUERED else np.zeros((1, 1))
    edges = np.linspace(-0.5, n - 0.5, len(squares) + 1)
    ax.pcolormesh(edges, edges, squares, cmap=_SQUARES, vmin=0, vmax=1)
    if run.network.module.size == n * n and draw_borders(ax, run.network.module.reshape(n, n).astype(int), BLUE):
        legend(ax, above=True)
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), aspect="equal")
    frame(ax)


def _dots(ax: Axes, n: int, columns: np.ndarray, rows: np.ndarray, colour: str) -> None:
    ax.scatter(columns, rows, np.clip(140 / n, 1.8, 14) ** 2, colour, linewidths=0, zorder=3)


def _glyph(letter: str) -> Path:
    """Centred, a little smaller than a square, and upright where rows count downwards."""
    path = TextPath((0, 0), letter, size=1, prop=FontProperties("DejaVu Sans"))
    box = path.get_extents()
    scale = 0.72 / max(box.size)
    return Affine2D().translate(*-box.get_points().mean(axis=0)).scale(scale, -scale).transform_path(path)
