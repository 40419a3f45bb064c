"""A sweep's speed-up over the number of ranks. What the cost model predicts never looks like a measurement."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from mfsim.report.axes import log_ticks
from mfsim.report.curves import axis_label, curves_of, error_bars
from mfsim.report.keys import Key, set_apart
from mfsim.report.lettering import lettered, typeset
from mfsim.report.look import GREY, INK, NothingToDraw, canvas
from mfsim.report.series import Where, as_drawn, chosen, predictions_for
from mfsim.report.titles import sweep_title
from mfsim.report.words import RANKS, T_COM, network_name
from mfsim.results.sweep import Sweep

_HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "linestyle": "--", "linewidth": 1.1}


@lettered
def speedup(sweep: Sweep, ax: Axes | None = None, *, network: str | None = None, where: Where = None) -> Axes:
    """The speed-up over one rank, beside the ideal: measured, and predicted where there is no sound timing.

    With a `network`, such as "gigabit", every point is predicted for it.
    """
    whole, sweep = sweep, as_drawn(sweep, where)
    table = chosen(sweep, sweep.table, where)
    measured = table["speedup"] if network is None else np.full(len(table), np.nan)
    network = network or sweep.wire.name
    predicted, several = predictions_for(sweep, table, "speedup", network), table[RANKS] > 1
    if not np.isfinite(np.fmax(measured, predicted))[several].any():
        raise NothingToDraw("a speed-up needs a sweep over ranks that has one rank and more")
    ax, counts = canvas(ax, sweep_title(whole, sweep, table, where)), np.unique(table[RANKS])
    ideal = ax.plot(counts, counts, color=GREY, linestyle=":", linewidth=1.2, label="ideal")
    curves = curves_of(sweep, table[several], RANKS, ax)
    key, drawn = Key([values for values, _ in curves]), []
    for (values, rows), look in zip(curves, key.looks, strict=True):
        look |= {"color": INK} if values == {T_COM: 0} and key.setting is None else {}
        rows = np.sort(rows, order=RANKS)
        own = np.searchsorted(table["point"], rows["point"])
        drawn.append(_speedups(ax, rows, measured[own], predicted[own], look, error_bars(len(curves))))
    kinds = []
    if np.isfinite(measured)[several].any():
        kinds.append(Line2D([], [], color=GREY, marker="o", label="measured"))
    if (np.isnan(measured) & np.isfinite(predicted))[several].any():
        label = typeset(f"predicted for {network_name(network)}")
        kinds.append(Line2D([], [], color=GREY, marker="o", label=label, **_HOLLOW))
    ax.axhline(1, color=GREY, linewidth=0.6, zorder=1)
    _log_scales(ax, counts)
    ax.set_ylabel("speed-up over one rank")
    key.explain(ax, [*ideal, *key.handles(), *kinds], axis_label(sweep, key.setting, table))
    set_apart(ax, drawn, counts)
    return ax


def _speedups(
    ax: Axes, rows: np.ndarray, measured: np.ndarray, predicted: np.ndarray, look: dict[str, Any], bars: dict[str, Any]
) -> list[Any]:
    """The artists of one curve, which starts from the one rank that it is measured against."""
    ranks, timed, artists = rows[RANKS], np.isfinite(measured), list[Any]()
    if (modelled := np.isfinite(predicted)).any() and not timed.all():
        marked = [False, *~timed[modelled]]
        artists += ax.plot([1, *ranks[modelled]], [1, *predicted[modelled]], markevery=marked, **look | _HOLLOW)
    if timed.any():
        ends = [measured * rows["step_seconds"] / rows[f"step_seconds_{end}"] for end in ("high", "low")]
        spread = np.pad(np.abs(ends - measured)[:, timed], ((0, 0), (1, 0)))
        curve = ax.errorbar([1, *ranks[timed]], [1, *measured[timed]], spread, zorder=3, **look | bars)
        artists += curve.get_children()
    return artists


def _log_scales(ax: Axes, counts: np.ndarray) -> None:
    ax.set(xscale="log", yscale="log")
    ticks = counts if len(counts) <= 10 else 2 ** np.arange(int(np.log2(counts[-1])) + 1)
    ax.set_xticks(ticks, [str(tick) for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    log_ticks(ax.yaxis, *ax.get_ylim(), "{:g}".format)
