"""The figure of the bytes that pass between modules."""

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from mfsim.report.axes import bars
from mfsim.report.lettering import lettered
from mfsim.report.look import BLUE, INK, RED, NothingToDraw, canvas, legend
from mfsim.report.titles import run_title
from mfsim.results.run import Run


@lettered
def traffic(run: Run, ax: Axes | None = None) -> Axes:
    """The bytes that each module sent (upwards) and received (downwards) in a mean trial, near and far."""
    if "bytes_sent" not in run.network or not run.network.bytes_sent.any():
        raise NothingToDraw("the run records no bytes between its modules")
    finished = run.summary["trials"] - run.summary["statuses"].get("unfinished", 0)
    ax, racks = canvas(ax, run_title(run)), run.network.bytes_sent[:, 1].any()
    for way, sign, alpha in ("sent", 1, 1), ("received", -1, 0.5):
        near, far = sign * run.network[f"bytes_{way}"].T / finished
        bars(ax, 0 * near, near, color=BLUE, alpha=alpha, label=way + " in the rack" * int(racks))
        if racks:
            bars(ax, near, near + far, color=RED, alpha=alpha, label=f"{way} between racks")
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.set(xlabel="module", ylabel="received  ←  data in a trial  →  sent")
    in_bytes = EngFormatter("B")
    ax.yaxis.set_major_formatter(lambda amount, _: in_bytes(abs(amount)))
    legend(ax, above=True)
    return ax
