"""What all figures share: their look, their axes, and saving them."""

from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from mfsim.errors import InputError

FORMATS = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}

# After Okabe and Ito, whose colours stay apart for colour-blind readers. Markers keep curves apart in grey print.
COLOURS = BLUE, RED, GREEN, AMBER, PINK, SKY, VIOLET, BROWN = (
    *("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"),
    *("#5e3c99", "#8c6d31"),
)
MARKERS = "os^Dv<>p"
FEW = 4  # curves, which are easily told apart
INK, GREY, FAINT = "#1c2430", "#7b8594", "#e4e7ec"

_STYLE: dict[Any, Any] = {
    "figure.figsize": (5.4, 3.7),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "mfsim",
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class NothingToDraw(InputError):
    """The result does not hold what a figure shows."""


def style() -> AbstractContextManager[Any]:
    """Within this, new figures look like those of a report."""
    return matplotlib.style.context(_STYLE, after_reset=True)


def canvas(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    with matplotlib.rc_context(_STYLE):
        return pyplot.subplots()[1]


def bare(ax: Axes) -> Axes:
    """For a picture, which has no scales."""
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def legend(ax: Axes, *entries: Any, above: bool = False) -> None:
    """Of the labelled artists, or of the given handles and labels. A long one goes above, where it hides nothing."""
    handles, labels = entries or ax.get_legend_handles_labels()
    place: dict[str, Any] = {"loc": "best"}
    if above or len(labels) > FEW:
        longest = max(len(label.replace(r"\mathrm", "").translate(dict.fromkeys(b"${}_"))) for label in labels)
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": min(4, max(1, 76 // (longest + 6)))}
    ax.legend(handles, labels, fontsize="small", edgecolor="none", framealpha=0.85, columnspacing=1.2, **place)


def palette(count: int) -> np.ndarray:
    """RGBA colours for this many parts. Where there are many, neighbours in number get distant hues."""
    if count <= len(COLOURS):
        return to_rgba_array([BLUE, AMBER, GREEN, PINK, SKY, VIOLET, BROWN, GREY][:count])
    return colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618034 % 1))


def rendered(figure: Figure, format: str) -> bytes:
    """The figure as a file, which is the same each time."""
    file = BytesIO()
    with style():
        figure.savefig(file, format=format, metadata=_UNDATED.get(format))
    return file.getvalue()
