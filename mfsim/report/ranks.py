"""How evenly a run's work fell on its ranks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mfsim.report.look import BLUE, RED, NothingToDraw, canvas, legend
from mfsim.results.run import Run


def imbalance(run: Run, ax: Axes | None = None) -> Axes:
    """The seconds in which each rank computed, and those in which it waited for others."""
    ranks = run.provenance.get("ranks")
    if not ranks or len(ranks["computing"]) == 1:
        raise NothingToDraw("the run has no times of several ranks")
    computing, waiting, ax = np.array(ranks["computing"]), np.array(ranks["waiting"]), canvas(ax)
    edges = np.arange(len(computing) + 1) - 0.5
    ax.stairs(computing, edges, fill=True, color=BLUE, label="computing")
    ax.stairs(computing + waiting, edges, baseline=computing, fill=True, color=RED, alpha=0.6, label="waiting")
    excess = computing.max() / computing.mean() - 1
    ax.set(
        xlabel=f"rank; the busiest computes {excess:.0%} longer than the mean", ylabel="seconds", xlim=edges[[0, -1]]
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax, above=True)
    return ax
