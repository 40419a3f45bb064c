"""Figures of a run over time, and of how its trials ended."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mfsim.report.look import BLUE, COLOURS, GREY, INK, RED, NothingToDraw, canvas, legend
from mfsim.report.words import literal, time_unit, with_unit
from mfsim.results.numbers import amount, counted
from mfsim.results.run import Run
from mfsim.results.statistics import wilson_interval

_MOST_CURVES = 24
_MOST_SAMPLES = 3000
_MOST_BARS = 60
_LARGEST = 1e100  # past which a diverging value is left out, since scales overflow


def energy(run: Run, ax: Axes | None = None) -> Axes:
    """The energy of the traced trials, and their median."""
    name = "free energy" if run.summary["dynamics"] == "meanfield" else "energy"
    return _bundle(run, "energy", name, ax)


def modular_energy(run: Run, ax: Axes | None = None, *, trial: int = 0) -> Axes:
    """One traced trial's E_mod, which its modules descend between exchanges, beside the whole network's energy."""
    if run.summary["modules"] == 1:
        raise NothingToDraw("the run has one module, so its modular energy is its energy")
    whole, modular = (_of_trial(run, name, trial) for name in ("energy", "modular_energy"))
    ax = _over_time(run, "energy", ax)
    ax.plot(*thinned(run.trace.t, whole), color=BLUE, label="whole network")
    ax.plot(*thinned(run.trace.t, modular), color=RED, linewidth=1.1, label=r"$E_\mathrm{mod}$, as the modules see it")
    legend(ax)
    return ax


def staleness(run: Run, ax: Axes | None = None) -> Axes:
    """The root mean square, over the neurons, of the θ^ex in force less the true one."""
    if run.summary["modules"] == 1:
        raise NothingToDraw("the run has one module, so no field is stale")
    return _bundle(run, "staleness", r"error of $\theta^\mathrm{ex}$, root mean square", ax)


def distance(run: Run, ax: Axes | None = None) -> Axes:
    """The root mean square of the outputs less those of the unsplit run with the same start and noise."""
    if "distance" not in run.trace:
        raise NothingToDraw("the run was not compared with the unsplit one; set output.distance")
    return _bundle(run, "distance", "distance from the unsplit run", ax)


def stability(run: Run, ax: Axes | None = None) -> Axes:
    """χ of the traced trials, and 1/β where that follows a schedule."""
    ax = _bundle(run, "stability", "stability χ", ax)
    if np.ptp(run.trace.beta) > 0:
        twin = ax.twinx()
        twin.plot(*thinned(run.trace.t, 1 / run.trace.beta), color=RED, linestyle="--")
        twin.set_ylabel("1/β", color=RED)
        twin.set_ylim(bottom=0)
        twin.spines["right"].set_visible(True)
        twin.grid(False)
        if box := ax.get_legend():
            box.set_loc("center right")  # between a rising χ and a falling 1/β
    ax.set_ylim(0, max(1.03, ax.get_ylim()[1]))
    return ax


def objective_over_time(run: Run, ax: Axes | None = None) -> Axes:
    """The objective of the answer that each traced trial shows, and their median."""
    ax = _bundle(run, "objective", literal(run.summary["objective_name"]), ax)
    if run.summary["problem"] == "linear" and (run.trace.objective > 0).any():
        ax.set_yscale("log", nonpositive="mask")
    return ax


def success_over_time(run: Run, ax: Axes | None = None) -> Axes:
    """The share of the finished trials that are on a solution, with its 95% interval, and that have ever been."""
    if run.summary["success_rate"] is None:
        raise NothingToDraw("the run has no success rate: no trial has finished, or it needs problem.target")
    finished = int(np.count_nonzero(run.trials.status != "unfinished"))
    times, counts = thinned(run.trace.t, run.trace.successes)
    low, high = np.transpose([wilson_interval(count, finished) for count in counts])
    ever = np.searchsorted(np.sort(run.trials.t_solved), times * (1 + 1e-12), side="right")
    ax = _over_time(run, "share of trials", ax)
    ax.fill_between(times, low, high, color=BLUE, alpha=0.18, linewidth=0)
    ax.plot(times, counts / finished, color=BLUE, label="on a solution")
    if (ever > high * finished).any():
        ax.plot(times, ever / finished, color=GREY, linestyle="--", label="has found one")
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def neurons(run: Run, ax: Axes | None = None, *, variable: str = "x", trial: int = 0) -> Axes:
    """`x`, `u` or `theta_ex` of the first eight of `output.neurons`, in one traced trial."""
    values = _of_trial(run, variable, trial)
    ax = _over_time(run, {"x": "output $x$", "u": "potential $u$", "theta_ex": r"$\theta^\mathrm{ex}$"}[variable], ax)
    chosen = range(values.shape[1]) if run.config["output"]["neurons"] == "all" else run.config["output"]["neurons"]
    for neuron, curve, colour in zip(chosen, values.T, COLOURS, strict=False):
        ax.plot(*thinned(run.trace.t, curve), color=colour, linewidth=1.2, label=f"neuron {neuron}")
    legend(ax)
    return ax


def objective_histogram(run: Run, ax: Axes | None = None) -> Axes:
    """How many trials reached each objective at their best."""
    values = run.trials.objective[np.abs(run.trials.objective) < _LARGEST]
    if not len(values):
        raise NothingToDraw("no trial has shown a valid answer")
    ax, mean = canvas(ax), values.mean()
    ax.hist(values, _bins(values).tolist(), color=BLUE, rwidth=0.9)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1, label=f"mean {amount(float(f'{mean:.5g}'))}")
    ax.set(xlabel=f"{literal(run.summary['objective_name'])}, at a trial's best", ylabel="trials")
    ax.margins(x=0.05 if np.ptp(values) else 2)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=_whole(values), min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(ax)
    return ax


def _whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all() and np.abs(values).max() < 1e9)


def _bins(values: np.ndarray) -> np.ndarray:
    """Whole numbers get bars of a whole width, or some bars would hold more numbers than others."""
    low, high = values.min(), values.max()
    if _whole(values):
        width = (high - low) // _MOST_BARS + 1
        return np.arange(low, high + width + 1, width) - 0.5
    margin = 1e-6 * max(abs(low), abs(high), 1e-300)
    return np.linspace(low - margin, high + margin, min(_MOST_BARS, 4 + round(len(values) ** 0.5)))


def _bundle(run: Run, name: str, label: str, ax: Axes | None) -> Axes:
    values = _readings(run, name)
    values = values[:, ~np.isnan(values).all(axis=0)]
    ax, shown = _over_time(run, label, ax), values.T[:_MOST_CURVES]
    if len(shown) == 1:
        ax.plot(*thinned(run.trace.t, shown[0]), color=BLUE)
        return ax
    for curve in shown:
        (single,) = ax.plot(*thinned(run.trace.t, curve), color=BLUE, alpha=0.3, linewidth=0.7)
    median = np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan)
    (middle,) = ax.plot(*thinned(run.trace.t, median), color=INK)
    whose = "their median" if len(shown) == values.shape[1] else f"median of {values.shape[1]:,}"
    legend(ax, [single, middle], [counted(len(shown), "trial"), whose])
    return ax


def _readings(run: Run, name: str) -> np.ndarray:
    values = np.asarray(run.trace.get(name, ()), float)
    values = np.where(np.abs(values) < _LARGEST, values, np.nan)
    if np.isnan(values[1:]).all():  # a start alone makes no curve
        raise NothingToDraw(f"the run has no trace of {name}; see output.traced_trials and output.neurons")
    return values


def _of_trial(run: Run, name: str, trial: int) -> np.ndarray:
    values = _readings(run, name)
    if not 0 <= trial < values.shape[1] or np.isnan(values[:, trial]).all():
        raise NothingToDraw(f"the run has no trace of trial {trial}: it has not ended, or is past output.traced_trials")
    return values[:, trial]


def _over_time(run: Run, label: str, ax: Axes | None) -> Axes:
    ax = canvas(ax)
    ax.set(xlabel=with_unit("time", time_unit(run.config)), ylabel=label, xlim=(0, run.trace.t[-1] or 1))
    return ax


def thinned(times: np.ndarray, values: np.ndarray) -> tuple[Any, Any]:
    """A long curve, cut down to the extremes of each short stretch, so that no oscillation is lost."""
    if len(times) <= _MOST_SAMPLES:
        return times, values
    stretch = -(-2 * len(times) // _MOST_SAMPLES)
    starts = np.arange(0, len(times), stretch)
    blocks = np.pad(values, (0, -len(times) % stretch), "edge").reshape(-1, stretch)
    kept = np.unique(np.r_[0, starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1), len(times) - 1])
    return times[kept], values[kept]
