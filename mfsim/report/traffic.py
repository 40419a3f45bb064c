"""The figure of the bytes that pass between modules."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from mfsim.report.look import BLUE, RED, NothingToDraw, canvas, legend
from mfsim.results.run import Run


def traffic(run: Run, ax: Axes | None = None) -> Axes:
    """The bytes that each module sent and received in a mean trial, within its rack and beyond it."""
    if "bytes_sent" not in run.network or not run.network.bytes_sent.any():
        raise NothingToDraw("the run records no bytes between its modules")
    finished = run.summary["trials"] - run.summary["statuses"].get("unfinished", 0)
    racks = run.network.bytes_sent[:, 1].any()
    ax, edges = canvas(ax), np.arange(run.summary["modules"] + 1) - 0.5
    for level, (where, colour) in enumerate([(", near", BLUE), (", far", RED)] if racks else [("", BLUE)]):
        sent, received = (run.network[name][:, level] / finished for name in ("bytes_sent", "bytes_received"))
        ax.stairs(sent, edges, color=colour, linewidth=1.5, baseline=None, label=f"sent{where}")
        ax.plot(edges[1:] - 0.5, received, "o", color=colour, markerfacecolor="white", label=f"received{where}")
    ax.set(xlabel="module", ylabel="bytes in a trial", ylim=(0, 1.1 * ax.get_ylim()[1]))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.yaxis.set_major_formatter(EngFormatter())
    legend(ax, above=True)
    return ax
