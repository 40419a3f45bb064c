"""Telling the curves of one figure apart: by a legend that names each, or by a colour scale of an ordered setting."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from mfsim.report.axes import crowd_towards_least, name_ticks, round_numbers
from mfsim.report.lettering import typeset
from mfsim.report.look import COLOURS, FEW, MARKERS, PlainTicks, legend
from mfsim.report.words import CASE, described, plain

MOST_CURVES = len(COLOURS) * len(MARKERS)

_RAMP = ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, 256)))  # its last yellow is too faint on white
_MOST_BANDS = 20  # of a colour scale, each with its value; more curves get a continuous one
_SHIFT, _WIDEST_SHIFT = 3.5, 26  # points: between two curves, and between the first and the last


class Key:
    """The legend or colour scale for curves that differ in these values of some settings."""

    def __init__(self, curves: Sequence[dict[str, Any]]) -> None:
        self.labels = [typeset(described(values)) for values in curves]
        self.setting = _ordered_setting(curves)
        if self.setting is None:
            self.looks = looks(len(curves))
            return
        self._levels, index = np.unique([values[self.setting] for values in curves], return_inverse=True)
        self._banded = len(curves) <= _MOST_BANDS
        if self._banded:
            norm: Normalize = BoundaryNorm(np.arange(len(curves) + 1) - 0.5, _RAMP.N)
        else:
            norm = (LogNorm if self._levels[0] > 0 and crowd_towards_least(self._levels) else Normalize)()
        self._scale = ScalarMappable(norm, _RAMP)
        colours = self._scale.to_rgba(index if self._banded else self._levels[index])
        self.looks = [{"color": colour, "marker": "o", "markersize": 3, "linewidth": 1.1} for colour in colours]

    def handles(self, **look: Any) -> list[Line2D]:
        """The legend's entries. There are none if there is a colour scale, or only one curve."""
        named = zip(self.labels, self.looks, strict=True) if self.setting is None and len(self.labels) > 1 else ()
        return [Line2D([], [], label=label, **own | look) for label, own in named]

    def explain(self, ax: Axes, handles: Sequence[Line2D], scale_label: str) -> None:
        if handles:
            legend(ax, handles, [handle.get_label() for handle in handles])
        if self.setting is None:
            return
        bar = colour_bar(ax, self._scale, scale_label)
        if self._banded:
            name_ticks(bar.ax.yaxis, list(map(plain, self._levels.tolist())))
            bar.ax.tick_params(length=0)
        elif isinstance(self._scale.norm, LogNorm):
            bar.set_ticks(ticks := round_numbers(self._levels), labels=[f"{tick:g}" for tick in ticks])


def looks(count: int) -> list[dict[str, Any]]:
    """A colour and a marker for each curve. No two of `MOST_CURVES` share both."""
    pairs = (divmod(k, len(COLOURS)) for k in range(count))
    return [{"color": COLOURS[k], "marker": MARKERS[(k + lap) % len(MARKERS)]} for lap, k in pairs]


def colour_bar(ax: Axes, colours: Any, label: str, shrink: float = 1) -> Any:
    bar = ax.figure.colorbar(colours, ax=ax, label=label, aspect=28, pad=0.03, shrink=shrink, format=PlainTicks())
    bar.outline.set_visible(False)
    bar.minorticks_off()
    return bar


def _ordered_setting(curves: Sequence[dict[str, Any]]) -> str | None:
    """The one in which many curves differ, if it is a quantity. Seeds and the numbers of cases are only names."""
    if len(curves) <= FEW or len(curves[0]) != 1:
        return None
    (setting,) = curves[0]
    values = np.array([values[setting] for values in curves])
    quantity = values.dtype.kind in "iuf" and np.isfinite(values).all()
    return setting if quantity and setting != CASE and not setting.endswith("seed") else None


def set_apart(ax: Axes, curves: Sequence[Iterable[Any]], places: np.ndarray) -> None:
    """Shift each curve's artists a little sideways on the paper, so that error bars at one place stand side by side.

    Their data stay as they are. The shifts stay well within the usual gap between the sorted `places`.
    """
    ax.set_xmargin(0.05 if len(curves) <= FEW else 0.07)
    ax.autoscale_view()
    points = ax.transData.transform(np.column_stack([places, np.ones(len(places))]))[:, 0] * 72 / ax.figure.dpi
    widest = min(_WIDEST_SHIFT, 0.4 * np.median(np.diff(points))) if len(places) > 1 else _WIDEST_SHIFT
    step = min(_SHIFT, widest / max(1, len(curves) - 1))
    for k, artists in enumerate(curves):
        shift = ScaledTranslation((k - (len(curves) - 1) / 2) * step / 72, 0, ax.figure.dpi_scale_trans)
        for artist in artists:
            artist.set_transform(artist.get_transform() + shift)
