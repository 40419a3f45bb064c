"""Figures of a run over time, and of how its trials ended."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mfsim.errors import InputError, nearest
from mfsim.report.axes import percent_scale, whole_ticks
from mfsim.report.keys import colour_bar, looks
from mfsim.report.lettering import lettered, typeset
from mfsim.report.look import BLUE, GREY, INK, RED, NothingToDraw, ReportFigure, canvas, legend
from mfsim.report.titles import run_title
from mfsim.report.words import shortened, time_unit, with_unit
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.run import Run
from mfsim.results.text.numbers import amount, counted

LARGEST = 1e100  # past which a diverging value is left out, since scales overflow

_MOST_CURVES = 24
_MOST_NEURONS = 16  # that get a curve each; more are the rows of an image
_MOST_PIXELS = 1024  # along a side of that image
_MOST_SAMPLES = 3000
_MOST_BARS = 60
_VARIABLES = {"x": "output $x$", "u": "potential $u$", "theta_ex": r"$\theta^\mathrm{ex}$"}


@lettered
def energy(run: Run, ax: Axes | None = None) -> Axes:
    """The energy of the traced trials, and their median."""
    name = "free energy" if run.summary["dynamics"] == "meanfield" else "energy"
    ax = _bundle(run, "energy", name, ax)
    _leave_out_start(ax, _readings(run, "energy"))
    return ax


@lettered
def modular_energy(run: Run, ax: Axes | None = None, *, trial: int = 0) -> Axes:
    """One traced trial's E_mod, which its modules descend between exchanges, beside the whole network's energy."""
    if run.summary["modules"] == 1:
        raise NothingToDraw("the run has one module, so its modular energy is its energy")
    whole, modular = (_readings(run, name)[:, traced_trial(run, trial)] for name in ("energy", "modular_energy"))
    ax = _over_time(run, "energy", ax, trial)
    ax.plot(*thinned(run.trace.t, whole), color=BLUE, label="whole network")
    ax.plot(*thinned(run.trace.t, modular), color=RED, linewidth=1.1, label=r"$E_\mathrm{mod}$, as the modules see it")
    _leave_out_start(ax, np.column_stack([whole, modular]))
    legend(ax)
    return ax


@lettered
def staleness(run: Run, ax: Axes | None = None) -> Axes:
    """The root mean square, over the neurons, of the θ^ex in force less the true one."""
    if run.summary["modules"] == 1:
        raise NothingToDraw("the run has one module, so no field is stale")
    return _bundle(run, "staleness", r"error of $\theta^\mathrm{ex}$, root mean square", ax)


@lettered
def distance(run: Run, ax: Axes | None = None) -> Axes:
    """The root mean square of the outputs less those of the unsplit run with the same start and noise."""
    if "distance" not in run.trace:
        raise NothingToDraw("the run was not compared with the unsplit one; set output.distance")
    return _bundle(run, "distance", "distance from the unsplit run", ax)


@lettered
def stability(run: Run, ax: Axes | None = None) -> Axes:
    """χ of the traced trials, and 1/β where that follows a schedule."""
    ax = _bundle(run, "stability", "stability χ", ax)
    if np.ptp(run.trace.beta) > 0:
        twin = ax.twinx()
        twin.plot(*thinned(run.trace.t, 1 / run.trace.beta), color=RED, linestyle="--")
        twin.set_ylabel("1/β", color=RED)
        twin.set_ylim(bottom=0)
        twin.spines[["top", "left", "bottom"]].set_visible(False)
        twin.spines["right"].set_visible(True)
        twin.grid(False)
        ax.plot([], [], color=RED, linestyle="--", label="1/β")
        legend(ax, above=True)
    return ax


@lettered
def objective_over_time(run: Run, ax: Axes | None = None) -> Axes:
    """The objective of the answer that each traced trial shows, and their median."""
    ax = _bundle(run, "objective", _objective(run), ax)
    if run.summary["problem"] == "linear" and (run.trace.objective > 0).any():
        ax.set_yscale("log", nonpositive="mask")
    else:
        _leave_out_start(ax, _readings(run, "objective"))
    return ax


@lettered
def success_over_time(run: Run, ax: Axes | None = None) -> Axes:
    """The share of the finished trials that are on a solution, with its 95% interval, and that have ever been."""
    if run.summary["success_rate"] is None:
        raise NothingToDraw("the run has no success rate: no trial has finished, or it needs problem.target")
    finished = int(np.count_nonzero(run.trials.status != "unfinished"))
    times, counts = thinned(run.trace.t, run.trace.successes)
    low, high = np.transpose([wilson_interval(count, finished) for count in counts])
    ever = np.searchsorted(np.sort(run.trials.t_solved), times * (1 + 1e-12), side="right")
    ax = _over_time(run, "share of trials", ax, slice(None), counted(finished, "trial"))
    ax.plot(times, counts / finished, color=BLUE, label="on a solution")
    ax.fill_between(times, low, high, color=BLUE, alpha=0.18, linewidth=0, label="95% interval")
    if (ever > high * finished).any():
        ax.plot(times, ever / finished, color=GREY, linestyle="--", label="has found one")
    percent_scale(ax)
    legend(ax)
    return ax


@lettered
def neurons(run: Run, ax: Axes | None = None, *, variable: str = "x", trial: int = 0) -> Axes:
    """`x`, `u`, `theta_ex` or another variable of `output.neurons` in one traced trial: curves, or rows of an image."""
    chosen, traces = traced_neurons(run), run.trace.as_they_are()
    if not len(chosen) or "x" not in traces:
        raise NothingToDraw("the run has no trace of single neurons; set output.neurons")
    if variable not in traces:
        raise InputError(f"the run has no trace of '{variable}'. {nearest(variable, _VARIABLES)}")
    trial, label = traced_trial(run, trial), _VARIABLES.get(variable, typeset(variable))
    if len(chosen) > _MOST_NEURONS:
        across, down = (slice(None, None, -(-len(side) // _MOST_PIXELS)) for side in (run.trace.t, chosen))
        ax = _over_time(run, "neuron", ax, trial)
        _raster(ax, run.trace.t[across], chosen, _finite(traces[variable][across, trial, down]), label)
        return ax
    ax, values = _over_time(run, label, ax, trial), _finite(traces[variable][:, trial])
    for neuron, curve, look in zip(chosen, values.T, looks(len(chosen)), strict=True):
        times, shown = thinned(run.trace.t, curve)
        ax.plot(
            times, shown, linewidth=1.2, markersize=3.5, markevery=-(-len(times) // 8), label=f"neuron {neuron}", **look
        )
    legend(ax)
    return ax


def _raster(ax: Axes, times: np.ndarray, neurons: Sequence[int], values: np.ndarray, label: str) -> None:
    half = (times[-1] - times[0]) / max(1, len(times) - 1) / 2
    extent = times[0] - half, times[-1] + half, len(neurons) - 0.5, -0.5
    image = ax.imshow(values.T, aspect="auto", extent=extent, interpolation="none", **output_colours(values))
    colour_bar(ax, image, label)
    ax.grid(False)
    whole_ticks(ax.yaxis)
    ax.yaxis.set_major_formatter(lambda row, _: f"{neurons[int(row)]:,}" if 0 <= row < len(neurons) else "")


def output_colours(values: np.ndarray) -> dict[str, Any]:
    """A colour scale from 0 to 1, or from −1 to 1 for spins, and further if the values go further."""
    low, high = np.nanmin(values), np.nanmax(values)
    reach = max(1, high, -low)
    return {"cmap": "Blues", "vmin": -reach if low < 0 else 0, "vmax": reach}


def traced_neurons(run: Run) -> Sequence[int]:
    chosen = run.config["output"]["neurons"]
    return range(run.summary["neurons"]) if chosen == "all" else chosen


def traced_trial(run: Run, trial: int) -> int:
    """`trial`, if there is a trace of it."""
    energies = _readings(run, "energy")
    if not 0 <= trial < energies.shape[1] or np.isnan(energies[1:, trial]).all():
        raise NothingToDraw(f"the run has no trace of trial {trial}: it has not ended, or is past output.traced_trials")
    return trial


@lettered
def objective_histogram(run: Run, ax: Axes | None = None) -> Axes:
    """How many trials reached each objective at their best."""
    values = run.trials.objective[np.abs(run.trials.objective) < LARGEST]
    if not len(values):
        raise NothingToDraw("no trial has shown a valid answer")
    ax, mean = canvas(ax, [*run_title(run), counted(len(values), "trial")]), values.mean()
    ax.hist(values, _bins(values).tolist(), color=BLUE, rwidth=0.9)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1, label=f"mean {amount(float(f'{mean:.5g}'))}")
    ax.set(xlabel=f"{_objective(run)}, at a trial's best", ylabel="trials")
    ax.margins(x=0.05 if np.ptp(values) else 2)
    whole_ticks(ax.yaxis, *[ax.xaxis] * _whole(values), most=7)
    ax.grid(False, axis="x")
    legend(ax)
    return ax


def _objective(run: Run) -> str:
    return typeset(shortened(run.summary["objective_name"]))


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
    traced, values = values.shape[1], values[:, ~np.isnan(values).all(axis=0)]
    ax, shown = _over_time(run, label, ax, slice(traced)), values.T[:_MOST_CURVES]
    gaps = (np.diff(np.isnan(values), axis=0).sum(axis=0) > 1).any()  # as where only some answers are valid
    dots: dict[str, Any] = {"marker": ".", "markersize": 2.5} if gaps else {}
    if len(shown) == 1:
        ax.plot(*thinned(run.trace.t, shown[0]), color=BLUE, label="one trial", **dots)
        return ax
    for k, curve in enumerate(shown):
        name_once = None if k else counted(len(shown), "trial")
        ax.plot(*thinned(run.trace.t, curve), color=BLUE, alpha=0.35, linewidth=0.7, label=name_once, **dots)
    median = np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan)
    whose = "their median" if len(shown) == values.shape[1] else f"median of {values.shape[1]:,}"
    ax.plot(*thinned(run.trace.t, median), color=INK, label=whose)
    legend(ax)
    return ax


def _leave_out_start(ax: Axes, values: np.ndarray) -> None:
    """A random start can lie so far off that all the rest would be one flat line. The axis then says where it is."""
    start, rest = np.split(values, [1 + len(values) // 50])
    if not isinstance(ax.figure, ReportFigure):  # the caller's axes may hold more, or share their scale
        return
    if len(rest) < 8 or np.isnan(rest).all() or np.isnan(start).all():
        return
    low, high = np.nanmin(rest), np.nanmax(rest)
    furthest = start.flat[np.nanargmax(np.abs(start - (low + high) / 2))]
    if max(furthest - high, low - furthest) > 4 * (high - low) > 0:
        ax.set_ylim(low - 0.2 * (high - low), high + 0.2 * (high - low))
        ax.set_ylabel(f"{ax.get_ylabel()} (off the scale at first: {amount(float(f'{furthest:.3g}'))})")


def _finite(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _readings(run: Run, name: str) -> np.ndarray:
    values = _finite(run.trace.get(name, ()))
    if np.isnan(values[1:]).all():  # a start alone makes no curve
        raise NothingToDraw(f"the run has no trace of {name}; see output.traced_trials")
    return values


def _over_time(run: Run, label: str, ax: Axes | None, trials: int | slice, *of: str) -> Axes:
    """Up to the end of the last of these trials. That of an unfinished one is NaN."""
    ax = canvas(ax, [*run_title(run), *([] if isinstance(trials, slice) else [f"trial {trials}"]), *of])
    end = np.fmin(run.trace.t[-1], np.max(run.trials.t_end[trials]))
    ax.set(xlabel=with_unit("time", time_unit(run)), ylabel=label, xlim=(0, end or 1))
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
