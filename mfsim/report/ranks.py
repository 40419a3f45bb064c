"""How evenly a run's work fell on its ranks."""

from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes

from mfsim.report.axes import bars
from mfsim.report.lettering import lettered
from mfsim.report.look import AMBER, BLUE, INK, NothingToDraw, canvas, legend
from mfsim.report.titles import run_title
from mfsim.results.run import Run
from mfsim.results.text.numbers import duration


@lettered
def imbalance(run: Run, ax: Axes | None = None) -> Axes:
    """The seconds in which each rank computed, and above them those in which it waited for others."""
    ranks = run.provenance.get("ranks")
    if not ranks or len(ranks["computing"]) == 1:
        raise NothingToDraw("the run has no times of several ranks")
    computing, waiting, ax = np.array(ranks["computing"]), np.array(ranks["waiting"]), canvas(ax, run_title(run))
    bars(ax, 0 * computing, computing, color=BLUE, label="computing")
    bars(ax, computing, computing + waiting, color=AMBER, alpha=0.6, label="waiting")
    excess = computing.max() / computing.mean() - 1
    ax.axhline(computing.mean(), color=INK, ls="--", lw=0.9, label=f"mean; the busiest is {excess:.0%} above")
    crowded = " (more ranks than cores, so they also waited for a core)" * _oversubscribed(run)
    ax.set(xlabel=f"rank{crowded}", ylabel="wall time")
    ax.yaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    legend(ax, above=True)
    return ax


def _oversubscribed(run: Run) -> bool:
    """Whether some host had more of its ranks than the cores that they could use."""
    hosts, cores = run.provenance["hosts"], defaultdict[str, set[int]](set)
    for host, ranges in zip(hosts, run.provenance["ranks"]["cores"], strict=True):
        for ends in (part.split("-") for part in ranges.split(",")):
            cores[host].update(range(int(ends[0]), int(ends[-1]) + 1))
    return any(hosts.count(host) > len(own) for host, own in cores.items())
