"""What all figures share: their look, their axes, and saving them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from io import BytesIO
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from mfsim.errors import InputError
from mfsim.report.lettering import give_fonts, has_placeholders, typeset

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
_FIXED_LAYOUT: dict[Any, Any] = {"figure.constrained_layout.use": False}
_TITLE_LINE = 72  # letters
_MARGIN, _LINE = 0.05, 0.16  # inches: around the title, and of each of its lines
_LEGEND: dict[str, Any] = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.85, "columnspacing": 1.2}
_LEGEND_WIDTH = 0.97  # of its room
_LEGEND_ENTRY = 34  # points that a handle and its gaps take
_LEGEND_ROWS = 16  # beside the axes


class NothingToDraw(InputError):
    """The result does not hold what a figure shows."""


class ReportFigure(Figure):
    """A figure that is ours to give a head of title and legend, unlike one that the caller has laid out."""

    _head = 0.0  # inches

    def from_top(self, inches: float) -> Transform:
        """Places (0, 0) at the left margin, this far from the top."""
        top_left = ScaledTranslation(0, 1, self.transFigure)  # type: ignore[arg-type]
        return Affine2D().translate(_MARGIN, -inches) + self.dpi_scale_trans + top_left

    def set_head(self, inches: float) -> None:
        """The figure grows by as much, so that the axes keep their room however long the legend is."""
        self.set_figheight(height := self.get_figheight() + inches - self._head)
        self._head = inches
        layout: Any = self.get_layout_engine()
        layout.set(rect=(0, 0, 1, 1 - inches / height))

    @property
    def title_height(self) -> float:
        return _MARGIN + _LINE * (self.get_suptitle().count("\n") + 1)


class PlainTicks(ScalarFormatter):
    """Tick labels in which only the power of ten is a formula.

    Parsing one for each tick would take much of a report's time.
    """

    def __init__(self) -> None:
        super().__init__(useOffset=False, useMathText=True)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos).removeprefix(r"$\mathdefault{").removesuffix("}$")


def style() -> AbstractContextManager[Any]:
    """A context in which new figures look like those of a report."""
    return _styled(after_reset=True)


@contextmanager
def _styled(after_reset: bool) -> Iterator[None]:
    """A notebook's first figure turns interactive mode on. If that were undone too, no later figure would show."""
    with ExitStack() as settings:
        settings.enter_context(matplotlib.style.context(_STYLE, after_reset))
        try:
            yield
        finally:
            interactive = matplotlib.is_interactive()
            settings.close()
            matplotlib.interactive(interactive)


def blank(layout: Literal["constrained", "compressed"] = "constrained") -> Axes:
    """The axes of a new figure, of which pyplot knows nothing."""
    figure = ReportFigure(dpi=_STYLE["savefig.dpi"], layout=layout)
    FigureCanvasAgg(figure)
    return figure.subplots()


def canvas(ax: Axes | None, title: Sequence[str]) -> Axes:
    """The caller's axes, or those of a new pyplot figure. A `ReportFigure` gets the phrases as its title."""
    if ax is None:
        from matplotlib import pyplot

        with _styled(after_reset=False):
            ax = pyplot.subplots(FigureClass=ReportFigure)[1]
    if isinstance(figure := ax.figure, ReportFigure):
        text, place = "\n".join(map(typeset, in_lines(title, _TITLE_LINE))), figure.from_top(_MARGIN)
        figure.suptitle(text, x=0, y=0, transform=place, ha="left", va="top", fontsize=9, color=INK)
        figure.set_head(figure.title_height + _MARGIN)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PlainTicks())
    return ax


def in_lines(phrases: Sequence[str], width: int) -> list[str]:
    """Joined by commas, and broken only at those."""
    lines = list(phrases[:1])
    for phrase in phrases[1:]:
        fits = len(lines[-1]) + len(phrase) + 2 <= width
        lines[-1:] = [f"{lines[-1]}, {phrase}"] if fits else [f"{lines[-1]},", phrase]
    return lines


def bare(ax: Axes) -> Axes:
    """Remove the scales from the axes of a picture."""
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def legend(ax: Axes, *entries: Any, above: bool = False) -> None:
    """Draw a legend of the labelled artists, or of the given handles and labels.

    It goes above the axes, where it hides nothing. The caller's own axes may get a title there, so theirs goes into
    their emptiest corner or, if it is long, beside them.
    """
    handles, labels = entries or ax.get_legend_handles_labels()
    if isinstance(ax.figure, ReportFigure) or above:
        _legend_above(ax, handles, labels)
    elif len(labels) > FEW:
        columns = -(-len(labels) // _LEGEND_ROWS)
        ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **_LEGEND)
    else:
        ax.legend(handles, labels, loc="best", **_LEGEND)


def _legend_above(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Draw the legend above the axes, in as few rows as the width allows."""
    figure, place = ax.figure, dict[str, Any](loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.3, borderpad=0.2)
    if isinstance(figure, ReportFigure):
        place |= {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": figure.from_top(figure.title_height)}
    trial = ax.legend(handles, labels, **place, **_LEGEND)
    give_fonts(trial)
    widths = np.array([text.get_window_extent().width + _LEGEND_ENTRY * figure.dpi / 72 for text in trial.get_texts()])
    room = _LEGEND_WIDTH * (figure.bbox if isinstance(figure, ReportFigure) else ax.bbox).width
    fitting = (k for k in range(len(widths), 1, -1) if sum(map(max, np.array_split(widths, k))) <= room)
    rows = -(-len(widths) // next(fitting, 1))
    box = ax.legend(handles, labels, ncols=-(-len(widths) // rows), **place, **_LEGEND)
    if isinstance(figure, ReportFigure):
        give_fonts(box)
        box.set_in_layout(False)  # or one that is wider than the axes would squeeze them
        figure.set_head(figure.title_height + _MARGIN + box.get_window_extent().height / figure.dpi)


def palette(count: int) -> np.ndarray:
    """RGBA colours for this many parts. Where there are many, neighbours in number get distant hues."""
    if count <= len(COLOURS):
        return to_rgba_array([BLUE, AMBER, GREEN, PINK, SKY, VIOLET, BROWN, GREY][:count])
    return colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618034 % 1))


def fix_layout(figure: Any) -> None:
    """Once, or every format would work it out again, in a drawing of its own."""
    figure.get_layout_engine().execute(figure)
    with matplotlib.rc_context(_FIXED_LAYOUT):
        figure.set_layout_engine(None)


def rendered(figure: Any, format: str) -> bytes:
    """The figure as a file, which is the same each time. An SVG leaves letters that no font here has to its viewer."""
    file, letters = BytesIO(), "none" if format == "svg" and has_placeholders(figure) else "path"
    with style(), matplotlib.rc_context(_FIXED_LAYOUT | {"svg.fonttype": letters}):
        figure.savefig(file, format=format, metadata=_UNDATED.get(format))
    return file.getvalue()
