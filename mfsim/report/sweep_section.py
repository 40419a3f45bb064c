"""What a report says of a sweep."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfsim.report import curves, scaling, time_map
from mfsim.report.look import NothingToDraw
from mfsim.report.points_table import points_table
from mfsim.report.run_section import solution_plot
from mfsim.report.sections import Fact, Plot, ReportSection, inputs_of, settings_of
from mfsim.report.series import abscissa, free_axes, panels
from mfsim.report.titles import sweep_title
from mfsim.report.words import RANKS, described, name_of
from mfsim.results.analysis.points import DIVERGED, FAILED, MISSING
from mfsim.results.run import Run
from mfsim.results.sweep import Sweep
from mfsim.results.text.numbers import counted, percent

_MOST_PANELS = 6  # of one figure
_MOST_REASONS = 5

_TTS = "How long trials must be repeated to succeed with probability 0.99"
_CURVES = {
    "success_rate": Plot("success", "Success", "Bars are 95% intervals.", curves.success),
    "mean_objective": Plot("objective", "Objective", "The mean of each trial's best; 95% intervals.", curves.objective),
    "tts_tau": Plot(
        "time-to-solution",
        "Time to solution",
        f"{_TTS}, in simulated time, with 95% intervals.",
        curves.time_to_solution,
    ),
    "step_seconds": Plot(
        "step-time",
        "Time a step",
        "Measured, for all trials together; bars span the repeats. Disturbed and oversubscribed timings are left out.",
        curves.step_time,
    ),
}


class Family(NamedTuple):
    """A figure that may take several panels."""

    plot: Plot
    rows: np.ndarray
    plotted: list[str]  # the axes that one panel has
    options: dict[str, Any]  # of the plot's function


def best_point(sweep: Sweep) -> int | None:
    """The one whose solution is shown: of those on the first instance, the one with the best objective."""
    instances = [{key: v for key, v in values.items() if key.startswith("problem.")} for values in sweep.outline.values]
    scores = {
        k: -summary["best_objective"] if summary["maximize"] else summary["best_objective"]
        for k, summary in enumerate(record.summary for record in sweep.records)
        if summary.get("best_objective") is not None
    }
    if not scores:
        return next((k for k, record in enumerate(sweep.records) if record.finished), None)
    first = instances[next(iter(scores))]
    return min((k for k in scores if instances[k] == first), key=lambda k: (scores[k], -sweep.outline.modules[k]))


def sweep_section(sweep: Sweep, title: str, run: Run | None) -> ReportSection:
    """`run` is that of the `best_point`."""
    pooled, notes = sweep.pooled, list(sweep.notes)
    axes = " × ".join(map(name_of, free_axes(pooled, pooled.table))) or "no setting"
    sentence = f"{counted(len(pooled), 'point')} over {axes}"
    if sweep.average:
        sentence += f", each the mean over {' and '.join(map(name_of, sweep.average))}"
    plots = [plot for family in _families(pooled) for plot in _panelled(sweep, family, notes)]
    settings = settings_of({"sweep": sweep.axes} | sweep.config)
    if run is not None:
        point = best_point(sweep) or 0
        sentence = f"{', '.join(sweep_title(sweep, pooled, pooled.table))}: {sentence}"
        plots.append(solution_plot(run, f"Point {point} ({described(sweep.outline.values[point])})"))
        fixed = {
            name: {key: value for key, value in table.items() if not _varies(sweep, f"{name}.{key}")}
            for name, table in run.config.items()
            if isinstance(table, dict)
        }
        settings = settings_of({"sweep": sweep.axes} | run.config | fixed) | inputs_of(run, f", of point {point}")
    points, verdict = points_table(pooled, notes), sweep.verdict.splitlines()
    return ReportSection(title, sentence, _facts(sweep), _warnings(sweep), plots, settings, notes, points, verdict)


def _varies(sweep: Sweep, setting: str) -> bool:
    if setting == "modules.count":
        return len(set(sweep.outline.modules)) > 1
    return any(f"{name}.".startswith(f"{setting}.") for name in (*sweep.axes, *sweep.outline.automatic))


def _families(sweep: Sweep) -> Iterator[Family]:
    timed, rated = RANKS in sweep.axes, _has_statistics(sweep)
    for k, name in enumerate(sweep.added, 1):
        caption = "A column that was added to the sweep, with its 95% interval if it has one."
        yield from _against(sweep, name, Plot(f"added-{k}", name, caption, partial(curves.quantity, y=name)))
    if rated:
        yield from _curves(sweep, "success_rate")
    if timed:
        caption = "Filled marks are medians of timed repeats. Hollow ones are predictions, where no timing is sound."
        yield Family(Plot("speedup", "Speed-up", caption, scaling.speedup), sweep.table, [RANKS], {})
    if rated:
        with suppress(NothingToDraw):
            rows = time_map.times_to_solution(sweep).rows
            caption = (
                f"{_TTS}. A grey cell had no success (∞) or has no result." + " Hatched cells are predictions." * timed
            )
            plot = Plot("map", "Map of time to solution", caption, time_map.time_to_solution_map)
            yield Family(plot, rows, time_map.map_axes(sweep, rows), {})
        yield from _curves(sweep, "tts_tau")
    if rated or not timed:
        yield from _curves(sweep, "mean_objective")
    if timed:
        yield from _curves(sweep, "step_seconds")
        caption = "No measurement: the cost model's prediction, from the compute time of one module."
        plot = Plot("speedup-gigabit", "Speed-up predicted for Gigabit Ethernet", caption, scaling.speedup)
        yield Family(plot, sweep.table, [RANKS], {"network": "gigabit"})


def _has_statistics(sweep: Sweep) -> bool:
    """A sweep of single trials is there to be timed, and its rates say nothing."""
    return bool((sweep.table["trials"] * sweep.table["instances"] > 1).any())


def _curves(sweep: Sweep, column: str) -> Iterator[Family]:
    return _against(sweep, column, _CURVES[column])


def _against(sweep: Sweep, column: str, plot: Plot) -> Iterator[Family]:
    with suppress(NothingToDraw):
        x = abscissa(sweep, rows := curves.rows_with(sweep, column))
        caption = plot.caption + " Intervals count the spread between instances." * bool(rows["instances"].max() > 1)
        caption += " Curves are set slightly apart, so that their bars show." * bool(free_axes(sweep, rows, [x]))
        yield Family(replace(plot, title=f"{plot.title} against {name_of(x)}", caption=caption), rows, [x], {"x": x})


def _panelled(sweep: Sweep, family: Family, notes: list[str]) -> Iterator[Plot]:
    plot, rows, plotted, options = family
    wheres = panels(sweep.pooled, rows, plotted, curves=len(plotted) == 1)
    if len(wheres) > _MOST_PANELS:
        notes.append(f"{plot.title}: only the first {_MOST_PANELS} of {len(wheres):,} panels are drawn.")
    for k, where in enumerate(wheres[:_MOST_PANELS], 1):
        name, title = (f"{plot.name}-{k}", f"{plot.title}: {described(where)}") if where else (plot.name, plot.title)
        yield Plot(name, title, plot.caption, partial(plot.draw, sweep, where=where, **options))


def _facts(sweep: Sweep) -> list[Fact]:
    """The verdict's figures, if it is on one problem."""
    counts, facts = Counter(sweep.table["status"].tolist()), []
    if len(found := sweep.recommendations) == 1 and (choice := found[0].choice):
        time, low, high = map(time_map.times_to_solution(sweep.pooled).text, choice.time)
        source = ", predicted" * choice.predicted
        facts.append(Fact("time to solution, as recommended", time, f"{low} to {high}{source}"))
        rate, low, high = map(percent, choice.quality.success)
        facts.append(Fact("success, as recommended", rate, f"{low} to {high} (95%)"))
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return [*facts, Fact("runs" if sweep.average else "points", f"{len(sweep):,}", statuses)]


def _warnings(sweep: Sweep) -> list[str]:
    table, warnings = sweep.table, []
    if missing := np.count_nonzero(table["status"] == MISSING):
        warnings.append(
            f"This sweep is unfinished: {missing:,} of {counted(len(sweep), 'point')} still to run. "
            "To continue, repeat its command with --resume."
        )
    troubled = table[np.isin(table["status"], (FAILED, DIVERGED))]
    for (status, reason), count in Counter(troubled[["status", "reason"]].tolist()).most_common(_MOST_REASONS):
        warnings.append(f"{counted(count, 'point')} {status}: {reason}")
    return warnings
