"""Results with chosen numbers in them, so that tests know what a figure must show."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np

from mfsim.report.look import blank, style
from mfsim.results.analysis.points import Outline, Record, Timing
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.costs import Prediction
from mfsim.results.run import Arrays
from mfsim.results.sweep import Sweep

T_COM = "exchange.t_com"


def solved(run, problem, solution, **picture):
    """`run`, as if it had been of another problem."""
    summary = run.summary | {"problem": problem, "best_solution": solution}
    network = Arrays({"module": np.zeros(len(solution), int)} | {k: np.asarray(v) for k, v in picture.items()})
    return replace(run, summary=summary, network=network)


def record(run, successes, seconds=None, ranks=1, cores=2):
    """Of 100 trials of 10 τ. With `seconds` a step, it was timed and has a workload."""
    summary = run.summary | {"trials": 100, "success_rate": successes / 100}
    summary["success_ci"] = wilson_interval(successes, 100)
    done = Record("done", summary=summary, trial_steps=(1000, 1000, 1000), tau_steps=100, objective=(2, 1, 3))
    if seconds is None:
        return done
    timing = Timing(100, [0.9 * seconds, seconds, 1.2 * seconds], 0.1, 1, ranks > cores)
    perfect = SimpleNamespace(on=lambda wire: Prediction(1e-3 / ranks, 0))
    return replace(done, timing=timing, workload=perfect)


def sweep(run, axes, result, cases=({},), follow=None):
    """Over the product of the cases and axes; `result` gives a point's record from its values."""
    values = [case | dict(zip(axes, own, strict=True)) for case, *own in product(cases, *axes.values())]
    distinct = {axis: list(dict.fromkeys(point[axis] for point in values)) for axis in values[0]}
    modules = [point.get("ranks", 1) if follow else 4 for point in values]
    outline = Outline({}, distinct, values, list(map(str, range(len(values)))), modules, follow, {}, [])
    records = [result(point) for point in values]
    return Sweep(outline, records, points=[run if own.finished else None for own in records])


def timed(run):
    """Two ranks at T_com = 0.3 are the best that was measured; the timing on four is too good to be true."""
    seconds = {(0, 1): 1e-3, (0, 2): 2e-3, (0, 4): 1e-9, (0.3, 1): 1e-3, (0.3, 2): 6.25e-4, (0.3, 4): 1e-9}

    def result(point):
        return record(run, 100, seconds[point[T_COM], point["ranks"]], point["ranks"])

    return sweep(run, {T_COM: [0, 0.3], "ranks": [1, 2, 4]}, result, follow=True)


def laid_out(draw, *results, **options):
    """The axes of a figure as the page has it."""
    with style():
        ax = draw(*results, blank(), **options)
        ax.figure.draw_without_rendering()
    return ax


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]
