"""Solutions that give each vertex of a graph a colour or a part."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from mfsim.report.embedding import embed
from mfsim.report.look import GREY, INK, RED, bare, legend, palette
from mfsim.results.run import Run
from mfsim.results.text.numbers import counted

_AS_VECTORS = 3000  # marks, past which they are drawn as pixels
_MOST_MARKS = 20_000  # past which edges and vertices are too small to tell apart
_MAP_PIXELS = 500
_MATRIX_CELLS = 200
_MOST_BLOCKS = 32


def graph(run: Run, parts: np.ndarray, ax: Axes) -> None:
    """The edges that count in the objective stand out: conflicts in a colouring, else those that are cut."""
    kind, edges = run.summary["problem"], run.network.edges.reshape(-1, 2)
    parts, edges = np.unique(parts, return_inverse=True)[1], edges[edges[:, 0] != edges[:, 1]]
    positions = run.network.get("positions")
    if positions is None:
        edges = _distinct(edges, len(parts))
    cut = parts[edges[:, 0]] != parts[edges[:, 1]]
    marked, verb, colour = (~cut, "in conflict", RED) if kind == "coloring" else (cut, "cut", INK)
    if positions is None:
        positions = embed(len(parts), edges, np.where(cut & (kind in ("bisection", "partition")), 2.0, 1.0))
    if positions is None:
        _matrix(ax, parts, edges, marked, colour)
        ax.set_xlabel(f"vertices, sorted by {'colour' if kind == 'coloring' else 'part'}")
    else:
        _drawing(bare(ax), positions, parts, edges, marked, colour)
    others = int(np.count_nonzero(~marked))
    ax.plot([], [], color=colour, label=f"{counted(len(edges) - others, 'edge')} {verb}")
    ax.plot([], [], color=GREY, alpha=0.6, label=counted(others, "other"))
    legend(ax, above=True)


def _distinct(edges: np.ndarray, size: int) -> np.ndarray:
    """Files may list an edge twice, or in both directions."""
    heads, tails = edges.T.astype(np.int64)
    keys = np.sort(np.minimum(heads, tails) * size + np.maximum(heads, tails))
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], size))


def _drawing(ax: Axes, at: np.ndarray, parts: np.ndarray, edges: np.ndarray, marked: np.ndarray, colour: str) -> None:
    colours, spacing = palette(parts.max() + 1)[parts], 220 / np.sqrt(len(at))  # in points, about
    width = float(np.clip(spacing / 12, 0.2, 1))
    if len(at) <= _MOST_MARKS:
        _lines(ax, at, edges[~marked], color=GREY, linewidth=width * 0.7, alpha=0.5)
        size, rim = min(0.5 * spacing + 0.5, 9) ** 2, 0.6 * (spacing > 8)
        ax.scatter(
            at[:, 0],
            at[:, 1],
            size,
            colours,
            edgecolors="white",
            linewidths=rim,
            zorder=3,
            rasterized=len(at) > _AS_VECTORS,
        )
    else:
        _map(ax, at, colours)
    if marked.sum() <= max(200, len(at) / 5):
        _lines(ax, at, edges[marked], color=colour, linewidth=width + 0.5, zorder=2.5 if spacing > 8 else 4)
    elif len(at) <= _MOST_MARKS:
        _lines(ax, at, edges[marked], color=colour, linewidth=width * 0.6, alpha=0.55)
    ax.margins(0.03)


def _lines(ax: Axes, at: np.ndarray, edges: np.ndarray, **look: Any) -> None:
    """Draw the edges as one broken line, which is many times faster than a collection."""
    ends = np.pad(at[edges].astype(float), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    ax.plot(*ends.reshape(-1, 2).T, rasterized=len(edges) > _AS_VECTORS, **look)


def _map(ax: Axes, at: np.ndarray, colours: np.ndarray) -> None:
    """Each pixel takes the colour of one of its vertices."""
    side = min(_MAP_PIXELS, round(np.sqrt(len(at)) / 2))
    (left, bottom), (right, top) = at.min(axis=0), at.max(axis=0)
    column, row = ((at - at.min(axis=0)) / np.ptp(at, axis=0) * (side - 1)).round().astype(int).T
    image = np.zeros((side, side, 4))
    image[row, column] = colours
    ax.imshow(image, origin="lower", extent=(left, right, bottom, top), interpolation="none")


def _matrix(ax: Axes, parts: np.ndarray, edges: np.ndarray, marked: np.ndarray, colour: str) -> None:
    """The adjacency matrix, in which the parts are blocks along the diagonal. A darker cell holds more edges."""
    size, side = len(parts), min(len(parts), _MATRIX_CELLS)
    cell = np.argsort(np.argsort(parts, kind="stable")) * side // size
    cells = cell[edges[:, 0]] * side + cell[edges[:, 1]]
    counts = [np.bincount(cells[chosen], minlength=side * side).reshape(side, side) for chosen in (~marked, marked)]
    counts = [count + count.T for count in counts]
    total = counts[0] + counts[1]
    full = np.percentile(total[total > 0], 95) if total.any() else 1
    for count, ink, least in (counts[0], GREY, 0), (counts[1], colour, colour == RED):  # one conflict must show
        image = np.dstack([np.full((side, side, 3), to_rgb(ink)), np.clip(count / full, least * (count > 0), 1)])
        ax.imshow(image, extent=(0, size, size, 0), interpolation="none")
    ends = np.cumsum(np.bincount(parts))
    if len(ends) <= _MOST_BLOCKS:
        for start, end, frame in zip(np.r_[0, ends[:-1]], ends, palette(len(ends)), strict=True):
            ax.fill([start, end, end, start], [start, start, end, end], fill=False, color=frame, lw=1.6, clip_on=False)
    ax.set(xlim=(0, size), ylim=(size, 0), frame_on=False)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5]))
        axis.set_major_formatter("{x:,.0f}")
    ax.grid(False)
